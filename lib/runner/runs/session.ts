import type { RunSpec, Session } from "../../model/protocol.js";
import { adapters } from "../adapters/adapters.js";
import type { PreparedWorkspace } from "../workspaces/prepare.js";

/** The stored session, if it is of this adapter and directory, and its files have been kept. */
export function resumableSession(
  { session, agent }: RunSpec,
  { keepsSession, cwd }: PreparedWorkspace,
): Session | null {
  return keepsSession && session?.adapter === agent.adapter && session.cwd === cwd ? session : null;
}

/** The session with the totals that its CLI has saved. Undefined if those cannot be read. */
export async function recount(
  { agent }: RunSpec,
  workspace: PreparedWorkspace,
  session: Session,
): Promise<Session | undefined> {
  const totals = await adapters[agent.adapter].readTotals?.(session.id, agent, workspace);
  return (
    totals && { ...session, totals: { ...session.totals, ...totals }, needsRecount: undefined }
  );
}
