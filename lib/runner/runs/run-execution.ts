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
import { type Redactor, secretNamesVariable } from "../logs/redaction.js";
import { lockFolder, type Release } from "../machine/locks.js";
import type { Shortages } from "../machine/shortages.js";
import type { Execution } from "../ports.js";
import { type Env, RunFailure } from "../processes/launch.js";
import { type Berth, Job } from "../processes/run-context.js";
import { type PreparedWorkspace, prepareWorkspace } from "../workspaces/prepare.js";
import { leftoverGraceMs, runAgent } from "./agent.js";
import {
  adapterEnvOf,
  type BindingSources,
  baseEnvOf,
  loadRedactor,
  resolveBindings,
} from "./run-env.js";

export interface RunContext extends BindingSources {
  readonly url: string;
  readonly client: RunnerClient;
  readonly logFiles: LogFiles;
  readonly shortages: Shortages;
  readonly log: Log;
}

/** The failures whose message quotes git or the sandbox, and never an agent or a user's command. */
const ownCommandFailures: readonly FailureCode[] = [
  "workspace_validation_failed",
  "environment_unavailable",
];

export class RunExecution implements Execution {
  readonly result: Promise<RunResult>;
  private readonly redactor: Redactor;
  private readonly job: Job;
  private readonly file: LogFile;
  private readonly upload: LogUpload;
  private stopEnding: Ending | undefined;
  /** What is known of the run besides its ending, which outlives a later failure. */
  private findings: Omit<RunResult, "ending"> = {};
  private fault: unknown;
  /** Set once the agent is about to start. */
  private site: PreparedWorkspace | undefined;
  private wasKilled = false;
  private unlock: Release | undefined;

  constructor(
    private readonly context: RunContext,
    private readonly berth: Berth,
    private readonly spec: RunSpec,
    private readonly token: string,
    private readonly onProgress: (progress: RunProgress) => void,
  ) {
    const { client, logFiles, log } = context;
    const { runId } = spec;
    this.redactor = loadRedactor(context);
    this.redactor.add(token);
    this.file = logFiles.open(runId);
    this.upload = new LogUpload(
      (chunk) => client.appendLog(runId, { ...chunk, leaseId: berth.leaseId }),
      `The runner keeps more in ${this.file.path}`,
      (error) => log.warn("A run's log was refused", { runId, error: messageOf(error) }),
    );
    this.job = new Job(berth, {
      baseEnv: baseEnvOf(context.env, this.redactor),
      redactor: this.redactor,
      stopGraceMs: toMs(spec.agent.stopGrace),
      write: (text) => {
        this.file.write(text);
        this.upload.write(text);
      },
    });
    this.result = this.execute();
  }

  readonly stop = (ending: Ending): void => {
    this.stopEnding ??= ending;
    this.job.stop();
  };

  readonly silentForMs = (): number => Math.round(performance.now() - this.job.lastOutputAtMs);

  readonly flushLog = (): Promise<void> => this.upload.flush();

  private async execute(): Promise<RunResult> {
    const timer = setTimeout(this.stop, toMs(this.spec.agent.timeout), { outcome: "timed_out" });
    let ending = await this.work().catch((error: unknown) => this.endingOf(error));
    clearTimeout(timer);
    // The guard's SIGKILL looks like any other crash, so the lease has the last word.
    if (!this.berth.isIntact()) ending = { outcome: "lost", cause: "fenced" };
    ending = this.redacted(this.shortageBehind(ending) ?? ending);
    if (ending.outcome === "failed" || ending.outcome === "shortage") this.job.log(ending.message);
    if (ending.outcome === "timed_out") this.job.log(`Timed out after ${this.spec.agent.timeout}.`);
    await this.cleanUp();
    if (!this.berth.isIntact()) await this.berth.fence();
    return { ...this.findings, ending, worktreeMade: this.job.madeWorktree || undefined };
  }

