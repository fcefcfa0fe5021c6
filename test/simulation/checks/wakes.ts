/** Checks P5: each event makes its wakes, and each wake reaches a run or records a reason. */
import type { Issue } from "../../../lib/model/stored/issue.js";
import type { Wake } from "../../../lib/model/stored/wake.js";
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import { type Commit, isOpen } from "./ledger.js";

export function* checkWakes(world: World, commit: Commit): Findings {
  for (const { before, after } of commit.of("chore")) {
    if (after || before?.work.kind !== "wake_mentioned") continue;
    const woken = commit.puts("wake").map(([wake]) => wake.agent);
    const missed = before.work.agents.find((agent) => !woken.includes(agent));
    if (missed) yield ["P5", `A mention of ${missed} woke nobody.`];
  }
  for (const [wake, before] of commit.puts("wake"))
    yield* checkOutcome(world, commit, wake, before);

  const isWoken = ({ id, assignee }: Issue) =>
    commit.puts("wake").some(([wake]) => wake.issueId === id && wake.agent === assignee);
  for (const [comment] of commit.puts("comment")) {
    const issue = world.ledger.get("issue", comment.issueId)!;
    const isOwn = issue.live?.runId === comment.author.runId && issue.live.agent === issue.assignee;
    if (comment.kind !== "comment" || !canWake(issue) || isWoken(issue) !== isOwn) continue;
    yield ["P5", `A comment on ${issue.identifier} woke ${isOwn ? "its own agent" : "nobody"}.`];
  }
  for (const [issue, before] of commit.puts("issue")) {
    const isAssigned = issue.assignee !== before?.assignee && issue.assignee !== issue.live?.agent;
    if (isAssigned && canWake(issue) && !isWoken(issue)) {
      yield ["P5", `${issue.identifier} was assigned, and nobody was woken.`];
    }
    const hasSettled = issue.unsettledChildren === 0 && (before?.unsettledChildren ?? 0) > 0;
    if (hasSettled && canWake(issue) && issue.live?.agent !== issue.assignee && !isWoken(issue)) {
      yield ["P5", `The last child of ${issue.identifier} settled, and nobody was woken.`];
    }
  }
}

function canWake(issue: Issue): boolean {
  return isOpen(issue) && issue.status !== "backlog" && issue.assignee !== null;
}

function* checkOutcome(world: World, commit: Commit, wake: Wake, before?: Wake): Findings {
  if (before && before.outcome !== "pending") {
    yield ["P5", `${wake.id} was ${before.outcome}, and was written again.`];
  } else if (wake.outcome === "skipped") {
    if (!wake.reason) yield ["P5", `${wake.id} was skipped with no reason.`];
  } else if (wake.outcome !== "pending") {
    const run = world.ledger.get("run", wake.runId);
    const wasAbsorbed = commit.was("run", wake.parkedRunId)?.awaitsRecovery === false;
    const isPending = run?.status === "queued" || run?.status === "deferred";
    const isItsRun = run?.agent === wake.agent && run.issueId === wake.issueId;
    if (!wasAbsorbed && !(isPending && isItsRun)) {
      yield ["P5", `${wake.id} was given to ${wake.runId}, which is not its pending run.`];
    }
    if (before?.issueId && before.issueId !== wake.issueId && wake.parkedRunId === null) {
      yield ["P5", `${wake.id} was moved to another issue.`];
    }
  }
}

/** Checks the wakes once all work has ended. `notes` are those of the accepted wakes. */
export function* checkWakesAnswered(world: World, notes: readonly string[]): Findings {
  const wakes = world.ledger.all("wake");
  for (const note of notes) {
    const copies = wakes.filter((wake) => wake.note === note).length;
    const isDead = world.queue.dead.some(({ body }) => body.includes(JSON.stringify(note)));
    if (copies > 1 || (copies === 0 && !isDead)) {
      yield ["P5", `The wake with "${note}" was stored ${copies} times.`];
    }
  }
  for (const wake of wakes) {
    // A recovery wake whose parked run was merged into another adds no reason of its own.
    if (wake.parkedRunId === null) yield* checkGiven(world, wake);
  }
  const comments = world.ledger.all("comment").filter(({ kind }) => kind === "comment");
  if (new Set(comments.map(({ body }) => body)).size < comments.length) {
    yield ["P5", "One request made two comments."];
  }
}

/** Every run that continues a wake's work, through retries and parking, is given that wake. */
function* checkGiven({ ledger, processes }: World, wake: Wake): Findings {
  for (let run = ledger.get("run", wake.runId); run; run = ledger.get("run", run.nextRunId)) {
    const spec = processes.given.get(run.id);
    const hasNote = wake.note === null || spec?.notes.includes(wake.note);
    if (spec && !(spec.wakeReasons.includes(wake.wakeReason) && hasNote)) {
      yield ["P5", `${run.id} ran without being given ${wake.id}.`];
    }
    if (run.status === "succeeded" ? !spec : run.error === null) {
      yield ["P5", `${run.id}, which had ${wake.id}, is ${run.status} for no reason.`];
    }
    // This run did the work. The next one answers the feedback on it, and has a wake of its own.
    if (/verification_failed|merge_conflict|head_moved/.test(run.error?.code ?? "")) return;
  }
}
