import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { findConfigFile } from "../../../lib/cli/config/find.js";
import { loadConfig } from "../../../lib/cli/config/load.js";
import { scratchDirectory } from "../../support/scratch.js";

const sample = `# Café
directory: /etc
settings:
  worktreeExecutionCutoff: 2026-01-31T09:00:00+01:00
agents:
  coder:
    adapter: claude
    instructions:
      text: |
        Sé breve.
        Commit.
`;

function write(content: string | Buffer, files: Record<string, string | Buffer> = {}) {
  const folder = scratchDirectory();
  for (const [name, text] of Object.entries({ ...files, "wakelock.yaml": content })) {
    writeFileSync(join(folder, name), text);
  }
  return { folder, file: join(folder, "wakelock.yaml") };
}

const configOf = async (content: string | Buffer) => (await loadConfig(write(content).file)).config;
const agent = (lines: string) => `agents:\n  coder:\n    adapter: claude\n    ${lines}\n`;

describe("the config is the same", () => {
  test.each([
    ["with a byte-order mark", `\ufeff${sample}`],
    ["with CRLF", sample.replaceAll("\n", "\r\n")],
    ["in UTF-16", Buffer.from(`\ufeff${sample}`, "utf16le")],
    ["in big-endian UTF-16", Buffer.from(`\ufeff${sample}`, "utf16le").swap16()],
    ["as JSON indented with tabs", JSON.stringify(parse(sample), null, "\t")],
    ["with a time as git prints it", sample.replace("T09:00:00+01:00", " 09:00:00 +0100")],
    [
      "with empty sections",
      `${sample}    env:\n    args:\nprojects:\nenvironments:\naccounts: ~\n`,
    ],
  ])("%s", async (_form, content) => {
    const config = await configOf(content);
    expect(config).toEqual(await configOf(sample));
    expect(config.agents.coder?.instructions).toEqual({ text: "Sé breve.\nCommit.\n" });
  });
});

describe("the error gives the line and the cause of", () => {
  // biome-ignore format: a table
  test.each<[string, string | Buffer, number, string]>([
    ["a mistyped key", agent("timeot: 1h"), 4, 'agents.coder.timeot: unknown key. Did you mean "timeout"?'],
    ["a key in another case", "\nAgents: {}", 2, 'Did you mean "agents"?'],
    ["a key in snake case", agent("max_concurrent_runs: 2"), 4, 'Did you mean "maxConcurrentRuns"?'],
    ["a key in the wrong place", "projects:\n  app:\n    baseRef: main", 3, "belongs under projects.NAME.executionWorkspacePolicy.workspaceStrategy"],
    ["a mistyped key in JSON", '{\n  "settings": {\n    "leese": "1m"\n  }\n}', 3, 'Did you mean "lease"?'],
    ["a mistyped key in a binding", agent("env: { A: { secrte: A } }"), 4, "{ secret: NAME }"],
    ["a value in another case", agent("isolation: Run"), 4, 'Did you mean "run"?'],
    ["a duration without a unit", agent("timeout: 90"), 4, "such as 90s"],
    ["a short lease", "settings:\n  lease: 2s", 2, "at least 3s"],
    ["a time without a zone", "settings:\n  worktreeExecutionCutoff: 2026-01-31 09:00", 2, "such as 2026"],
    ["yes for true", "settings:\n  enableIsolatedWorkspaces: yes", 2, "true or false"],
    ["a command that is no list", agent("command: npm test"), 4, "[npm, run, lint]"],
    ["a key without a value", agent("model:"), 4, "has no value"],
    ["a missing key", "agents:\n  coder:\n", 2, "adapter: is required"],
    ["a bad name", "agents:\n  my agent: { adapter: claude }", 2, "the name must be a letter"],
    ["a repeated key", agent("adapter: codex"), 4, '"adapter" is already set on line 3'],
    ["a tab", "agents:\n\tcoder: {}", 2, "tab"],
    ["curly quotes", agent("model: “opus”"), 4, "curly quotes"],
    ["a no-break space", "settings:\n  lease:\u00a02m\n  staleAfter: 1h", 2, "no-break space"],
    ["an unquoted @daily", "schedules:\n  a:\n    cron: @daily", 3, "must be in quotes"],
    ["an unquoted cron", "schedules:\n  a:\n    cron: */5 * * * *", 3, "must be in quotes"],
    ["an unquoted template", agent("model: {{slug}}-x"), 4, "must be in quotes"],
    ["an unknown alias", agent("env: *shared"), 4, "No &shared"],
    ["Latin-1", Buffer.from("agents:\n# Café", "latin1"), 2, "not UTF-8"],
    ["UTF-16 without a mark", Buffer.from("agents:", "utf16le"), 1, "Save it as UTF-8"],
    ["an empty file", "# nothing\n", 1, "empty"],
    ["a list at the top", "- agents", 1, "the config must be a map"],
    ["a reference to nothing", agent("canDelegateTo:\n      - coder\n      - codr"), 6, 'Did you mean "coder"?'],
    ["missing instructions", agent("instructions: ./AGENT.md"), 4, "AGENT.md does not exist"],
    ["prose in place of a file", agent("instructions: Be brief"), 4, "{ text: ... }"],
  ])("%s", async (_what, content, line, words) => {
    const { file } = write(content);
    const { message } = await loadConfig(file).catch((error) => error);
    expect(message).toContain(words);
    expect(message).toMatch(new RegExp(`^${file}:${line}: [^\\n]+$`));
  });
});

