/** The checks that every store makes before it writes, so that all refuse the same input. */
import { type OutgoingMessage, queueLimits } from "./queue.js";
import {
  type Action,
  type Commit,
  type Item,
  type Key,
  LimitError,
  listPositions,
  tableLimits,
} from "./table.js";

const partitionKeyBytes = 2048;
const sortKeyBytes = 1024;
/** This is more than DynamoDB counts for an item's attribute names and numbers. */
const itemOverheadBytes = 96;
const reasonCharacters = 1_000;

/** What SQS refuses in a message: most control characters, and halves of surrogate pairs. */
const unsendable = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** How long a poller's message stays invisible, unless its handler says otherwise. */
export const polledVisibilityMs = 30_000;

/** The longest that SQS keeps a message. */
export const deadLetterRetentionMs = 14 * 24 * 3_600_000;

export function targetOf(action: Action): Key {
  return action.type === "put" ? action.item : action.key;
}

/** One string for each key, for sets and maps. */
export function keyText({ pk, sk }: Key): string {
  return `${pk}\0${sk}`;
}

/** Whether an item can have this key. A read of any other key finds nothing. */
export function isStorable({ pk, sk }: Key): boolean {
  return fits(pk, partitionKeyBytes) && fits(sk, sortKeyBytes);
}

export function checkCommit({ actions }: Commit): void {
  checkAtMost("actions in a commit", actions.length, tableLimits.actionsPerCommit);
  const seen = new Set<string>();
  let commitBytes = 0;
  for (const action of actions) {
    const key = targetOf(action);
    checkKey(key);
    if (seen.has(keyText(key))) {
      throw new LimitError(`A commit names ${key.pk} ${key.sk} twice. Merge the two actions.`);
    }
    seen.add(keyText(key));
    if (action.type === "put") commitBytes += checkItem(action.item);
  }
  checkAtMost("bytes in a commit", commitBytes, tableLimits.commitBytes);
}

export function checkKey({ pk, sk }: Key): void {
  if (isStorable({ pk, sk })) return;
  throw new LimitError(
    `The key ${JSON.stringify([pk.slice(0, 80), sk.slice(0, 80)])} cannot be stored. Its parts ` +
      `need 1 to ${partitionKeyBytes} and 1 to ${sortKeyBytes} bytes, and no NUL character.`,
  );
}

export function checkBody(body: string): void {
  if (body === "") throw new LimitError("A message cannot be empty.");
  if (body.search(unsendable) >= 0) {
    throw new LimitError("A message holds a character that SQS refuses. Escape it.");
  }
  checkAtMost("bytes in a message", Buffer.byteLength(body), queueLimits.messageBytes);
}

/** Checks every body, and clamps every delay. */
export function sendable(messages: readonly OutgoingMessage[]): OutgoingMessage[] {
  return messages.map(({ body, delayMs }) => {
    checkBody(body);
    return { body, delayMs: clamp(delayMs, queueLimits.delayMs) };
  });
}

/** Makes a dead letter's reason safe to send, since it may quote a bad message. */
export function sendableReason(reason: string): string {
  return reason.slice(0, reasonCharacters).replace(unsendable, "\ufffd") || "No reason was given.";
}

export function clamp(ms: number, mostMs: number): number {
  return ms > 0 ? Math.min(ms, mostMs) : 0;
}

/** Checks an item against the limits, and returns its size. */
function checkItem({ pk, sk, version, data, listed }: Item): number {
  const texts = [pk, sk, version, data];
  if (listed !== undefined) {
    checkAtMost("lists for an item", listed.names.length, listPositions.length);
    const names = listed.names.filter((name) => name !== null);
    for (const name of names) checkKey({ pk: name, sk: listed.order });
    texts.push(listed.order, ...names);
  }
  const bytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), itemOverheadBytes);
  checkAtMost(`bytes in the item ${pk} ${sk}`, bytes, tableLimits.itemBytes);
  return bytes;
}

function checkAtMost(what: string, count: number, limit: number): void {
  if (count > limit) throw new LimitError(`There are ${count} ${what}, and the limit is ${limit}.`);
}

/** libsql cuts text at a NUL when it reads it back. */
function fits(text: string, bytes: number): boolean {
  return text !== "" && !text.includes("\0") && Buffer.byteLength(text) <= bytes;
}
