/** GitHub refused a call, or gave no usable answer. With no answer at all, `status` is 0. */
export class GitHubError extends Error {
  override readonly name: string = "GitHubError";

  constructor(
    readonly status: number,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** Whether the same call may work later. It may also have taken effect already. */
  get retryable(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

/** A rate limit forbids every call with this token until `untilMs`. */
export class RateLimited extends GitHubError {
  override readonly name = "RateLimited";

  constructor(readonly untilMs: number) {
    super(429, `GitHub's rate limit allows no calls until ${new Date(untilMs).toISOString()}.`);
  }
}

/** An error that the user can fix. The message names the cause and the fix. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

export const goneStatuses: readonly number[] = [404, 410];

/** Returns undefined if the resource is deleted or hidden from the token. */
export async function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof GitHubError && goneStatuses.includes(error.status)) return undefined;
    throw error;
  }
}
