import { describe, expect, test } from "vitest";
import { Config, type ConfigInput } from "../../lib/model/config.js";
import { checkConfig } from "../../lib/model/config-checks.js";

const coder = { adapter: "claude" } as const;
const codex = { adapter: "codex" } as const;
const dollars = { monthlyUsd: 5 };
const workspace = { cwd: "/src/app" };
const isolated = { defaultMode: "isolated_workspace" } as const;
const policyPath = "projects.app.executionWorkspacePolicy";

function check(input: ConfigInput) {
  const { errors, warnings } = checkConfig(Config.parse(input));
  const lines = (problems: typeof errors) =>
    problems.map((p) => `${p.path.join(".")}: ${p.message}`);
  return { errors: lines(errors), warnings: lines(warnings) };
}

const withAgent = (more: object) => ({ agents: { coder: { ...coder, ...more } } });
const withBox = (box: object) => ({ environments: { box: { kind: "local" as const, ...box } } });
const withPolicy = (executionWorkspacePolicy: object) => ({
  agents: { coder },
  projects: { app: { workspace, executionWorkspacePolicy } },
});
const withStrategy = (workspaceStrategy: object) => withPolicy({ ...isolated, workspaceStrategy });
const github = { repo: "acme/app", assignee: "coder" };

type Case = [what: string, config: ConfigInput, path: string, words: string];

describe("a config is refused for", () => {
  // biome-ignore format: a table
  test.each<Case>([
    ["an unknown environment", withAgent({ environment: "lokal" }), "agents.coder.environment", 'Did you mean "local"?'],
    ["an inherited property as a name", withAgent({ environment: "constructor" }), "agents.coder.environment", "Known: local."],
    ["an acp agent with no command", withAgent({ adapter: "acp" }), "agents.coder", "command: [gemini, --acp]"],
    ["allow on another adapter", withAgent({ allow: { tools: ["fetch"] } }), "agents.coder.allow", "no effect on the claude adapter"],
    ["an undeclared account", withAgent({ account: "team" }), "agents.coder.account", "Add it under accounts."],
    ["a misspelt account in a list", { accounts: { team: {} }, ...withAgent({ account: ["team", "teem"] }) }, "agents.coder.account.1", 'Did you mean "team"?'],
    ["an account that is listed twice", { accounts: { team: {} }, ...withAgent({ account: ["team", "team"] }) }, "agents.coder.account.1", "listed twice"],
    ["a run's own variable on an account", { accounts: { team: { env: { WAKELOCK_URL: "x" } } } }, "accounts.team.env.WAKELOCK_URL", "set by Wakelock"],
    ["an unknown delegate", withAgent({ canDelegateTo: ["Coder"] }), "agents.coder.canDelegateTo.0", 'Did you mean "coder"?'],
    ["an unknown GitHub assignee", { projects: { app: { github } } }, "projects.app.github.assignee", 'no agent "coder"'],
    ["a comma in a GitHub label", { agents: { coder }, projects: { app: { github: { ...github, label: "ai, now" } } } }, "projects.app.github.label", "comma"],
    ["one GitHub label on two projects", { agents: { coder }, projects: { a: { github }, b: { github } } }, "projects.b.github", 'project "a"'],
    ["names that differ in case", { projects: { app: {}, App: {} } }, "projects.App", "letter case"],
    ["a project named WL", { projects: { wl: {} } }, "projects.wl", "without a project"],
    ["a process agent with no command", withAgent({ adapter: "process" }), "agents.coder", "needs a command"],
    ["a model on a process agent", withAgent({ adapter: "process", command: ["x"], model: "m" }), "agents.coder.model", "no effect"],
    ["one of a run's own variables", withAgent({ env: { WAKELOCK_TOKEN: "x" } }), "agents.coder.env.WAKELOCK_TOKEN", "set by Wakelock"],
    ["unread instructions", withAgent({ instructions: "AGENT.md" }), "agents.coder.instructions", "{ text }"],
    ["a relative command", withAgent({ command: ["./agent.sh"] }), "agents.coder.command", "absolute"],
    ["a relative workspace", { projects: { app: { workspace: { cwd: "." } } } }, "projects.app.workspace.cwd", "absolute"],
    ["an empty workspace", { projects: { app: { workspace: {} } } }, "projects.app.workspace", "cwd or a repoUrl"],
    ["a key of another kind of environment", withBox({ network: false }), "environments.box.network", "only to kind sandbox"],
    ["ssh without a host", withBox({ kind: "ssh" }), "environments.box", "needs a host"],
    ["a host that ssh would take as an option", withBox({ kind: "ssh", host: "-v" }), "environments.box.host", "sshArgs"],
    ["a plugin without a launcher", withBox({ kind: "plugin" }), "environments.box", "needs a launcher"],
    ["forceKubernetes on another kind", { settings: { forceKubernetes: "local" } }, "settings.forceKubernetes", "of kind local"],
    ["isolation while it is disabled", { ...withPolicy(isolated), settings: { enableIsolatedWorkspaces: false } }, `${policyPath}.defaultMode`, "enableIsolatedWorkspaces"],
    ["isolation without a repository", { projects: { app: { executionWorkspacePolicy: isolated } } }, `${policyPath}.defaultMode`, "needs a repository"],
    ["a strategy without a mode", withPolicy({ workspaceStrategy: {} }), `${policyPath}.workspaceStrategy`, "defaultMode"],
    ["an unknown placeholder", withStrategy({ branchTemplate: "{{issue.id}}{{slgu}}" }), `${policyPath}.workspaceStrategy.branchTemplate`, 'Did you mean "slug"?'],
    ["a placeholder in single braces", withStrategy({ branchTemplate: "{slug}" }), `${policyPath}.workspaceStrategy.branchTemplate`, "stray brace"],
    ["nested workspaces", { projects: { app: { workspace }, web: { workspace: { cwd: "/src/x/../app/web" } } } }, "projects.web.workspace.cwd", 'nested in the workspace of project "app"'],
  ])("%s", (_what, config, path, words) => {
    const { errors } = check(config);
    expect(errors).toEqual([expect.stringContaining(words)]);
    expect(errors[0]?.split(": ")[0]).toBe(path);
  });
});

