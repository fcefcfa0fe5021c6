import { errorFields } from "../../model/log.js";
import { backoffMs } from "../../rules/backoff.js";
import type { Plane } from "../ports/plane.js";
import { type Commit, LimitError } from "../ports/table.js";
import { Transaction } from "./transaction.js";

/** A queue handler gives up after this many tries, since it can send itself a new message. */
export const handlerTries = 4;

/** An API request tries for about 10 s, since its caller would otherwise have to retry. */
const requestTries = 24;

/** Thrown when every try of a step met a conflict. Nothing was written. */
export class ContentionError extends Error {
  override readonly name = "ContentionError";
}

interface Attempt<T> {
  readonly tx: Transaction;
  readonly commit: Commit;
  readonly result: T;
}

/**
 * Loads, decides, commits, and then runs the effects. On a conflict `decide` runs again, so it must
 * act only through its transaction. It must also be safe if its own earlier try has landed.
 */
export async function step<T>(
  plane: Plane,
  decide: (tx: Transaction) => Promise<T>,
  tries = requestTries,
): Promise<T> {
  const unanswered: Attempt<T>[] = [];
  let fault: unknown;

  for (let count = 0; count < tries; count++) {
    if (count > 0) await plane.sleep(backoffMs.conflict(count - 1) * plane.random());
    const earlier = await findLanded(plane, unanswered);
    if (earlier) return finish(earlier);

    const tx = new Transaction(plane);
    const result = await decide(tx);
    // An unanswered commit can land late. If it lands after this check, ours conflicts.
    const late = await findLanded(plane, unanswered);
    if (late) return finish(late);

    const commitId = plane.uuid();
    const attempt = { tx, result, commit: { id: commitId, actions: tx.actions(commitId) } };
    if (attempt.commit.actions.length === 0) return finish(attempt);
    try {
      const outcome = await plane.table.commit(attempt.commit).finally(() => tx.reader.clear());
      if (outcome === "committed") return finish(attempt);
    } catch (error) {
      if (error instanceof LimitError) throw error;
      plane.log.warn("A commit failed, and may have landed", { commitId, ...errorFields(error) });
      fault = error;
      unanswered.push(attempt);
      if (unanswered.length === handlerTries) break;
    }
  }
  const landed = await findLanded(plane, unanswered);
  if (landed) return finish(landed);
  throw fault ?? new ContentionError(`Each of ${tries} tries met a concurrent write.`);
}

/** A step for a queue handler. */
export function handlerStep<T>(plane: Plane, decide: (tx: Transaction) => Promise<T>): Promise<T> {
  return step(plane, decide, handlerTries);
}

async function finish<T>({ tx, commit, result }: Attempt<T>): Promise<T> {
  await tx.finish(commit.actions);
  return result;
}

/** Finds a try that has landed. An item's version is the id of the commit that wrote it. */
async function findLanded<T>(
  plane: Plane,
  attempts: readonly Attempt<T>[],
): Promise<Attempt<T> | undefined> {
  for (const attempt of attempts) {
    const { id, actions } = attempt.commit;
    const keys = actions.flatMap((each) =>
      each.type === "put" ? [{ pk: each.item.pk, sk: each.item.sk }] : [],
    );
    const items = keys.length > 0 ? await plane.table.getMany(keys) : [];
    if (items.some((item) => item?.version === id)) return attempt;
  }
  return undefined;
}
