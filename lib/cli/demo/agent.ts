/** The demo's agent: a real process that edits and commits, and records when and where it ran. */
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { cues } from "./cues.js";
import { editLibrary } from "./library.js";

const stepMs = 50;
const leastSteps = 12;

const [, , folder = ""] = process.argv;
const {
  WAKELOCK_RUN_ID: runId,
  WAKELOCK_ISSUE_IDENTIFIER: issue = "notes",
  WAKELOCK_WAKE_REASON: wakeReason,
  WAKELOCK_RESULT_FILE: resultFile = "",
} = process.env;

function mark(): void {
  appendFileSync(join(folder, cues.marks), `${runId}\t${Date.now()}\t${process.cwd()}\n`);
}

function throttledUntil(): number {
  const file = join(folder, cues.throttledUntil);
  return existsSync(file) ? Number(readFileSync(file, "utf8")) : 0;
}

async function work(): Promise<object> {
  for (let step = 0; step < leastSteps || existsSync(join(folder, cues.keepWorking)); step++) {
    mark();
    console.log(`Working on ${issue}, step ${step + 1}`);
    await sleep(stepMs);
    const resetAt = new Date(throttledUntil());
    if (resetAt.getTime() > Date.now()) return { outcome: "quota", resetAt };
  }
  const summary = existsSync("lib.sh")
    ? editLibrary(await text(process.stdin), wakeReason === "verification_failed")
    : writeNote();
  execFileSync("git", ["add", "--all"]);
  execFileSync("git", ["commit", "--quiet", "--no-verify", "--message", summary]);
  return { outcome: "succeeded", summary };
}

function writeNote(): string {
  appendFileSync(`${issue}.md`, `Run ${runId} was here, woken by ${wakeReason}.\n`);
  return `Work on ${issue}`;
}

writeFileSync(resultFile, JSON.stringify(await work()));
mark();
