/** A real runner with a checkout, whose runs are the assignee's, in the worktree of one issue. */
import { join } from "node:path";
import { Environment, Verify, WorkspaceStrategy } from "../../../lib/model/config.js";
import type { RunSpec, WorkspaceSpec } from "../../../lib/model/protocol.js";
import type { RunnerOptions } from "../../../lib/runner/runner.js";
import { createRepository, git } from "../../support/scratch.js";
import { createRig } from "./rig.js";

interface Options extends Partial<Omit<WorkspaceSpec, "strategy">> {
  strategy?: object;
  verify?: object;
  agent?: object;
  spec?: Partial<RunSpec>;
  isSandboxed?: boolean;
}

export async function createWorktreeRig({
  cloned = false,
  ...runner
}: Partial<RunnerOptions> & { cloned?: boolean } = {}) {
  const rig = await createRig();
  const [upstream, checkout] = [join(rig.root, "upstream"), join(rig.root, "checkout")];
  if (cloned) {
    git(rig.root, "clone", createRepository(upstream), checkout);
    git(checkout, "config", "user.name", "Test");
    git(checkout, "config", "user.email", "test@example.com");
  } else createRepository(checkout);
  const path = join(rig.root, "APP-1");
  rig.startRunner(runner);

  function offer(script: string, options: Options = {}) {
    const { strategy = {}, verify, spec, isSandboxed, ...workspace } = options;
    const save = 'save() { echo "$1" >> "$1"; git add -- "$1"; git commit -qm "Add $1"; }\n';
    return rig.offer(save + script, {
      ...{ id: "APP-1", kind: "worktree", path, branch: "fix" },
      checkout: { path: checkout, repoUrl: null },
      strategy: WorkspaceStrategy.parse(strategy),
      ...workspace,
      spec: {
        role: "assignee",
        ...(verify && { verify: Verify.parse(verify), mustCommit: true }),
        ...(isSandboxed && { environment: Environment.parse({ kind: "sandbox" }) }),
        ...spec,
      },
    });
  }

  async function run(script: string, options?: Options) {
    const offered = offer(script, options);
    return { ...(await rig.ended(offered)), diff: offered.diff?.toString() ?? "" };
  }

  return { ...rig, upstream, checkout, path, offer, run };
}
