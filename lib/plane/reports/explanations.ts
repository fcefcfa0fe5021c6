/** The words in which `why` explains a run or an idle issue, and the command that would help. */

import { accountListOf, type Config } from "../../model/config.js";
import { formatDuration } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import { isClosed } from "../../model/issue.js";
import { isMerge, type PodView } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Gate } from "../../model/stored/resources.js";
import { type Run, wasClaimed } from "../../model/stored/run.js";
import { hasUnmergedCommits } from "../../rules/delivery.js";
import { nameInQueue } from "../../rules/wait-queues.js";
import { loadGatesOf } from "../accounts/gates.js";
import { loadCandidate, waitCheckOf, waitingCandidateOf } from "../admission/admit.js";
import type { Advice } from "../admission/check.js";
import { explainGate } from "../admission/checks/account.js";
import { explainShortages } from "../admission/checks/runner.js";
import { loadRunners } from "../admission/placement.js";
import { loadCurrent } from "../store/installation.js";
import type { Transaction } from "../store/transaction.js";

export interface Explanation {
  readonly reason: string;
  readonly message: string;
  readonly command: string | null;
}

/** Returns a function that makes explanations whose messages begin with `subject`. */
function explainer(
  subject: string,
): (reason: string, what: string, command?: string) => Explanation {
  return (reason, what, command) => ({
    reason,
    message: `${subject} ${what}`,
    command: command ?? null,
  });
}

/** Asks a deferred run's check for its current advice and holder. The stored holder may be old. */
export async function loadWait(
  tx: Transaction,
  run: Run,
): Promise<(Advice & { runId?: string | null; issue?: Issue }) | undefined> {
  const check = waitCheckOf(run);
  if (!check || !run.deferral) return undefined;
  const candidate = waitingCandidateOf(await loadCandidate(tx, run), run);
  const facts = await check.load?.(tx, candidate);
  const advice = check.explain(nameInQueue(run.deferral.waitingFor), candidate, facts);
  return { ...advice, ...check.holder?.(candidate, facts) };
}

/** The gate that a parked run waits for, unless that has reopened. */
export async function loadParkingGate(tx: Transaction, run: Run): Promise<Gate | undefined> {
  if (!run.awaitsRecovery || run.failsOver || !wasClaimed(run)) return undefined;
  return (await loadGatesOf(tx, run, "peek")).find(({ state }) => state === "closed");
}

/** Explains a run that is pending, live or parked. */
export async function explainRun(tx: Transaction, run: Run): Promise<Explanation> {
  const say = explainer(run.issueIdentifier ?? `A task-less run of ${run.agent}`);
  const wait = await loadWait(tx, run);
  if (run.deferral && wait) return say(run.deferral.reason, `waits: ${wait.message}`, wait.command);
  if (run.failsOver)
    return say("parked", `was refused by account ${run.account}, and is about to be queued again.`);
  if (run.status === "parked") {
    const { message, command } = explainGate(await loadParkingGate(tx, run), tx.now);
    return say("parked", `is parked: ${message}`, command);
  }
  if (run.stop)
    return say("stopping", "is being stopped, and keeps its locks until its processes are gone.");
  if (run.takeover) {
    const { person, host } = run.takeover;
    const what = run.start
      ? `has been attached on ${host} for ${formatDuration(tx.now - run.start.at)}`
      : `is attaching on ${host}`;
    return say(
      "taken_over",
      `is held by a person: ${person} ${what}.`,
      `wakelock run cancel ${run.id}`,
    );
  }
  const pod = run.claim?.pod;
  if (pod && (run.status === "claimed" || pod.reason !== null)) return explainPod(say, run, pod);
  if (run.status === "claimed") {
    const environment = run.environment ?? "";
    const runners = await loadRunners(tx, environment);
    const able = runners.filter(({ site }) => site.volume === run.place?.volume);
    const shortages = explainShortages(environment, able);
    const next = shortages ? `but ${shortages}` : `and a runner of ${environment} is to start it.`;
    return say("claimed", `is admitted, ${next}`);
  }
  if (!run.start) return say("queued", "is queued, and about to be admitted.");
  const hasChoice = accountListOf((await loadCurrent(tx)).config, run.agent).length > 1;
  const under = `running under ${run.agent}${hasChoice ? ` on account ${run.account}` : ""}`;
  const where = pod ? ` in the pod ${pod.name}` : "";
  const running = `has been ${isMerge(run) ? "merging" : under}${where} for ${formatDuration(tx.now - run.start.at)}`;
  return run.stale
    ? say("stale", `${running}, and has gone silent.`, `wakelock run cancel ${run.id}`)
    : say("running", `${running}.`, `wakelock logs ${run.issueIdentifier ?? run.id} -f`);
}

/** Explains a run whose pod has not started, or has ended without reporting. */
function explainPod(
  say: ReturnType<typeof explainer>,
  { status }: Run,
  { name, namespace, reason }: PodView,
): Explanation {
  const pod = name === null ? "its pod" : `its pod ${name}`;
  if (status !== "claimed") {
    return say("pod_ended", `keeps its locks until the lease of ${pod} has lapsed. ${reason}`);
  }
  const command =
    name === null ? undefined : `kubectl describe pod ${name} --namespace ${namespace}`;
  return say(
    "claimed",
    `is admitted, and waits for ${pod} to start. ${reason ?? ""}`.trim(),
    command,
  );
}

/** Explains an issue that has no pending, live or parked run. */
export function explainIdle(issue: Issue, lastRun: Run | undefined, config: Config): Explanation {
  const { identifier, status, assignee, notice } = issue;
  const update = `wakelock issue update ${identifier}`;
  const retry = `wakelock issue retry ${identifier}`;
  const say = explainer(identifier);

  if (isClosed(status)) return say("closed", `is ${status}.`, `${update} --status todo`);
  if (status === "backlog")
    return say("backlog", "is in the backlog, which wakes nobody.", `${update} --status todo`);
  if (assignee === null) return say("unassigned", "has no assignee.", `${update} --assignee AGENT`);
  if (status !== "in_review" && !lookUp(config.agents, assignee)) {
    const what = `is assigned to ${assignee}, which is not in the config.`;
    return say("agent_not_found", what, `${update} --assignee AGENT`);
  }
  const question = issue.delivery?.question;
  if (question !== undefined) {
    const answer = `wakelock issue comment ${identifier} "ANSWER"`;
    return say("blocked", `is blocked, and ${assignee} asks: ${question}`, answer);
  }
  if (status === "blocked")
    return say("blocked", `is blocked. ${notice?.message ?? "See its comments."}`, retry);
  if (status === "in_review")
    return say(
      "in_review",
      `waits for a person's review. ${notice?.message ?? ""}`.trim(),
      hasUnmergedCommits(issue) ? `wakelock merge ${identifier}` : `${update} --status done`,
    );
  if (issue.unsettledChildren > 0) {
    const what = `waits for its children: ${issue.unsettledChildren} unsettled.`;
    return say("children", what, `wakelock issue list --parent ${identifier}`);
  }
  const last = lastRun?.error
    ? ` Its last run ended as ${lastRun.status.replace("_", " ")}. ${lastRun.error.message}`
    : "";
  return say("idle", `has no run, and nothing has woken ${assignee} for it.${last}`, retry);
}

/** Explains an issue whose children wait, through their blockers, for it to close. */
export function explainCycle({ identifier }: Issue): Explanation {
  return {
    reason: "cycle",
    message: `${identifier} and its children wait for each other. Close it, or remove the blocker.`,
    command: `wakelock issue update ${identifier} --status done`,
  };
}
