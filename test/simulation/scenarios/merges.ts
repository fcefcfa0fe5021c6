/** Merges at their worst moments. The checks of P10 to P12 do most of the judging. */
import assert from "node:assert";
import type { ConfigInput } from "../../../lib/model/config.js";
import { minuteMs, secondMs } from "../../../lib/model/duration.js";
import { inspectWork } from "../workload/commits.js";
import { type Flaw, mainBranch } from "../world/repository.js";
import type { World } from "../world/world.js";
import { type Scenarios, sceneConfig, setScene } from "./scene.js";

type Stages = NonNullable<ConfigInput["projects"]>[string];

/** An issue's title is the flaw of its first commit. Its later runs merge main and mend it. */
async function setMergeScene(world: World, stages: Stages, file?: string) {
  const { repository, ledger, merges } = world;
  const tree = { ...sceneConfig.projects.tree, verify: { command: "test" }, ...stages };
  const scene = await setScene(world, { projects: { tree } });
  world.cast.agent = (spec) => {
    const { workspace, issue, wakeReason } = spec;
    repository.open(workspace);
    if (wakeReason === "issue_assigned")
      repository.commitOn(workspace.branch!, { file, flaw: issue!.title as Flaw });
    else repository.commitOn(workspace.branch!, { mends: true }, repository.tip(mainBranch));
    const ending = { outcome: "succeeded" } as const;
    return { forMs: 5 * secondMs, result: () => ({ ending, ...inspectWork(world, spec, true) }) };
  };
  async function change(title: Flaw | "sound") {
    const { id } = await scene.work(0, { project: "tree", title });
    return () => ledger.get("issue", id)!;
  }
  async function rest() {
    await scene.rest();
    for (const [rule, message] of merges.checkAtRest()) world.stage.fail(rule, message);
  }
  return { ...scene, change, rest };
}

export const mergeScenarios = {
  async "two changes that fail only together are both merged, and main passes"(world) {
    const { change, rest, ledger } = await setMergeScene(world, { merge: { when: "verified" } });
    const issues = [await change("left"), await change("right")];
    await rest();
    assert(issues.every((issue) => issue().status === "done"));
    assert(ledger.all("run").some(({ error }) => error?.code === "verification_failed"));
  },

  async "four changes of one file are merged with three more runs"(world) {
    const stages = { merge: { when: "verified" } } as const;
    const { change, rest, ledger } = await setMergeScene(world, stages, "a.ts");
    const issues = await Promise.all([1, 2, 3, 4].map(() => change("sound")));
    await rest();
    assert(issues.every((issue) => issue().status === "done"));
    assert.equal(ledger.all("run").filter(({ agent }) => agent === "ada").length, 7);
  },

  async "a push that lands after its merge was cancelled is found"(world) {
    const { change, rest, faults, client } = await setMergeScene(world, {
      merge: { when: "verified", push: true },
    });
    faults.plan(({ kind }) => kind === "push", { fault: "push lands late", ms: 2 * minuteMs });
    world.merges.onRecorded = (runId) =>
      void world.stage.time.after(10, () => void client.cancelRun(runId));
    const issue = await change("sound");
    await rest();
    await world.stage.time.sleep(3 * minuteMs);
    await rest();
    assert.equal(issue().status, "done");
  },

  async "a commit that is added after the request is not merged"(world) {
    const { change, rest, client } = await setMergeScene(world, {});
    const issue = await change("sound");
    await rest();
    const { branch, head } = issue().change!;
    world.repository.commitOn(branch, {});
    world.merges.requests.push({ issueId: issue().id, head });
    await client.mergeIssue(issue().id, {});
    await rest();
    assert.equal(issue().delivery?.merged?.head, head);
  },

  async "a mended change waits for a new approval"(world) {
    const { change, rest, client } = await setMergeScene(world, {
      review: {},
      merge: { when: "approved" },
    });
    const issue = await change("left");
    await rest();
    world.repository.commitOn(mainBranch, { flaw: "right" });
    await client.createReview(issue().id, { verdict: "approve" });
    await rest();
    assert.equal(issue().status, "in_review");
  },
} satisfies Scenarios;
