import { join } from "node:path";
import { messageOf } from "../../model/fields.js";
import type { RunSpec } from "../../model/protocol.js";
import type { ServiceAddress } from "../adapters/adapter.js";
import { describeIdentityGaps } from "../adapters/claude/cloud-identity.js";
import { openEnvironment, type RunEnvironment } from "../environments/run-environment.js";
import { errorOutputOf, invalidWorkspace } from "../git/git.js";
import { replaceFile } from "../machine/files.js";
import { type Env, type Launch, RunFailure, type RunHost } from "../processes/launch.js";
import { runCommand } from "./commands.js";
import { provision } from "./provision.js";
import { startServices } from "./services.js";
import { tearDownIfMade, tearDownLeftovers } from "./teardown.js";
import { type OpenedWorkspace, openWorkspace } from "./workspace.js";

/** All that a run's agent works in: its folder, home, confinement and services. */
export interface PreparedWorkspace {
  readonly cwd: string;
  /** The variables that the agent will find, before its adapter adds any. */
  readonly env: Env;
  /** Folders outside `cwd` that the agent must be able to write. */
  readonly writablePaths: readonly string[];
  readonly services: readonly ServiceAddress[];
  /** Whether the agent's session will still be there for its next run. */
  readonly keepsSession: boolean;
  /** How to start `argv` here. Throws a `RunFailure` if it is plain that it cannot start. */
  launch(argv: readonly string[], extraEnv?: Env): Launch;
  /** Runs the `finishCommand`, after a success. */
  finish(summary: string | undefined): Promise<void>;
  /** Never throws: what cannot be cleaned up is kept and logged, and the run's result stands. */
  close(): Promise<void>;
}

/** Sets a run's site up. The caller holds the folder's operating-system lock. */
export async function prepareWorkspace(
  host: RunHost,
  spec: RunSpec,
  runEnv: Env,
): Promise<PreparedWorkspace> {
  const { agentId, environment } = spec;
  if (environment.network === false && Object.keys(spec.services).length > 0) {
    throw new RunFailure(
      "service_failed",
      "The project has services, which an agent cannot reach from a sandbox with network: false. " +
        "Remove one of the two settings.",
    );
  }

  const cleanUps: (() => Promise<unknown>)[] = [];
  async function close(): Promise<void> {
    for (const cleanUp of cleanUps.splice(0).reverse()) {
      await cleanUp().catch((error) => host.log(`Could not clean up: ${messageOf(error)}`));
    }
  }

  try {
    if (spec.workspace.kind === "ephemeral") {
      cleanUps.push(() => tearDownLeftovers(host));
      cleanUps.push(() => tearDownIfMade(host, spec.workspace));
    }
    const workspace = await openWorkspace(host, spec, runEnv);
    const { gitData, record } = workspace;
    const runEnvironment = await openEnvironment(host, {
      agentId,
      environment,
      mode: spec.agent.isolation,
      workspace: spec.workspace,
      gitData,
      env: runEnv,
    });
    cleanUps.push(runEnvironment.close);
    await catchUp(host, runEnvironment, spec, workspace);
    if (record && gitData) await provision(host, runEnvironment, environment, gitData, record);
    const hasUserHome = runEnvironment.isolation.home.path === null;
    for (const gap of describeIdentityGaps(spec.agent, runEnvironment.env, hasUserHome))
      host.log(gap);
    const services = await startServices(host, runEnvironment, spec.services);
    cleanUps.push(services.stop);

    return {
      cwd: runEnvironment.isolation.cwd,
      env: { ...runEnvironment.env, ...services.env },
      writablePaths: runEnvironment.writablePaths,
      services: services.addresses,
      keepsSession: runEnvironment.isolation.session === "persistent",
      launch: (argv, extraEnv) => runEnvironment.launch(argv, { ...services.env, ...extraEnv }),
      async finish(summary) {
        // A mentioned agent has only been asked to read and comment.
        if (record?.spec.strategy.finishCommand === undefined || spec.role === "mentioned") return;
        const file = join(host.scratchDirectory, "summary.md");
        await replaceFile(file, summary ?? "");
        await runCommand(host, runEnvironment, record, "finishCommand", {
          WAKELOCK_SUMMARY_FILE: file,
        });
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Brings in what was pushed from another machine. Git reads the worktree, so it is confined. */
async function catchUp(
  host: RunHost,
  runEnvironment: RunEnvironment,
  { workspace: spec }: RunSpec,
  { catchUpTo }: OpenedWorkspace,
): Promise<void> {
  if (catchUpTo === undefined) return;
  const launch = runEnvironment.launch(["git", "merge", "--ff-only", "--quiet", catchUpTo]);
  const result = await host.exec({ ...launch, output: "log" });
  if (result.exitCode === 0) return host.worktreeMade();
  throw invalidWorkspace(
    `The worktree ${spec.path} cannot be brought up to what ${spec.movedFrom} pushed to ` +
      `${spec.branch}: ${errorOutputOf(result)}\nMerge the two there.`,
  );
}
