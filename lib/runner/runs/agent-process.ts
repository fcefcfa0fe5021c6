/** Starts an agent once through its adapter, and waits until its process tree is empty. */
import { constants } from "node:fs";
import { resolve } from "node:path";
import { silenceTimeoutOf } from "../../model/config.js";
import { secondMs, toMs } from "../../model/duration.js";
import type { Ending, RunSpec } from "../../model/protocol.js";
import type { AdapterContext, AgentResult } from "../adapters/adapter.js";
import { adapters } from "../adapters/adapters.js";
import { isFile, type Launch } from "../machine/programs.js";
import { type OutputStream, outputStreams, type ProcessExit } from "../processes/command.js";
import { firstOf } from "../processes/first-of.js";
import { RunFailure } from "../processes/run-failure.js";
import type { PreparedWorkspace } from "../workspaces/prepare.js";
import { Countdown } from "./agent-countdown.js";

export type StartResult = AgentResult & { readonly exit: ProcessExit };

const pollMs = secondMs;
/** How long an agent's leftover processes get to exit by themselves, as a `tee` does. */
const lingerMs = secondMs / 2;
/** The most that a leftover process gets between SIGTERM and SIGKILL. */
export const leftoverGraceMs = 2 * secondMs;
/** The most that an agent gets between a request to cancel and SIGTERM. */
const cancelGraceMs = 5 * secondMs;
/** Shorter secrets are redacted after parsing, since one such as `true` would break the JSON. */
const shortestSecretInJson = 8;

/** `deadlineMs` is about when the run times out, on the clock of `performance.now`. */
export async function runAgentProcess(
  workspace: PreparedWorkspace,
  deadlineMs: number,
  start: Pick<AdapterContext, "spec" | "briefing" | "resultFile" | "interrupted" | "onProgress">,
): Promise<StartResult> {
  const { spec } = start;
  const { context, services, writablePaths, env, hasUserHome } = workspace;
  const { redactor } = context;
  const adapter = adapters[spec.agent.adapter];
  const writer = context.openWriter();
  const stopGraceMs = toMs(spec.agent.stopGrace);
  const silence = silenceTimeoutOf(spec.agent);
  const countdown = new Countdown(deadlineMs, silence === undefined ? undefined : toMs(silence));
  const invocation = await adapter.invoke({
    ...start,
    services,
    writablePaths,
    env,
    hasUserHome,
    write: writer.write,
    redact: (text) => redactor.redact(text),
    onState: (state) => countdown.enter(state),
  });
  // Output is redacted before the adapter too, which may interleave streams or cut a line short.
  const leastLength = adapter.output === "json" ? shortestSecretInJson : 0;
  const streams = { stdout: redactor.stream(leastLength), stderr: redactor.stream(leastLength) };
  const fault = new AbortController();
  const guarded = (call: () => void): void => {
    try {
      if (!fault.signal.aborted) call();
    } catch (error) {
      // An error thrown from a stream's listener or a timer would crash the runner.
      fault.abort(error);
    }
  };
  const pass = (stream: OutputStream, text: string): void => {
    if (text !== "") guarded(() => invocation.onOutput(stream, text));
  };

  const launch = workspace.launch(invocation.argv, invocation.env);
  checkCommand(launch, spec);
  const command = await context.start({
    ...launch,
    stdin: invocation.stdin,
    onOutput(stream, text) {
      countdown.restartSilence();
      pass(stream, streams[stream].push(text));
    },
  });
  countdown.restartSilence();
  const polling = setInterval(() => guarded(() => invocation.poll()), pollMs);
  const end = await firstOf(command.exit, [context.signal, fault.signal, countdown.signal]);
  const state = countdown.stop();
  const hasFinished = end === "settled" || state === "finished";
  const wasStopped = !hasFinished && context.signal.aborted;
  const wasSilent = !hasFinished && !wasStopped && state === "working" && countdown.signal.aborted;

  try {
    if (end === "settled" && (await command.tree.waitUntilEmpty(lingerMs)))
      await context.retire(command);
    else if (hasFinished) {
      context.log("The agent has finished. Ending the processes that it left running.");
      await context.terminate(command, Math.min(stopGraceMs, leftoverGraceMs));
    } else {
      if (state === "waiting" && !wasStopped)
        context.log("Time is short. Ending the background tasks.");
      if (wasSilent) context.log(`The agent has printed nothing for ${silence}. Ending it.`);
      if (invocation.cancel) {
        guarded(() => invocation.cancel?.());
        await firstOf(command.exit, [fault.signal], Math.min(stopGraceMs, cancelGraceMs));
      }
      await context.terminate(command);
    }
  } finally {
    clearInterval(polling);
  }
  for (const stream of outputStreams) pass(stream, streams[stream].end());
  fault.signal.throwIfAborted();
  const exit = await command.exit;
  const result = await invocation.readResult(exit, wasStopped || wasSilent).finally(writer.end);
  if (!wasSilent || !result.wasStopped) return { ...result, exit };
  return { ...result, ending: silenced(spec, result.ending), exit };
}

/** A provider or a connection that hangs usually recovers, so the run is retried. */
function silenced({ agent, agentId }: RunSpec, own: Ending): Ending {
  const message =
    `The agent printed nothing for ${silenceTimeoutOf(agent)}, and was stopped. If its work ` +
    `needs that long, raise agents.${agentId}.silenceTimeout.`;
  const lastError = own.outcome === "transient" ? ` Its last error was: ${own.message}` : "";
  return { outcome: "transient", message: message + lastError };
}

/** A missing command only makes the shell exit with 127, which an agent might do as well. */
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
