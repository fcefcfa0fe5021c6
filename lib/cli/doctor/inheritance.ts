/** What works in the user's shell and would not reach an agent. */
import type { Agent, Environment } from "../../model/config.js";
import { withheldCredentialsOf } from "../../runner/adapters/claude/cloud-identity.js";
import { isReadableIn } from "../../runner/environments/sandbox.js";
import { findManagers } from "../../runner/environments/toolchains.js";
import { homely } from "../views/words.js";
import { type Check, warned } from "./check.js";

export function checkCloudIdentity(name: string, agent: Agent): Check[] {
  const withheld = withheldCredentialsOf(agent, process.env);
  if (withheld.length === 0) return [];
  const bindings = withheld.map((each) => `${each}: { fromEnv: ${each} }`).join(", ");
  const message = `It does not inherit ${withheld.join(", ")}, which may administer Wakelock.`;
  const fix = `Use AWS_PROFILE or a role or, if these are for Bedrock, add env: { ${bindings} }.`;
  return [warned(name, message, fix)];
}

export function checkToolchains(name: string, environment: Environment): Check[] {
  if (environment.kind !== "sandbox") return [];
  const hidden = Object.values(findManagers(process.env))
    .filter((path) => !isReadableIn(environment, path))
    .map((path) => homely(path))
    .join(", ");
  if (hidden === "") return [];
  const fix = `If its agents need them, add readOnlyPaths: [${hidden}].`;
  return [warned(name, `The toolchains in ${hidden} are hidden from it.`, fix)];
}
