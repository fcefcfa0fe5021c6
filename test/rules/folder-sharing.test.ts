import { expect, test } from "vitest";
import type { Concurrency } from "../../lib/model/config.js";
import type { Placement, Run } from "../../lib/model/stored/run.js";
import { decideFolder, mainHolderOf } from "../../lib/rules/folder-sharing.js";

const run = { id: "me", priority: "medium", requestedAt: 0 } as Run;
const placement = { volume: "box", path: "/src" } as Placement;
const holder = {
  agent: "coder",
  issueId: null,
  issueIdentifier: null,
  exclusive: false,
  stale: false,
};
const holders = {
  live: { ...holder, runId: "live" },
  stale: { ...holder, runId: "stale", stale: true },
  sole: { ...holder, runId: "sole", exclusive: true },
};

function outcome(policy: Concurrency, confined: boolean, held: (keyof typeof holders)[]) {
  const facts = {
    placement,
    policy,
    confined,
    holders: held.map((name) => holders[name]),
    head: undefined,
    beingRemoved: false,
  };
  const decision = decideFolder(run, facts);
  if (decision?.outcome === "fail") return decision.error.holderStale ? "fails, stale" : "fails";
  return decision ? `waits for ${mainHolderOf(facts.holders)?.runId}` : "runs";
}

test.each<[Concurrency, (keyof typeof holders)[], string, string]>([
  ["allow", [], "runs", "runs"],
  ["exclusive", [], "runs", "runs"],
  ["auto", ["live"], "runs", "waits for live"],
  ["serialize", ["live"], "runs", "waits for live"],
  ["allow", ["live"], "runs", "fails"],
  ["exclusive", ["live"], "waits for live", "waits for live"],
  ["auto", ["sole"], "waits for sole", "waits for sole"],
  ["allow", ["sole"], "waits for sole", "fails"],
  ["auto", ["stale"], "runs", "fails, stale"],
  ["serialize", ["stale"], "runs", "fails, stale"],
  ["auto", ["stale", "live"], "runs", "waits for live"],
  ["exclusive", ["stale"], "waits for stale", "waits for stale"],
])(
  "under %s, with holders %j, a run on local %s, and one in a sandbox %s",
  (policy, held, local, confined) => {
    expect([outcome(policy, false, held), outcome(policy, true, held)]).toEqual([local, confined]);
  },
);
