/** This header marks an endpoint's own replies, so that a client can tell them from a proxy's. */
export const endpointHeader = "wakelock-reply";
