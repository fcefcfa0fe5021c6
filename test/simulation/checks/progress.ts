/** Checks P7 over time: runnable work runs at once with no faults, and soon after any. */
import { formatDuration, minuteMs, secondMs } from "../../../lib/model/duration.js";
import type { Run } from "../../../lib/model/stored/run.js";
import type { World } from "../world/world.js";
import type { Findings } from "./findings.js";
import { unobstructed } from "./obstacles.js";

/** The time in which all work must end. Retry messages alone, at up to an hour, cannot meet it. */
const deadlineMs = 45 * minuteMs;

/** The allowance, beyond the timers, for a late or undeleted message and a stalled step. */
const strayMs = minuteMs;

function describe({ id, status, deferral }: Run): string {
  return deferral ? `${id} waits for ${deferral.waitingFor}` : `${id} is ${status}`;
}

/** Called when no step is under way and no message is due, so that only a timer could help. */
export function checkNoneWaitsForTimer({ stage, ledger }: World): void {
  if (stage.faults.injectedCount > 0) return;
  for (const run of unobstructed(ledger, stage.time.now)) {
    stage.fail("hand-off", `${describe(run)} with nothing in its way, and only a timer to help.`);
  }
}

/** Waits for all work to end, and fails if any stands still for longer than its timers allow. */
export async function awaitRest(world: World): Promise<void> {
  const { stage, ledger, sweepEveryMs } = world;
  const { time } = stage;
  const patienceMs = 3 * sweepEveryMs + strayMs;
  const endsAt = time.now + deadlineMs;
  let freeSince = new Map<string, number>();
  for (let left = workLeft(world); left; left = workLeft(world)) {
    if (time.now > endsAt) stage.fail("P7", `${left}, long after the last fault.`);
    const free = unobstructed(ledger, time.now);
    freeSince = new Map(free.map(describe).map((wait) => [wait, freeSince.get(wait) ?? time.now]));
    for (const [wait, since] of freeSince) {
      if (time.now - since <= patienceMs) continue;
      stage.fail("P7", `${wait}, with nothing in its way for ${formatDuration(patienceMs)}.`);
    }
    await time.sleep(2 * secondMs);
  }
}

function workLeft({ ledger, queue }: World): string | undefined {
  const [run] = [...ledger.live.values(), ...ledger.waiting.values()];
  if (run) return describe(run);
  if (queue.produced.size > 0) return "A producer's wake is on the queue";
  const wake = ledger.all("wake").find(({ outcome }) => outcome === "pending");
  if (wake) return `${wake.id} is pending`;
  const [job] = ledger.all("chore");
  if (job) return `An outbox job to ${job.work.kind} is left`;
  const task = ledger.all("errand").find(({ kind }) => kind === "teardown");
  return task && `${task.id} is left`;
}

/** Once all work has ended, nothing is left that would hold up the next. */
export function* checkNothingIsLeft({ ledger }: World): Findings {
  for (const { runId } of ledger.all("line")) yield ["P7", `${runId} is still in a wait queue.`];
  for (const { id, probeRunId } of ledger.all("gate")) {
    if (probeRunId) yield ["P8", `${probeRunId} has ended, and is still the probe of ${id}.`];
  }
  const issues = ledger.all("issue");
  for (const { id, identifier, pending, parked, unsettledChildren } of issues) {
    const [runId] = [...Object.values(pending), ...Object.values(parked)];
    if (runId) yield ["P6", `${identifier} still points to ${runId}.`];
    const unsettled = issues.filter(
      ({ parentId, status }) => parentId === id && /backlog|todo|in_progress/.test(status),
    );
    if (unsettled.length !== unsettledChildren) {
      yield ["P5", `${identifier} counts ${unsettledChildren} unsettled children wrongly.`];
    }
  }
  const charged = ledger.all("tally").reduce((sum, { runs }) => sum + runs, 0);
  const claimed = ledger.all("run").filter(({ claim }) => claim !== null && !claim.merge).length;
  const tallied = ledger.all("tally").reduce((sum, { tokens }) => sum + tokens, 0);
  const used = ledger.all("run").reduce((sum, { usage }) => sum + usage.tokens, 0);
  if (tallied !== used) yield ["budgets", `${used} tokens were charged as ${tallied}.`];
  for (const { id, error } of ledger.all("run")) {
    if (error?.code === "runner_error") yield ["runner", `${id} failed for its runner's trouble.`];
  }
  if (charged !== claimed) yield ["budgets", `${claimed} runs were charged as ${charged}.`];
}
