/** What the API says about itself. */
import type { Client } from "../../client/client.js";
import { createRunnerClient } from "../../client/runner-client.js";
import { ApiError } from "../../client/transport.js";
import type { Config } from "../../model/config.js";
import type { StatusView } from "../../model/operations.js";
import { count } from "../../model/phrases.js";
import type { ConnectionOptions } from "../command.js";
import { diffConfigs } from "../config-diff.js";
import { CliError } from "../errors.js";
import { type ApiConnection, findConnection } from "../find-connection.js";
import { createRetryingClient } from "../retrying-client.js";
import { hostsOf, withTilde } from "../views/words.js";
import { type Finding, failed, passed, warned } from "./check.js";

const sources: Record<ApiConnection["source"], string> = {
  flags: "--url",
  environment: "WAKELOCK_URL",
  dev: "wakelock dev",
  login: "the saved login",
};

export async function checkInstallation(
  options: ConnectionOptions & { readonly environment?: string },
  config: Config | undefined,
): Promise<Finding[]> {
  const checks: Finding[] = [];
  let connection: ApiConnection | undefined;
  try {
    connection = await findConnection(options);
    const client = createRetryingClient(connection, 0);
    const { name, role } = await client.getCaller();
    const found = `${connection.url} (${sources[connection.source]})`;
    checks.push(passed("connection", `${found}, as ${name}, role ${role}`));
    if (options.environment && (role === "runner" || role === "admin"))
      checks.push(...(await checkPods(connection, options.environment)));
    if (role === "runner" || role === "run") return checks;
    checks.push(...checkStatus(await client.getStatus(), await client.listAgents()));
    if (role !== "viewer") checks.push(...(await checkDeadLetters(client)));
    if (role === "admin" && config)
      checks.push(...(await checkApplied(client, config, connection)));
    return checks;
  } catch (error) {
    return [...checks, explainFailure(error, connection)];
  }
}

/** A launcher has no config file, so this goes by the applied config. */
async function checkPods(connection: ApiConnection, id: string): Promise<Finding[]> {
  const name = `environment ${id}`;
  try {
    const { environment } = await createRunnerClient(connection).getRunnerSetup(id);
    if (environment.kind !== "kubernetes" || !environment.pod) return [];
    const { diagnoseCluster } = await import("../../runner/kubernetes/diagnose.js");
    const { message, fix } = await diagnoseCluster(id, environment.pod);
    return [fix ? failed(name, message, fix) : passed(name, message)];
  } catch (error) {
    if (!(error instanceof ApiError && error.fromEndpoint)) throw error;
    return [warned(name, error.message, "Apply the config, and use that environment's token.")];
  }
}

function explainFailure(error: unknown, connection: ApiConnection | undefined): Finding {
  const cause = error instanceof ApiError && error.cause instanceof CliError ? error.cause : error;
  if (cause instanceof CliError) {
    // Having nothing to talk to is how it is between `init` and `dev`.
    const report = cause.code === "no_connection" ? warned : failed;
    return report("connection", cause.message, cause.hint ?? "Correct it, and try again.");
  }
  if (!(cause instanceof ApiError) || !connection) throw error;
  const origin = connection.file ? withTilde(connection.file) : sources[connection.source];
  const fix =
    cause.status === 401
      ? "Run `wakelock login` again, or get a new token from `wakelock token create`."
      : "Check the URL and the network.";
  return failed("connection", `${cause.message} (The connection came from ${origin}.)`, fix);
}

function checkStatus(status: StatusView, agents: { items: { environment: string }[] }): Finding[] {
  const inUse = status.environments.filter(({ id }) =>
    agents.items.some(({ environment }) => environment === id),
  );
  const runners = inUse.map(({ id, runners }) => {
    const name = `runner of ${id}`;
    if (runners.length > 0) return passed(name, `On ${hostsOf(runners)}`);
    const fix = `Start one: \`wakelock runner --environment ${id}\``;
    return warned(name, "None is online, so its runs wait.", fix);
  });
  const accounts = status.accounts.flatMap(({ id, reason, message }) => {
    const reopen = `then run \`wakelock account reopen ${id}\`.`;
    const name = `account ${id}`;
    if (reason === "provider_refused")
      return failed(name, `Its runs all fail: ${message}`, `Mend that, ${reopen}`);
    if (reason !== "provider_auth_failed") return [];
    return failed(name, `Its login failed: ${message}`, `Log its CLI in on the runner, ${reopen}`);
  });
  return [...runners, ...accounts];
}

async function checkDeadLetters(client: Client): Promise<Finding[]> {
  const { items } = await client.listDeadLetters();
  if (items.length === 0) return [];
  const message = `${count(items.length, "message")} could not be handled.`;
  return [warned("dead letters", message, "`wakelock dlq list` gives the reasons.")];
}

async function checkApplied(client: Client, config: Config, to: ApiConnection): Promise<Finding[]> {
  const changes = diffConfigs((await client.getConfig()).config, config);
  if (changes.length === 0) return [];
  const message = `It differs from the file in ${count(changes.length, "value")}.`;
  const fix =
    to.source === "dev"
      ? "If `wakelock dev` refused the file, its output says why."
      : "`wakelock apply --dry-run` shows how.";
  return [warned("applied config", message, fix)];
}
