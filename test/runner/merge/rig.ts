/** A repository with an issue's branch, and merge runs on it without a control plane. */
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Agent, Environment, Service, Verify } from "../../../lib/model/config.js";
import { RunResult } from "../../../lib/model/protocol.js";
import { Shortages } from "../../../lib/runner/machine/shortages.js";
import { runMerge } from "../../../lib/runner/merge/merge-run.js";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";

/** With `push`, the target is `main` of a bare remote. The branch adds `feature.txt`. */
export async function createMergeRig({ push = false, site = {} } = {}) {
  const machine = await createMachine();
  const { checkout, top } = machine;
  const remote = join(top, "remote.git");
  if (push) {
    git(top, "clone", "--bare", checkout, remote);
    git(checkout, "remote", "add", "origin", remote);
  }
  await machine.run("true", site);
  const worktree = machine.pathOf(site);
  const start = git(checkout, "rev-parse", "main");
  commit(worktree, "feature.txt");
  const recorded = [];

  /** `onRecord` runs between verification and the move, and may give the plane's reply. */
  async function merge(options = {}) {
    const { verify, onRecord, environment = { kind: "local" }, services = {} } = options;
    const context = machine.createContext();
    const spec = {
      runId: randomUUID(),
      agentId: "wakelock:merge",
      role: "merge",
      agent: Agent.parse({ adapter: "process" }),
      environment: Environment.parse(environment),
      services: Object.fromEntries(
        Object.entries(services).map(([id, service]) => [id, Service.parse(service)]),
      ),
      concurrentHolders: [],
      workspace: machine.workspace({
        ...site,
        mergesInto: push ? "remote" : "local",
        ...options.workspace,
      }),
      verify: verify && Verify.parse({ command: verify }),
      merge: {
        head: git(checkout, "rev-parse", "APP-1-fix"),
        target: "main",
        checkOnly: false,
        candidates: [],
        message: "Merge APP-1",
        env: {},
        ...options.spec,
      },
    };
    try {
      const result = await runMerge(context, spec, spec.merge, {
        env: {},
        remoteEnv: options.remoteEnv ?? {},
        shortages: new Shortages([]),
        async recordCandidate(request) {
          recorded.push(request);
          return (await onRecord?.(request, context)) ?? "recorded";
        },
        withoutStop: (work) => context.withoutStop(work),
      });
      return RunResult.parse(result);
    } finally {
      await context.beginCleanUp(0);
      await context.unwind();
    }
  }

  return {
    ...machine,
    remote,
    worktree,
    start,
    recorded,
    merge,
    head: () => git(checkout, "rev-parse", "APP-1-fix"),
    tip: () => git(push ? remote : checkout, "--no-replace-objects", "rev-parse", "main"),
    /** Puts a script in front of git. It gets git's arguments, and the real git as `$GIT`. */
    wrapGit(script: string) {
      const real = join(git(top, "--exec-path"), "git");
      const text = `#!/bin/sh\nGIT=${real}\n${script}\nexec $GIT "$@"\n`;
      write(top, "wrappers/git", text, 0o755);
      machine.baseEnv.PATH = `${top}/wrappers:${process.env.PATH}`;
    },
  };
}

/** Calls `action` the first time only. */
export function once(action: (...args) => unknown) {
  let isDone = false;
  return (...args) => {
    if (!isDone) action(...args);
    isDone = true;
  };
}
