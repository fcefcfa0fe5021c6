import type { RunSpec } from "../../model/protocol.js";
import { writeWholeFile } from "../../system/whole-file.js";
import type { ServiceAddress } from "../adapters/adapter.js";

/** Writes the file that WAKELOCK_CONTEXT_FILE names. */
export function writeContext(
  file: string,
  spec: RunSpec,
  services: readonly ServiceAddress[],
): void {
  const { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId } = spec;
  const { issue, parent, children, workspace, concurrentHolders } = spec;
  const comments = spec.comments.filter(({ isNew }) => isNew);
  const run = { runId, agentId, role, wakeReason, wakeReasons, notes, retryOfRunId };
  const issues = { issue, parent, children, comments };
  const context = { ...run, ...issues, workspace, concurrentHolders, services };
  // A plain write would follow a link that a confined service left, so the file is replaced.
  writeWholeFile(file, `${JSON.stringify(context, null, 2)}\n`);
}
