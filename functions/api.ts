import { fileURLToPath } from "node:url";
import { handle } from "hono/aws-lambda";
import { createApi } from "../lib/api/app.js";
import { observed, plane } from "./runtime.js";

const dashboardDirectory = fileURLToPath(new URL("dashboard", import.meta.url));

export const handler = observed(handle(createApi(plane, { dashboardDirectory })));
