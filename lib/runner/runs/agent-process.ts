/** Starts an agent once through its adapter, and sees its process tree to the end. */
import { constants } from "node:fs";
import { resolve } from "node:path";
import { secondMs, toMs } from "../../model/duration.js";
import type { RunProgress, RunSpec } from "../../model/protocol.js";
import type { AgentResult, ProcessExit } from "../adapters/adapter.js";
import { adapters } from "../adapters/adapters.js";
import type { Redactor } from "../logs/redaction.js";
import { isFile } from "../machine/programs.js";
import { type OutputStream, outputStreams } from "../processes/command.js";
import { firstOf } from "../processes/first-of.js";
import { type Launch, RunFailure } from "../processes/launch.js";
import type { Job } from "../processes/run-context.js";
import type { PreparedWorkspace } from "../workspaces/prepare.js";
import { Countdown } from "./agent-countdown.js";

export interface AgentRun {
  readonly job: Job;
  readonly site: PreparedWorkspace;
  readonly redactor: Redactor;
  readonly resultFile: string;
  /** Called whenever the session or the usage changes, so that a crash loses neither. */
  onProgress(progress: RunProgress): void;
}

export interface AgentStart extends AgentRun {
  /** About when the run times out, on the clock of `performance.now`. */
  readonly deadlineMs: number;
  /** As in `AdapterContext`. */
  readonly interrupted?: readonly string[];
}

export type StartResult = AgentResult & { readonly exit: ProcessExit };

const pollMs = secondMs;
/** For what an agent leaves behind to end by itself, as a `tee` does and a server does not. */
const lingerMs = secondMs / 2;
/** The most that something left behind gets between SIGTERM and SIGKILL. */
export const leftoverGraceMs = 2 * secondMs;
/** A secret as short as `true` would break a CLI's JSON, so it is hidden only after parsing. */
const shortestSecretInJson = 8;

export async function runAgentProcess(spec: RunSpec, start: AgentStart): Promise<StartResult> {
  const { job, site, redactor, resultFile, interrupted, onProgress } = start;
  const writer = job.openWriter();
  const countdown = new Countdown(start.deadlineMs);
  const invocation = adapters[spec.agent.adapter]({
    spec,
    resultFile,
    interrupted,
    services: site.services,
    writablePaths: site.writablePaths,
    env: site.env,
    write: writer.write,
    redact: (text) => redactor.redact(text),
    onState: (state) => countdown.enter(state),
    onProgress,
  });
  // Redacted before the adapter too, which may interleave the two streams or cut a line short.
  const leastLength = spec.agent.adapter === "process" ? 0 : shortestSecretInJson;
  const streams = { stdout: redactor.stream(leastLength), stderr: redactor.stream(leastLength) };
  const fault = new AbortController();
  const guarded = (call: () => void): void => {
    try {
      if (!fault.signal.aborted) call();
    } catch (error) {
      // Thrown from a stream's listener or a timer, it would take the whole runner down.
      fault.abort(error);
    }
  };
  const pass = (stream: OutputStream, text: string): void => {
    if (text !== "") guarded(() => invocation.onOutput(stream, text));
  };

  const launch = site.launch(invocation.argv, invocation.env);
  checkCommand(launch, spec);
  const command = await job.start({
    ...launch,
    stdin: invocation.stdin,
    onOutput: (stream, text) => pass(stream, streams[stream].push(text)),
  });
  const polling = setInterval(() => guarded(() => invocation.poll()), pollMs);
  const end = await firstOf(command.exit, [job.signal, fault.signal, countdown.signal]);
  const state = countdown.stop();
  const hasFinished = end === "settled" || state === "finished";
  const wasStopped = !hasFinished && job.signal.aborted;

  try {
    if (end === "settled" && (await command.tree.waitUntilEmpty(lingerMs)))
      await job.retire(command);
    else if (hasFinished) {
      job.log("The agent has finished. Ending the processes that it left running.");
      await job.terminate(command, Math.min(toMs(spec.agent.stopGrace), leftoverGraceMs));
    } else {
      if (state === "waiting" && !wasStopped)
        job.log("Time is short. Ending the background tasks.");
      await job.terminate(command);
    }
  } finally {
    clearInterval(polling);
  }
  for (const stream of outputStreams) pass(stream, streams[stream].end());
  fault.signal.throwIfAborted();
  const exit = await command.exit;
  return { ...(await invocation.readResult(exit, wasStopped).finally(writer.end)), exit };
}

/** The shell that starts it would only exit with 127, which the agent itself might do as well. */
function checkCommand({ argv: [name = ""], cwd, env }: Launch, spec: RunSpec): void {
  const isPath = name.includes("/");
  const folders = isPath ? [""] : (env.PATH ?? "").split(":");
  if (folders.some((folder) => isFile(resolve(cwd, folder, name), constants.X_OK))) return;
  const problem = isPath
    ? `${resolve(cwd, name)} is missing or not executable`
    : `there is no "${name}" on its PATH (${env.PATH})`;
  const advice = `Install it on the runner's machine, or mend agents.${spec.agentId}.command.`;
  throw new RunFailure("command_not_found", `Cannot start the agent: ${problem}. ${advice}`);
}
