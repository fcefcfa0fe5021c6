/** The soak's people: they make issues, comment, mention and wake, and retry as a client should. */
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../lib/client/client.js";
import { ApiError } from "../../lib/client/transport.js";
import type { ConfigInput } from "../../lib/model/config.js";
import { scripted } from "../support/installation-agent.js";
import { type AcceptedWake, agentScript } from "./soak-judge.js";

export const runsPerAgent = 2;
const agents = ["ada", "bob", "cyd", "dee"];
/** Three folders that are held exclusively, and a project whose issues get worktrees. */
const sharedProjects = ["one", "two", "three"];
const projects = [...sharedProjects, "trees"];
/** Wakes go to the newest issues, whose runs are likely to be waiting or live. */
const recentIssues = 8;
const mostTries = 20;

export const pick = <T>(choices: readonly T[]) => choices[randomInt(choices.length)]!;

export function soakConfig(CONTROL: string, lease: string, checkout: (name: string) => string) {
  const agent = scripted(agentScript, { env: { CONTROL }, maxConcurrentRuns: runsPerAgent });
  const policyOf = (project: string) =>
    sharedProjects.includes(project)
      ? ({ defaultMode: "shared_workspace", sharedWorkspaceConcurrency: "exclusive" } as const)
      : ({ defaultMode: "isolated_workspace" } as const);
  return {
    settings: { lease },
    agents: Object.fromEntries(agents.map((name) => [name, agent])),
    projects: Object.fromEntries(
      projects.map((name) => [
        name,
        { workspace: { cwd: checkout(name) }, executionWorkspacePolicy: policyOf(name) },
      ]),
    ),
  } satisfies ConfigInput;
}

export async function persist<T>(call: () => Promise<T>) {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ApiError && error.retryable) || tries === mostTries) throw error;
      await sleep(100 * tries);
    }
  }
}

export function createLoad(client: Client) {
  const accepted: AcceptedWake[] = [];
  const issues: { issue: string; agent: string }[] = [];
  const recent = () => pick(issues.slice(-recentIssues));
  let wordsUsed = 0;

  async function assign(word: string) {
    const [assignee, project] = [pick(agents), pick(projects)];
    const request = { title: "Soak", description: word, assignee, project, idempotencyKey: word };
    const { identifier: issue } = await persist(() => client.createIssue(request));
    issues.push({ issue, agent: assignee });
    accepted.push({ word, issue, agent: assignee });
  }

  async function comment(word: string, mentioned?: string) {
    const { issue, agent: assignee } = recent();
    const body = mentioned ? `@${mentioned} ${word}` : word;
    await persist(() => client.createComment(issue, { body, idempotencyKey: word }));
    for (const agent of new Set([assignee, mentioned ?? assignee])) {
      accepted.push({ word, issue, agent });
    }
  }

  async function wake(word: string) {
    const target = recent();
    await persist(() => client.createWake({ ...target, note: word, idempotencyKey: word }));
    accepted.push({ word, ...target });
  }

  const mention = (word: string) => comment(word, pick(agents));
  return {
    accepted,
    act: () =>
      (issues.length ? pick([assign, comment, mention, wake]) : assign)(`word-${wordsUsed++}`),
  };
}
