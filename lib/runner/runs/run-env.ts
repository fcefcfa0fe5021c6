/** Which of the runner's variables and secrets a run gets. */

import type { EnvBinding } from "../../model/config.js";
import { messageOf } from "../../model/fields.js";
import type { RunSpec } from "../../model/protocol.js";
import { urlPasswordIn } from "../../model/redact-url.js";
import { adapters, homeVariables } from "../adapters/adapters.js";
import { toolchainVariables } from "../environments/toolchains.js";
import { Redactor, secretNamesVariable } from "../logs/redaction.js";
import type { Env } from "../machine/programs.js";
import type { Secrets } from "../machine/secrets.js";
import { RunFailure } from "../processes/run-failure.js";
import { agentOnAccount, enforced, keptBindings, withoutCredentials } from "./account-env.js";

const forEveryone = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|TERM|LANG|LANGUAGE|LC_[A-Z]+|SSH_AUTH_SOCK)$/,
  /^XDG_((CONFIG|DATA|STATE|CACHE)_HOME|RUNTIME_DIR)$/,
  /^GIT_((AUTHOR|COMMITTER)_(NAME|EMAIL)|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|SSH(_COMMAND)?)$/,
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO)$/,
  new RegExp(`^(${homeVariables.join("|")})$`),
  ...toolchainVariables,
];

const credentialName = /(^|_)(KEY|TOKEN|HEADERS|SECRET|PASSWORD)(_(?!FILE$)|$)/;
/** As in `-Dhttps.proxyPassword=...`, among the options for a JVM. */
const propertyPassword = /-D[\w.]*password=(\S+)/gi;

/** The variables that every process of a run inherits, git and the user's own commands included. */
export function baseEnvOf(source: NodeJS.ProcessEnv, redactor: Redactor): Env {
  return pick(source, forEveryone, redactor);
}

/** The variables that the agent's CLI reads. A run on an account with `env` inherits no credential. */
export function adapterEnvOf(
  source: NodeJS.ProcessEnv,
  spec: Pick<RunSpec, "agent" | "accountEnv">,
  redactor: Redactor,
): Env {
  const agent = agentOnAccount(spec);
  const env = pick(source, adapters[agent.adapter].variables(agent, source), redactor);
  return spec.accountEnv ? withoutCredentials(env) : env;
}

function pick(source: NodeJS.ProcessEnv, allowed: RegExp[], redactor: Redactor): Env {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(source)) {
    if (value === undefined || !allowed.some((pattern) => pattern.test(name))) continue;
    env[name] = value;
    redactor.add(credentialName.test(name) ? value : (urlPasswordIn(value) ?? ""));
    for (const [, password = ""] of value.matchAll(propertyPassword)) redactor.add(password);
  }
  return env;
}

export interface BindingSources {
  readonly env: NodeJS.ProcessEnv;
  readonly secrets: Pick<Secrets, "get" | "readValues">;
  readonly dataDirectory: string;
  readonly runnerToken: string;
}

/** Adds every stored secret, bound or not, since a run may find another's in a file. */
export function loadRedactor({ secrets, runnerToken }: BindingSources): Redactor {
  const redactor = new Redactor();
  redactor.add(runnerToken);
  for (const value of secrets.readValues()) redactor.add(value);
  return redactor;
}

/** What a run gets besides `baseEnvOf`. */
export function resolveRunEnv(
  spec: RunSpec,
  sources: BindingSources,
  redactor: Redactor,
  own: Env,
): Env {
  const { runId, agentId, accountEnv, wakeReason, issue } = spec;
  const env = {
    ...adapterEnvOf(sources.env, spec, redactor),
    ...resolveBindings(keptBindings(spec), sources, redactor),
    ...enforced(resolveAccountEnv(accountEnv, sources, redactor)),
  };
  Object.assign(env, own, {
    WAKELOCK_RUN_ID: runId,
    WAKELOCK_AGENT_ID: agentId,
    WAKELOCK_WAKE_REASON: wakeReason,
    ...(issue && { WAKELOCK_ISSUE_ID: issue.id, WAKELOCK_ISSUE_IDENTIFIER: issue.identifier }),
  });
  const secrets = Object.entries(env).filter(([, value]) => redactor.redact(value) !== value);
  return { ...env, [secretNamesVariable]: secrets.map(([name]) => name).join(" ") };
}

/** A run whose account lacks a secret is refused like a failed login, so that it can fail over. */
export class MissingLogin extends Error {}

export function resolveAccountEnv(
  bindings: RunSpec["accountEnv"],
  sources: BindingSources,
  redactor: Redactor,
): Env {
  try {
    const env = resolveBindings(bindings ?? {}, sources, redactor);
    // This also redacts a credential that is written in the config itself.
    return pick(env, [/^/], redactor);
  } catch (cause) {
    throw new MissingLogin(messageOf(cause), { cause });
  }
}

/** A failure lists every binding that is missing. */
export function resolveBindings(
  bindings: Readonly<Record<string, EnvBinding>>,
  sources: BindingSources,
  redactor: Redactor,
): Env {
  const env: Record<string, string> = {};
  const problems: string[] = [];
  let cause: unknown;
  for (const [name, binding] of Object.entries(bindings)) {
    try {
      const value = typeof binding === "string" ? binding : lookUpBinding(binding, sources);
      if (typeof binding !== "string") redactor.add(value);
      env[name] = value;
    } catch (error) {
      problems.push(`${name}: ${messageOf(error)}`);
      cause ??= error;
    }
  }
  if (problems.length > 0) throw new RunFailure("secret_missing", problems.join("\n"), { cause });
  return env;
}

function lookUpBinding(binding: Exclude<EnvBinding, string>, sources: BindingSources): string {
  const { secrets, dataDirectory, env, runnerToken } = sources;
  if ("secret" in binding) {
    const value = secrets.get(binding.secret);
    if (value !== undefined) return value;
    const command = `wakelock secret set ${binding.secret} --data ${dataDirectory}`;
    throw new Error(
      `the secret ${binding.secret} is not set. On the runner's machine, run \`${command}\`.`,
    );
  }
  const value = Object.hasOwn(env, binding.fromEnv) ? env[binding.fromEnv] : undefined;
  if (value === runnerToken) {
    throw new Error(
      `${binding.fromEnv} is the runner's own token, which no agent gets. Bind another secret.`,
    );
  }
  if (value !== undefined) return value;
  throw new Error(
    `the runner was started without ${binding.fromEnv}. ` +
      "Restart it with that variable, or bind a secret.",
  );
}
