/** Lets a long-lived server notify its runners at once. The API on Lambda has no long poll. */
export interface LongPoll {
  notify(environment: string): void;
  notifications(environment: string): number;
  /** Resolves with the count of notifications once it differs from `seen`, or on a timeout. */
  wait(environment: string, seen: number, signal: AbortSignal): Promise<number>;
  /** Ends the waits that are under way, so that the server can close. */
  close(): void;
}

/** A wait ends before the client's own timeout does. */
const longestWaitMs = 25_000;

export function createLongPoll(): LongPoll {
  const counts = new Map<string, number>();
  const waiters = new Map<() => void, string>();
  const notifications = (environment: string): number => counts.get(environment) ?? 0;

  return {
    notifications,
    notify(environment) {
      counts.set(environment, notifications(environment) + 1);
      for (const [wake, awaited] of waiters) if (awaited === environment) wake();
    },
    wait(environment, seen, signal) {
      if (notifications(environment) !== seen || signal.aborted)
        return Promise.resolve(notifications(environment));
      return new Promise((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          signal.removeEventListener("abort", wake);
          waiters.delete(wake);
          resolve(notifications(environment));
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
