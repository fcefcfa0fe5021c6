import type { Environment, EnvironmentKind } from "../../model/config.js";
import type { EnvironmentDriver } from "./driver.js";
import { pluginDriver } from "./plugin.js";
import { sandboxDriver } from "./sandbox.js";
import { sshDriver } from "./ssh.js";

const drivers: { [K in EnvironmentKind]: (settings: Environment<K>) => EnvironmentDriver } = {
  local: () => ({}),
  ssh: sshDriver,
  sandbox: sandboxDriver,
  plugin: pluginDriver,
  // A whole runner is in the pod, and starts its agents directly.
  kubernetes: () => ({}),
};

export function driverOf<K extends EnvironmentKind>(settings: Environment<K>): EnvironmentDriver {
  return drivers[settings.kind](settings);
}
