import { formatDuration } from "../../../model/duration.js";
import { lookUp } from "../../../model/fields.js";
import type { Gate } from "../../../model/stored/resources.js";
import { waitIn } from "../../../rules/decisions.js";
import { gateAdmits, initialGate } from "../../../rules/gate.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import { kinds } from "../../store/kinds.js";
import type { Advice, RunCandidate, WaitCheck } from "../check.js";

export const accountIsOpen: WaitCheck<RunCandidate, Gate> = {
  reason: "provider_capacity",
  load: async (tx, { account }) => (await tx.peek(kinds.gate, account)) ?? initialGate(account),
  decide({ run }, gate) {
    if (gateAdmits(gate, run.id)) return undefined;
    const until = gate.state === "closed" ? gate.dueAt : null;
    return { ...waitIn(waitQueues.account(gate.id)), until };
  },
  holder: (_, gate) => ({ runId: gate.probeRunId }),
  waitsFor: (account) => `account ${account} to reopen`,
  explain: (_, { now }, gate) => explainGate(gate, now),
};

export function explainGate(gate: Gate | undefined, now: number): Advice {
  if (!gate || gate.state === "open")
    return { message: "its account has reopened, and it is about to go on." };
  if (gate.state === "probing") return { message: "its account is being probed by one run first." };
  const causes = {
    provider_auth_failed: "could not log in",
    provider_refused: `was closed when several issues failed with the same error (${gate.message})`,
  };
  const cause = lookUp(causes, gate.reason) ?? "is out of quota";
  const reopens = formatDuration((gate.dueAt ?? now) - now);
  return {
    message: `account ${gate.id} ${cause}. Its gate reopens in ${reopens}.`,
    command: `wakelock account reopen ${gate.id}`,
  };
}
