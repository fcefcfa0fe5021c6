/**
 * The SDK has no timeout by default. With these settings, every attempt of a call that hangs ends
 * well inside a function's timeout, which leaves time to report the fault.
 */
export const clientConfig = {
  maxAttempts: 3,
  requestHandler: { connectionTimeout: 3_000, requestTimeout: 5_000, throwOnRequestTimeout: true },
} as const;

/** An emulator's queue URLs can name a host that only its own container can reach. */
export const sqsConfig = { ...clientConfig, useQueueUrlAsEndpoint: false } as const;
