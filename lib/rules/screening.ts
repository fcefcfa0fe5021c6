/** The first rows of admission, which need no runner. Wakes and the inbox apply them too. */
import type { Config } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import { isClosed } from "../model/issue.js";
import type { SpendView } from "../model/operations.js";
import type { Issue } from "../model/stored/issue.js";
import type { MergedWakes } from "../model/stored/wake.js";
import { nextMonthAt, scopesOf } from "./budgets.js";
import { hasMention, isExplicit, passesBlockers } from "./merged-wakes.js";
import { type Deferred, type Dropped, deferred, dropped } from "./verdict.js";
import { waitQueues } from "./wait-queues.js";

/** Who wants to run, on what, and why. */
export interface Subject {
  readonly agent: string;
  readonly issueId: string | null;
  readonly demand: MergedWakes;
}

export interface ScreeningFacts {
  readonly now: number;
  readonly config: Config;
  readonly paused: readonly string[];
  readonly issue: Issue | undefined;
  /** Nearest first. */
  readonly ancestors: readonly Issue[];
  readonly openBlockers: readonly Issue[];
  /** Unattended runs on the issue's whole family. */
  readonly familyRuns: number;
  /** Of the subject's scopes that have a budget. */
  readonly spend: readonly SpendView[];
}

export function screen(subject: Subject, facts: ScreeningFacts): Dropped | Deferred | undefined {
  return dropOf(subject, facts) ?? gateOf(subject, facts);
}

/** Why an agent has no business on an issue any more, if it has none. */
export function whyIneligible(subject: Subject, issue: Issue): Dropped | undefined {
  if (isClosed(issue.status)) return dropped("issue_terminal_status");
  if (issue.assignee !== subject.agent && !hasMention(subject.demand)) {
    return dropped("issue_assignee_changed");
  }
  return undefined;
}

export function dropOf(
  subject: Subject,
  facts: Pick<ScreeningFacts, "config" | "issue" | "familyRuns">,
): Dropped | undefined {
  const { issue, config } = facts;
  const { settings } = config;
  if (!lookUp(config.agents, subject.agent)) return dropped("agent_not_found");
  if (subject.issueId === null) return undefined;
  if (!issue) return dropped("issue_not_found");

  const lost = whyIneligible(subject, issue);
  if (lost) return lost;
  if (issue.status === "backlog" && !isExplicit(subject.demand)) return dropped("issue_in_backlog");
  if (issue.unattendedRuns >= settings.unattendedRunsPerIssue) return dropped("unattended_limit");
  if (facts.familyRuns >= settings.unattendedRunsPerFamily) return dropped("unattended_limit");

  const cutoff = settings.worktreeExecutionCutoff;
  if (cutoff !== undefined && issue.createdAt < Date.parse(cutoff) && !subject.demand.byPerson) {
    return dropped("heartbeat.worktree_execution_cutoff");
  }
  return undefined;
}

function gateOf(subject: Subject, facts: ScreeningFacts): Deferred | undefined {
  const { issue } = facts;

  const scopes = scopesOf(subject.agent, issue?.project ?? null);
  const paused = scopes.find((scope) => facts.paused.includes(scope));
  if (paused) return deferred("paused", waitQueues.pause(paused));

  const held = [issue, ...facts.ancestors].find((each) => each?.hold);
  if (held) return deferred("issue_tree_hold_active", waitQueues.hold(held.id));

  const spent = facts.spend.find(({ state }) => state === "blocked");
  if (spent) {
    const until = nextMonthAt(facts.now);
    return deferred("budget.blocked", waitQueues.budget(spent.scope), { until });
  }

  if (issue && facts.openBlockers.length > 0 && !passesBlockers(subject.demand)) {
    return deferred("issue_dependencies_blocked", waitQueues.blockers(issue.id));
  }
  return undefined;
}
