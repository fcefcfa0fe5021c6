import { once } from "node:events";
import { resolve } from "node:path";
import { type BridgeOptions, pollOnce, startBridge } from "../../github/bridge.js";
import { findGitHubToken } from "../../github/token.js";
import type { ConnectionOptions } from "../command.js";
import { requireConfigFile } from "../config/find.js";
import { loadConfig } from "../config/load.js";
import { connect } from "../connect.js";
import { defaultDataDirectory } from "../dev/data-directory.js";
import { CliError, exitCodes } from "../errors.js";
import { warn } from "../output.js";
import { createTerminalLog } from "../terminal-log.js";

export interface GitHubOptions extends ConnectionOptions {
  readonly once?: boolean;
}

export async function runBridge(options: GitHubOptions): Promise<void> {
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
async function prepare(options: GitHubOptions): Promise<Omit<BridgeOptions, "log">> {
  const file = requireConfigFile(options.config);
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
