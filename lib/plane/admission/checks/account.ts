import { formatDuration } from "../../../model/duration.js";
import { lookUp } from "../../../model/fields.js";
import { anyOf, gateName } from "../../../model/phrases.js";
import type { Gate } from "../../../model/stored/resources.js";
import type { Obstacle } from "../../../rules/accounts.js";
import { waitIn } from "../../../rules/decisions.js";
import { parseGateId } from "../../../rules/gate.js";
import { nameInQueue, waitQueues } from "../../../rules/wait-queues.js";
import { type Availability, loadAvailability } from "../../accounts/availability.js";
import type { Advice, RunCandidate, WaitCheck } from "../check.js";

/** A run with no account available waits in one queue for each, and takes the first to come free. */
export const accountIsOpen: WaitCheck<RunCandidate, Availability> = {
  reason: "provider_capacity",
  load: loadAvailability,
  decide(_, { account, obstacles: [first, ...others] }) {
    if (account !== undefined || !first) return undefined;
    const times = [first, ...others].flatMap(({ until }) => until ?? []);
    const until = times.length > 0 ? Math.min(...times) : null;
    return { ...waitIn(first.queue, ...others.map(({ queue }) => queue)), until };
  },
  holder: (_, { obstacles }) => ({
    runId: obstacles.find(({ gate }) => gate?.probeRunId)?.gate?.probeRunId,
  }),
  waitsFor(name, { deferral }) {
    const queues = deferral?.lines.length ? deferral.lines : [waitQueues.account(name)];
    const names = queues.map(describeQueue);
    return `${anyOf(names)} to ${names.length > 1 ? "be available" : "reopen"}`;
  },
  explain(_, { now }, { account, obstacles }) {
    if (account !== undefined) return explainGate(undefined, now);
    const causes = obstacles.map((obstacle) => explainObstacle(obstacle, now));
    const [first] = causes;
    if (causes.length < 2) return first ?? explainGate(undefined, now);
    const sentences = causes.map(({ message }) => message.replace(/^./, (c) => c.toUpperCase()));
    const command = causes.find(({ command }) => command)?.command;
    return { message: `none of its accounts is available. ${sentences.join(" ")}`, command };
  },
};

function describeQueue(queue: string): string {
  const isBudget = queue.startsWith(waitQueues.budget(""));
  const { account, model } = parseGateId(nameInQueue(isBudget ? nameInQueue(queue) : queue));
  return gateName(account, model);
}

function explainObstacle({ account, gate }: Obstacle, now: number): Advice {
  if (gate) return explainGate(gate, now);
  return { message: `account ${account} has used this month's budget.`, command: "wakelock apply" };
}

export function explainGate(gate: Gate | undefined, now: number): Advice {
  if (!gate || gate.state === "open")
    return { message: "its account has reopened, and it is about to go on." };
  const { account, model } = parseGateId(gate.id);
  const name = gateName(account, model);
  if (gate.state === "probing") return { message: `${name} is being probed by one run first.` };
  const causes = {
    provider_auth_failed: `could not log in (${gate.message})`,
    provider_refused: `was closed when several issues failed with the same error (${gate.message})`,
  };
  const cause = lookUp(causes, gate.reason) ?? "is out of quota";
  const reopens = formatDuration((gate.dueAt ?? now) - now);
  return {
    message: `${name} ${cause}. Its gate reopens in ${reopens}.`,
    command: `wakelock account reopen ${account}`,
  };
}
