export type LogFields = Readonly<Record<string, string | number | boolean | null | undefined>>;

/** Where the control plane, a runner or the GitHub bridge says what it does. */
export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}
