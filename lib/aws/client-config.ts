/**
 * The SDK waits for ever by default. With these, all the attempts of a call that hangs end well
 * inside a function's timeout, while there is time to report the fault.
 */
export const clientConfig = {
  maxAttempts: 3,
  requestHandler: { connectionTimeout: 3_000, requestTimeout: 5_000, throwOnRequestTimeout: true },
} as const;

/** An emulator's queue URLs can name a host that only its own container can reach. */
export const sqsConfig = { ...clientConfig, useQueueUrlAsEndpoint: false } as const;
