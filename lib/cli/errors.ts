export const exitCodes = {
  ok: 0,
  /** The run or check that the command reports on failed, or something broke. */
  failed: 1,
  /** The command line, its input or the config is wrong. */
  usage: 2,
  unreachable: 3,
  notFound: 4,
  /** The token is unknown, or its role may not do this. */
  denied: 5,
  /** Refused because of the current state, such as live runs or a newer config. */
  conflict: 6,
  /** `--timeout` passed. The work goes on. */
  stillWaiting: 7,
  /** With `--fail-if-blocked`: the run succeeded, and left its issue blocked. */
  blocked: 8,
} as const;

export type ExitName = keyof typeof exitCodes;

interface CliErrorOptions extends ErrorOptions {
  /** @default "usage" */
  readonly exit?: ExitName;
  /** What to do about it, shown on a line of its own. */
  readonly hint?: string;
  /** The `error.code` of `--json`. By default, the name of `exit` in snake case. */
  readonly code?: string;
}

/** An error that the user can fix. It is shown without a stack. */
export class CliError extends Error {
  override readonly name = "CliError";
  readonly exit: ExitName;
  readonly hint: string | undefined;
  readonly code: string;

  constructor(message: string, options: CliErrorOptions = {}) {
    super(message, options);
    this.exit = options.exit ?? "usage";
    this.hint = options.hint;
    this.code = options.code ?? this.exit.replace(/[A-Z]/g, (first) => `_${first.toLowerCase()}`);
  }
}
