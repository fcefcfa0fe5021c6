/** Runs outbox jobs. Each commit does one page of a job's work and advances the job. */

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
import { webhookEvent } from "../replies/webhook-event.js";
import { setSchedule } from "../requests/schedules.js";
import { forgetParked } from "../runs/pending.js";
import { abandonStage } from "../runs/stages.js";
import { derivedId } from "../store/ids.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { readPartition } from "../store/read.js";
import { readRows, rows } from "../store/rows.js";
import { handlerStep } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";
import { setHeartbeat } from "../wakes/heartbeats.js";

const pageSize = 20;
const maxAlertTries = 8;

type Work<K extends OutboxWork["kind"]> = Extract<OutboxWork, { kind: K }>;

export function runOutboxJob(plane: Plane, id: string): Promise<void> {
  return handlerStep(plane, async (tx) => {
    const job = await tx.get(kinds.outboxJob, id);
    if (!job) return;
    if (job.work.kind === "send_alert") return sendAlert(tx, job, job.work);
    const rest = await doPage(tx, job.work);
    if (rest) addOutboxJob(tx, rest, id);
    else tx.delete(kinds.outboxJob, id);
  });
}

/** Does one page of the work, and returns what is left, if anything is. */
async function doPage(
  tx: Transaction,
  work: Exclude<OutboxWork, Work<"send_alert">>,
): Promise<OutboxWork | undefined> {
  const { table } = tx.plane;
  const next = { after: ("after" in work && work.after) || undefined, limit: pageSize };
  switch (work.kind) {
    case "wake_mentioned": {
      const { issueId, byPerson, agents } = work;
      for (const agent of agents.slice(0, pageSize)) {
        addWake(tx, { agent, issueId, wakeReason: "issue_comment_mentioned", byPerson });
      }
      return agents.length > pageSize ? { ...work, agents: agents.slice(pageSize) } : undefined;
    }
    case "wake_dependants": {
      const page = await readPartition(table, kinds.dependant, work.issueId, next);
      await Promise.all(page.map(({ issueId }) => wakeDependant(tx, issueId, work.issueId)));
      return restOf(work, page[pageSize - 1]?.issueId);
    }
    case "wake_parked": {
      const page = await readRows(table, rows.parked, work.account, next);
      await Promise.all(page.map((parked) => wakeParked(tx, { ...parked, id: parked.runId })));
      return restOf(work, page[pageSize - 1]?.sk);
    }
    case "set_heartbeats":
    case "set_schedules": {
      const { config } = await loadCurrent(tx);
      const [section, set] =
        work.kind === "set_heartbeats"
          ? [config.agents, setHeartbeat]
          : [config.schedules ?? {}, setSchedule];
      const names = Object.keys(section).filter((name) => name > (work.after ?? ""));
      const page = names.sort().slice(0, pageSize);
      await Promise.all(page.map((name) => set(tx, config, name)));
      return restOf(work, page[pageSize - 1]);
    }
    case "backfill_lists":
      return backfillPage(tx, work);
    case "forget_parked": {
      await forgetParked(tx, work.issueId, work.runId);
      const parked = await tx.peek(kinds.run, work.runId);
      if (parked) await abandonStage(tx, parked);
      return undefined;
    }
  }
}

/** `after` is the key of a full page's last entry. A page that is not full ends the job. */
function restOf<T extends OutboxWork>(work: T, after: string | undefined): T | undefined {
  return after === undefined ? undefined : { ...work, after };
}

async function wakeDependant(tx: Transaction, issueId: string, blockerId: string): Promise<void> {
  const issue = await tx.peek(kinds.issue, issueId);
  if (!issue?.blockedBy.includes(blockerId)) return;
  const blockers = await loadBlockers(tx, issue);
  if (!blockers.every((blocker) => isClosed(blocker.status))) return;

  // Blockers that close together each see the others closed. A derived id makes that one wake.
  const closings = blockers.map((each) => `${each.id}@${each.closedAt}`);
  const id = derivedId("unblocked", issueId, ...closings);
  const agent = assigneeToWake(issue, system);
  if (agent) await addWakeOnce(tx, { id, agent, issueId, wakeReason: "issue_blockers_resolved" });
  // The wake admits the assignee's own run, but not a merge or another agent's run.
  if (!agent || Object.keys(issue.pending).some((each) => each !== agent))
    tx.afterCommit.admitAllIn(waitQueues.blockers(issueId));
}

/** Schedules the next try before it posts, so that two deliveries of the job make one post. */
async function sendAlert(tx: Transaction, job: OutboxJob, work: Work<"send_alert">): Promise<void> {
  const { plane } = tx;
  const { id } = job;
  if (work.tries > 0 && job.dueAt > tx.now) return;
  const current = await loadCurrent(tx);
  const { webhookUrl: url, webhookSecret, dashboardUrl = current.url } = current.config.settings;
  if (url === undefined || work.tries >= maxAlertTries) return tx.delete(kinds.outboxJob, id);

  const tries = work.tries + 1;
  const dueAt = tx.now + backoffMs.alert(work.tries);
  tx.put(kinds.outboxJob, { ...job, work: { ...work, tries }, dueAt });
  tx.afterCommit.run(async () => {
    try {
      await plane.post(url, webhookEvent(job, work.alert, dashboardUrl), webhookSecret);
    } catch (error) {
      const left = maxAlertTries - tries;
      return plane.log.warn("The webhook failed", { ...errorFields(error), triesLeft: left });
    }
    await handlerStep(plane, async (done) => done.delete(kinds.outboxJob, id));
  });
}