test("numbers and booleans keep their spelling where text is wanted", async () => {
  const config = await configOf(agent("env: { A: 1.10, B: true, C: 007 }\n    args: [-n, 5]"));
  expect(config.agents.coder).toMatchObject({
    env: { A: "1.10", B: "true", C: "007" },
    args: ["-n", "5"],
  });
});

test("anchors and merge keys share settings", async () => {
  const { agents } = await configOf(
    "agents:\n  a: &base { adapter: codex, maxConcurrentRuns: 2 }\n  b: { <<: *base, adapter: claude }",
  );
  expect(agents.b).toMatchObject({ adapter: "claude", maxConcurrentRuns: 2 });
});

test("paths are relative to the file, and ~ is the home directory", async () => {
  const { folder, file } = write(
    `environments:
  box: { kind: plugin, launcher: [bin/wrap, ./x] }
  jail: { kind: sandbox, readOnlyPaths: [~, ~/tools] }
accounts:
  team: { quotaHook: rotate.sh now }
  spare:
agents:
  a: { adapter: process, command: [./agent.sh, ./agent.js], instructions: AGENT.md }
  b: { adapter: process, command: [node, agent.js, .] }
projects:
  app:
    workspace: { cwd: app, repoUrl: ./remote.git }
    executionWorkspacePolicy:
      defaultMode: isolated_workspace
      workspaceStrategy: { worktreeParentDir: trees, provisionCommand: ./setup.sh }
`,
    { "agent.js": "", "rotate.sh": "", "AGENT.md": "\ufeffBe brief.\r\n" },
  );
  expect((await loadConfig(file)).config).toMatchObject({
    directory: folder,
    environments: {
      box: { launcher: [join(folder, "bin/wrap"), "./x"] },
      jail: { readOnlyPaths: [homedir(), join(homedir(), "tools")] },
      local: { kind: "local" },
    },
    accounts: { team: { quotaHook: "./rotate.sh now" }, spare: {} },
    agents: {
      a: {
        command: [join(folder, "agent.sh"), "./agent.js"],
        instructions: { text: "Be brief.\n" },
      },
      b: { command: ["node", join(folder, "agent.js"), "."] },
    },
    projects: {
      app: {
        workspace: { cwd: join(folder, "app"), repoUrl: join(folder, "remote.git") },
        executionWorkspacePolicy: {
          workspaceStrategy: {
            worktreeParentDir: join(folder, "trees"),
            provisionCommand: "./setup.sh",
          },
        },
      },
    },
  });
});

test("a link does not hide a nested workspace", async () => {
  const { folder, file } = write(
    "projects:\n  a: { workspace: { cwd: a } }\n  b: { workspace: { cwd: b } }",
  );
  mkdirSync(join(folder, "a/inner"), { recursive: true });
  symlinkSync("a/inner", join(folder, "b"));
  await expect(loadConfig(file)).rejects.toThrow(/:3: projects.b.workspace.cwd: is nested/);
});

test("a warning gives its line", async () => {
  const policy =
    "projects:\n  app:\n    executionWorkspacePolicy: { sharedWorkspaceConcurrency: serialize }";
  const { warnings } = await loadConfig(write(agent("") + policy).file);
  expect(warnings).toEqual([expect.stringMatching(/wakelock.yaml:7: .*serialize has no effect/)]);
});

test("the config is found from a folder below it", () => {
  const { folder, file } = write(sample);
  mkdirSync(join(folder, "src/deep"), { recursive: true });
  expect(findConfigFile(join(folder, "src/deep"))).toBe(file);
});

test("one word stands for a list of one", async () => {
  const { agents } = await configOf(agent("args: --verbose\n    canDelegateTo: coder"));
  expect(agents.coder).toMatchObject({ args: ["--verbose"], canDelegateTo: ["coder"] });
});

test("an agent's accounts may be a list, and an account's login folder is a path", async () => {
  const accounts = "accounts:\n  team: { env: { CLAUDE_CONFIG_DIR: ~/.claude-team } }\n  spare:\n";
  const config = await configOf(accounts + agent("account: [team, spare]"));
  expect(config.agents.coder?.account).toEqual(["team", "spare"]);
  expect(config.accounts.team?.env).toEqual({ CLAUDE_CONFIG_DIR: join(homedir(), ".claude-team") });
});
