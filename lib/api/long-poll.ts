/** Lets a long-lived server tell its runners of news at once. No Lambda waits on a long poll. */
export interface LongPoll {
  notify(environment: string): void;
  notifications(environment: string): number;
  /** Resolves with the count when it differs from `seen`, or after a while. */
  wait(environment: string, seen: number, signal: AbortSignal): Promise<number>;
  /** Ends the waits that are under way, so that the server can close. */
  close(): void;
}

/** Under the client's timeout. */
const longestWaitMs = 25_000;

export function createLongPoll(): LongPoll {
  const counts = new Map<string, number>();
  const waiters = new Map<() => void, string>();
  const rings = (environment: string): number => counts.get(environment) ?? 0;

  return {
    notifications: rings,
    notify(environment) {
      counts.set(environment, rings(environment) + 1);
      for (const [wake, awaited] of waiters) if (awaited === environment) wake();
    },
    wait(environment, seen, signal) {
      if (rings(environment) !== seen || signal.aborted) return Promise.resolve(rings(environment));
      return new Promise((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal.removeEventListener("abort", wake);
          waiters.delete(wake);
          resolve(rings(environment));
        };
        const timer = setTimeout(wake, longestWaitMs).unref();
        signal.addEventListener("abort", wake);
        waiters.set(wake, environment);
      });
    },
    close() {
      for (const wake of waiters.keys()) wake();
    },
  };
}
