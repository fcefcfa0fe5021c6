import { ApiError } from "../../../lib/client/transport.js";
import type { Stage } from "../world/stage.js";

/** Makes one call that may be refused or lost. Says whether it is known to have been granted. */
export async function attempt(stage: Stage, call: Promise<unknown> | undefined): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === "invalid_request") {
      stage.fail("workload", String(error));
    } else if (error.code === "invalid_reply" && error.fromEndpoint) {
      stage.fail("errors", error.message);
    } else if (error.fromEndpoint && error.status < 500) {
      stage.reach(`refused: ${error.code}`);
    }
    return false;
  }
}
