import type { endpoints } from "../../model/endpoints.js";
import { runView } from "../../plane/reports/run-view.js";
import { loadWorkplaceView, requestTakeover } from "../../plane/requests/takeover.js";
import type { Routes } from "../route.js";
import { loadReadableIssue } from "./issues.js";

export const takeoverRoutes = {
  getWorkplace: async (call) => loadWorkplaceView(call.tx, await loadReadableIssue(call)),
  createTakeover: async ({ plane, caller, id, input }) =>
    runView(await requestTakeover(plane, caller.author, id, input)),
} satisfies Partial<Routes<typeof endpoints>>;