  private async work(): Promise<Ending> {
    const { spec, job, redactor } = this;
    const message = this.context.shortages.findInWorkspace(spec.workspace.path);
    if (message) return { outcome: "shortage", message, agentStarted: false };
    const contextFile = join(job.scratchDirectory, "context.json");
    const resultFile = join(job.scratchDirectory, "result.json");
    const given = {
      ...adapterEnvOf(this.context.env, spec.agent, redactor),
      ...resolveBindings(spec.agent, this.context, redactor),
      ...this.ownVariables(),
      WAKELOCK_CONTEXT_FILE: contextFile,
      WAKELOCK_RESULT_FILE: resultFile,
    };
    const secrets = Object.entries(given).filter(([, value]) => redactor.redact(value) !== value);
    const env = { ...given, [secretNamesVariable]: secrets.map(([name]) => name).join(" ") };
    this.unlock = await lockFolder(
      this.berth.identity,
      spec.workspace.path,
      spec.workspace.exclusive,
    );
    if (!this.unlock) return { outcome: "workspace_busy" };

    job.makeScratch();
    writeContext(contextFile, spec, []);
    const site = await prepareWorkspace(job, spec, env);
    this.site = site;
    if (site.services.length > 0) writeContext(contextFile, spec, site.services);

    const onProgress = (progress: RunProgress): void => {
      this.findings = { ...this.findings, ...progress };
      this.onProgress(progress);
    };
    const outcome = await runAgent(spec, { job, site, redactor, resultFile, onProgress });
    const summary =
      outcome.summary && clipBytes(redactor.redact(outcome.summary), limits.textBytes);
    this.findings = { summary, usage: outcome.usage, session: outcome.session };
    // A shell or a sandbox that wraps the agent reports its SIGKILL as 137.
    const { signal, exitCode } = outcome.exit;
    this.wasKilled = !outcome.wasStopped && (signal === "SIGKILL" || exitCode === 137);
    if (outcome.wasStopped && this.stopEnding) return this.stopEnding;
    if (outcome.ending.outcome === "succeeded") await site.finish(summary);
    return outcome.ending;
  }

  private ownVariables(): Env {
    const { runId, agentId, wakeReason, issue } = this.spec;
    return {
      WAKELOCK_URL: this.context.url,
      WAKELOCK_TOKEN: this.token,
      WAKELOCK_RUN_ID: runId,
      WAKELOCK_AGENT_ID: agentId,
      WAKELOCK_WAKE_REASON: wakeReason,
      ...(issue && { WAKELOCK_ISSUE_ID: issue.id, WAKELOCK_ISSUE_IDENTIFIER: issue.identifier }),
    };
  }

  private endingOf(error: unknown): Ending {
    if (this.stopEnding) return this.stopEnding;
    this.fault = error;
    if (error instanceof RunFailure) return error.ending;
    const isExplained = !this.berth.isIntact() || this.context.shortages.find(error);
    if (!isExplained) this.complain("The runner failed during a run", error);
    const message = `The runner failed: ${messageOf(error)}`;
    return { outcome: "failed", code: "runner_error", message };
  }

  /** A failure on a machine that is short of something is the machine's, and not the issue's. */
  private shortageBehind(ending: Ending): Ending | undefined {
    if (!["failed", "transient", "timed_out"].includes(ending.outcome)) return undefined;
    const { shortages } = this.context;
    const isOwnCommand = ending.outcome === "failed" && ownCommandFailures.includes(ending.code);
    const message =
      shortages.findInWorkspace(this.spec.workspace.path) ??
      shortages.find(this.fault) ??
      (isOwnCommand ? shortages.findInOutput(ending.message) : undefined) ??
      (this.wasKilled ? shortages.findOomKill() : undefined);
    if (message === undefined) return undefined;
    return { outcome: "shortage", message, agentStarted: this.site !== undefined };
  }

  private redacted(ending: Ending): Ending {
    if (!("message" in ending)) return ending;
    const message = clipBytes(this.redactor.redact(ending.message), limits.errorMessageCharacters);
    return { ...ending, message };
  }

  /** No step's failure changes how the run ended, or keeps the next step from being taken. */
  private async cleanUp(): Promise<void> {
    const { job, berth, spec } = this;
    const graceMs = Math.min(toMs(spec.agent.stopGrace), leftoverGraceMs);
    const steps = [
      () => job.beginCleanUp(graceMs),
      () => berth.isIntact() && this.site?.close(),
      async () => {
        await job.end(graceMs);
        this.unlock?.();
      },
      () => job.removeScratch(),
      () => this.file.close(),
    ];
    for (const step of steps) {
      try {
        await step();
      } catch (error) {
        job.log(`Cleaning up failed: ${messageOf(error)}`);
        this.complain("Cleaning up after a run failed", error);
      }
    }
    this.upload.close();
  }

  private complain(message: string, error: unknown): void {
    const fields = Object.entries(errorFields(error)).map(([name, text]) => [
      name,
      text && this.redactor.redact(String(text)),
    ]);
    this.context.log.error(message, { runId: this.spec.runId, ...Object.fromEntries(fields) });
  }
}

function writeContext(file: string, spec: RunSpec, services: readonly ServiceAddress[]): void {
  const { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId } = spec;
  const { issue, parent, children, workspace, concurrentHolders } = spec;
  const comments = spec.comments.filter(({ isNew }) => isNew);
  const run = { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId };
  const context = {
    ...run,
    issue,
    parent,
    children,
    comments,
    workspace,
    concurrentHolders,
    services,
  };
  // It replaces the file, where a plain write would follow a link that a confined service left.
  writeWholeFile(file, `${JSON.stringify(context, null, 2)}\n`);
}
