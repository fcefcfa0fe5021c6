import { expect, test } from "vitest";
import { Environment } from "../../../lib/model/config.js";
import { sshArguments } from "../../../lib/runner/environments/ssh-connection.js";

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
