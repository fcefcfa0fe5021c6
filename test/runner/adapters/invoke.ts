/** Drives an adapter as the runner would, without one. */

import { Agent, WorkspaceStrategy } from "../../../lib/model/config.js";
import type { CommentView, IssueView } from "../../../lib/model/issue.js";
import type { RunProgress, RunSpec } from "../../../lib/model/protocol.js";
import type { AdapterContext } from "../../../lib/runner/adapters/adapter.js";
import { claudeAdapter } from "../../../lib/runner/adapters/claude/claude.js";
import { codexAdapter } from "../../../lib/runner/adapters/codex/codex.js";

export const clis = ["claude", "codex"] as const;
export type Cli = (typeof clis)[number];
export type SpecOptions = Partial<Omit<RunSpec, "agent">> & {
  agent?: Partial<Agent>;
  cwd?: string;
};

/** The one value that `invoke` redacts. */
export const secret = "s3cr3t-0123456789-abcdefghij";

const author = { type: "person", name: "owner", runId: null };
const at = "2026-11-25T12:00:00.000Z";

export function issueOf(fields: Partial<IssueView> = {}) {
  const issue = { identifier: "APP-1", title: "Add a greeting", description: "Say hello." };
  return { ...issue, status: "in_progress", priority: "medium", ...fields } as IssueView;
}

export function commentOf(body: string, isNew: boolean): CommentView & { isNew: boolean } {
  return { id: "c", issueId: "i", number: 1, kind: "comment", body, author, createdAt: at, isNew };
}

export function specOf(
  adapter: Agent["adapter"],
  { agent, cwd = "/repo", ...rest }: SpecOptions = {},
): RunSpec {
  return {
    runId: crypto.randomUUID(),
    claimId: crypto.randomUUID(),
    agentId: "coder",
    agent: Agent.parse({ adapter, ...agent }),
    environment: { kind: "local", maxConcurrentRuns: 8 },
    project: "app",
    services: {},
    role: "assignee",
    wakeReason: "issue_assigned",
    wakeReasons: ["issue_assigned"],
    notes: [],
    omittedNotes: 0,
    retryOfRunId: null,
    issue: issueOf(),
    comments: [],
    omittedComments: 0,
    workspace: {
      id: "w",
      kind: "worktree",
      path: cwd,
      exclusive: true,
      checkout: null,
      branch: "APP-1-add-a-greeting",
      parentBranch: null,
      movedFrom: null,
      strategy: WorkspaceStrategy.parse({}),
    },
    concurrentHolders: [],
    session: null,
    remainingBudget: { costUsd: null, tokens: null },
    ...rest,
  };
}

export function invoke(cli: Cli, options?: SpecOptions, context?: Partial<AdapterContext>) {
  const log: string[] = [];
  const states: string[] = [];
  const reports: RunProgress[] = [];
  const invocation = (cli === "claude" ? claudeAdapter : codexAdapter).invoke({
    spec: specOf(cli, options),
    services: [],
    resultFile: "/scratch/result.json",
    writablePaths: [],
    env: { HOME: "/nonexistent" },
    hasUserHome: true,
    write: (text) => log.push(text),
    redact: (text) => text.replaceAll(secret, "[redacted]"),
    onState: (state) => states.push(state),
    onProgress: (progress) => reports.push(progress),
    ...context,
  });
  return {
    invocation,
    /** Each call of `onState`. */
    states,
    /** Each call of `onProgress`. */
    reports,
    log: () => log.join(""),
    /** Prints each event, or plain line, on standard output. */
    print(...lines: (object | string)[]) {
      for (const line of lines) {
        invocation.onOutput(
          "stdout",
          `${typeof line === "string" ? line : JSON.stringify(line)}\n`,
        );
      }
      return this;
    },
    warn(line: string) {
      invocation.onOutput("stderr", `${line}\n`);
      return this;
    },
    exit: (exitCode = 0) => invocation.readResult({ exitCode, signal: null }, false),
    kill: () => invocation.readResult({ exitCode: null, signal: "SIGKILL" }, false),
    /** As a timeout or a cancellation ends it. */
    stop: () => invocation.readResult({ exitCode: null, signal: "SIGTERM" }, true),
  };
}
