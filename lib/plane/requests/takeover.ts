/** A person's takeover of an issue: a run without a model, which only that person's command starts. */
import { accountListOf, type Config, isConfined } from "../../model/config.js";
import { toMs } from "../../model/duration.js";
import { lookUp } from "../../model/fields.js";
import { shortId } from "../../model/phrases.js";
import { isMerge, takeoverAgent } from "../../model/run.js";
import type { Author, Issue } from "../../model/stored/issue.js";
import type { Worktree } from "../../model/stored/resources.js";
import { type ClaimedRun, type Placement, type Run, wasClaimed } from "../../model/stored/run.js";
import type { TakeoverRequest, WorkplaceView } from "../../model/takeover.js";
import { authorOfChange } from "../../rules/delivery.js";
import { hypotheticalWake } from "../../rules/merged-wakes.js";
import { worktreeIdOf } from "../../rules/workspace-binding.js";
import { requireIssue } from "../issues/find.js";
import { requestStop } from "../outbox/outbox.js";
import type { Plane } from "../ports/plane.js";
import { RequestError } from "../replies/request-error.js";
import { renewedUntil } from "../runners/leases.js";
import { enqueue } from "../runs/pending.js";
import { loadRunnerRows } from "../store/environments.js";
import { loadCurrent } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { lists } from "../store/lists.js";
import { readEach } from "../store/read.js";
import { step } from "../store/step.js";
import type { Transaction } from "../store/transaction.js";

/** The folder that an issue was last worked on in, and who worked there. */
interface Workplace {
  readonly place: Placement;
  readonly agent: string;
  readonly account: string;
  readonly environment: string;
}

function refuse(code: string, message: string): never {
  throw new RequestError("conflict", code, message);
}

export async function loadWorkplaceView(tx: Transaction, issue: Issue): Promise<WorkplaceView> {
  const { config } = await loadCurrent(tx);
  const { place, agent, environment } = await loadWorkplace(tx, config, issue);
  const { volume, path } = place;
  const runners = (await loadRunnerRows(tx, environment))
    .filter(({ site }) => site.volume === volume)
    .map(({ host, site: { root } }) => ({ host, root }));
  const isSharedVolume = lookUp(config.environments, environment)?.volume === volume;
  const issueIdentifier = issue.identifier;
  return { issueIdentifier, agent, environment, volume, isSharedVolume, path, runners };
}

/** Queues the takeover and makes its lease. The run ends when the lease does. */
export function requestTakeover(
  plane: Plane,
  author: Author,
  reference: string,
  { leaseId, tokenHash, host, volume, stop }: TakeoverRequest,
): Promise<Run> {
  return step(plane, async (tx) => {
    const [{ config }, issue, lease] = await Promise.all([
      loadCurrent(tx),
      requireIssue(tx, reference),
      tx.get(kinds.lease, leaseId),
    ]);
    if (lease) {
      const isRepeat = lease.takeover?.tokenHash === tokenHash;
      const first = isRepeat && (await tx.peek(kinds.run, lease.takeover?.runId));
      return first || refuse("lease_in_use", "That lease exists. Mint another leaseId.");
    }
    await refuseSecondTakeover(tx, issue);
    const { place, agent, account, environment } = await loadWorkplace(tx, config, issue);
    if (place.volume !== volume)
      refuse("other_volume", `The folder of ${issue.identifier} is on ${place.volume}.`);

    const { run } = await enqueue(tx, {
      agent: takeoverAgent,
      issueId: issue.id,
      demand: hypotheticalWake("on_demand", true),
      // A person is waiting, so the run counts as the oldest of its priority.
      requestedAt: 0,
    });
    tx.put(kinds.lease, {
      id: leaseId,
      environment,
      host,
      site: { volume, root: "/", realPaths: {} },
      draining: false,
      takeover: { runId: run.id, tokenHash },
      revoked: false,
      createdAt: tx.now,
      dueAt: renewedUntil(tx.now, toMs(config.settings.lease)),
      expiresAt: null,
    });
    if (stop && issue.live && !isMerge(issue.live))
      await requestStop(tx, issue.live.runId, "taken_over");
    const takeover = { person: author.name, host, leaseId, agent, account };
    return tx.put(kinds.run, { ...run, environment, place, takeover });
  });
}

