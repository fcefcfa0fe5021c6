/** The words in which `why` explains a run or an idle issue, and the command that would help. */

import type { Config } from "../model/config.js";
import { formatDuration } from "../model/duration.js";
import { lookUp } from "../model/fields.js";
import { isClosed } from "../model/issue.js";
import { scopeName } from "../model/phrases.js";
import type { Issue } from "../model/stored/issue.js";
import type { Gate } from "../model/stored/resources.js";
import type { Deferral, Run } from "../model/stored/run.js";

export interface Explanation {
  readonly reason: string;
  readonly message: string;
  readonly command: string | null;
}

type Advice = Omit<Explanation, "reason">;

export interface Shortage {
  readonly host: string;
  /** A sentence that says what the host has run out of. */
  readonly shortage: string;
}

export interface Surroundings {
  readonly now: number;
  readonly gate: Gate | undefined;
  /** The issue that is on hold, or the first open blocker. */
  readonly obstacle: Issue | undefined;
  /** Empty unless every runner that could start the run has one. */
  readonly shortages: readonly Shortage[];
}

const maxShortagesShown = 5;

function nameOf(run: Run): string {
  return run.issueIdentifier ?? `A task-less run of ${run.agent}`;
}

function describeGate({ gate, now }: Surroundings): Advice {
  if (!gate || gate.state === "open") {
    return { message: "its account has reopened, and it is about to go on.", command: null };
  }
  if (gate.state === "probing")
    return { message: "its account is being probed by one run first.", command: null };
  const causes = {
    provider_auth_failed: "could not log in",
    provider_refused: `was closed when several issues failed with the same error (${gate.message})`,
  };
  const cause = lookUp(causes, gate.reason) ?? "is out of quota";
  const reopens = formatDuration((gate.dueAt ?? now) - now);
  return {
    message: `account ${gate.id} ${cause}. Its gate reopens in ${reopens}.`,
    command: `wakelock account reopen ${gate.id}`,
  };
}

function describeShortages({ shortages }: Surroundings): string {
  const causes = new Set(shortages.map(({ host, shortage }) => `On ${host}: ${shortage}`));
  const shown = [...causes].slice(0, maxShortagesShown).join(" ");
  return `takes no work for now. ${shown} Work resumes by itself once that has passed.`;
}

function describeWait(run: Run, deferral: Deferral, around: Surroundings): Advice {
  const thing = deferral.waitingFor.slice(deferral.waitingFor.indexOf(":") + 1);
  const obstacle = around.obstacle?.identifier ?? "another issue";
  const say = (message: string, command: string | null = null): Advice => ({ message, command });
  switch (deferral.reason) {
    case "paused": {
      const flag = thing === "installation" ? "" : ` --${scopeName(thing)}`;
      return say(`${scopeName(thing)} is paused.`, `wakelock resume${flag}`);
    }
    case "issue_tree_hold_active":
      return say(`${obstacle} is on hold.`, `wakelock issue release ${obstacle}`);
    case "budget.blocked":
      return say(
        `${scopeName(thing)} has used this month's budget. Raise it in the config.`,
        "wakelock apply",
      );
    case "issue_dependencies_blocked":
      return say(`it is blocked by ${obstacle}.`);
    case "provider_capacity":
      return describeGate(around);
    case "retry_backoff":
      return say(`its last run did not succeed, and retry ${run.attempt} is not due yet.`);
    case "runner_offline":
      if (around.shortages.length > 0)
        return say(`environment ${thing} ${describeShortages(around)}`);
      return say(`environment ${thing} has no runner.`, `wakelock runner --environment ${thing}`);
    case "issue_busy":
      return say(`another run has the issue, and ${run.agent}'s comes after it.`);
    case "workspace_busy":
      return say(`${run.place?.path} is in use.`);
    case "agent_at_capacity":
      return say(`agent ${thing} is at its maxConcurrentRuns.`);
    case "environment_at_capacity":
      return say(`environment ${thing} is at its maxConcurrentRuns.`);
  }
}

/** Of a run that is pending, live or parked. */
export function explainRun(run: Run, around: Surroundings): Explanation {
  const name = nameOf(run);
  if (run.deferral) {
    const { message, command } = describeWait(run, run.deferral, around);
    return { reason: run.deferral.reason, message: `${name} waits: ${message}`, command };
  }
  if (run.status === "parked") {
    const { message, command } = describeGate(around);
    return { reason: "parked", message: `${name} is parked: ${message}`, command };
  }
  const say = (reason: string, what: string, command: string | null = null): Explanation => ({
    reason,
    message: `${name} ${what}`,
    command,
  });
  if (run.stop)
    return say("stopping", "is being stopped, and keeps its locks until its processes are gone.");
  if (run.status === "claimed" && around.shortages.length > 0)
    return say(
      "claimed",
      `is admitted, but environment ${run.environment} ${describeShortages(around)}`,
    );
  if (run.status === "claimed")
    return say("claimed", `is admitted, and a runner of ${run.environment} is to start it.`);
  if (!run.start) return say("queued", "is queued, and about to be admitted.");

  const time = formatDuration(around.now - run.start.at);
  const running = `has been running under ${run.agent} for ${time}`;
  return run.stale
    ? say("stale", `${running}, and has gone silent.`, `wakelock run cancel ${run.id}`)
    : say("running", `${running}.`, `wakelock logs ${run.issueIdentifier ?? run.id} -f`);
}

/** Of an issue with no such run. */
export function explainIdle(issue: Issue, lastRun: Run | undefined, config: Config): Explanation {
  const { identifier, status, assignee, notice } = issue;
  const update = `wakelock issue update ${identifier}`;
  const retry = `wakelock issue retry ${identifier}`;
  const say = (reason: string, what: string, command: string | null): Explanation => ({
    reason,
    message: `${identifier} ${what}`,
    command,
  });

  if (isClosed(status)) return say("closed", `is ${status}.`, `${update} --status todo`);
  if (status === "backlog")
    return say("backlog", "is in the backlog, which wakes nobody.", `${update} --status todo`);
  if (assignee === null) return say("unassigned", "has no assignee.", `${update} --assignee AGENT`);
  if (status !== "in_review" && !lookUp(config.agents, assignee)) {
    const what = `is assigned to ${assignee}, which is not in the config.`;
    return say("agent_not_found", what, `${update} --assignee AGENT`);
  }
  if (status === "blocked")
    return say("blocked", `is blocked. ${notice?.message ?? "See its comments."}`, retry);
  if (status === "in_review")
    return say("in_review", "waits for a person's review.", `${update} --status done`);
  if (issue.unsettledChildren > 0) {
    return say(
      "children",
      `waits for its children: ${issue.unsettledChildren} unsettled.`,
      `wakelock issue list --parent ${identifier}`,
    );
  }
  const last = lastRun?.error
    ? ` Its last run ended as ${lastRun.status}. ${lastRun.error.message}`
    : "";
  return say("idle", `has no run, and nothing has woken ${assignee} for it.${last}`, retry);
}

/** Of an issue whose children wait, through their blockers, for it to close. */
export function explainCycle({ identifier }: Issue): Explanation {
  return {
    reason: "cycle",
    message: `${identifier} and its children wait for each other. Close it, or remove the blocker.`,
    command: `wakelock issue update ${identifier} --status done`,
  };
}
