import { expect, test } from "vitest";
import { Environment, EnvironmentKind } from "../../../lib/model/config.js";
import { environmentKinds } from "../../../lib/model/environment-kinds.js";
import { driverOf } from "../../../lib/runner/environments/drivers.js";
import { planHome } from "../../../lib/runner/environments/home.js";

test.each(EnvironmentKind.options)("the driver of %s does what its kind declares", (kind) => {
  const { confined, runner } = environmentKinds[kind];
  const { confine, launchRunner } = driverOf(Environment.parse({ kind }));
  expect(confine !== undefined).toBe(confined && runner === "local");
  expect(launchRunner !== undefined).toBe(runner === "launched");
});

const folders = { root: "/root", workspace: "/state", run: "/run" };
const lasting = (kind: string) => ({
  home: `/root/homes/coder.${kind}`,
  cache: `/root/caches/coder.${kind}`,
  ephemeral: [],
});

// biome-ignore format: a table
test.each([
  ["shared", "local", undefined],
  ["shared", "ssh", undefined],
  ["shared", "sandbox", lasting("sandbox")],
  ["shared", "plugin", lasting("plugin")],
  ["shared", "kubernetes", lasting("kubernetes")],
  ["workspace", "local", { home: "/state/homes/coder.local", cache: "/run/cache", ephemeral: ["/run/cache"] }],
  ["run", "local", { home: "/run/home", cache: "/run/cache", ephemeral: ["/run/home", "/run/cache"] }],
] as const)("the home and cache under isolation %s on %s", (mode, kind, expected) => {
  expect(planHome({ agentId: "coder", mode, kind }, folders)).toEqual(expected);
});
