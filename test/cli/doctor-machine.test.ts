import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { checkMachine } from "../../lib/cli/doctor/machine.js";
import { Config, type ConfigInput } from "../../lib/model/config.js";
import { scratchDirectory } from "../support/scratch.js";
import { describeWith } from "../support/tools.js";

afterEach(() => vi.unstubAllEnvs());

function check(config: ConfigInput, environment?: string) {
  const dataDirectory = scratchDirectory();
  return checkMachine({ config: Config.parse(config), dataDirectory, environment, dataFlag: "" });
}

/** Leaves nothing on the PATH but these shell scripts. */
function install(scripts: Record<string, string>) {
  const folder = scratchDirectory();
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
  vi.stubEnv("PATH", folder);
}

function failure(name: string, message: RegExp, fix: RegExp) {
  const [said, advised] = [message, fix].map((pattern) => expect.stringMatching(pattern));
  return { name, state: "failed", message: said, fix: advised };
}

const sandbox = { kind: "sandbox" } as const;
const ssh = { kind: "ssh", host: "builder" } as const;
const plugin = { kind: "plugin" as const, launcher: ["launch"] };

test("each environment names the program that it lacks", async () => {
  install({});
  expect(await check({ environments: { box: sandbox, far: ssh, wrapped: plugin } })).toEqual([
    failure("environment box", /needs bwrap/, /bubblewrap/),
    failure("environment far", /ssh is not on the PATH/, /OpenSSH/),
    failure("environment wrapped", /launcher, launch, was not found/, /correct/),
  ]);
});

test("a bubblewrap that is refused its namespaces is quoted", async () => {
  install({ bwrap: "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1" });
  expect(await check({ environments: { box: sandbox } })).toEqual([
    failure("environment box", /uid map: Permission denied$/, /user namespaces/),
  ]);
});

test("a sandbox's missing read-only path is named", async () => {
  install({ bwrap: "" });
  const readOnlyPaths = [scratchDirectory(), join(scratchDirectory(), "gone")];
  expect(await check({ environments: { box: { ...sandbox, readOnlyPaths } } })).toEqual([
    failure("environment box", /gone does not exist/, /readOnlyPaths/),
  ]);
});

test("an agent on another host is checked there, and one behind a launcher is not", async () => {
  install({ ssh: "", launch: "" });
  const config: ConfigInput = {
    environments: { far: ssh, wrapped: plugin },
    agents: {
      remote: { adapter: "codex", environment: "far" },
      launched: { adapter: "claude", environment: "wrapped" },
    },
  };
  expect(await check(config)).toEqual([
    { name: "environment far", state: "ok", message: expect.stringMatching(/--environment far/) },
    { name: "environment wrapped", state: "ok", message: expect.stringMatching(/launch$/) },
  ]);
  expect(await check(config, "far")).toEqual([
    failure("agent remote", /codex was not found/, /@openai\/codex/),
  ]);
});

test("an agent CLI gives its version, or its complaint", async () => {
  install({ claude: "echo '2.1.0 (Claude Code)'", codex: "echo 'No such binary' >&2; exit 1" });
  expect(await check({ agents: { a: { adapter: "claude" }, b: { adapter: "codex" } } })).toEqual([
    { name: "agent a", state: "ok", message: "2.1.0 (Claude Code)" },
    failure("agent b", /does not start: No such binary$/, /Install it again/),
  ]);
});

test("a known ACP agent is asked for its version, and a launcher is not started", async () => {
  install({ gemini: "echo 0.72.0", npx: "exit 1" });
  const acp = (...command: string[]) => ({ adapter: "acp" as const, command });
  const agents = {
    a: acp("gemini", "--acp"),
    b: acp("opencode", "acp"),
    c: acp("npx", "opencode-ai", "acp"),
  };
  expect(await check({ agents })).toEqual([
    { name: "agent a", state: "ok", message: "0.72.0" },
    failure("agent b", /opencode was not found/, /npm install -g opencode-ai/),
    { name: "agent c", state: "ok", message: expect.stringMatching(/npx$/) },
  ]);
});

describeWith("bubblewrap", "doctor with the real bubblewrap", () => {
  test("makes a sandbox", async () => {
    expect(await check({ environments: { box: sandbox } })).toEqual([
      { name: "environment box", state: "ok", message: "bubblewrap can make a sandbox" },
    ]);
  });
});
