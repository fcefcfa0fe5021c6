/** The one function that decides whether a run may start. The first row that applies wins. */
import { minuteMs } from "../model/duration.js";
import type { Gate } from "../model/stored/resources.js";
import type { Run } from "../model/stored/run.js";
import { type FolderFacts, folderVerdict } from "./folder-sharing.js";
import { gateAdmits } from "./gate.js";
import { folderIdOf } from "./placement.js";
import { type ScreeningFacts, screen } from "./screening.js";
import { type Deferred, deferred, type Failed, type Verdict } from "./verdict.js";
import { isAhead, type Waiter, waitQueues } from "./wait-queues.js";

/** After this long, a run that needs a folder and a slot stops losing each in turn. */
const keepPlaceAfterMs = 10 * minuteMs;

export interface SlotFacts {
  readonly limit: number;
  readonly taken: readonly { readonly number: number; readonly runId: string }[];
  readonly head: Waiter | undefined;
}

export interface ResourceFacts {
  readonly gate: Gate;
  readonly environment: string;
  /** Undefined while the environment has no runner. */
  readonly folder: FolderFacts | Failed | undefined;
  readonly issueHead: Waiter | undefined;
  readonly agentSlots: SlotFacts;
  readonly environmentSlots: SlotFacts;
}

/** `loadResources` is called only for a run that passes screening. */
export async function admit(
  run: Run,
  facts: ScreeningFacts,
  loadResources: () => Promise<ResourceFacts>,
): Promise<Verdict> {
  return screen(run, facts) ?? allot(run, facts, await loadResources());
}

function allot(run: Run, facts: ScreeningFacts, resources: ResourceFacts): Verdict {
  const { gate, environment, folder } = resources;

  if (!gateAdmits(gate, run.id)) {
    const wait = {
      holderRunId: gate.probeRunId,
      until: gate.state === "closed" ? gate.dueAt : null,
    };
    return deferred("provider_capacity", waitQueues.account(gate.id), wait);
  }
  if (run.holdOff && run.holdOff.until > facts.now) {
    return deferred(run.holdOff.reason, "timer", { lines: [], until: run.holdOff.until });
  }
  if (!folder) return deferred("runner_offline", waitQueues.runner(environment));
  if ("verdict" in folder) return folder;

  const busy = issueVerdict(run, facts, resources.issueHead, folder) ?? folderVerdict(run, folder);
  if (busy) return busy;

  const waitedMs = facts.now - (run.deferral?.since ?? facts.now);
  const keepsPlace = run.deferral?.lostFolder && waitedMs >= keepPlaceAfterMs;
  const kept = keepsPlace ? [waitQueues.folder(folderIdOf(folder.place))] : [];
  const inLine = (line: string, slots: SlotFacts): Pick<Deferred, "lines" | "holderRunId"> => ({
    lines: [line, ...kept],
    holderRunId: slots.taken[0]?.runId ?? null,
  });

  const agentSlots = freeSlots(run, resources.agentSlots);
  if (agentSlots.length === 0) {
    const line = waitQueues.agent(run.agent);
    return deferred("agent_at_capacity", line, inLine(line, resources.agentSlots));
  }
  const environmentSlots = freeSlots(run, resources.environmentSlots);
  if (environmentSlots.length === 0) {
    const line = waitQueues.environment(environment);
    return deferred("environment_at_capacity", line, inLine(line, resources.environmentSlots));
  }
  return { verdict: "admitted", place: folder.place, agentSlots, environmentSlots };
}

function issueVerdict(
  run: Run,
  { issue }: ScreeningFacts,
  head: Waiter | undefined,
  { place }: FolderFacts,
): Deferred | undefined {
  if (!issue || (!issue.live && !isAhead(head, run))) return undefined;
  // The issue and the folder will come free together. With a place in both lines, the run does not
  // have to race those that it outranks.
  const line = waitQueues.issue(issue.id);
  const folderId = folderIdOf(place);
  const lines = issue.live?.soleFolder === folderId ? [line, waitQueues.folder(folderId)] : [line];
  return deferred("issue_busy", line, { lines, holderRunId: issue.live?.runId ?? null });
}

/**
 * Only as many numbers are offered as there is room for. So when a lowered limit leaves higher
 * numbers taken, concurrent claims collide instead of overshooting it.
 */
function freeSlots(run: Run, { limit, taken, head }: SlotFacts): number[] {
  if (isAhead(head, run)) return [];
  const used = new Set(taken.map((slot) => slot.number));
  const numbers = Array.from({ length: limit }, (_, number) => number);
  return numbers.filter((number) => !used.has(number)).slice(0, Math.max(0, limit - used.size));
}
