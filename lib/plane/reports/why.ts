/** Follows the chain of waits from an issue to its cause. */
import { lookUp } from "../../model/fields.js";
import { isClosed } from "../../model/issue.js";
import type { WhyView } from "../../model/operations.js";
import { count } from "../../model/phrases.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Run } from "../../model/stored/run.js";
import { isSettled } from "../../rules/issue-events.js";
import { rankOf } from "../../rules/wait-queues.js";
import { loadEachChild, loadLatestRun, requireIssue } from "../issues/find.js";
import type { Plane } from "../ports/plane.js";
import { isoOrNull } from "../replies/views.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { row, rows } from "../store/rows.js";
import { Transaction } from "../store/transaction.js";
import {
  type Explanation,
  explainCycle,
  explainIdle,
  explainRun,
  loadParkingGate,
  loadWait,
} from "./explanations.js";
import { podOf } from "./run-view.js";

const maxSteps = 20;
const maxPlaceCounted = 20_000;

type WhyStep = WhyView["steps"][number];
type Link = { readonly issue: Issue } | { readonly run: Run };

export async function explainIssue(plane: Plane, reference: string): Promise<WhyView> {
  const tx = new Transaction(plane);
  const steps: WhyView["steps"] = [];
  const seen = new Set<string>();
  /** Blockers alone cannot form a cycle, so any that is met passes through a parent. */
  let parent: Issue | undefined;
  let link: Link | undefined = await loadLink(tx, await requireIssue(tx, reference));

  while (link && steps.length < maxSteps) {
    const { id } = "run" in link ? link.run : link.issue;
    if (seen.has(id)) {
      if (parent) steps.push(issueStep(parent, explainCycle(parent)));
      break;
    }
    seen.add(id);
    if ("issue" in link) {
      const lastRun = await loadLatestRun(tx, link.issue);
      const explanation = explainIdle(link.issue, lastRun, (await loadCurrent(tx)).config);
      steps.push(issueStep(link.issue, explanation, lastRun));
      if (explanation.reason !== "children") break;
      parent = link.issue;
      link = await loadChildLink(tx, parent);
    } else {
      steps.push(await loadRunStep(tx, link.run));
      link = await loadHolderLink(tx, link.run);
    }
  }
  return { steps };
}

/** An issue is explained by a run that waits on it, or else by one that is live or parked. */
async function loadLink(tx: Transaction, issue: Issue): Promise<Link> {
  const { pending, live, parked, assignee } = issue;
  const runId =
    lookUp(pending, assignee) ??
    Object.values(pending)[0] ??
    live?.runId ??
    (isClosed(issue.status) ? undefined : Object.values(parked)[0]);
  const run = await tx.peek(kinds.run, runId);
  return run ? { run } : { issue };
}

async function loadChildLink(tx: Transaction, issue: Issue): Promise<Link | undefined> {
  for await (const child of loadEachChild(tx, issue.id)) {
    if (!isSettled(child)) return loadLink(tx, child);
  }
  return undefined;
}

async function loadHolderLink(tx: Transaction, run: Run): Promise<Link | undefined> {
  const { issue, runId } = (await loadWait(tx, run)) ?? {};
  if (issue) return loadLink(tx, issue);
  const holder = await tx.peek(kinds.run, runId);
  return holder && { run: holder };
}

async function loadRunStep(tx: Transaction, run: Run): Promise<WhyStep> {
  const { deferral } = run;
  const [gate, ahead, explanation] = await Promise.all([
    loadParkingGate(tx, run),
    countAhead(tx, run),
    explainRun(tx, run),
  ]);
  const isFarBack = ahead === maxPlaceCounted;
  const farBack = isFarBack ? ` At least ${count(ahead, "run")} are ahead of it.` : "";
  return {
    issueIdentifier: run.issueIdentifier,
    runId: run.id,
    ...explanation,
    message: explanation.message + farBack,
    pod: podOf(run),
    placeInLine: ahead === undefined || isFarBack ? null : ahead + 1,
    nextCheckAt: isoOrNull(deferral?.nextCheckAt ?? gate?.dueAt),
  };
}

/** Counts the runs ahead in the wait queue. Returns undefined for a run that is in none. */
export async function countAhead(tx: Transaction, run: Run): Promise<number | undefined> {
  const { deferral } = run;
  if (!deferral?.lines.includes(deferral.waitingFor)) return undefined;
  const { pk, sk } = row(rows.waiter, deferral.waitingFor, rankOf(run), { runId: run.id });
  const query = { pk, after: sk, descending: true, limit: maxPlaceCounted };
  return (await tx.plane.table.query(query)).length;
}

function issueStep(issue: Issue, explanation: Explanation, lastRun?: Run): WhyStep {
  const subject = { issueIdentifier: issue.identifier, runId: lastRun?.id ?? null };
  return { ...subject, ...explanation, placeInLine: null, nextCheckAt: null };
}
