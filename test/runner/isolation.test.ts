import { expect, test } from "vitest";
import { type IsolationInput, isolate } from "../../lib/runner/environments/isolation.js";

const directories = { root: "/root", workspace: "/state", run: "/run" };
const checkout = { kind: "shared", path: "/src/app" } as const;
const worktree = { kind: "worktree", path: "/root/worktrees/app/APP-1" } as const;
const ephemeral = { kind: "ephemeral", path: "/root/ephemeral/1" } as const;

function plan(mode: IsolationInput["mode"], rest: Partial<IsolationInput> = {}) {
  const usual = { agentId: "coder", environment: "local", workspace: checkout } as const;
  return isolate({ mode, directories, ...usual, ...rest });
}

test.each(["local", "ssh"] as const)("shared on %s is the user's own home", (environment) => {
  expect(plan("shared", { environment })).toEqual({
    cwd: "/src/app",
    workspace: "persistent",
    home: { lifetime: "persistent", path: null },
    session: "persistent",
    cache: { lifetime: "persistent", path: null },
  });
});

test.each(["sandbox", "plugin", "kubernetes"] as const)(
  "shared on %s is a lasting home of the agent's own",
  (environment) => {
    expect(plan("shared", { environment, workspace: worktree })).toEqual({
      cwd: worktree.path,
      workspace: "persistent",
      home: { lifetime: "persistent", path: `/root/homes/coder.${environment}` },
      session: "persistent",
      cache: { lifetime: "persistent", path: `/root/caches/coder.${environment}` },
    });
  },
);

test.each([checkout, worktree])("workspace keeps a home with a $kind folder", (workspace) => {
  expect(plan("workspace", { workspace })).toEqual({
    cwd: workspace.path,
    workspace: "persistent",
    home: { lifetime: "persistent", path: "/state/homes/coder.local" },
    session: "persistent",
    cache: { lifetime: "ephemeral", path: "/run/cache" },
  });
});

test.each([
  { workspace: ephemeral, lifetime: "ephemeral" },
  { workspace: worktree, lifetime: "persistent" },
])("run keeps no home, and its $workspace.kind folder is $lifetime", ({ workspace, lifetime }) => {
  expect(plan("run", { workspace })).toEqual({
    cwd: workspace.path,
    workspace: lifetime,
    home: { lifetime: "ephemeral", path: "/run/home" },
    session: "ephemeral",
    cache: { lifetime: "ephemeral", path: "/run/cache" },
  });
});
