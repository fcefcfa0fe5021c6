/** A `World` whose project `iso` has stages, and the reports that a runner would make in it. */
import { createHash } from "node:crypto";
import { expect } from "vitest";
import type { Inspection } from "../../lib/model/change.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { Capability } from "../../lib/model/protocol.js";
import { agent, baseConfig, createWorld, type World } from "./world.js";

type ProjectInput = NonNullable<ConfigInput["projects"]>[string];
export type Started = Awaited<ReturnType<World["start"]>>;

export const verify = { command: "npm test" };

/** A commit id that stands for `name`. */
export const commit = (name: string) => createHash("sha1").update(name).digest("hex");

export function inspection(head: string, extra: Partial<Inspection> = {}): Inspection {
  return {
    ...{ branch: "work", currentBranch: "work", state: "on_branch", head: commit(head) },
    ...{ target: "main", targetCommit: commit("main"), repositoryId: "repo", remoteId: "remote" },
    ...{ ahead: 1, behind: 0, filesChanged: 1, insertions: 2, deletions: 1, uncommitted: 0 },
    ...{ diffBytes: 0, diffIsCut: false, uncommittedFiles: [] },
    files: [{ path: "src/a.ts", insertions: 2, deletions: 1 }],
    commits: [{ id: commit(head), subject: "Work", author: "coder" }],
    ...extra,
  };
}

export function configWith(project: ProjectInput, rest: ConfigInput = {}): ConfigInput {
  const coder = agent({ account: "team", canDelegateTo: ["reviewer"], maxConcurrentRuns: 20 });
  return {
    environments: { local: { kind: "local", maxConcurrentRuns: 20 } },
    agents: { ...baseConfig.agents, coder },
    projects: { ...baseConfig.projects, iso: { ...baseConfig.projects.iso, ...project } },
    settings: { webhookUrl: "http://127.0.0.1/hook" },
    ...rest,
  };
}

export async function createDeliveryWorld(project: ProjectInput, rest: ConfigInput = {}) {
  const world = await createWorld(configWith(project, rest), {
    capabilities: [...Capability.options],
  });

  /** Ends an assignee's run with one more commit, which passes `verify` if there is one. */
  function work(run: Started, head: string, extra: Partial<Inspection> = {}) {
    const verification = run.verify && { passed: true, head: commit(head), output: "" };
    return run.finish({ change: inspection(head, extra), verification, worktreeMade: true });
  }
  function fail(run: Started, head: string, output = "1 test failed") {
    const verification = { passed: false, head: commit(head), output };
    return run.finish({ change: inspection(head), verification, worktreeMade: true });
  }
  const candidateOf = (run: Started) => ({
    head: run.merge?.head ?? commit("tip"),
    oldTarget: commit("main"),
    commit: commit(`candidate of ${run.id}`),
    verified: run.verify !== undefined,
  });
  async function record(run: Started, folder: string | null = null) {
    const { leaseId, claimId } = run;
    const request = { ...candidateOf(run), leaseId, claimId, folder };
    return (await world.runnerApi.recordCandidate(run.id, request)).outcome;
  }
  async function merge(run: Started) {
    expect(await record(run)).toBe("recorded");
    return run.finish({ merge: { outcome: "merged", ...candidateOf(run) } });
  }
  const conflict = (run: Started) =>
    run.finish({ merge: { outcome: "conflict", targetCommit: commit("main"), files: ["a.ts"] } });

  /** Creates an issue and ends its first run with the commit `head`. */
  async function changed(head = "a", fields: Parameters<World["issue"]>[0] = {}) {
    const issue = await world.issue(fields);
    await work(await world.start(), head);
    return issue;
  }
  const get = (issue: { id: string }) => world.client.getIssue(issue.id);
  const events = () => (world.posts as { event: string }[]).map(({ event }) => event);
  return Object.assign(world, {
    work,
    fail,
    candidateOf,
    record,
    merge,
    conflict,
    changed,
    get,
    events,
  });
}
