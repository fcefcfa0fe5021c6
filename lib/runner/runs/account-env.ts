/** An account's `env` takes the place of every credential that could bill another account. */
import type { Agent } from "../../model/config.js";
import type { RunSpec } from "../../model/protocol.js";
import { logins } from "../adapters/adapters.js";
import type { Env } from "../machine/programs.js";

type Spec = Pick<RunSpec, "agent" | "accountEnv">;

export function withoutCredentials(inherited: Env): Env {
  const isCredential = (name: string): boolean =>
    logins.some(({ credentials }) => credentials.test(name));
  return Object.fromEntries(Object.entries(inherited).filter(([name]) => !isCredential(name)));
}

/**
 * The agent's own bindings that stay. Its credentials for a provider go only if the account has
 * some for that provider, since the others may be for the agent's work, such as its tests.
 */
export function keptBindings({ agent, accountEnv = {} }: Spec): Agent["env"] {
  const given = Object.keys(accountEnv);
  const replaced = logins.filter(({ credentials, folder }) =>
    given.some((name) => name === folder || credentials.test(name)),
  );
  const isReplaced = (name: string): boolean =>
    given.includes(name) || replaced.some(({ credentials }) => credentials.test(name));
  return Object.fromEntries(Object.entries(agent.env).filter(([name]) => !isReplaced(name)));
}

/** The agent, with the bindings that it has on its account. */
export function agentOnAccount(spec: Spec): Agent {
  return { ...spec.agent, env: { ...keptBindings(spec), ...spec.accountEnv } };
}

/** Adds what keeps a CLI from preferring a login in its own files. The account's own values win. */
export function enforced(accountEnv: Env): Env {
  return Object.assign({}, ...logins.map((login) => login.enforce?.(accountEnv)), accountEnv);
}
