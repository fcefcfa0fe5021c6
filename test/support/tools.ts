/** Programs that some suites need, and that `npm test` must be able to do without. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { describe } from "vitest";

const succeeds = (command: string, ...args: string[]) => spawnSync(command, args).status === 0;

export const sshdPath = ["/usr/sbin/sshd", "/usr/bin/sshd"].find((path) => existsSync(path));

const canLogIn = () => succeeds(userInfo().shell ?? "false", "-c", "true");

const probes = {
  bubblewrap: () =>
    succeeds("bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "true"),
  "git-crypt": () => succeeds("git-crypt", "--version"),
  "git-lfs": () => succeeds("git-lfs", "version"),
  screen: () => spawnSync("screen", ["--version"]).error === undefined,
  tmux: () => succeeds("tmux", "-V"),
  "util-linux": () => succeeds("prlimit", "--version") && succeeds("script", "--version"),
  "openssh-server": () => sshdPath !== undefined && succeeds("ssh", "-V") && canLogIn(),
};

/** A suite that is left out, and says so, where `tool` does not work. In CI it runs regardless. */
export function describeWith(tool: keyof typeof probes, title: string, suite: () => void) {
  if (process.env.CI === "true" || probes[tool]()) return describe(title, suite);
  // Not through `console`, whose output the reporter drops for a file that runs no test.
  process.stderr.write(`Left out "${title}": it needs ${tool}, which does not work here.\n`);
  return describe.skip(title, suite);
}
