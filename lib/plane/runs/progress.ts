/** Stores a run's usage and session, which are kept however it ends. */

import type { RunProgress } from "../../model/protocol.js";
import type { Memory } from "../../model/stored/issue.js";
import { agentOf, type ClaimedRun, threadOf } from "../../model/stored/run.js";
import { monthOf } from "../../rules/budgets.js";
import { charge, tallyIdOf } from "../accounts/spend.js";
import { kinds } from "../store/kinds.js";
import type { Transaction } from "../store/transaction.js";

export function memoryIdOf(run: ClaimedRun): string {
  return memoryId(threadOf(run), agentOf(run));
}

export function memoryId(threadId: string, agent: string): string {
  return `${threadId}:${agent}`;
}

function blankMemory(id: string): Memory {
  return { id, session: null, sessionAt: 0, commentsSeen: 0 };
}

/** Reads together the records that `recordProgress` changes. */
export function prefetchProgress(tx: Transaction, run: ClaimedRun): void {
  tx.prefetch(kinds.memory, memoryIdOf(run));
  tx.prefetch(kinds.tally, tallyIdOf(run, monthOf(tx.now)));
}

/**
 * Charges the usage that has not been charged yet, and stores the session. Reports may be repeated
 * or come out of order, so usage only ever grows. The caller saves the run.
 */
export async function recordProgress<T extends ClaimedRun>(
  tx: Transaction,
  run: T,
  { usage: reported = run.usage, session }: RunProgress,
): Promise<T> {
  const costUsd = Math.max(run.usage.costUsd, reported.costUsd);
  const tokens = Math.max(run.usage.tokens, reported.tokens);
  const added = { costUsd: costUsd - run.usage.costUsd, tokens: tokens - run.usage.tokens };
  if (run.takeover) await recountSession(tx, run, session);
  else await Promise.all([charge(tx, run, added), saveMemory(tx, run, session)]);
  const isNamed = session && !run.takeover;
  return { ...run, usage: { costUsd, tokens }, ...(isNamed && { sessionId: session.id }) };
}

/**
 * Marks the session before a person has it, since the takeover may never report what they used.
 * Returns the session's id.
 */
export async function lendSession(tx: Transaction, run: ClaimedRun): Promise<string | undefined> {
  const memory = await tx.get(kinds.memory, memoryIdOf(run));
  if (!memory?.session) return undefined;
  const session = { ...memory.session, needsRecount: true };
  tx.put(kinds.memory, { ...memory, session, sessionAt: tx.now });
  return session.id;
}

/** A takeover reports only new totals. It cannot choose the session that the next run resumes. */
async function recountSession(
  tx: Transaction,
  run: ClaimedRun,
  reported: RunProgress["session"],
): Promise<void> {
  const memory = reported && (await tx.get(kinds.memory, memoryIdOf(run)));
  if (!memory?.session || memory.session.id !== reported?.id) return;
  if (memory.sessionAt > (run.start?.at ?? 0)) return;
  const session = { ...memory.session, totals: reported.totals, needsRecount: undefined };
  tx.put(kinds.memory, { ...memory, session });
}

/** Comments count as seen only after a success, so that a retry is given them again. */
async function saveMemory(
  tx: Transaction,
  run: ClaimedRun,
  session: RunProgress["session"],
): Promise<void> {
  const hasAnswered = run.status === "succeeded" || run.error?.code === "verification_failed";
  const given = hasAnswered && !run.claim.merge ? (run.start?.commentsGiven ?? 0) : 0;
  if (session === undefined && given === 0) return;
  const id = memoryIdOf(run);
  const memory = (await tx.get(kinds.memory, id)) ?? blankMemory(id);
  const sessionAt = run.start?.at ?? 0;
  const isCurrent = session !== undefined && sessionAt >= memory.sessionAt;
  tx.put(kinds.memory, {
    ...memory,
    ...(isCurrent && { session, sessionAt }),
    commentsSeen: Math.max(given, memory.commentsSeen),
  });
}

export async function dropSession(tx: Transaction, issueId: string, agent: string): Promise<void> {
  const id = memoryId(issueId, agent);
  const memory = (await tx.peekUnlessDamaged(kinds.memory, id)) ?? blankMemory(id);
  tx.put(kinds.memory, { ...memory, session: null, sessionAt: tx.now });
}
