import { spawnSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Agent } from "../../lib/model/config.js";
import { Redactor } from "../../lib/runner/logs/redaction.js";
import { programs } from "../../lib/runner/machine/package-files.js";
import { copySecrets, openSecrets } from "../../lib/runner/machine/secrets.js";
import { adapterEnvOf } from "../../lib/runner/runs/run-env.js";
import { scratchDirectory } from "../support/scratch.js";
import { createRig, runnerToken } from "./rig/rig.js";

const value = "c0rrect-h0rse-battery";

describe("the store", () => {
  test("keeps a value encrypted, in files that only their owner can read", () => {
    const data = scratchDirectory();
    openSecrets(data).set("GH_TOKEN", value);
    expect(openSecrets(data).get("GH_TOKEN")).toBe(value);
    const paths = readdirSync(data, { recursive: true }).map((name) => join(data, String(name)));
    expect(paths.map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0]);
    const files = paths.filter((path) => statSync(path).isFile());
    expect(files.some((file) => readFileSync(file).includes(value))).toBe(false);
  });

  test("refuses a file that is another secret's, or whose key has gone", () => {
    const data = scratchDirectory();
    const secrets = openSecrets(data);
    secrets.set("A", value);
    copyFileSync(join(data, "secrets/41"), join(data, "secrets/42"));
    expect(() => secrets.get("B")).toThrow(/cannot be decrypted.*wakelock secret set B/);
    expect(secrets.readValues()).toEqual([value]);
    rmSync(join(data, "secrets.key"));
    expect(() => secrets.get("A")).toThrow("cannot be decrypted");
  });

  test("is copied with its values, and an empty one with none", () => {
    const [from, to] = [scratchDirectory(), scratchDirectory()];
    copySecrets(from, to);
    expect([readdirSync(from), readdirSync(to)]).toEqual([[], []]);
    openSecrets(from).set("A", value);
    copySecrets(from, to);
    expect(openSecrets(to).get("A")).toBe(value);
  });
});

test("wakelock secret sets, lists and removes, and never shows a value", () => {
  const data = scratchDirectory();
  function secret(args: string[], input = "") {
    const argv = [programs.cli, "secret", ...args, "--data", data];
    const { status, stdout, stderr } = spawnSync(process.execPath, argv, {
      input,
      encoding: "utf8",
    });
    expect(stdout + stderr).not.toContain(value);
    return { status, stdout };
  }
  secret(["set", "TOKEN"], `${value}\r\n`);
  secret(["set", "KEY"], "one\ntwo\n");
  expect(["TOKEN", "KEY"].map(openSecrets(data).get)).toEqual([value, "one\ntwo\n"]);
  expect([secret(["set", `TOKEN=${value}`]).status, secret(["set", "TOKEN"]).status]).toEqual([
    2, 2,
  ]);
  expect([secret(["rm", "KEY"]).status, secret(["rm", "KEY"]).status]).toEqual([0, 4]);
  expect(secret(["list"]).stdout).toBe("TOKEN\n");
});

describe("a run", () => {
  const env = { PATH: process.env.PATH, WAKELOCK_TOKEN: runnerToken, NPM_TOKEN: "npm-0123456789" };
  const bindings = { GH_TOKEN: { secret: "GH" }, NPM: { fromEnv: "NPM_TOKEN" }, CI: "plain" };

  async function runWithSecrets(script: string, agentEnv: object = bindings) {
    const rig = await createRig();
    openSecrets(rig.data).set("GH", value);
    const others = { AWS_SECRET_ACCESS_KEY: "not-for-agents", ANTHROPIC_API_KEY: "not-for-agents" };
    rig.startRunner({ env: { ...env, ...others } });
    const run = rig.offer(script, { agent: { env: agentEnv } });
    return { rig, run, ...(await rig.ended(run)) };
  }

  test("that prints its environment has none of the runner's, and its secrets are redacted", async () => {
    const { rig, run, log } = await runWithSecrets("env; env > seen");
    const seen = readFileSync(join(rig.root, "folder/seen"), "utf8");
    expect(seen).toContain(`GH_TOKEN=${value}`);
    expect(seen).toContain("NPM=npm-0123456789");
    expect(seen).not.toMatch(new RegExp(`${runnerToken}|not-for-agents|NPM_TOKEN`));
    const redacted = ["GH_TOKEN", "NPM", "WAKELOCK_TOKEN"].map((name) => `${name}=[redacted]`);
    expect(log.split("\n")).toEqual(expect.arrayContaining([...redacted, "CI=plain"]));
    expect(readFileSync(join(rig.data, "logs", `${run.spec.runId}.log`), "utf8")).toBe(log);
  });

  test("has a secret redacted that comes a letter at a time, between other output", async () => {
    const { log } = await runWithSecrets(
      `for letter in $(echo "$GH_TOKEN" | sed 's/./& /g'); do
         printf %s "$letter"; printf . >&2; sleep 0.01
       done`,
    );
    expect(log.replaceAll(".", "")).toBe("[redacted]");
  });

  test("has a stored secret redacted that it was not given", async () => {
    expect((await runWithSecrets(`echo ${value}`, {})).log).toBe("[redacted]\n");
  });

  test("has secrets redacted from its summary and its error", async () => {
    const { summary, ending } = await runWithSecrets(
      `echo "{\\"summary\\": \\"$GH_TOKEN $WAKELOCK_TOKEN\\"}" > "$WAKELOCK_RESULT_FILE"; exit 1`,
    );
    expect(summary).toBe("[redacted] [redacted]");
    expect(ending).toMatchObject({ message: "The agent exited with 1.\n[redacted] [redacted]" });
  });

  test("fails before anything starts, naming every binding that is missing", async () => {
    const missing = {
      A: { secret: "NOPE" },
      B: { fromEnv: "UNSET" },
      C: { fromEnv: "WAKELOCK_TOKEN" },
    };
    const { rig, ending } = await runWithSecrets("true", missing);
    const message = expect.stringMatching(
      /wakelock secret set NOPE.*\nB: .*UNSET.*\nC: .*own token/,
    );
    expect(ending).toEqual({ outcome: "failed", code: "secret_missing", message });
    expect(readdirSync(rig.root)).not.toContain("folder");
  });
});

test("claude and codex each get their own credentials and the proxy, redacted", () => {
  const proxy = { HTTPS_PROXY: "http://me:pr0xy-pass@127.0.0.1:3128" };
  const claude = { ANTHROPIC_API_KEY: "key-claude", ANTHROPIC_MODEL: "big" };
  const codex = { OPENAI_API_KEY: "key-codex", OPENAI_PROJECT: "app" };
  const source = { ...proxy, ...claude, ...codex, CLAUDECODE: "1" };
  const redactor = new Redactor();
  const envOf = (adapter: string) =>
    adapterEnvOf(source, { agent: Agent.parse({ adapter }) }, redactor);
  expect(["claude", "codex", "process"].map(envOf)).toEqual([
    { ...proxy, ...claude },
    { ...proxy, ...codex },
    {},
  ]);
  expect(redactor.redact(Object.values(source).join(" "))).toBe(
    "http://me:[redacted]@127.0.0.1:3128 [redacted] big [redacted] app 1",
  );
});
