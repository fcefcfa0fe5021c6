/** Gives a person the agent's session, or a shell, in a run's locked and prepared workspace. */
import { secondMs } from "../../model/duration.js";
import { environmentKinds } from "../../model/environment-kinds.js";
import type { RunProgress, RunSpec } from "../../model/protocol.js";
import { adapters } from "../adapters/adapters.js";
import { combineUsage, storedTotals } from "../adapters/usage.js";
import { driverOf } from "../environments/drivers.js";
import type { Env, Launch } from "../machine/programs.js";
import type { PreparedWorkspace } from "../workspaces/prepare.js";
import { recount, resumableSession } from "./session.js";

/** The terminal of `wakelock attach`. */
export interface Terminal {
  readonly wantsShell: boolean;
  /** The person's variables that describe the terminal, or name their editor. */
  readonly env: Env;
  /** Starts the command, and resolves when it exits. `sessionId` is set if it opens that session. */
  open(launch: Launch, sessionId: string | undefined): Promise<void>;
}

/** A CLI that is hung up on saves its session first. */
const hangUpGraceMs = 3 * secondMs;

/** `wasLeft` is false if the run was stopped. The usage is what the person's turns added. */
export async function runTakeover(
  spec: RunSpec,
  workspace: PreparedWorkspace,
  resultFile: string,
  terminal: Terminal,
): Promise<RunProgress & { wasLeft: boolean }> {
  const { context, env, writablePaths, hasUserHome } = workspace;
  const stored = resumableSession(spec, workspace);
  const before = stored && (await recount(spec, workspace, stored));
  const start = { spec, env, writablePaths, hasUserHome, resultFile };
  const interactive =
    stored && !terminal.wantsShell
      ? adapters[spec.agent.adapter].attach?.(start, stored.id)
      : undefined;
  const { argv, env: own } = interactive ?? { argv: [shellOf(spec, env)], env: {} };
  const sessionId = interactive && stored?.id;

  context.log(`A person opened ${sessionId ? `session ${sessionId}` : "a shell"}.`);
  const launch = workspace.launch(argv, { ...terminal.env, ...own, WAKELOCK_TERMINAL: "1" });
  const wasLeft = await context.runInTerminal({
    launch: driverOf(spec.environment).isolateTerminal?.(launch) ?? launch,
    start: (marked) => terminal.open(marked, sessionId),
    graceMs: hangUpGraceMs,
  });

  // In a shell too, the person may have resumed the session.
  const session = stored && (await context.withoutStop(() => recount(spec, workspace, stored)));
  if (!session) return { wasLeft };
  const [was, is] = [storedTotals({ session: before ?? stored }), storedTotals({ session })];
  return { wasLeft, session, usage: combineUsage(is, was, (a, b) => Math.max(0, a - b)) };
}

/** A plugin's image may not have the person's own shell. */
function shellOf({ environment }: RunSpec, env: Env): string {
  return (environmentKinds[environment.kind].hasRunnerPrograms && env.SHELL) || "/bin/sh";
}