describe("a config is accepted with a warning for", () => {
  // biome-ignore format: a table
  test.each<Case>([
    ["a known ACP agent without its argument", withAgent({ adapter: "acp", command: ["npx", "-y", "@google/gemini-cli@1"] }), "agents.coder.command", "Add --acp."],
    ["dollars for Codex", withAgent({ adapter: "codex", budget: dollars }), "agents.coder.budget.monthlyUsd", "Limit it with monthlyTokens or monthlyRuns."],
    ["dollars for Gemini CLI", withAgent({ adapter: "acp", command: ["/bin/gemini", "--acp"], budget: dollars }), "agents.coder.budget.monthlyUsd", "cannot be enforced"],
    ["tokens for opencode", withAgent({ adapter: "acp", command: ["opencode", "acp"], budget: { monthlyTokens: 9 } }), "agents.coder.budget.monthlyTokens", "Limit it with monthlyUsd or"],
    ["dollars for an unknown ACP agent", withAgent({ adapter: "acp", command: ["other", "--like", "opencode"], budget: dollars }), "agents.coder.budget.monthlyUsd", "only if it reports its cost"],
    ["the installation's dollars with Codex", { settings: { budget: dollars }, agents: { coder, codex } }, "settings.budget.monthlyUsd", 'agent "codex"'],
    ["a project's dollars with Codex", { projects: { app: { budget: dollars } }, agents: { coder, codex } }, "projects.app.budget.monthlyUsd", 'agent "codex"'],
    ["the dollars of an account that only Codex uses", { accounts: { key: { budget: { ...dollars, monthlyRuns: 9 } } }, agents: { coder, codex, paid: { ...codex, account: "key" } } }, "accounts.key.budget.monthlyUsd", 'agent "paid"'],
    ["serialize on local", withPolicy({ sharedWorkspaceConcurrency: "serialize" }), `${policyPath}.sharedWorkspaceConcurrency`, "no effect on local and ssh"],
    ["an untrusted project on local", { agents: { coder }, projects: { app: { workspace, trust: "untrusted" } } }, "projects.app.trust", "those of coder are refused"],
    ["a branch that issues would share", withStrategy({ branchTemplate: "{{slug}}" }), `${policyPath}.workspaceStrategy.branchTemplate`, "two issues"],
    ["worktrees inside their own checkout", withStrategy({ worktreeParentDir: "/src/app/.trees" }), `${policyPath}.workspaceStrategy.worktreeParentDir`, "nested"],
  ])("%s", (_what, config, path, words) => {
    const { errors, warnings } = check(config);
    expect({ errors, warnings }).toEqual({ errors: [], warnings: [expect.stringContaining(words)] });
    expect(warnings[0]?.split(": ")[0]).toBe(path);
  });
});

test("two projects may name the same folder, or folders whose names start alike", () => {
  const projects = {
    a: { workspace },
    b: { workspace: { cwd: "/src/app/" } },
    c: { workspace: { cwd: "/src/app-two" } },
  };
  expect(check({ projects })).toEqual({ errors: [], warnings: [] });
});

test("under forceKubernetes, local is not needed and serialize takes effect", () => {
  const config: ConfigInput = {
    ...withPolicy({ sharedWorkspaceConcurrency: "serialize" }),
    settings: { forceKubernetes: "cluster" },
    environments: { cluster: { kind: "kubernetes" } },
  };
  expect(check(config)).toEqual({ errors: [], warnings: [] });
});

test("a list of accounts gets a warning if one of them may use another's login", () => {
  const warningsOf = (team: object, metered: object) =>
    check({ accounts: { team, metered }, ...withAgent({ account: ["team", "metered"] }) }).warnings;
  const fromShell = { env: { ANTHROPIC_API_KEY: { fromEnv: "ANTHROPIC_API_KEY" } } };
  expect(warningsOf({}, {})).toEqual([expect.stringContaining("one login")]);
  expect(warningsOf({}, fromShell)).toEqual([
    expect.stringContaining("may inherit ANTHROPIC_API_KEY"),
  ]);
  expect(warningsOf({ env: {} }, fromShell)).toEqual([]);
});

test("a shared budget need not count an agent that has a limit of its own", () => {
  const agents = { coder, codex: { ...codex, budget: { monthlyTokens: 9 } } };
  expect(check({ settings: { budget: dollars }, agents })).toEqual({ errors: [], warnings: [] });
});
