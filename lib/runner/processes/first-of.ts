type Interruption = "aborted" | "timed out";

/** Waits for the promise, a signal or the timeout, and then removes its listeners and timer. */
export async function firstOf(
  promise: Promise<unknown>,
  signals: readonly (AbortSignal | undefined)[],
  timeoutMs?: number,
): Promise<"settled" | Interruption> {
  if (signals.some((signal) => signal?.aborted)) return "aborted";
  let timer: NodeJS.Timeout | undefined;
  let abort = (): void => undefined;
  const interruption = new Promise<Interruption>((resolve) => {
    abort = () => resolve("aborted");
    if (timeoutMs !== undefined) timer = setTimeout(resolve, timeoutMs, "timed out");
  });
  for (const signal of signals) signal?.addEventListener("abort", abort);
  try {
    return await Promise.race([promise.then(() => "settled" as const), interruption]);
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal?.removeEventListener("abort", abort);
  }
}
