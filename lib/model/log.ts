import { messageOf } from "./fields.js";

export type LogFields = Readonly<Record<string, string | number | boolean | null | undefined>>;

/** Where the control plane, a runner or the GitHub bridge says what it does. */
export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

const maxCauses = 5;

/** An error and its causes, outermost first. */
export function causesOf(error: unknown): unknown[] {
  const chain = [error];
  for (let last = error; last instanceof Error && last.cause && chain.length <= maxCauses; ) {
    last = last.cause;
    chain.push(last);
  }
  return chain;
}

/** The log fields for a fault: its message, the messages of its causes, and every stack. */
export function errorFields(error: unknown): LogFields {
  const chain = causesOf(error);
  const stacks = chain.flatMap((each) => (each instanceof Error && each.stack) || []);
  return {
    error: messageOf(error),
    cause: chain.slice(1).map(messageOf).join(": ") || undefined,
    stack: stacks.join("\nCaused by: ") || undefined,
  };
}