async function refuseSecondTakeover(tx: Transaction, issue: Issue): Promise<void> {
  const { live, pending, identifier } = issue;
  const runId = live?.agent === takeoverAgent ? live.runId : pending[takeoverAgent];
  const run = await tx.peek(kinds.run, runId);
  if (!run?.takeover) return;
  const { person, host } = run.takeover;
  const end = `To end that: \`wakelock run cancel ${shortId(run.id)}\`.`;
  refuse("issue_taken_over", `${person} is attached to ${identifier} on ${host}. ${end}`);
}

async function loadWorkplace(tx: Transaction, config: Config, issue: Issue): Promise<Workplace> {
  const { identifier } = issue;
  const [worktree, last] = await Promise.all([
    tx.peek(kinds.worktree, worktreeIdOf(issue)),
    loadLastWork(tx, issue),
  ]);
  if (worktree?.state === "removed")
    refuse("no_folder", `The worktree of ${identifier} has been removed.`);
  const isKept = last?.place.kind === "shared" || last?.place.kind === "managed";
  const place = worktree ? placeOf(worktree) : isKept ? last.place : undefined;
  const environment = last?.environment ?? worktree?.environment;
  if (!place || !environment)
    refuse("no_folder", `${identifier} has no folder, since no run of it has left one.`);

  const agent = last?.takeover?.agent ?? last?.agent ?? authorOfChange(config, issue);
  requireUsable(config, issue, agent, environment);
  const accounts = accountListOf(config, agent);
  const used = last?.takeover?.account ?? last?.account;
  const account = accounts.find((each) => each === used) ?? accounts[0] ?? "";
  // The takeover has the folder to itself, and needs nothing of a runner.
  const own = { ...place, exclusive: true, needs: undefined, otherFolders: undefined };
  return { place: own, agent, account, environment };
}

function requireUsable(config: Config, issue: Issue, agent: string, environment: string): void {
  const { identifier, project } = issue;
  const settings = lookUp(config.environments, environment);
  if (!settings || !lookUp(config.agents, agent)) {
    const missing = settings ? `its agent ${agent}` : `its environment ${environment}`;
    refuse(
      "configuration_incomplete",
      `${identifier} needs ${missing}, which is not in the config.`,
    );
  }
  if (settings.pod) {
    const instead = `Comment to steer its agent, or read \`wakelock diff ${identifier}\`.`;
    refuse("no_terminal", `${identifier} runs in pods, which cannot be attached to. ${instead}`);
  }
  if (lookUp(config.projects, project)?.trust === "untrusted" && !isConfined(settings.kind))
    refuse(
      "untrusted_project",
      `Project ${project} is untrusted, and ${environment} confines nothing.`,
    );
}

/** The latest run that could write in the issue's workspace. The index may lag, so a live one is first. */
async function loadLastWork(tx: Transaction, issue: Issue): Promise<ClaimedRun | undefined> {
  const didWork = (run: Run): run is ClaimedRun =>
    wasClaimed(run) &&
    run.place.workspaceId === issue.workspaceId &&
    (run.takeover !== undefined || !run.claim.mentioned);
  const live = await tx.peek(kinds.run, issue.live?.runId);
  if (live && didWork(live)) return live;
  for await (const run of readEach(tx.plane.table, kinds.run, lists.runsByIssue(issue.id))) {
    if (didWork(run)) return run;
  }
  return undefined;
}

function placeOf({ id, volume, path, checkout, branch, parentBranch }: Worktree): Placement {
  const kind = "worktree";
  const where = { volume, path, checkout, branch, parentBranch, movedFrom: null };
  return { workspaceId: id, kind, exclusive: true, ...where };
}
