/**
 * Every process of a run carries a mark: a number made of digits for its lease, its run and its
 * command, so a prefix selects any of the three. The mark exists before the process does, so no
 * process is ever unrecorded.
 *
 * The mark is set in two places. A variable works everywhere, but a child can clear it. On Linux
 * the mark is also the soft limit on file locks. The kernel has not enforced that limit since 2.4,
 * and a child keeps it through `setsid`, `env -i` and a rewritten process title.
 */
export const markVariable = "WAKELOCK_MARK";

/** Nineteen digits in all, which a 64-bit limit can hold if the first is below 9. */
export const markDigits = { lease: 10, tree: 5, command: 4 } as const;

export const leaseMarkPattern = new RegExp(`^\\d{${markDigits.lease}}$`);

export function extendMark(prefix: string, part: "tree" | "command", count: number): string {
  const digits = markDigits[part];
  return prefix + String(count % 10 ** digits).padStart(digits, "0");
}

const variablePattern = new RegExp(`(?:^|[\\0 ])${markVariable}=(\\d+)`);

export function markInEnvironment(environment: string): string | undefined {
  return variablePattern.exec(environment)?.[1];
}

export function markInLimits(limits: string): string | undefined {
  return /^Max file locks +(\d{19}) /m.exec(limits)?.[1];
}

/**
 * Wraps a command in a shell that marks itself, checks that the lease's liveness socket exists, and
 * execs the command. A fence removes the socket before it looks for marks, so even a runner that
 * was frozen just before a spawn cannot start a process that the fence misses.
 */
export function markedArgv(
  mark: string,
  socket: string,
  argv: readonly string[],
): [string, ...string[]] {
  // bash and BusyBox call the limit `-x`, and dash calls it `-w`.
  const setLimit = `{ ulimit -S -x ${mark} || ulimit -S -w ${mark}; } 2>/dev/null;`;
  const markSelf = process.platform === "linux" ? setLimit : "";
  const script = `${markSelf} [ -S "$1" ] || exit 125; shift; exec "$@"`;
  return ["/bin/sh", "-c", script, "wakelock", socket, ...argv];
}
