/** Checks that an issue's folder is on this machine, and says where to go if it is not. */
import { existsSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { dirname } from "node:path";
import { anyOf } from "../../model/phrases.js";
import type { WorkplaceView } from "../../model/takeover.js";
import { resolveDataDirectories } from "../../runner/machine/data-directories.js";
import { CliError } from "../errors.js";
import { runnerDataDirectory } from "../runner-data.js";

/** Returns the runner's data directory, which has the agent's home, its secrets and the worktree's record. */
export function requireHere(workplace: WorkplaceView, givenData: string | undefined): string {
  const { issueIdentifier, volume, isSharedVolume, path, runners, environment } = workplace;
  const command = `\`wakelock attach ${issueIdentifier}\``;
  if (isSharedVolume ? !existsSync(path) : volume !== hostname()) {
    const hosts = isSharedVolume ? [...new Set(runners.map(({ host }) => host))] : [volume];
    const where = hosts.length > 0 ? anyOf(hosts) : `a machine that has the volume ${volume}`;
    throw new CliError(`The folder of ${issueIdentifier} is not on this machine.`, {
      exit: "conflict",
      hint: `It is ${path} on ${where}. Run ${command} there, as the user of the runner of ${environment}.`,
    });
  }

  const dataDirectory = findDataDirectory(workplace, givenData);
  if (dataDirectory === undefined) {
    throw new CliError(`Cannot find the data directory of the runner of ${environment}.`, {
      hint: `Run ${command} as that runner's user, and name the directory with --data.`,
    });
  }
  // Another user has other locks on this machine, and would leave files that the agent cannot write.
  const { uid } = statSync(dataDirectory);
  if (uid !== process.getuid?.()) {
    throw new CliError(`The runner's files in ${dataDirectory} belong to another user.`, {
      exit: "denied",
      hint: `Run ${command} as that user, whose id is ${uid}.`,
    });
  }
  return dataDirectory;
}

/** A runner reports its `root`, which is in its data directory unless a link leads elsewhere. */
function findDataDirectory(
  { runners, path }: WorkplaceView,
  givenData: string | undefined,
): string | undefined {
  const roots = runners.map(({ root }) => root);
  const candidates = [runnerDataDirectory(givenData), ...roots.map(dirname)]
    .map((each) => resolveDataDirectories(each))
    .filter(({ root }) => existsSync(root) && (roots.length === 0 || roots.includes(root)));
  const holder = candidates.find(({ root }) => path.startsWith(`${root}/`));
  return (holder ?? candidates[0])?.dataDirectory;
}
