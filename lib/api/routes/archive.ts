import type { endpoints } from "../../model/endpoints.js";
import type { Routes } from "../route.js";

/** These are seldom called, so their code is loaded when they are. */
export const archiveRoutes = {
  exportRecords: async ({ plane, input }) =>
    (await import("../../plane/archive/export.js")).readExport(plane, input.cursor),
  importRecords: async ({ plane, input }) =>
    (await import("../../plane/archive/import.js")).importEntries(plane, input),
} satisfies Partial<Routes<typeof endpoints>>;
