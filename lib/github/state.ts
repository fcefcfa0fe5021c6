/**
 * The bridge's state file. It is not needed to prevent duplicates, because each write to GitHub or
 * Wakelock carries its own record. Without this file the bridge reads more, and restores text that
 * people have since deleted or reworded.
 */
import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { FeedbackRequest } from "../model/change.js";
import { messageOf } from "../model/fields.js";
import { errorFields, type Log } from "../model/log.js";
import { hasCode, systemCodeOf } from "../system/os-error.js";
import { writeWholeFile } from "../system/whole-file.js";

const IssueSyncState = z.object({
  /** Wakelock comments up to this number need no posting. */
  postedThrough: z.number().default(0),
  /** The digest of the GitHub title and body that were last copied. */
  textDigest: z.string().optional(),
  /** For each reason, the pull request's head that feedback was last sent on. */
  feedbackHeads: z.partialRecord(FeedbackRequest.shape.reason, z.string()).optional(),
  /** Closed, with nothing left to post. It is not polled until it is labelled and open again. */
  settled: z.boolean().default(false),
});
export type IssueSyncState = z.infer<typeof IssueSyncState>;

const Saved = z.record(z.string(), IssueSyncState);

export interface BridgeState {
  /** Returns a Wakelock issue's mutable state. The next `save` stores any changes. */
  syncStateOf(issueId: string): IssueSyncState;
  /** A failure is logged, and the next call tries again. */
  save(): Promise<void>;
}

export async function openState(file: string, log: Log): Promise<BridgeState> {
  const issues = await load(file, log);
  let written = JSON.stringify(issues);
  return {
    syncStateOf(issueId) {
      issues[issueId] ??= IssueSyncState.parse({});
      return issues[issueId];
    },
    async save() {
      const text = JSON.stringify(issues);
      if (text === written) return;
      try {
        await mkdir(dirname(file), { recursive: true, mode: 0o700 });
        writeWholeFile(file, text);
        written = text;
      } catch (error) {
        // Omit the error's message. It names a random temporary file, which defeats deduplication.
        const { stack } = errorFields(error);
        log.warn("Cannot save the bridge's state", { file, code: systemCodeOf(error), stack });
      }
    },
  };
}

async function load(file: string, log: Log): Promise<Record<string, IssueSyncState>> {
  try {
    return Saved.parse(JSON.parse(await readFile(file, "utf8")));
  } catch (error) {
    // The file may be intact, and rebuilding it would undo people's edits. The next poll retries.
    if (hasCode(error, "EMFILE", "ENFILE", "ENOMEM")) throw error;
    const isNew = hasCode(error, "ENOENT");
    const cause = messageOf(error).slice(0, 200);
    if (!isNew) log.warn("Rebuilding the bridge's unreadable state file", { file, cause });
    return {};
  }
}
