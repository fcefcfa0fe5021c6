/** The demo's agent: a real process that edits and commits, and records when and where it ran. */
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cues } from "./cues.js";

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
  const file = `${issue}.md`;
  appendFileSync(file, `Run ${runId} was here, woken by ${wakeReason}.\n`);
  execFileSync("git", ["add", file]);
  execFileSync("git", ["commit", "--quiet", "--no-verify", "--message", `Work on ${issue}`]);
  return { outcome: "succeeded", summary: `Edited and committed ${file}.` };
}

writeFileSync(resultFile, JSON.stringify(await work()));
mark();
