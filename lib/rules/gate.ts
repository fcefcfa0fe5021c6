/** The gate of an account, or of one of its models: open → closed → probing → open, or from probing back to closed. */
import { dayMs, minuteMs } from "../model/duration.js";
import { cliModel, type RunError } from "../model/run.js";
import type { Gate } from "../model/stored/resources.js";
import type { RunStart } from "../model/stored/run.js";
import { backoffMs } from "./backoff.js";

/** A probe that has run this long without a refusal has shown that the account works. */
const probeMs = minuteMs;

/** No provider's limit spans more than a month, so a later reset time was misread. */
const longestClosingMs = 32 * dayMs;

/** One unknown error on this many issues in a row is the account's fault, and not theirs. */
const failuresToClose = 3;
/** After this many closings, about an hour, a probe with that error blocks its own issue. */
const excusedClosings = 4;

export function modelGateId(account: string, model = cliModel): string {
  return `${account}:${model}`;
}

/** An account's name has no colon, and a model's may. */
export function parseGateId(id: string): { account: string; model: string | undefined } {
  const [account = "", ...model] = id.split(":");
  return { account, model: model.length > 0 ? model.join(":") : undefined };
}

export function initialGate(id: string): Gate {
  const cleared = { reason: null, message: null, probeRunId: null, lastHookAt: null, dueAt: null };
  return { id, state: "open", generation: 0, closings: 0, guesses: 0, ...cleared };
}

export function gateAdmits(gate: Gate, runId: string): boolean {
  if (gate.state === "probing") return gate.probeRunId === null || gate.probeRunId === runId;
  return gate.state === "open";
}

export function probeStarted(gate: Gate, runId: string, now: number): Gate {
  return { ...gate, probeRunId: runId, dueAt: now + probeMs };
}

/** A successful probe opens the gate. After any other ending, the next run is the probe. */
export function probeEnded(gate: Gate, succeeded: boolean): Gate {
  return succeeded ? opened(gate) : { ...gate, probeRunId: null, dueAt: null };
}

export function opened(gate: Gate): Gate {
  const { id, generation, lastHookAt, models } = gate;
  return { ...initialGate(id), generation, lastHookAt, models };
}

export function reopened(gate: Gate): Gate {
  return { ...gate, state: "probing", dueAt: null };
}

/** Whether the run started before its account's last reopening, so that its refusal is out of date. */
export function isOldRefusal(gate: Gate, start: RunStart): boolean {
  return start.generation < gate.generation;
}

export interface ProviderRefusal {
  readonly error: RunError;
  readonly resetAt: number | null;
  readonly start: RunStart;
}

export function closed(gate: Gate, { error, resetAt, start }: ProviderRefusal, now: number): Gate {
  // A reset time that had passed before the run began has already proved false.
  const credible = resetAt !== null && resetAt > start.at;
  const stated = credible ? Math.ceil(Math.min(resetAt, now + longestClosingMs)) : null;
  if (gate.state === "closed") {
    return stated !== null && stated > (gate.dueAt ?? 0) ? { ...gate, dueAt: stated } : gate;
  }
  return {
    ...gate,
    state: "closed",
    closings: gate.closings + 1,
    guesses: gate.guesses + (stated === null ? 1 : 0),
    reason: error.code,
    message: error.message,
    probeRunId: null,
    dueAt: stated ?? now + backoffMs.gate(gate.guesses),
  };
}

/** Returns when a newly closed gate's quota hook may run. The delay grows with each closing. */
export function hookDueAt(gate: Gate, lastHookAt: number | null, now: number): number {
  if (lastHookAt === null) return now;
  return Math.max(now, lastHookAt + backoffMs.quotaHook(gate.closings - 1));
}

/** Notes a run's unknown error. A success, or another error, starts the count again. */
export function withUnknownError(gate: Gate, signature: string, threadId: string): Gate {
  const before = gate.failures?.signature === signature ? gate.failures.threadIds : [];
  const threadIds = [...new Set([...before, threadId])].slice(-failuresToClose);
  return { ...gate, failures: { signature, threadIds } };
}

export function isFailingEveryRun({ failures }: Gate): boolean {
  return failures?.threadIds.length === failuresToClose;
}

/**
 * Whether a run with the account's error parks. A probe that keeps failing must end, or it would
 * keep the account closed for ever.
 */
export function excusesRun(gate: Gate, runId: string): boolean {
  return gate.probeRunId !== runId || gate.closings < excusedClosings;
}
