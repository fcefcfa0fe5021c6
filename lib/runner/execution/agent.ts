/** Starts an agent through its adapter, and sees its process tree to the end. */
import { constants } from "node:fs";
import { resolve } from "node:path";
import { secondMs, toMs } from "../../model/duration.js";
import type { RunProgress, RunSpec } from "../../model/protocol.js";
import type { Verdict } from "../adapters/adapter.js";
import { adapters } from "../adapters/adapters.js";
import { isFile } from "../environments/programs.js";
import { type Launch, RunFailure } from "../run-host.js";
import type { Site } from "../site.js";
import { type OutputStream, outputStreams } from "./command.js";
import { firstOf } from "./first-of.js";
import type { Job } from "./job.js";
import type { Redactor } from "./redaction.js";

export interface AgentRun {
  readonly job: Job;
  readonly site: Site;
  readonly redactor: Redactor;
  readonly resultFile: string;
  /** Called whenever the session or the usage changes, so that a crash loses neither. */
  onProgress(progress: RunProgress): void;
}

export type Outcome = Omit<Verdict, "sessionRejected"> & {
  /** The runner ended it before it had finished, so its `ending` says nothing. */
  readonly wasStopped: boolean;
};

/** For a CLI that has given its result to save its session and exit. */
const exitGraceMs = 3 * secondMs;
/** For what an agent leaves behind to end by itself, as a `tee` does and a server does not. */
const lingerMs = secondMs / 2;
/** The most that something left behind gets between SIGTERM and SIGKILL. */
export const leftoverGraceMs = 2 * secondMs;
/** A secret as short as `true` would break a CLI's JSON, so it is hidden only after parsing. */
const shortestSecretInJson = 8;

export async function runAgent(spec: RunSpec, run: AgentRun): Promise<Outcome> {
  const { session: stored, agent } = spec;
  const { site, job } = run;
  const mayResume =
    site.keepsSession && stored?.adapter === agent.adapter && stored.cwd === site.cwd;
  const { sessionRejected, ...first } = await invoke(
    { ...spec, session: mayResume ? stored : null },
    run,
  );
  let outcome: Outcome = first;
  if (sessionRejected && mayResume) outcome = { ...first, session: null, wasStopped: true };
  if (sessionRejected && mayResume && !job.signal.aborted) {
    job.log("The stored session is unknown to the CLI. Starting a fresh one.");
    const { sessionRejected: _, ...second } = await invoke({ ...spec, session: null }, run);
    outcome = { ...second, session: second.session ?? null };
  }
  return site.keepsSession ? outcome : { ...outcome, session: undefined };
}

async function invoke(spec: RunSpec, run: AgentRun): Promise<Verdict & Outcome> {
  const { job, site, redactor, resultFile } = run;
  const writer = job.openWriter();
  const ends = { finished: new AbortController(), abort: new AbortController() };
  const invocation = adapters[spec.agent.adapter]({
    spec,
    resultFile,
    services: site.services,
    writablePaths: site.writablePaths,
    env: site.env,
    write: writer.write,
    redact: (text) => redactor.redact(text),
    end: (why) => ends[why].abort(),
  });
  // Redacted before the adapter too, which may interleave the two streams or cut a line short.
  const leastLength = spec.agent.adapter === "process" ? 0 : shortestSecretInJson;
  const streams = { stdout: redactor.stream(leastLength), stderr: redactor.stream(leastLength) };
  let fault: unknown;
  const pass = (stream: OutputStream, text: string): void => {
    try {
      if (text !== "" && fault === undefined) invocation.onOutput(stream, text);
    } catch (error) {
      // Thrown from a stream's listener, it would take the whole runner down.
      fault = error;
      ends.abort.abort();
    }
  };

  const launch = site.launch(invocation.argv, invocation.env);
  checkCommand(launch, spec);
  const command = await job.start({
    ...launch,
    stdin: invocation.stdin,
    onOutput: (stream, text) => pass(stream, streams[stream].push(text)),
  });
  const cutShort = [job.signal, ends.abort.signal];
  let end = await firstOf(command.exit, [...cutShort, ends.finished.signal]);
  const hasFinished = end === "settled" || ends.finished.signal.aborted;
  const wasStopped = !hasFinished && job.signal.aborted;
  if (end !== "settled") end = await firstOf(command.exit, cutShort, exitGraceMs);

  if (end === "settled" && (await command.tree.empties(lingerMs))) await job.retire(command);
  else if (!hasFinished) await job.terminate(command);
  else {
    job.log("The agent has finished. Ending the processes that it left running.");
    await job.terminate(command, Math.min(toMs(spec.agent.stopGrace), leftoverGraceMs));
  }
  for (const stream of outputStreams) pass(stream, streams[stream].end());
  if (fault !== undefined) throw fault;
  const verdict = await invocation.verdict(await command.exit).finally(writer.end);
  return { ...verdict, wasStopped };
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
