export interface BackoffOptions {
  /** Each failure multiplies the wait by this. The default is 2. */
  readonly factor?: number;
  /** The largest share of a wait, from 0 to 1, that is taken off at random. The default is 0. */
  readonly jitter?: number;
  /** Returns a number from 0 up to 1. Code that runs under the simulator must pass its own. */
  readonly random?: () => number;
}

/** Returns a function from the number of earlier failures to the wait before the next try. */
export function exponentialBackoff(
  firstMs: number,
  mostMs: number,
  { factor = 2, jitter = 0, random = Math.random }: BackoffOptions = {},
): (failures: number) => number {
  return (failures) => {
    const waitMs = Math.min(firstMs * factor ** failures, mostMs);
    return jitter === 0 ? waitMs : waitMs * (1 - jitter * random());
  };
}
