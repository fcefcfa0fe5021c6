/** The records that an export holds. `docs/backup.md` describes the file. */
import * as z from "zod";
import type { ArchiveEntry } from "../archive.js";
import { describeProblems, lookUp } from "../fields.js";
import { StoredChangeLists, StoredVerification } from "./change.js";
import { Comment, Description, Issue, Memory } from "./issue.js";
import { Worktree } from "./resources.js";
import { Run, StoredLogChunk } from "./run.js";
import { Tally } from "./spend.js";

const schemas = {
  issue: Issue.extend({ identifier: z.string().regex(/^[A-Z][\w-]*-\d{1,12}$/) }),
  description: Description,
  comment: Comment,
  memory: Memory,
  changeLists: StoredChangeLists,
  diff: StoredLogChunk,
  verification: StoredVerification,
  run: Run,
  log: StoredLogChunk,
  worktree: Worktree,
  tally: Tally,
};

export type ArchiveType = keyof typeof schemas;

export type Archived<Type extends ArchiveType = ArchiveType> = {
  [Each in Type]: { readonly type: Each; readonly record: z.infer<(typeof schemas)[Each]> };
}[Type];

export function parseEntry({ type, record }: ArchiveEntry): Archived | { problem: string } {
  const parsed = lookUp<z.ZodType>(schemas, type)?.safeParse(record);
  if (!parsed) return { problem: `this version of Wakelock knows no record of type "${type}"` };
  if (!parsed.success) return { problem: `${type}: ${describeProblems(parsed.error)}` };
  return { type, record: parsed.data } as Archived;
}
