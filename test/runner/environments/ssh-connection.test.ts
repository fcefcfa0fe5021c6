import { expect, onTestFinished, test, vi } from "vitest";
import { Environment } from "../../../lib/model/config.js";
import { connect, sshArguments } from "../../../lib/runner/environments/ssh-connection.js";
import { programs } from "../../../lib/runner/machine/package-files.js";
import { write } from "../../support/site.js";
import { until } from "../../support/until.js";
import { createRig, runnerToken } from "../rig/rig.js";

function argumentsFor(url: string, settings = {}) {
  const config = Environment.parse({ kind: "ssh", host: "me@box", ...settings });
  return sshArguments({ url, environment: "box", config }, 20_001);
}

test("an API on this machine is reached through a tunnel", () => {
  expect(argumentsFor("http://localhost:4100").slice(-5)).toEqual([
    "-R",
    "127.0.0.1:20001:localhost:4100",
    "--",
    "me@box",
    "exec env WAKELOCK_URL=http://127.0.0.1:20001 wakelock runner --environment box --token-stdin",
  ]);
});

test("an API elsewhere is reached directly", () => {
  const args = argumentsFor("https://api.example.com/prod");
  expect(args).not.toContain("-R");
  expect(args.at(-1)).toContain(" WAKELOCK_URL=https://api.example.com/prod ");
});

test("the user's options come first, which lets them win", () => {
  const sshArgs = ["-o", "ConnectTimeout=60"];
  expect(argumentsFor("https://api.example.com", { sshArgs }).slice(0, 2)).toEqual(sshArgs);
});

/** Connects through an `ssh` that runs `script` on this machine. */
async function connectTo(script: string) {
  const rig = await createRig();
  write(rig.root, "bin/ssh", `#!/bin/sh\n${script}\n`, 0o755);
  vi.stubEnv("PATH", `${rig.root}/bin:${process.env.PATH}`);
  vi.stubEnv("WAKELOCK_URL", rig.url);
  vi.stubEnv("WAKELOCK_DATA", rig.data);
  vi.stubEnv("WAKELOCK_LOCK_DIR", rig.lockDirectory);
  const config = Environment.parse({ kind: "ssh", host: "box" });
  const target = { url: rig.url, token: runnerToken, environment: "box", config, log: rig.log };
  const connection = connect(target, () => {});
  vi.unstubAllEnvs();
  onTestFinished(async () => void (await Promise.all([connection.stop(), connection.ended])));
  const logged = (start: string) =>
    until(start, () => rig.log.lines.find((line) => line.startsWith(start)));
  return { rig, logged };
}

test("a remote runner's entries are logged with their own level and fields", async () => {
  const runner = `"${process.execPath}" "${programs.cli}" runner --environment local --token-stdin`;
  const { rig, logged } = await connectTo(`exec ${runner}`);
  const task = {
    kind: "quota_hook",
    timeoutMs: 60_000,
    account: "a",
    reason: "r",
    cwd: null,
  } as const;
  rig.plane.offerTask({ ...task, command: "exit 3" });
  expect(await logged("warn: Runner task ended")).toMatch(/"ok":false,.*"via":"box"/);
});

test("an older runner's lines are shown as it wrote them", async () => {
  const line = "2026-01-01T00:00:00.000Z warning: Errand ended";
  const { logged } = await connectTo(
    `echo ready; until [ "$order" = "log json" ]; do read order; done; echo "${line}" >&2; cat > /dev/null`,
  );
  expect(await logged("info: 2026")).toBe(`info: ${line} {"via":"box"}`);
});
