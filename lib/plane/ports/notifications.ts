import type { SignedRequest } from "../../model/protocol.js";

/** The pool of queues from which runners learn that they should sync. Messages hold no data. */
export interface NotificationQueues {
  readonly count: number;
  /** Each copy reaches one runner. At most a batch's worth may be sent. */
  send(index: number, copies: number): Promise<void>;
  /** Returns the request with which a runner waits for one message. */
  signReceive(index: number): Promise<SignedRequest>;
}
