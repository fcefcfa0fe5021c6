/** A merge run: the production algorithm, on the simulated repository. */
import type { MergeCandidate } from "../../../lib/model/change.js";
import type { RunResult, RunSpec } from "../../../lib/model/protocol.js";
import {
  type MergeSteps,
  type MoveResult,
  runMergeLoop,
} from "../../../lib/runner/merge/merge-loop.js";
import type { Machine } from "./machine.js";
import { mainBranch } from "./repository.js";

interface Host {
  readonly machine: Machine;
  isAlive(): boolean;
  isStopped(): boolean;
  record(candidate: MergeCandidate, folder: string | null): ReturnType<MergeSteps["record"]>;
}

/** It never settles once the run has been killed. */
export async function runMerge(spec: RunSpec, host: Host): Promise<RunResult> {
  const { machine, isAlive, isStopped } = host;
  const { repository, stage, merges } = machine.world;
  const { workspace } = spec;
  const target = repository.targetOf(workspace);
  const pushes = workspace.mergesInto === "remote" && target === mainBranch;
  const folder = pushes ? null : (repository.checkouts.get(target) ?? null);
  const sleep = (ms: number) =>
    new Promise<void>((resolve) => machine.after(ms, () => isAlive() && resolve()));
  const takes = async <T>(longestMs: number, act: () => T): Promise<T> => {
    await sleep(stage.random.between(1, longestMs));
    return act();
  };

  function compareAndSwap(candidate: MergeCandidate): MoveResult {
    if (repository.tip(target) !== candidate.oldTarget) {
      return { outcome: "refused", message: "The target has moved." };
    }
    merges.moving({ spec, target, candidate, folder: folder && `${machine.volume}:${folder}` });
    repository.setTip(target, candidate.commit);
    return { outcome: "moved" };
  }

  /** A push is on its way from the start, so it lands even if the run is killed meanwhile. */
  async function push(candidate: MergeCandidate): Promise<MoveResult> {
    const { fault, ms = 0 } = stage.faults.injectionFor({ kind: "push", target }) ?? {};
    let result: MoveResult = { outcome: "transient", message: "The connection was lost." };
    const landsInMs = fault === "push lands late" ? 1_000 + ms : 100;
    if (fault !== "push lost") {
      stage.time.after(landsInMs, () => {
        const reply = compareAndSwap(candidate);
        if (!fault) result = reply;
      });
    }
    await sleep(200);
    return result;
  }

  let change: RunResult["change"];
  const outcome = await runMergeLoop(
    {
      fetchTarget: () => takes(100, () => ({ outcome: "found", commit: repository.tip(target)! })),
      contains: async (tip, commit) => repository.contains(tip, commit),
      async readBranchTip() {
        const tip = repository.tip(workspace.branch!);
        if (tip && tip !== (change?.head ?? spec.merge?.head))
          change = repository.inspect(workspace);
        return tip;
      },
      buildCandidate: (oldTarget, head) =>
        takes(100, () => {
          const files = repository.conflicts(oldTarget, head);
          if (files.length > 0) return { outcome: "conflict", files };
          return { outcome: "built", commit: repository.newCommit([oldTarget, head]) };
        }),
      verify: (commit) =>
        takes(stage.random.pick([100, 3_000]), () => {
          if (!spec.verify) return { outcome: "not_configured" };
          return repository.passes(commit)
            ? { outcome: "passed" }
            : { outcome: "failed", output: "A test failed." };
        }),
      async record(candidate) {
        const reply = await host.record(candidate, folder);
        stage.reach(`candidate: ${reply}`);
        if (reply === "recorded") merges.onRecorded(spec.runId, machine);
        return takes(1, () => reply);
      },
      move: (candidate) => (pushes ? push(candidate) : takes(500, () => compareAndSwap(candidate))),
      withoutStop: (work) => work(),
      sleep,
      isStopped,
    },
    spec.merge!,
  );
  stage.reach(`merge: ${outcome.outcome}`);
  if (outcome.outcome === "stopped" || outcome.outcome === "transient") return { ending: outcome };
  return { ending: { outcome: "succeeded" }, merge: outcome, change };
}
