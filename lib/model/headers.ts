/** Set on an endpoint's own replies, so that a client can tell its refusal from a proxy's. */
export const endpointHeader = "wakelock-reply";
