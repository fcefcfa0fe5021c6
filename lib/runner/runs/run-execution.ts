/** One run, from its folder's lock to an empty process tree. */

import { join } from "node:path";
import { createClient } from "../../client/client.js";
import type { RunnerClient } from "../../client/runner-client.js";
import type { ClientOptions } from "../../client/transport.js";
import { secondMs, toMs } from "../../model/duration.js";
import { clipBytes, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { errorFields, type Log } from "../../model/log.js";
import type {
  Ending,
  FailureCode,
  MergeSpec,
  RunProgress,
  RunResult,
  RunSpec,
} from "../../model/protocol.js";
import type { AdapterContext } from "../adapters/adapter.js";
import { inspectBranch } from "../git/inspection.js";
import { resolveTarget } from "../git/target.js";
import type { LogFile, LogFiles } from "../logs/log-files.js";
import { LogUpload } from "../logs/log-upload.js";
import type { KeepAwake } from "../machine/keep-awake.js";
import type { Env } from "../machine/programs.js";
import type { SavedLeases } from "../machine/saved-leases.js";
import type { Shortages } from "../machine/shortages.js";
import { runMerge } from "../merge/merge-run.js";
import type { Execution, RunCalls } from "../ports.js";
import { type GuardedLease, RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import { readBriefing } from "../workspaces/briefing.js";
import { type HeadStatus, type IssueWorktree, readStatus } from "../workspaces/issue-worktree.js";
import { type PreparedWorkspace, prepareWorkspace } from "../workspaces/prepare.js";
import { runVerify } from "../workspaces/verify.js";
import { runAgent } from "./agent.js";
import { leftoverGraceMs } from "./agent-process.js";
import { writeContext } from "./context-file.js";
import {
  type BindingSources,
  baseEnvOf,
  loadRedactor,
  MissingLogin,
  resolveBindings,
  resolveRunEnv,
} from "./run-env.js";
import { runTakeover, type Terminal } from "./takeover.js";

/** What one runner shares among all of its leases and runs. */
export interface RunnerServices extends BindingSources, Pick<GuardedLease, "lockName"> {
  readonly url: string;
  readonly fetch: ClientOptions["fetch"];
  readonly lockDirectory: string;
  readonly client: RunnerClient;
  readonly leases: SavedLeases;
  readonly logFiles: LogFiles;
  readonly shortages: Shortages;
  readonly keepAwake: KeepAwake;
  /** Only the runner of a takeover has one. */
  readonly terminal?: Terminal;
  readonly log: Log;
}

/** The failures whose message quotes git or the sandbox, and never an agent or a user's command. */
const ownCommandFailures: readonly FailureCode[] = [
  "workspace_validation_failed",
  "environment_unavailable",
];

const statusTimeoutMs = 10 * secondMs;

interface StartedRun {
  readonly spec: RunSpec;
  readonly token: string;
  readonly calls: RunCalls;
  onProgress(progress: RunProgress): void;
}

export class RunExecution implements Execution {
  readonly result: Promise<RunResult>;
  readonly upload: LogUpload;
  diff: string | undefined;
  private readonly context: RunContext;
  private readonly file: LogFile;
  private stopEnding: Ending | undefined;
  /** The summary, usage and session so far. They are reported even if a later step fails. */
  private findings: Omit<RunResult, "ending"> = {};
  private worktree: IssueWorktree | undefined;
  private timeoutTimer: NodeJS.Timeout | undefined;
  private fault: unknown;
  private agentStarted = false;
  private wasKilled = false;

  constructor(
    private readonly runner: RunnerServices,
    private readonly lease: GuardedLease,
    mark: string,
    private readonly run: StartedRun,
  ) {
    const { client, logFiles, log } = runner;
    const { runId, agent } = run.spec;
    const redactor = loadRedactor(runner);
    redactor.add(run.token);
    this.file = logFiles.open(runId);
    this.upload = new LogUpload(
      (chunk) => client.appendLog(runId, { ...chunk, leaseId: lease.leaseId }),
      `The runner keeps more in ${this.file.path}`,
      (error) => log.warn("A run's log was refused", { runId, error: messageOf(error) }),
    );
    this.context = new RunContext(lease, mark, {
      baseEnv: baseEnvOf(runner.env, redactor),
      redactor,
      stopGraceMs: toMs(agent.stopGrace),
      write: (text) => {
        this.file.write(text);
        this.upload.write(text);
      },
    });
    this.result = this.execute();
  }

  readonly stop = (ending: Ending): void => {
    this.stopEnding ??= ending;
    this.context.stop();
  };

  readonly silentForMs = (): number => Math.round(performance.now() - this.context.lastOutputAtMs);

  private async execute(): Promise<RunResult> {
    const { context, lease } = this;
    const { timeout } = this.run.spec.agent;
    this.timeoutTimer = setTimeout(this.stop, toMs(timeout), { outcome: "timed_out" });
    let ending = await this.prepareAndWork().catch((error: unknown) => this.endingOf(error));
    clearTimeout(this.timeoutTimer);
    // The guard's SIGKILL looks like any other crash, so a lost lease overrides the ending.
    if (!lease.isIntact()) ending = { outcome: "lost", cause: "fenced" };
    ending = this.redacted(this.findShortage(ending) ?? ending);
    if (ending.outcome === "failed" || ending.outcome === "shortage") context.log(ending.message);
    if (ending.outcome === "timed_out") context.log(`Timed out after ${timeout}.`);
    await this.cleanUp();
    if (!lease.isIntact()) await lease.close();
    return { ...this.findings, ending, worktreeMade: context.madeWorktree || undefined };
  }

  private async prepareAndWork(): Promise<Ending> {
    const { context } = this;
    const { spec } = this.run;
    const { path, exclusive } = spec.workspace;
    const message = this.runner.shortages.findInWorkspace(path);
    if (message) return { outcome: "shortage", message, agentStarted: false };
    const contextFile = join(context.scratchDirectory, "context.json");
    const resultFile = join(context.scratchDirectory, "result.json");
    const env = resolveRunEnv(spec, this.runner, context.redactor, {
      WAKELOCK_URL: this.runner.url,
      WAKELOCK_TOKEN: this.run.token,
      WAKELOCK_CONTEXT_FILE: contextFile,
      WAKELOCK_RESULT_FILE: resultFile,
    });
    // A merge does not use the issue's worktree, so it does not lock it.
    const mayStart = spec.merge || (await context.holdFolder(path, exclusive));
    if (!mayStart) return { outcome: "workspace_busy" };

    context.makeScratch();
    writeContext(contextFile, spec, []);
    if (spec.merge) return this.merge(spec.merge, env);
    const workspace = await prepareWorkspace(context, spec, env, (worktree) => {
      this.worktree = worktree;
    });
    if (this.runner.terminal) return this.takeOver(workspace, resultFile, this.runner.terminal);
    const gitEnv = { ...env, ...context.baseEnv };
    const briefing = await this.inspecting((worktree) => readBriefing(worktree, spec, gitEnv));
    this.agentStarted = true;
    if (workspace.services.length > 0) writeContext(contextFile, spec, workspace.services);
    return this.work(workspace, { resultFile, briefing });
  }

  private async merge(merge: MergeSpec, env: Env): Promise<Ending> {
    const { context, runner, run } = this;
    // The agent's `timeout` does not apply. Each command of a merge has a timeout of its own.
    clearTimeout(this.timeoutTimer);
    const { ending, diff, ...findings } = await runMerge(context, run.spec, merge, {
      ...run.calls,
      env,
      remoteEnv: resolveBindings(merge.env, runner, context.redactor),
      shortages: runner.shortages,
      withoutStop: (work) => context.withoutStop(work),
    });
    this.findings = findings;
    this.diff = diff;
    return findings.merge ? ending : (this.stopEnding ?? ending);
  }

  private async takeOver(
    workspace: PreparedWorkspace,
    resultFile: string,
    terminal: Terminal,
  ): Promise<Ending> {
    clearTimeout(this.timeoutTimer);
    const { wasLeft, ...findings } = await runTakeover(
      this.run.spec,
      workspace,
      resultFile,
      terminal,
    );
    this.findings = findings;
    return (!wasLeft && this.stopEnding) || { outcome: "succeeded" };
  }

  /** The steps in the locked and prepared workspace: the agent, `verify` and `finishCommand`. */
  private async work(
    workspace: PreparedWorkspace,
    start: Pick<AdapterContext, "resultFile" | "briefing">,
  ): Promise<Ending> {
    const outcome = await runAgent(this.run.spec, workspace, start, (progress) => {
      this.findings = { ...this.findings, ...progress };
      this.run.onProgress(progress);
    });
    const { redactor } = this.context;
    const summary =
      outcome.summary && clipBytes(redactor.redact(outcome.summary), limits.textBytes);
    this.findings = { ...this.findings, summary };
    // A shell or a sandbox that wraps the agent reports its SIGKILL as 137.
    const { signal, exitCode } = outcome.exit;
    this.wasKilled = !outcome.wasStopped && (signal === "SIGKILL" || exitCode === 137);
    if (outcome.wasStopped && this.stopEnding) return this.stopEnding;
    if (outcome.ending.outcome !== "succeeded") return outcome.ending;

    const { verify, role } = this.run.spec;
    if (verify && role === "assignee") {
      // The agent's `timeout` is over. The commands that follow have timeouts of their own.
      clearTimeout(this.timeoutTimer);
      if (await this.isIssueBlocked()) {
        this.context.log("The issue is blocked, so its work is neither verified nor finished.");
        return outcome.ending;
      }
      const result = await runVerify(workspace, verify, this.runner.shortages);
      if (result.outcome === "shortage") return { ...result, agentStarted: true };
      this.findings = { ...this.findings, verification: result.verification };
      if (!result.verification.passed) return outcome.ending;
    }
    await workspace.finish(summary);
    return outcome.ending;
  }

  /** False if there is no answer. The control plane ignores a blocked issue's verification. */
  private async isIssueBlocked(): Promise<boolean> {
    const { spec, token } = this.run;
    if (!spec.issue) return false;
    const client = createClient({ url: this.runner.url, token, fetch: this.runner.fetch });
    const signal = AbortSignal.any([this.context.signal, AbortSignal.timeout(statusTimeoutMs)]);
    const issue = await client.getIssue(spec.issue.id, {}, { signal }).catch(() => undefined);
    return issue?.status === "blocked";
  }

  /** Reads the issue's worktree, and only logs a failure. After a fence it does nothing. */
  private async inspecting<T>(
    step: (worktree: IssueWorktree) => Promise<T>,
  ): Promise<T | undefined> {
    if (!this.worktree || !this.lease.isIntact()) return undefined;
    return step(this.worktree).catch((error: unknown) => {
      this.context.log(`Could not inspect the branch: ${messageOf(error)}`);
      return undefined;
    });
  }

  private async reportChange(worktree: IssueWorktree, status: HeadStatus): Promise<void> {
    const { repository, branch, base } = worktree;
    const target = await resolveTarget(repository, this.run.spec.workspace, base);
    const { change, diff } = await inspectBranch(repository, branch, target, status);
    this.findings = { ...this.findings, change };
    this.diff = diff;
  }

  private endingOf(error: unknown): Ending {
    if (this.stopEnding) return this.stopEnding;
    this.fault = error;
    const message = messageOf(error);
    if (error instanceof MissingLogin) return { outcome: "auth", message };
    if (error instanceof RunFailure) return { outcome: "failed", code: error.code, message };
    const isExplained = !this.lease.isIntact() || this.runner.shortages.find(error);
    if (!isExplained) this.logFault("The runner failed during a run", error);
    return { outcome: "failed", code: "runner_error", message: `The runner failed: ${message}` };
  }

  /** A run that fails during a shortage is reported as a shortage, which uses no attempt. */
  private findShortage(ending: Ending): Ending | undefined {
    if (!["failed", "transient", "timed_out"].includes(ending.outcome)) return undefined;
    const { shortages } = this.runner;
    const isOwnCommand = ending.outcome === "failed" && ownCommandFailures.includes(ending.code);
    const message =
      shortages.findInWorkspace(this.run.spec.workspace.path) ??
      shortages.find(this.fault) ??
      (isOwnCommand ? shortages.findInOutput(ending.message) : undefined) ??
      (this.wasKilled ? shortages.findOomKill() : undefined);
    if (message === undefined) return undefined;
    return { outcome: "shortage", message, agentStarted: this.agentStarted };
  }

  private redacted(ending: Ending): Ending {
    if (!("message" in ending)) return ending;
    const message = this.context.redactor.redact(ending.message);
    return { ...ending, message: clipBytes(message, limits.errorMessageCharacters) };
  }

  /** A step that fails does not change the run's ending, or stop the steps after it. */
  private async cleanUp(): Promise<void> {
    const { context } = this;
    const graceMs = Math.min(toMs(this.run.spec.agent.stopGrace), leftoverGraceMs);
    let status: HeadStatus | undefined;
    const steps = [
      () => context.beginCleanUp(graceMs),
      async () => {
        status = await this.inspecting(readStatus);
        // A content filter that `git status` ran may have left a process behind.
        if (this.worktree) await context.beginCleanUp(graceMs);
      },
      async () => {
        // After a fence, another run may have the folder. What is not cleaned up is kept.
        const errors = this.lease.isIntact() ? await context.unwind() : [];
        for (const error of errors) context.log(`Could not clean up: ${messageOf(error)}`);
      },
      // The runner's own git runs only once `unwind` has removed what could mislead it.
      () => this.inspecting(async (worktree) => status && this.reportChange(worktree, status)),
      () => context.end(graceMs),
      () => this.file.close(),
    ];
    for (const step of steps) {
      try {
        await step();
      } catch (error) {
        context.log(`Cleaning up failed: ${messageOf(error)}`);
        this.logFault("Cleaning up after a run failed", error);
      }
    }
    this.upload.close();
  }

  private logFault(message: string, error: unknown): void {
    const fields = Object.entries(errorFields(error)).map(([name, text]) => [
      name,
      text && this.context.redactor.redact(String(text)),
    ]);
    this.runner.log.error(message, { runId: this.run.spec.runId, ...Object.fromEntries(fields) });
  }
}
