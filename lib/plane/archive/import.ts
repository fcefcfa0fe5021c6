/** Adds exported records. Those that are here already are left alone, so a call can be repeated. */
import type { ImportReply, ImportRequest } from "../../model/archive.js";
import { firstFew } from "../../model/phrases.js";
import { isFinal } from "../../model/run.js";
import { type Archived, parseEntry } from "../../model/stored/archive.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Tally } from "../../model/stored/spend.js";
import { atRest } from "../../rules/at-rest.js";
import { monthOf } from "../../rules/budgets.js";
import { recountTotals } from "../accounts/totals.js";
import { reserveIdentifiers } from "../issues/identifiers.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { recordDependants } from "../requests/issue-relations.js";
import type { Kind, Stored } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { step } from "../store/step.js";
import { Transaction } from "../store/transaction.js";

/** An issue takes up to six of a commit's 50 actions, with its alias and rows. Others take one. */
const perCommit = { issues: 8, others: 40 };

export async function importEntries(plane: Plane, request: ImportRequest): Promise<ImportReply> {
  const entries = request.entries.map((given, index) => {
    const entry = parseEntry(given);
    if ("problem" in entry) throw invalid(index, entry.problem);
    if (entry.type === "run" && !isFinal(entry.record.status))
      throw invalid(index, "only a finished run can be imported");
    return atRest(entry);
  });
  const issues = entries.filter((entry) => entry.type === "issue");
  const reader = new Transaction(plane);
  await refuseClashes(reader, issues);
  const added: ImportReply["added"] = {};
  const records = issues.map(({ record }) => record);
  if (request.dryRun) return { added, newer: await findNewer(reader, records) };

  const identifiers = records.map(({ identifier }) => identifier);
  await reserveIdentifiers(plane.table, identifiers);
  // Comments need their issue. An issue is not stored without its description.
  const descriptions = entries.filter(({ type }) => type === "description");
  const others = entries.filter(({ type }) => type !== "description" && type !== "issue");
  for (const batches of [
    split(descriptions, perCommit.others),
    split(issues, perCommit.issues),
    split(others, perCommit.others),
  ]) {
    const commits = batches.map((batch) => step(plane, (tx) => addAll(tx, batch)));
    for (const { type } of (await Promise.all(commits)).flat())
      added[type] = (added[type] ?? 0) + 1;
  }
  if (others.some(({ type }) => type === "tally"))
    await recountTotals(plane, monthOf(plane.now()), "all");
  return { added };
}

function invalid(index: number, problem: string): RequestError {
  return new RequestError("invalid", "invalid_request", `entries.${index}: ${problem}`);
}

function split<T>(all: readonly T[], size: number): T[][] {
  const length = Math.ceil(all.length / size);
  return Array.from({ length }, (_, index) => all.slice(index * size, (index + 1) * size));
}

async function refuseClashes(tx: Transaction, entries: readonly Archived[]): Promise<void> {
  const checks = entries.map(async (entry) => {
    if (entry.type !== "issue") return [];
    const { id, identifier } = entry.record;
    const [alias, twin] = await Promise.all([
      tx.peekUnlessDamaged(kinds.alias, identifier),
      tx.peekUnlessDamaged(kinds.issue, id),
    ]);
    if (alias && alias.target !== id) return `${identifier} is another issue here`;
    return twin && twin.identifier !== identifier ? `${identifier} is ${twin.identifier} here` : [];
  });
  const clashes = (await Promise.all(checks)).flat();
  if (clashes.length === 0) return;
  const fix = "Import into an installation that has no issues of its own in these projects.";
  throw new RequestError("conflict", "identifier_clash", `${firstFew(clashes)}. ${fix}`);
}

async function findNewer(tx: Transaction, issues: readonly Issue[]): Promise<string[]> {
  const found = issues.map(async ({ id, identifier, updatedAt, commentCount }) => {
    const here = await tx.peekUnlessDamaged(kinds.issue, id);
    return here && (updatedAt > here.updatedAt || commentCount > here.commentCount)
      ? identifier
      : [];
  });
  return (await Promise.all(found)).flat();
}

/** Returns the entries that were new. */
async function addAll(tx: Transaction, entries: readonly Archived[]): Promise<Archived[]> {
  await refuseClashes(tx, entries);
  const areNew = await Promise.all(entries.map((entry) => add(tx, entry)));
  return entries.filter((_, index) => areNew[index]);
}

async function add(tx: Transaction, entry: Archived): Promise<boolean> {
  if (entry.type === "tally") return addTally(tx, entry.record);
  const kind: Kind<Stored> = kinds[entry.type];
  const [existing, owner] = await Promise.all([
    tx.peekUnlessDamaged(kind, entry.record.id),
    entry.type === "comment" ? tx.peek(kinds.issue, entry.record.issueId) : undefined,
  ]);
  // A comment past its issue's count would take the place of the issue's next one.
  const isLate = entry.type === "comment" && entry.record.number > (owner?.commentCount ?? 0);
  if (existing || isLate) return false;
  if (entry.type === "issue") await addIssue(tx, entry.record);
  else tx.put(kind, entry.record);
  return true;
}

async function addIssue(tx: Transaction, issue: Issue): Promise<void> {
  await recordDependants(tx, issue, issue.blockedBy);
  tx.put(kinds.alias, { id: issue.identifier, target: issue.id });
  tx.put(kinds.issue, { ...issue, dormant: true });
}

/** The larger amounts stand, since a sum would count the same spend again at each import. */
async function addTally(tx: Transaction, tally: Tally): Promise<boolean> {
  const existing = await tx.peekUnlessDamaged(kinds.tally, tally.id);
  const fields = ["costUsd", "tokens", "runs"] as const;
  const larger = fields.filter((field) => tally[field] > (existing?.[field] ?? -Infinity));
  const amounts = Object.fromEntries(larger.map((field) => [field, tally[field]]));
  if (larger.length > 0) tx.put(kinds.tally, { ...(existing ?? tally), ...amounts });
  return larger.length > 0;
}
