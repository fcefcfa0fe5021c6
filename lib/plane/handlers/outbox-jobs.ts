/** Fan-out, a page for each commit. The chore moves on in the same commit as its page. */

import { isClosed } from "../../model/issue.js";
import { errorFields } from "../../model/log.js";
import type { OutboxJob, OutboxWork } from "../../model/stored/installation.js";
import { backoffMs } from "../../rules/backoff.js";
import { assigneeToWake } from "../../rules/issue-events.js";
import { waitQueues } from "../../rules/wait-queues.js";
import { wakeParked } from "../accounts/gates.js";
import { system } from "../issues/authors.js";
import { loadBlockers } from "../issues/find.js";
import { backfillPage } from "../outbox/backfill.js";
import { addOutboxJob, addWake, addWakeOnce } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { iso } from "../replies/views.js";
import { forgetParked } from "../runs/parked.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { readRows, rows } from "../store/rows.js";
import { handlerTries, step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { setHeartbeat } from "../wakes/heartbeats.js";

const pageSize = 20;
const maxAlertTries = 8;

type Work<K extends OutboxWork["kind"]> = Extract<OutboxWork, { kind: K }>;

export function runOutboxJob(plane: Plane, id: string): Promise<void> {
  const decide = async (tx: Transaction): Promise<void> => {
    const chore = await tx.get(kinds.outboxJob, id);
    if (!chore) return;
    if (chore.work.kind === "send_alert") return sendAlert(tx, chore, chore.work);
    const rest = await doPage(tx, chore.work);
    if (rest) addOutboxJob(tx, rest, id);
    else tx.delete(kinds.outboxJob, id);
  };
  return step(plane, decide, handlerTries);
}

/** Gives the work that is left, if any is. */
async function doPage(
  tx: Transaction,
  work: Exclude<OutboxWork, Work<"send_alert">>,
): Promise<OutboxWork | undefined> {
  const { table } = tx.plane;
  switch (work.kind) {
    case "wake_mentioned": {
      const { issueId, byPerson, agents } = work;
      for (const agent of agents.slice(0, pageSize)) {
        addWake(tx, { agent, issueId, wakeReason: "issue_comment_mentioned", byPerson });
      }
      return agents.length > pageSize ? { ...work, agents: agents.slice(pageSize) } : undefined;
    }
    case "wake_dependants": {
      const page = await readPartition(table, kinds.dependant, work.issueId, pageAfter(work));
      await Promise.all(page.map(({ issueId }) => wakeDependant(tx, issueId, work.issueId)));
      return restOf(
        work,
        page.map(({ issueId }) => issueId),
      );
    }
    case "wake_parked": {
      const page = await readRows(table, rows.parked, work.account, pageAfter(work));
      await Promise.all(page.map((parked) => wakeParked(tx, { ...parked, id: parked.runId })));
      return restOf(
        work,
        page.map(({ sk }) => sk),
      );
    }
    case "set_heartbeats": {
      const { config } = await loadCurrent(tx);
      const agents = Object.keys(config.agents).filter((agent) => agent > (work.after ?? ""));
      const page = agents.sort().slice(0, pageSize);
      await Promise.all(page.map((agent) => setHeartbeat(tx, config, agent)));
      return restOf(work, page);
    }
    case "backfill_lists":
      return backfillPage(tx, work);
    case "forget_parked":
      await forgetParked(tx, work.issueId, work.runId);
      return undefined;
  }
}

function pageAfter({ after }: { readonly after: string | null }): {
  after?: string;
  limit: number;
} {
  return { after: after ?? undefined, limit: pageSize };
}

function restOf<T extends { after: string | null }>(
  work: T,
  keys: readonly string[],
): T | undefined {
  return keys.length < pageSize ? undefined : { ...work, after: keys.at(-1) ?? null };
}

async function wakeDependant(tx: Transaction, issueId: string, blockerId: string): Promise<void> {
  const issue = await tx.peek(kinds.issue, issueId);
  if (!issue?.blockedBy.includes(blockerId)) return;
  const blockers = await loadBlockers(tx, issue);
  if (!blockers.every((blocker) => isClosed(blocker.status))) return;

  // Blockers that close together each find the others closed, and must make one wake between them.
  const id = derivedId(
    "unblocked",
    issueId,
    ...blockers.map((each) => `${each.id}@${each.closedAt}`),
  );
  const agent = assigneeToWake(issue, system);
  if (agent) await addWakeOnce(tx, { id, agent, issueId, wakeReason: "issue_blockers_resolved" });
  else tx.afterCommit.admitNextIn(waitQueues.blockers(issueId));
}

/** Books the next try first and posts afterwards, so that two deliveries make one post. */
async function sendAlert(
  tx: Transaction,
  chore: OutboxJob,
  work: Work<"send_alert">,
): Promise<void> {
  const { plane } = tx;
  const { id, createdAt } = chore;
  if (work.tries > 0 && chore.dueAt > tx.now) return;
  const url = (await loadCurrent(tx)).config.settings.webhookUrl;
  if (url === undefined || work.tries >= maxAlertTries) return tx.delete(kinds.outboxJob, id);

  const tries = work.tries + 1;
  tx.put(kinds.outboxJob, {
    ...chore,
    work: { ...work, tries },
    dueAt: tx.now + backoffMs.alert(work.tries),
  });
  tx.afterCommit.run(async () => {
    try {
      await plane.post(url, { id, at: iso(createdAt), ...work.alert });
    } catch (error) {
      const left = maxAlertTries - tries;
      return plane.log.warn("The webhook failed", { ...errorFields(error), triesLeft: left });
    }
    await step(plane, async (done) => done.delete(kinds.outboxJob, id), handlerTries);
  });
}
