import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Agent } from "../../../lib/model/config.js";
import { describeIdentityGaps } from "../../../lib/runner/adapters/claude/cloud-identity.js";
import { Redactor } from "../../../lib/runner/logs/redaction.js";
import { adapterEnvOf, baseEnvOf } from "../../../lib/runner/runs/run-env.js";
import { git } from "../../support/scratch.js";
import { commit, createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";

const sandbox = { kind: "sandbox" } as const;

for (const [tool, start, list] of [
  ["tmux", "tmux new -d -s NAME 'sleep 600'", "tmux ls"],
  [
    "screen",
    "screen -dmS NAME sleep 600",
    "until screen -ls | grep -q NAME; do sleep 0.05; done; screen -ls",
  ],
] as const) {
  describeWith(tool, tool, () => {
    test("gives each run sessions of its own", async () => {
      const machine = await createMachine();
      // Were the runs to get no directory of their own, they would share this one and not the user's.
      Object.assign(machine.baseEnv, {
        TMUX_TMPDIR: machine.top,
        SCREENDIR: join(machine.top, "s"),
      });
      const seen = [];
      for (const name of ["first", "second"]) {
        const site = await machine.open({ name, kind: "managed" });
        const sessions = await site.sh(`${start}; ${list} || true`.replaceAll("NAME", name));
        seen.push(sessions.match(/first|second/g));
      }
      expect(seen).toEqual([["first"], ["second"]]);
    });
  });
}

test("two runs have different addresses for sccache", async () => {
  const machine = await createMachine();
  const [a, b] = await Promise.all(
    ["a", "b"].map((name) => machine.open({ name, kind: "managed" })),
  );
  for (const name of ["SCCACHE_SERVER_UDS", "SCCACHE_SERVER_PORT"]) {
    expect(a.env[name]).not.toBe(b.env[name]);
  }
});

test("the daemons' directory goes with the run, and the run's own settings are kept", async () => {
  const machine = await createMachine();
  const env = { GRADLE_OPTS: "-Xmx1g", SCCACHE_SERVER_PORT: "5000" };
  const site = await machine.open({ kind: "managed", env });
  const directory = site.env.TMUX_TMPDIR!;
  expect(site.env).toMatchObject({
    GRADLE_OPTS: `'-Dorg.gradle.daemon.registry.base=${directory}/gradle' -Xmx1g`,
    SCCACHE_SERVER_PORT: "5000",
  });
  expect(site.env).not.toHaveProperty("SCCACHE_SERVER_UDS");
  await site.close();
  expect(existsSync(directory)).toBe(false);
});

test("an agent's commit starts no maintenance, though the repository is due for it", async () => {
  const machine = await createMachine();
  for (const name of ["a", "b"]) {
    commit(machine.checkout, name);
    git(machine.checkout, "repack");
  }
  git(machine.checkout, "config", "gc.autoPackLimit", "1");
  git(machine.checkout, "config", "gc.autoDetach", "false");
  git(machine.checkout, "config", "maintenance.loose-objects.enabled", "true");
  git(machine.checkout, "config", "maintenance.loose-objects.auto", "1");
  const packs = () => readdirSync(join(machine.checkout, ".git/objects/pack"));
  const before = packs();
  const env = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "alias.ci", GIT_CONFIG_VALUE_0: "commit" };
  await machine.run("git ci --allow-empty -m A; git gc --auto", { env });
  expect(packs()).toEqual(before);
});

describe("the user's global ignore file", () => {
  const untracked = "touch a.swp b; git status --short";

  test("applies in a separate home, from its usual place", async () => {
    const machine = await createMachine();
    write(machine.home, ".config/git/ignore", "*.swp\n");
    expect(await machine.run(untracked, { isolation: "run" })).toBe("?? b");
  });

  test("gives way to the repository's own setting", async () => {
    const machine = await createMachine();
    write(machine.home, ".config/git/ignore", "*.swp\n");
    git(machine.checkout, "config", "core.excludesFile", write(machine.top, "own", "b\n"));
    expect(await machine.run(untracked, { isolation: "run" })).toBe("?? a.swp");
  });

  describeWith("bubblewrap", "in a sandbox", () => {
    test("applies from where core.excludesFile names", async () => {
      const machine = await createMachine();
      write(machine.home, ".gitconfig", "[core]\nexcludesFile = ~/my ignores\n");
      write(machine.home, "my ignores", "*.swp\n");
      expect(await machine.run(untracked, { environment: sandbox })).toBe("?? b");
    });
  });
});

