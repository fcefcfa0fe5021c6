import { fileURLToPath } from "node:url";
import { handle, type LambdaEvent } from "hono/aws-lambda";
import { createApi } from "../lib/api/app.js";
import { observed, plane } from "./runtime.js";

const dashboardDirectory = fileURLToPath(new URL("dashboard", import.meta.url));

const respond = handle(createApi(plane, { dashboardDirectory }));

export const handler = observed((event: LambdaEvent) => respond(event));
