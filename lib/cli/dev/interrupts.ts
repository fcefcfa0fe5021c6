const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Under `npm run` or `npx`, one Ctrl-C arrives twice: from the terminal, and passed on by npm. */
const duplicateWithinMs = 250;

export interface Interrupts {
  readonly first: Promise<void>;
  readonly second: Promise<void>;
  release(): void;
}

/** Catches the first two termination signals. A third ends the process in the usual way. */
export function onInterrupt(): Interrupts {
  const waiting: (() => void)[] = [];
  const next = (): Promise<void> => new Promise((resolve) => waiting.push(resolve));
  let lastAt = Number.NEGATIVE_INFINITY;

  function listener(signal: NodeJS.Signals): void {
    if (signal !== "SIGTERM" && performance.now() - lastAt < duplicateWithinMs) return;
    lastAt = performance.now();
    const resolve = waiting.shift();
    resolve?.();
    if (resolve) return;
    release();
    process.kill(process.pid, signal);
  }

  function release(): void {
    for (const signal of signals) process.off(signal, listener);
  }

  for (const signal of signals) process.on(signal, listener);
  return { first: next(), second: next(), release };
}
