export interface BackgroundTask {
  readonly done: Promise<void>;
  /** Aborts the task's signal, and waits for the task to end. */
  stop(): Promise<void>;
}

export function startBackgroundTask(run: (signal: AbortSignal) => Promise<void>): BackgroundTask {
  const stopping = new AbortController();
  const done = run(stopping.signal);
  return {
    done,
    stop() {
      stopping.abort();
      return done;
    },
  };
}
