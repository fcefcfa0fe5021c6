import { sweep } from "../lib/plane/handlers/sweep.js";
import { observed, plane } from "./runtime.js";

export const handler = observed(() => sweep(plane));
