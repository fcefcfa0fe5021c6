import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadConfig } from "../../../lib/cli/config/load.js";
import { init } from "../../../lib/cli/init/init.js";
import { createRepository, git, scratchDirectory } from "../../support/scratch.js";
import { write } from "../../support/site.js";

/** Runs `init` on a machine that has git and only these other programs. */
async function initWith(cwd: string, programs: string[], options = {}) {
  const bin = scratchDirectory();
  const realGit = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  symlinkSync(realGit, join(bin, "git"));
  for (const program of programs) writeFileSync(join(bin, program), "", { mode: 0o755 });
  const quiet = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => quiet.mockRestore());
  vi.stubEnv("PATH", bin);
  await init(cwd, options).finally(vi.unstubAllEnvs);
  return quiet.mock.calls.map(([text]) => text).join("");
}

test("the config fits the repository and the installed agents, also with its comments taken up", async () => {
  const repository = createRepository(join(scratchDirectory(), "2 Café.js"));
  const file = join(repository, "wakelock.yaml");
  writeFileSync(join(repository, "package-lock.json"), "{}");
  git(repository, "add", ".");
  git(repository, "commit", "--message", "Lock");
  git(repository, "remote", "add", "origin", "git@github.com:acme/cafe.js.git");
  mkdirSync(join(repository, "src"));
  await initWith(join(repository, "src"), ["codex", "npm"]);

  const { config, warnings } = await loadConfig(file);
  expect(warnings).toEqual([]);
  expect(Object.keys(config.agents)).toEqual(["codex"]);
  expect(config.projects["cafe-js"]).toMatchObject({
    workspace: { cwd: repository },
    executionWorkspacePolicy: {
      defaultMode: "isolated_workspace",
      sharedWorkspaceConcurrency: "exclusive",
      workspaceStrategy: { provisionCommand: "npm ci" },
    },
  });

  writeFileSync(join(repository, "AGENT.md"), "Be brief.");
  writeFileSync(file, readFileSync(file, "utf8").replace(/^( +)# (\w+: )/gm, "$1$2"));
  const { github } = (await loadConfig(file)).config.projects["cafe-js"]!;
  expect(github).toMatchObject({ repo: "acme/cafe.js", assignee: "codex" });
});

test("the config sets up submodules, packages, ignored files and hooks, and names a missing tool", async () => {
  const repository = createRepository(join(scratchDirectory(), "app"));
  for (const name of [".gitmodules", "package-lock.json", "uv.lock", "web [1]/index.js"])
    write(repository, name, "");
  write(repository, ".gitignore", ".env*\nnode_modules\n");
  git(repository, "add", ".");
  git(repository, "commit", "--message", "Files");
  for (const name of [".env", "web [1]/.env.local", "node_modules/x/.env"]) write(repository, name);
  write(repository, ".husky/_/.gitignore", "*");
  git(repository, "config", "core.hooksPath", ".husky/_");
  const output = await initWith(repository, ["npm"]);

  const { config } = await loadConfig(join(repository, "wakelock.yaml"));
  expect(config.projects.app?.executionWorkspacePolicy?.workspaceStrategy).toMatchObject({
    provisionCommand: "git submodule update --init --recursive && npm ci",
    copyFiles: [".env", "web \\[1]/.env.local", ".husky/_"],
  });
  expect(output.match(/^! .*/gm)).toEqual(["! It has uv.lock, but uv is not on the PATH."]);
});

test("the config says that Claude may not run tests yet, beside the line that allows it", async () => {
  const file = join(scratchDirectory(), "wakelock.yaml");
  await initWith(dirname(file), ["claude", "codex"]);
  const text = readFileSync(file, "utf8");
  expect(text).toContain("Claude cannot run tests");

  writeFileSync(file, text.replaceAll("# args:", "args:"));
  expect((await loadConfig(file)).config.agents).toMatchObject({
    claude: { permissions: "edit", args: ["--allowedTools", "Bash(npm test:*)"] },
    codex: { args: [] },
  });
});

const scripts = JSON.stringify({ scripts: { test: "vitest" } });
const withPackages = JSON.stringify({ scripts: { test: "jest" }, devDependencies: { jest: "1" } });

async function initOn(files: Record<string, string>, programs: string[]) {
  const repository = createRepository(join(scratchDirectory(), "app"));
  for (const [name, text] of Object.entries(files)) write(repository, name, text);
  git(repository, "add", ".");
  git(repository, "commit", "--message", "Files");
  const output = await initWith(repository, programs);
  return { output, ...(await loadConfig(join(repository, "wakelock.yaml"))).config };
}

test.each<[string, Record<string, string>, string?]>([
  ["npm test", { "package.json": `\ufeff${scripts}\r\n` }],
  ["pnpm test", { "package.json": withPackages, "pnpm-lock.yaml": "" }],
  ["bun run test", { "package.json": scripts, "bun.lock": "" }],
  ["make test", { Makefile: "all:\r\ntest: all\r\n", "go.mod": "module a" }],
  ["go test ./...", { Makefile: "test := 1", "go.mod": "module a" }, "go test"],
  ["cargo test", { "package.json": "{}", "Cargo.toml": "[package]" }],
  ["uv run pytest", { "pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": "" }],
])("verify is %s, and Claude may run it", async (command, files, prefix = command) => {
  const { projects, agents } = await initOn(files, ["claude", "codex", command.split(" ")[0]!]);
  expect(projects.app?.verify?.command).toBe(command);
  expect(agents).toMatchObject({
    claude: { args: ["--allowedTools", `Bash(${prefix}:*)`] },
    codex: { args: [] },
  });
});

test.each([
  ["no test command", '{"scripts": {"test": "echo \\"Error: no test specified\\""}}', ["npm"]],
  ["npm is not on the PATH", scripts, []],
  ["package.json is not valid JSON", '{"scripts": {"test": "jest",}}', ["npm"]],
  ["no lock file", withPackages, ["npm"]],
])("verify is left off if it could only fail: %s", async (reason, manifest, programs) => {
  const { projects, output } = await initOn({ "package.json": manifest }, programs);
  expect(projects.app?.verify).toBeUndefined();
  expect(output).toContain(reason);
});

test("with no commit and no agent CLI, a stand-in agent works in the folder itself", async () => {
  const folder = join(scratchDirectory(), "null");
  mkdirSync(folder);
  await initWith(folder, []);
  const { config } = await loadConfig(join(folder, "wakelock.yaml"));
  expect(config.agents.hello?.adapter).toBe("process");
  expect(config.projects.null?.executionWorkspacePolicy?.defaultMode).toBe("shared_workspace");
});

test("a config is replaced only by force, and is kept even then", async () => {
  const folder = scratchDirectory();
  writeFileSync(join(folder, "wakelock.yaml"), "mine");
  await expect(initWith(folder, [])).rejects.toThrow("already exists");
  await initWith(folder, [], { force: true });
  await initWith(folder, [], { force: true });
  expect(readFileSync(join(folder, "wakelock.yaml.bak"), "utf8")).toBe("mine");
});

test("Gemini CLI and opencode become acp agents that may run the tests", async () => {
  const { agents } = await initOn({ "package.json": scripts }, ["gemini", "opencode", "npm"]);
  const allow = { commands: ["npm test"] };
  expect(agents).toMatchObject({
    gemini: { adapter: "acp", command: ["gemini", "--acp"], allow },
    opencode: { adapter: "acp", command: ["opencode", "acp"], allow },
  });
});
