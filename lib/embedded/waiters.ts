export interface Waiters<Topic> {
  /** Resolves on the topic's next `notify`, after `ms`, or when `signal` aborts. */
  wait(topic: Topic, ms: number, signal: AbortSignal): Promise<void>;
  notify(topic: Topic): void;
}

export function createWaiters<Topic>(): Waiters<Topic> {
  const waiting = new Map<() => void, Topic>();
  return {
    wait: (topic, ms, signal) =>
      new Promise((resolve) => {
        if (signal.aborted) return resolve();
        const timer = setTimeout(done, ms);
        signal.addEventListener("abort", done);
        waiting.set(done, topic);

        function done(): void {
          clearTimeout(timer);
          signal.removeEventListener("abort", done);
          waiting.delete(done);
          resolve();
        }
      }),
    notify(topic) {
      for (const [done, awaited] of waiting) if (awaited === topic) done();
    },
  };
}
