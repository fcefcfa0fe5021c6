import { once } from "node:events";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { BridgeOptions } from "../../github/bridge.js";
import { type ConnectionOptions, examples, withConnection } from "../command.js";
import { connect } from "../connect.js";
import { CliError, exitCodes } from "../errors.js";
import { warn } from "../output.js";
import { createTerminalLog } from "../terminal-log.js";

interface Options extends ConnectionOptions {
  readonly once?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("github")
    .summary("turn labelled GitHub issues into work, and post the results back")
    .description(
      "Poll GitHub for each project that has a `github` key, with the token in GH_TOKEN or the " +
        "login of `gh`. `wakelock dev` does this by itself.",
    )
    .option("--config <file>", "the config (default: the nearest wakelock.yaml)")
    .option(
      "--data <dir>",
      "where to keep its state; without a URL, also which `wakelock dev` to use",
    )
    .option("--once", "poll once and exit, with 1 if anything failed")
    .addHelpText("after", examples("wakelock github", "wakelock github --once"));
  withConnection(command).action(run);
}

async function run(options: Options): Promise<void> {
  const { pollOnce, startBridge } = await import("../../github/bridge.js");
  const log = createTerminalLog();
  const bridge = { ...(await prepare(options)), log };
  if (options.once) {
    if (!(await pollOnce(bridge))) process.exitCode = exitCodes.failed;
  } else {
    const signalled = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    const running = startBridge(bridge);
    await signalled;
    await running.stop();
  }
  log.flush();
}

/** What no later poll would mend is refused at once. */
async function prepare(options: Options): Promise<Omit<BridgeOptions, "log">> {
  const { findConfigFile, loadConfig } = await import("../config/load.js");
  const { defaultDataDirectory } = await import("../dev/data-directory.js");
  const { findGitHubToken } = await import("../../github/token.js");
  const file = options.config ?? findConfigFile(process.cwd());
  if (file === undefined) {
    throw new CliError("Found no wakelock.yaml here or above.", { hint: "Pass --config FILE." });
  }
  const { config, warnings } = await loadConfig(file);
  for (const warning of warnings) warn(warning);
  const apiUrls = Object.values(config.projects).flatMap(({ github }) => github?.apiUrl ?? []);
  if (apiUrls.length === 0) {
    throw new CliError(`No project in ${file} has a \`github\` key.`, {
      hint: "Add one: `github: { repo: owner/name, assignee: AGENT }`.",
    });
  }
  await Promise.all([...new Set(apiUrls)].map(findGitHubToken)).catch((cause: Error) => {
    throw new CliError(cause.message, { exit: "denied", cause });
  });
  const client = await connect(options);
  const { role } = await client.getCaller();
  if (role !== "operator" && role !== "admin") {
    throw new CliError(`The bridge needs an operator's token, and this one's role is ${role}.`, {
      exit: "denied",
      hint: "Make one with `wakelock token create`, and set WAKELOCK_URL and WAKELOCK_TOKEN.",
    });
  }
  const dataDirectory = resolve(options.data ?? defaultDataDirectory(file));
  return { client, projects: config.projects, dataDirectory };
}
