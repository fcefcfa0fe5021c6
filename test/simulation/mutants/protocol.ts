/** The finer rules of the protocol, each with the scenario that shows what it is for. */
import type { Mutant } from "./mutant.js";

const claim = "lib/plane/runs/claim.ts";
const effects = "lib/plane/store/effects.ts";
const transaction = "lib/plane/store/transaction.ts";
const update = "lib/plane/requests/update-issue.ts";
const leases = "lib/plane/runners/leases.ts";
const sync = "lib/plane/runners/sync.ts";
const lease = "lib/runner/supervisor/held-lease.ts";

export const protocolRules: Mutant[] = [
  {
    without: "a new message when a step's tries are spent",
    scenario: "a step whose tries are spent sends itself a new message",
    edits: [
      ["lib/plane/handlers/batch.ts", "[{ body: JSON.stringify(replacement), delayMs }]", "[]"],
    ],
  },
  {
    without: "claims that write no installation-wide item",
    scenario: "concurrent claims and finishes in different folders seldom conflict",
    edits: [
      [
        "lib/plane/runs/locks.ts",
        "await charge(tx, run, { runs: 1 });",
        `await charge(tx, run, { runs: 1 });
        await tx.get(kinds.marker, "counter");
        tx.put(kinds.marker, { id: "counter" });`,
      ],
    ],
  },
  {
    without: "the grace after a retry message is expected",
    scenario: "a retry message that is a minute late keeps its run, and a lost one is replaced",
    edits: [[claim, "deferral.nextCheckAt + graceMs(tx.plane)", "deferral.nextCheckAt"]],
  },
  {
    without: "the replacement of a lost retry message",
    scenario: "a retry message that is a minute late keeps its run, and a lost one is replaced",
    edits: [["lib/plane/results/overdue.ts", "{ ...run.deferral, carrier: null }", "run.deferral"]],
  },
  {
    without: "the replacement of a retry message near its receive limit",
    scenario: "three hours' wait makes no dead letter",
    edits: [["lib/plane/handlers/handlers.ts", "count >= replaceAtReceiveCount", "false"]],
  },
  {
    without: "reading the wait queue after the commit",
    scenario: "a run that joins a wait queue while its holder is ending is handed the folder",
    edits: [
      [
        effects,
        "admitNextIn(queue: string): void {",
        `admitNextIn(queue: string): void {
        (this.early ??= {})[queue] = readRows(this.plane.table, rows.waiter, queue, { limit: 1 });`,
      ],
      [
        effects,
        "await readRows(table, rows.waiter, name, { limit })",
        "await (this.early?.[name] ?? readRows(table, rows.waiter, name, { limit }))",
      ],
    ],
  },
  {
    without: "waiting for every account of a list",
    scenario: "a run that has no account available takes whichever reopens first",
    edits: [["lib/plane/admission/checks/account.ts", ", ...others.map(({ queue }) => queue)", ""]],
  },
  {
    without: "notifying the next run on leaving a wait queue",
    scenario: "each run that leaves a wait queue notifies the next",
    edits: [[transaction, "this.afterCommit.admitNextIn(queue);", ";"]],
  },
  {
    without: "notifying only the next run",
    scenario: "a hand-off disturbs only the front of a long wait queue",
    edits: [[effects, "this.fronts.set(queue, 1)", "this.fronts.set(queue, 1000)"]],
  },
  {
    without: "the second admission on joining a wait queue",
    scenario: "a run whose folder comes free while it joins the wait queue takes it",
    edits: [[claim, "if (!round.joined) return", "return"]],
  },
  {
    without: "moving a run in the commit that changes its priority",
    scenario: "a raised priority moves a run up its wait queue, and lets it go if it can",
    edits: [[update, "await movePendingRuns(tx, changed);", ";"]],
  },
  {
    without: "the admission after a change of priority",
    scenario: "a raised priority moves a run up its wait queue, and lets it go if it can",
    edits: [
      [update, "if (agent !== woke) tx.afterCommit.requestAdmission(runId);", ""],
      [
        transaction,
        "queue !== undefined",
        "queue && !actions.some(({ item }) => item?.pk === action.key.pk)",
      ],
    ],
  },
  {
    without: "a wait queue's timer",
    scenario: "a lost hand-off costs a minute or two, however long the run has waited",
    edits: [
      ["lib/plane/runs/wait-queue-timers.ts", "tx.afterCommit.requestAdmission(head.runId);", ""],
    ],
  },
  {
    without: "keeping a place in the folder's wait queue",
    scenario: "a run that needs a busy folder and a busy agent does not lose each in turn",
    edits: [["lib/plane/admission/checks/slots.ts", "keepsPlace && placement", "false"]],
  },
  {
    without: "listing every assigned run in each sync's reply",
    scenario: "a result that only a proxy acknowledged is sent again after the next sync",
    edits: [
      [
        sync,
        "assigned: assigned.map(",
        "assigned: assigned.filter((run) => silences.has(run.claimId)).map(",
      ],
    ],
  },
  {
    without: "ignoring a reply that is older than the last",
    scenario: "the reply to a sync that was overtaken starts nothing",
    edits: [[lease, "&& number > this.latestReply) this.onReply", ") this.onReply"]],
  },
  {
    without: "acting on a reply while a later sync is under way",
    scenario: "a runner whose every reply is late still starts and stops runs",
    edits: [[lease, "number > this.latestReply", "number === this.latestSync"]],
  },
  {
    without: "telling a proxy's answer from Wakelock's",
    scenario: "a result outlasts a proxy's error pages",
    edits: [["lib/runner/supervisor/retrier.ts", "error.fromEndpoint && [400,", "[400,"]],
  },
  {
    without: "pausing on a full disk",
    scenario: "a full disk pauses the runner, and costs no issue an attempt",
    edits: [["lib/runner/supervisor/workload.ts", "pause.begin(result.ending.message)", ""]],
  },
  {
    without: "refusing to infer loss from a sync",
    scenario: "a run that an old sync does not mention is not lost",
    edits: [
      [
        sync,
        "const silentForMs = silences.get(claimId);",
        `const silentForMs = silences.get(claimId);
        if (silentForMs === undefined) await step(plane, async (tx) => {
          const { endRun } = await import("../results/end-run.js");
          const run = await tx.get(kinds.run, runId);
          await endRun(tx, run, { ending: { outcome: "lost", cause: "revoked" } });
        });`,
      ],
    ],
  },
  {
    without: "the condition on a revocation",
    scenario: "a lease that is renewed just before its revocation lands keeps its runs",
    edits: [
      [
        leases,
        "return false; revoke(tx, lease);",
        `return false;
        await step(plane, async (blind) => blind.overwrite(kinds.lease, { ...lease, revoked: true }));`,
      ],
    ],
  },
  {
    without: "ending only the revoked lease's runs",
    scenario: "a lapsed lease takes only its own runs with it",
    edits: [
      [
        leases,
        "for (const { runId } of assigned)",
        `const slots = await plane.table.query({ pk: "slot#environment:local", limit: 1000 });
        for (const { runId } of slots.map(({ data }) => JSON.parse(data)))`,
      ],
      [leases, "|| run.start.leaseId !== leaseId", ""],
    ],
  },
  {
    without: "ignoring a late report",
    scenario: "a report that comes after the revocation changes only the run's cost",
    edits: [["lib/plane/runners/finish.ts", 'run.status === "running" && !lease.revoked', "true"]],
  },
  {
    without: "keeping the cost of a late report",
    scenario: "a report that comes after the revocation changes only the run's cost",
    edits: [["lib/plane/runners/finish.ts", "usage || session !== undefined", "false"]],
  },
  {
    without: "counting the fence from the sending of a sync",
    scenario: "the fence counts from when a sync was sent, not from its reply",
    edits: [[lease, "this.renew(sentAt,", "this.renew(ports.clock.now(),"]],
  },
  {
    without: "the wall clock in the fence",
    scenario: "a machine that wakes after its lease has lapsed runs nothing on",
    edits: [["lib/runner/guard/deadline.ts", ", deadline.wallMs - now.wallMs", ""]],
  },
  {
    without: "reporting a fenced run as lost",
    scenario: "a fenced run is lost and retried, not failed",
    edits: [
      [
        lease,
        'this.loss = { outcome: "lost", cause };',
        'this.loss = { outcome: "failed", code: "process_failed", message: "Killed." };',
      ],
    ],
  },
];
