import { createRecoveryHandler } from "../lib/plane/handlers/handlers.js";
import { observed, plane } from "./runtime.js";

export const handler = observed(createRecoveryHandler(plane));
