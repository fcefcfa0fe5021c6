/** What the demo's scenes can do, and wait for. */
import { rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.js";
import { minuteMs } from "../../model/duration.js";
import { isFinal, isMerge, type RunView } from "../../model/run.js";
import type { Instance } from "../dev/instance.js";
import { CliError } from "../errors.js";
import { cues } from "./cues.js";
import { type ProcessActivity, readProcessActivity } from "./marks.js";
import { createNarrator, failsTogether, type Narrator } from "./narrator.js";
import { type RunnerProcess, spawnRunner } from "./runner-process.js";
import { checkoutIn, demoNames, testEveryTip } from "./scratch.js";

const pollEveryMs = 100;
const timeoutMs = minuteMs;

export class Stage {
  readonly client: Client;
  readonly narrator: Narrator = createNarrator((run) => this.placeOf(run));
  /** The runs from the latest poll, oldest first. */
  runs: readonly RunView[] = [];
  runner: RunnerProcess | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly folder: string,
    private readonly signal: AbortSignal,
  ) {
    this.client = instance.client;
  }

  async startRunner(): Promise<void> {
    const { token } = await this.client.createToken({
      name: "demo",
      role: "runner",
      environment: "local",
    });
    this.runner = spawnRunner(this.instance.url, token, join(this.folder, "runner"));
  }

  /** Returns the new issue's identifier. */
  async createIssue(
    title: string,
    {
      inWorktree = false,
      project = demoNames.project,
    }: { inWorktree?: boolean; project?: string } = {},
  ): Promise<string> {
    const issue = await this.client.createIssue({
      title,
      project,
      assignee: demoNames.agent,
      executionWorkspaceSettings: inWorktree ? { mode: "isolated_workspace" } : undefined,
    });
    return issue.identifier;
  }

  /** Agents do not finish before `scene` has. */
  async whileAgentsWork(scene: () => Promise<void>): Promise<void> {
    const file = join(this.folder, cues.keepWorking);
    writeFileSync(file, "");
    await scene();
    rmSync(file);
  }

  throttleUntil(time: number): void {
    writeFileSync(join(this.folder, cues.throttledUntil), String(time));
  }

  readActivity(): ProcessActivity[] {
    return readProcessActivity(join(this.folder, cues.marks));
  }

  placeOf({ cwd }: RunView): string {
    if (cwd === null) return "its folder";
    return cwd === checkoutIn(this.folder) ? `${basename(cwd)}/` : `worktree ${basename(cwd)}`;
  }

  /** Waits until an agent process of each issue has recorded a few steps. */
  working(...issues: string[]): Promise<void> {
    return this.until(`${issues.join(" and ")} to start`, () => {
      const busy = this.readActivity().filter(({ first, last }) => last - first > 4);
      const runs = this.runs.filter(({ id }) => busy.some(({ runId }) => runId === id));
      return issues.every((issue) => runs.some((run) => run.issueIdentifier === issue));
    });
  }

  /** Waits until each issue has a run with this status. */
  reached(status: string, ...issues: string[]): Promise<void> {
    return this.until(`${issues.join(" and ")} to be ${status}`, () =>
      issues.every((issue) =>
        this.runs.some((run) => run.issueIdentifier === issue && run.status === status),
      ),
    );
  }

  async finished(...issues: string[]): Promise<void> {
    await this.reached("succeeded", ...issues);
    const isOver = (run: RunView): boolean =>
      !issues.includes(run.issueIdentifier ?? "") || isFinal(run.status);
    await this.until("the last run to end", () => this.runs.every(isOver));
  }

  /** Waits until the issues are merged, and then tests each commit that main has been at. */
  async merged(...issues: string[]): Promise<void> {
    await this.until(`${issues.join(" and ")} to be merged`, () =>
      issues.every((issue) =>
        this.runs.some(
          (run) => run.issueIdentifier === issue && isMerge(run) && run.status === "succeeded",
        ),
      ),
    );
    const passes = testEveryTip(this.folder);
    if (passes.includes(false))
      throw brokenDemo("main was moved to a commit that fails its tests.");
    this.narrator.act(
      "you",
      `test all ${passes.length} commits that main has been at: each passes`,
    );
  }

  /** Narrates until `condition` holds. */
  async until(what: string, condition: () => boolean | Promise<boolean>): Promise<void> {
    for (const deadline = performance.now() + timeoutMs; performance.now() < deadline; ) {
      this.runs = (await this.client.listRuns()).items.toReversed();
      const isGated = this.runs.some(({ status }) => status === "parked");
      const gate = isGated ? (await this.client.getAccount(demoNames.account)).state : "open";
      this.narrator.hear(this.runs, gate);
      if (await condition()) return;
      const crashOutput = this.runner?.crashOutput();
      const failure = this.runs.find((run) => run.status === "failed" && !failsTogether(run))?.error
        ?.message;
      if (crashOutput !== undefined) throw brokenDemo(`its runner exited.\n${crashOutput}`);
      if (failure !== undefined) throw brokenDemo(failure);
      await sleep(pollEveryMs, undefined, { signal: this.signal });
    }
    throw brokenDemo(`it waited a minute for ${what}.`);
  }
}

function brokenDemo(cause: string): CliError {
  return new CliError(`The demo cannot go on: ${cause}`, { exit: "failed" });
}
