import type { FailureCode } from "../../model/protocol.js";

/** Thrown while a run is set up or cleaned up, for a cause that the user can fix. */
export class RunFailure extends Error {
  override readonly name = "RunFailure";

  /** `message` names the cause and the fix, and becomes the notice. */
  constructor(
    readonly code: FailureCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
