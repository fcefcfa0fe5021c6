/** The API's side of `wakelock export` and `import`. `stored/archive.ts` has the records' fields. */
import * as z from "zod";
import { limits } from "./limits.js";

export const ArchiveEntry = z.strictObject({
  type: z.string().max(50),
  record: z.record(z.string(), z.unknown()),
});
export type ArchiveEntry = z.infer<typeof ArchiveEntry>;

export const ExportQuery = z.strictObject({ cursor: z.string().min(1).max(5_000).optional() });

export const ImportRequest = z.strictObject({
  entries: z.array(ArchiveEntry).max(limits.pageSize),
  dryRun: z.boolean().optional().describe("Only check the entries, and look for clashes"),
});
export type ImportRequest = z.infer<typeof ImportRequest>;

export const ImportReply = z.object({
  /** How many records of each type were new. The others are left as they are. */
  added: z.record(z.string(), z.number()),
  newer: z
    .array(z.string())
    .optional()
    .describe("In a dry run, the issues that are here in an older state than the one given"),
});
export type ImportReply = z.infer<typeof ImportReply>;