describe("toolchains", () => {
  const show = 'echo "$ASDF_DATA_DIR|$RUSTUP_HOME|$JAVA_HOME|$GNUPGHOME|$GOPATH|$PYENV_VERSION"';
  const shell = {
    ...{ ASDF_DATA_DIR: "/tools/asdf", JAVA_HOME: "/usr/lib/jvm/17", PYENV_VERSION: "3.12" },
    ...{ GNUPGHOME: "/keys", GOPATH: "/go" },
  };
  async function withShell() {
    const machine = await createMachine();
    Object.assign(machine.baseEnv, baseEnvOf(shell, new Redactor()));
    const rustup = join(machine.home, ".rustup");
    mkdirSync(rustup);
    return { machine, rustup };
  }

  test("are as in the user's shell, but a separate home gets no keys or caches", async () => {
    const { machine, rustup } = await withShell();
    expect(await machine.run(show)).toBe("/tools/asdf||/usr/lib/jvm/17|/keys|/go|3.12");
    expect(await machine.run(show, { isolation: "run" })).toBe(
      `/tools/asdf|${rustup}|/usr/lib/jvm/17|||3.12`,
    );
  });

  test("bring no token, no password into the log, and no virtualenv of the checkout's", () => {
    const redactor = new Redactor();
    const GRADLE_OPTS = "-Dhttps.proxyPassword=hunter22 -Xmx1g";
    const source = { GRADLE_OPTS, MISE_GITHUB_TOKEN: "t", VIRTUAL_ENV: "/src/app/.venv" };
    expect(baseEnvOf(source, redactor)).toEqual({ GRADLE_OPTS });
    expect(redactor.redact(GRADLE_OPTS)).toBe("-Dhttps.proxyPassword=[redacted] -Xmx1g");
  });

  describeWith("bubblewrap", "in a sandbox", () => {
    test("are named only where it can read them", async () => {
      const { machine, rustup } = await withShell();
      const environment = { ...sandbox, readOnlyPaths: [rustup] };
      expect(await machine.run(show, { environment })).toBe(`|${rustup}|/usr/lib/jvm/17|||3.12`);
    });
  });
});

describe("a cloud provider's identity", () => {
  const identities = {
    BEDROCK: { AWS_PROFILE: "models", AWS_WEB_IDENTITY_TOKEN_FILE: "/var/run/token" },
    VERTEX: { GOOGLE_APPLICATION_CREDENTIALS: "/keys/vertex.json" },
    FOUNDRY: { AZURE_CLIENT_ID: "client", AZURE_CLIENT_SECRET: "azure-secret" },
  };
  const shell = Object.assign({ AWS_SECRET_ACCESS_KEY: "admin" }, ...Object.values(identities));
  const claude = (env = {}) => ({ agent: Agent.parse({ adapter: "claude", env }) });

  test.each(Object.entries(identities))("goes with the switch for %s alone", (name, identity) => {
    const on = { [`CLAUDE_CODE_USE_${name}`]: "1" };
    const redactor = new Redactor();
    expect(adapterEnvOf({ ...shell, ...on }, claude(), redactor)).toEqual({ ...identity, ...on });
    expect(adapterEnvOf(shell, claude(on), redactor)).toEqual(identity);
    const values = Object.values(identity).join();
    expect(redactor.redact(values)).toBe(values.replace("azure-secret", "[redacted]"));
  });

  test("is not passed with the switch off, or over keys that the agent binds", () => {
    const source = { ...shell, CLAUDE_CODE_USE_BEDROCK: "1" };
    for (const env of [{ CLAUDE_CODE_USE_BEDROCK: "0" }, { AWS_ACCESS_KEY_ID: { secret: "ID" } }]) {
      expect(adapterEnvOf(source, claude(env), new Redactor())).not.toHaveProperty("AWS_PROFILE");
    }
  });

  test("that is missing, or out of a separate home's reach, is named for the log", () => {
    const gaps = (env: object, hasUserHome: boolean) =>
      describeIdentityGaps(
        claude().agent,
        { CLAUDE_CODE_USE_BEDROCK: "1", ...env },
        hasUserHome,
      ).join();
    expect(gaps({}, true)).toContain("never inherits AWS_ACCESS_KEY_ID");
    expect(gaps({ AWS_PROFILE: "models" }, true)).toBe("");
    expect(gaps({ AWS_PROFILE: "models" }, false)).toContain("out of this run's reach");
    expect(gaps({ AWS_BEARER_TOKEN_BEDROCK: "key" }, false)).toBe("");
  });
});
