/** A runner's disk and real process trees, without a control plane, for tests of a run's workspace. */
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type * as z from "zod";
import { Agent, Environment, Service, WorkspaceStrategy } from "../../lib/model/config.js";
import type { RunSpec, WorkspaceSpec } from "../../lib/model/protocol.js";
import { extendMark } from "../../lib/runner/guard/marks.js";
import { Redactor } from "../../lib/runner/logs/redaction.js";
import { createDataDirectories } from "../../lib/runner/machine/data-directories.js";
import { openLivenessSocket } from "../../lib/runner/machine/liveness-socket.js";
import { lockFolder } from "../../lib/runner/machine/locks.js";
import { RunContext } from "../../lib/runner/processes/run-context.js";
import { prepareWorkspace } from "../../lib/runner/workspaces/prepare.js";
import { tearDown } from "../../lib/runner/workspaces/teardown.js";
import { createRepository, git, scratchDirectory } from "./scratch.js";

export interface SiteOptions extends Partial<Omit<WorkspaceSpec, "strategy">> {
  /** Names the folder and the branch. */
  name?: string;
  strategy?: z.input<typeof WorkspaceStrategy>;
  environment?: z.input<typeof Environment>;
  isolation?: Agent["isolation"];
  services?: Record<string, z.input<typeof Service>>;
  env?: Record<string, string>;
  role?: RunSpec["role"];
  concurrentHolders?: RunSpec["concurrentHolders"];
}

export function write(folder: string, name: string, text = name, mode = 0o644) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text, { mode });
  return join(folder, name);
}

/** Commits one new file, and gives the commit. */
export function commit(folder: string, name: string, text = name) {
  write(folder, name, text);
  git(folder, "add", "--", name);
  git(folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", name);
  return git(folder, "rev-parse", "HEAD");
}

/** A machine with a checkout. With `cloned`, that has `upstream` as its origin. */
export async function createMachine({ cloned = false } = {}) {
  const top = scratchDirectory();
  const [upstream, checkout, home] = ["upstream", "checkout", "home"].map((name) =>
    join(top, name),
  );
  write(home, ".gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n");
  if (cloned) git(top, "clone", createRepository(upstream), checkout);
  else createRepository(checkout);
  const directories = createDataDirectories(join(top, "data"));
  mkdirSync(join(top, "locks"));
  const identity = await openLivenessSocket(join(top, "locks"));
  const baseEnv = { PATH: process.env.PATH!, HOME: home, SSH_AUTH_SOCK: join(top, "agent.sock") };
  const contexts: RunContext[] = [];
  const closers: (() => Promise<void>)[] = [];
  let log = "";
  onTestFinished(async () => {
    for (const close of closers) await close();
    await Promise.all(contexts.map((context) => context.end(0)));
    identity.close();
  });

  function createContext() {
    const mark = extendMark(identity.mark, "tree", contexts.length);
    const guard = { started() {}, ended() {}, renew() {}, forget() {} };
    const folder = join(directories.dataDirectory, "runs");
    const context = new RunContext(
      { identity, guard, directories, folder, isIntact: () => true },
      mark,
      { baseEnv, redactor: new Redactor(), stopGraceMs: 30_000, write: (text) => (log += text) },
    );
    context.makeScratch();
    contexts.push(context);
    return context;
  }

  function workspace({ name = "APP-1", kind = "worktree", ...options }: SiteOptions) {
    return {
      id: name,
      kind,
      path: kind === "shared" ? checkout : join(directories.root, kind, name),
      exclusive: true,
      checkout: kind === "managed" ? null : { path: checkout, repoUrl: null },
      branch: kind === "worktree" ? `${name}-fix` : null,
      parentBranch: null,
      movedFrom: null,
      ...options,
      strategy: WorkspaceStrategy.parse(options.strategy ?? {}),
    };
  }

  /** Opens a run's workspace as the runner does. */
  async function open(options: SiteOptions = {}) {
    const { environment = { kind: "local" }, services = {}, isolation } = options;
    const spec = {
      runId: randomUUID(),
      agentId: "coder",
      role: options.role ?? "assignee",
      agent: Agent.parse({ adapter: "process", isolation }),
      environment: Environment.parse(environment),
      services: Object.fromEntries(
        Object.entries(services).map(([id, s]) => [id, Service.parse(s)]),
      ),
      workspace: workspace(options),
      concurrentHolders: options.concurrentHolders ?? [],
    } as RunSpec;
    const context = createContext();
    const unlock = (await lockFolder(identity, spec.workspace.path, true))!;
    const site = await prepareWorkspace(context, spec, options.env ?? {}).catch(async (error) => {
      await close();
      throw error;
    });
    const attempt = (script: string) =>
      context.exec({ ...site.launch(["sh", "-ec", script]), output: "capture" });
    async function close() {
      await context.beginCleanUp(0);
      for (const error of await context.unwind())
        context.log(`Could not clean up: ${error.message}`);
      unlock();
    }
    closers.push(close);
    return {
      ...site,
      close,
      attempt,
      /** Runs a script as the agent, and gives its output. */
      async sh(script: string) {
        const { exitCode, stdout, stderr } = await attempt(script);
        if (exitCode !== 0) throw new Error(`Exit ${exitCode} from ${script}\n${stdout}${stderr}`);
        return stdout.trim();
      },
      /** Lets go of the folder with no clean-up, as a killed runner does. */
      abandon: unlock,
    };
  }

  return {
    ...directories,
    top,
    upstream,
    checkout,
    home,
    baseEnv,
    open,
    createContext,
    workspace,
    log: () => log,
    /** A whole run of one script. */
    async run(script: string, options?: SiteOptions) {
      const site = await open(options);
      return site.sh(script).finally(site.close);
    },
    pathOf: (options: SiteOptions = {}) => workspace(options).path,
    tearDown: (options: SiteOptions = {}) => tearDown(createContext(), workspace(options)),
    savedRefs: () =>
      git(checkout, "for-each-ref", "--format=%(refname)", "refs/wakelock")
        .split("\n")
        .filter(Boolean),
  };
}
