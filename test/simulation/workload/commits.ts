/** What an agent does to its branch, and what its runner then reports. */
import type { RunResult, RunSpec } from "../../../lib/model/protocol.js";
import type { World } from "../world/world.js";

/** A `careful` agent adds no flaw, and mends whatever it is asked to. */
export function commitWork({ repository, stage }: World, spec: RunSpec, careful: boolean): void {
  const { random } = stage;
  const { workspace, wakeReasons, role } = spec;
  if (workspace.branch === null) return;
  repository.open(workspace);
  if (role !== "assignee" && (careful || random.chance(0.9))) return;
  const isMending = wakeReasons.some((reason) => /verification_failed|merge_conflict/.test(reason));
  if (isMending && (careful || random.chance(0.8))) {
    const target = repository.tip(repository.targetOf(workspace));
    repository.commitOn(workspace.branch, { mends: true }, target);
  } else if (random.chance(0.9)) {
    const flaw = careful
      ? undefined
      : random.maybe(0.8, random.pick(["broken", "left", "left", "right", "right"]));
    repository.commitOn(workspace.branch, { file: random.maybe(0.5, "a.ts"), flaw });
  }
}

export function inspectWork(
  { repository }: World,
  { workspace, verify }: RunSpec,
  hasSucceeded: boolean,
): Pick<RunResult, "change" | "verification"> {
  const change = workspace.branch === null ? undefined : repository.inspect(workspace);
  if (!verify || !hasSucceeded) return { change };
  const passed = !change || repository.passes(change.head);
  const output = passed ? "" : "A test failed.";
  return { change, verification: { passed, head: change?.head ?? null, output } };
}
