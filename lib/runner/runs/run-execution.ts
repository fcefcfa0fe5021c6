/** One run, from its folder's lock to an empty process tree. */

import { join } from "node:path";
import type { RunnerClient } from "../../client/runner-client.js";
import { toMs } from "../../model/duration.js";
import { clipBytes, messageOf } from "../../model/fields.js";
import { limits } from "../../model/limits.js";
import { errorFields, type Log } from "../../model/log.js";
import type { Ending, FailureCode, RunProgress, RunResult, RunSpec } from "../../model/protocol.js";
import { writeWholeFile } from "../../system/whole-file.js";
import type { ServiceAddress } from "../adapters/adapter.js";
import type { LogFile, LogFiles } from "../logs/log-files.js";
import { LogUpload } from "../logs/log-upload.js";
import type { KeepAwake } from "../machine/keep-awake.js";
import type { SavedLeases } from "../machine/saved-leases.js";
import type { Shortages } from "../machine/shortages.js";
import type { Execution } from "../ports.js";
import { type GuardedLease, RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import { type PreparedWorkspace, prepareWorkspace } from "../workspaces/prepare.js";
import { runAgent } from "./agent.js";
import { leftoverGraceMs } from "./agent-process.js";
import { type BindingSources, baseEnvOf, loadRedactor, resolveRunEnv } from "./run-env.js";

/** What one runner shares among all of its leases and runs. */
export interface RunnerServices extends BindingSources {
  readonly url: string;
  readonly lockDirectory: string;
  readonly client: RunnerClient;
  readonly leases: SavedLeases;
  readonly logFiles: LogFiles;
  readonly shortages: Shortages;
  readonly keepAwake: KeepAwake;
  readonly log: Log;
}

/** The failures whose message quotes git or the sandbox, and never an agent or a user's command. */
const ownCommandFailures: readonly FailureCode[] = [
  "workspace_validation_failed",
  "environment_unavailable",
];

export class RunExecution implements Execution {
  readonly result: Promise<RunResult>;
  readonly upload: LogUpload;
  private readonly context: RunContext;
  private readonly file: LogFile;
  private stopEnding: Ending | undefined;
  /** The summary, usage and session so far. They are reported even if a later step fails. */
  private findings: Omit<RunResult, "ending"> = {};
  private fault: unknown;
  private agentStarted = false;
  private wasKilled = false;

  constructor(
    private readonly runner: RunnerServices,
    private readonly lease: GuardedLease,
    mark: string,
    private readonly run: { spec: RunSpec; token: string; onProgress(progress: RunProgress): void },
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
    const timer = setTimeout(this.stop, toMs(timeout), { outcome: "timed_out" });
    let ending = await this.prepareAndWork().catch((error: unknown) => this.endingOf(error));
    clearTimeout(timer);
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
    if (!(await context.holdFolder(path, exclusive))) return { outcome: "workspace_busy" };

    context.makeScratch();
    writeContext(contextFile, spec, []);
    const workspace = await prepareWorkspace(context, spec, env);
    this.agentStarted = true;
    if (workspace.services.length > 0) writeContext(contextFile, spec, workspace.services);
    return this.work(workspace, resultFile);
  }

  /** The steps that run in the locked and prepared workspace: the agent, then `finishCommand`. */
  private async work(workspace: PreparedWorkspace, resultFile: string): Promise<Ending> {
    const outcome = await runAgent(this.run.spec, workspace, resultFile, (progress) => {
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
    if (outcome.ending.outcome === "succeeded") await workspace.finish(summary);
    return outcome.ending;
  }

  private endingOf(error: unknown): Ending {
    if (this.stopEnding) return this.stopEnding;
    this.fault = error;
    const message = messageOf(error);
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
    const steps = [
      () => context.beginCleanUp(graceMs),
      async () => {
        // After a fence, another run may have the folder. What is not cleaned up is kept.
        const errors = this.lease.isIntact() ? await context.unwind() : [];
        for (const error of errors) context.log(`Could not clean up: ${messageOf(error)}`);
      },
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

function writeContext(file: string, spec: RunSpec, services: readonly ServiceAddress[]): void {
  const { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId } = spec;
  const { issue, parent, children, workspace, concurrentHolders } = spec;
  const comments = spec.comments.filter(({ isNew }) => isNew);
  const run = { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId };
  const issues = { issue, parent, children, comments };
  const context = { ...run, ...issues, workspace, concurrentHolders, services };
  // A plain write would follow a link that a confined service left, so the file is replaced.
  writeWholeFile(file, `${JSON.stringify(context, null, 2)}\n`);
}
