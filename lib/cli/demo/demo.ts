/** `wakelock demo`: a real instance, runner and agents, in a folder that is removed afterwards. */
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Log } from "../../model/log.js";
import { isMerge, type RunView } from "../../model/run.js";
import { dashboardLink } from "../dev/banner.js";
import { type Instance, startInstance } from "../dev/instance.js";
import { onInterrupt } from "../dev/interrupts.js";
import { CliError, exitCodes } from "../errors.js";
import { wrap } from "../layout.js";
import { print } from "../output.js";
import { createTerminalLog } from "../terminal-log.js";
import { bold, cyan, dim, green, suggest } from "../text.js";
import { countOverlaps } from "./marks.js";
import { scenes } from "./scenes.js";
import { checkoutIn, createRepositories, demoConfig } from "./scratch.js";
import { Stage } from "./stage.js";
import { timeline } from "./timeline.js";

export async function demo({ dashboard }: { readonly dashboard?: boolean }): Promise<void> {
  const interrupts = onInterrupt();
  const interrupted = new AbortController();
  interrupts.first.then(() => interrupted.abort());
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "wakelock-demo-")));
  // An exit handler also runs when the command ends early on a closed pipe.
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  let instance: Instance | undefined;
  let stage: Stage | undefined;
  try {
    print(bold("Wakelock demo"), dim("  real processes, in scratch git repositories"));
    instance = await openInstance(folder);
    stage = new Stage(instance, folder, interrupted.signal);
    if (dashboard) print("Watch it at ", cyan(dashboardLink(instance)));
    await play(stage);
    conclude(stage, folder);
    if (!dashboard) return;
    print("\nThe dashboard stays up until Ctrl-C: ", cyan(dashboardLink(instance)));
    await interrupts.first;
  } catch (error) {
    if (!interrupted.signal.aborted) throw error;
    process.exitCode = exitCodes.failed;
  } finally {
    await stage?.runner?.stop();
    await instance?.stop();
    interrupts.release();
  }
}

function openInstance(folder: string): Promise<Instance> {
  createRepositories(folder);
  // The narrator reports lost and parked runs, so the log shows only errors.
  const log: Log = { ...createTerminalLog(), info() {}, warn() {} };
  const dataDirectory = join(folder, "data");
  return startInstance({
    config: demoConfig(folder),
    dataDirectory,
    port: 0,
    withRunners: false,
    log,
  });
}

async function play(stage: Stage): Promise<void> {
  await stage.startRunner();
  await stage.until("a runner", async () => {
    const { environments } = await stage.client.getStatus();
    return environments.some(({ runners }) => runners.length > 0);
  });
  for (const [index, { title, promise, play }] of scenes.entries()) {
    print(
      "\n",
      cyan(`${index + 1}/${scenes.length}`),
      " ",
      bold(title),
      "\n",
      wrap(dim(promise), "    "),
    );
    await play(stage);
  }
}

function conclude(stage: Stage, folder: string): void {
  const activity = stage.readActivity();
  const overlaps = countOverlaps(activity);
  const groupOf = (run: RunView): string =>
    run.cwd === checkoutIn(folder) ? `${stage.placeOf(run)}, one at a time` : "a worktree each";
  print("\n", bold("Timeline"), dim("  as the agent processes recorded it themselves"));
  const agentRuns = stage.runs.filter((run) => !isMerge(run));
  print(timeline(agentRuns, activity, groupOf), "\n");
  const issues = new Set(stage.runs.map(({ issueId }) => issueId)).size;
  print(`${issues} issues finished, by ${activity.length} processes.`);
  if (overlaps > 0) {
    const message = `Overlaps: ${overlaps}. Two processes were in one folder at the same time.`;
    throw new CliError(message, { exit: "failed", hint: "That is a bug. Please report it." });
  }
  print(green("✓ ", bold("Overlaps: 0")), ". No folder ever had two processes in it at once.");
  print("\nTry it in a repository of your own: ", suggest("wakelock init && wakelock dev"));
}
