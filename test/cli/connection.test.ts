import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import {
  devConnectionFile,
  saveLogin,
  writeConnectionFile,
} from "../../lib/cli/connection-file.js";
import { findDefaultDataDirectory } from "../../lib/cli/dev/data-directory.js";
import { scratchDirectory } from "../support/scratch.js";
import { standIn } from "./stand-in.js";
import { wakelock } from "./wakelock.js";

/** A folder below a config whose `wakelock dev` is running, and a saved login to another API. */
async function prepare() {
  const root = scratchDirectory();
  const [dev, login, other] = [await standIn(), await standIn(), await standIn()];
  const homes = { XDG_CONFIG_HOME: join(root, "config"), XDG_STATE_HOME: join(root, "state") };
  const cwd = join(root, "app/src/deep");
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(root, "app/wakelock.yaml"), "agents: {}\n");
  for (const [name, value] of Object.entries(homes)) vi.stubEnv(name, value);
  const devFile = devConnectionFile(findDefaultDataDirectory(join(root, "app/wakelock.yaml")));
  await writeConnectionFile(devFile, { url: dev.url, token: "of-dev" });
  const loginFile = await saveLogin({ url: `${login.url}/`, token: "of-login" });
  vi.unstubAllEnvs();
  const list = (flags: string[] = [], env = {}) =>
    wakelock(["issue", "list", ...flags], { cwd, env: { ...homes, ...env } });
  const tokens = () => [dev, login, other].map(({ requests }) => requests.at(-1)?.token);
  return { root, dev, login, other, devFile, loginFile, list, tokens };
}

test("a running dev is found from any folder below its config, before the saved login", async () => {
  const { list, tokens } = await prepare();
  expect((await list()).code).toBe(0);
  expect(tokens()).toEqual(["of-dev", undefined, undefined]);
});

test("without a running dev the saved login is used, which only its owner can read", async () => {
  const { list, tokens, devFile, loginFile, login } = await prepare();
  rmSync(devFile);
  await list();
  expect(tokens()).toEqual([undefined, "of-login", undefined]);
  expect(login.requests[0]?.path).toMatch(/^\/v1\/issues/);
  expect(statSync(loginFile).mode & 0o777).toBe(0o600);
});

test("the environment comes before dev, and the flags before the environment", async () => {
  const { list, tokens, other, login } = await prepare();
  const env = { WAKELOCK_URL: `${other.url}/v1/`, WAKELOCK_TOKEN: "of-env\n" };
  await list([], env);
  await list(["--url", login.url, "--token", "of-flag"], env);
  expect(tokens()).toEqual([undefined, "of-flag", "of-env"]);
  expect(other.requests[0]?.path).toMatch(/^\/v1\/issues/);
});

test("a token is never sent to another URL than its own", async () => {
  const { list, tokens, other, login, dev } = await prepare();
  const env = { WAKELOCK_URL: dev.url, WAKELOCK_TOKEN: "of-env" };
  expect(await list(["--url", other.url], env)).toMatchObject({
    code: 5,
    stderr: expect.stringContaining(`no token for ${other.url}`),
  });
  await list(["--url", login.url], env);
  expect(tokens()).toEqual([undefined, "of-login", undefined]);
});

test("--data names one dev, and never falls back to the saved login", async () => {
  const { root, list, tokens, other } = await prepare();
  const data = join(root, "data");
  expect(await list(["--data", data])).toMatchObject({ code: 3 });
  await writeConnectionFile(devConnectionFile(data), { url: other.url, token: "of-data" });
  await list(["--data", data]);
  expect(tokens()).toEqual([undefined, undefined, "of-data"]);
});

test("a dev that was killed is reported, and the saved login is left alone", async () => {
  const { list, tokens, dev, devFile } = await prepare();
  await dev.close();
  const { code, stderr } = await list();
  expect(code).toBe(3);
  expect(stderr).toContain("`wakelock dev` is no longer running");
  expect(stderr).toContain(devFile);
  expect(tokens()).toEqual([undefined, undefined, undefined]);
});

test("a damaged file or token is named as the cause, and the token is not shown", async () => {
  const { list, devFile, dev } = await prepare();
  const pasted = await list(["--url", dev.url, "--token", "hush\nhush"]);
  writeFileSync(devFile, '{"token": hush');
  const damaged = await list();
  expect([pasted.code, damaged.code]).toEqual([2, 3]);
  expect(damaged.stderr).toContain(devFile);
  expect(pasted.stderr + damaged.stderr).not.toContain("hush");
});

test("with nothing to talk to, the error names the three ways, also as JSON", async () => {
  const { code, json } = await wakelock(["status", "--json"], { cwd: scratchDirectory() });
  expect(code).toBe(3);
  expect(json().error).toMatchObject({
    code: "no_connection",
    hint: expect.stringMatching(/wakelock dev.*wakelock login.*WAKELOCK_URL/),
  });
});
