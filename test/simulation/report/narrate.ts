/** Turns a commit into lines of the trace, and counts the states that it reaches. */
import type { Run } from "../../../lib/model/stored/run.js";
import type { Commit, Ledger } from "../checks/ledger.js";
import type { Stage } from "../world/stage.js";

export function narrate(stage: Stage, ledger: Ledger, commit: Commit): void {
  const tell = (reached: string, line: string) => {
    stage.reach(reached);
    stage.note(line);
  };
  for (const [wake, before] of commit.puts("wake")) {
    const { id, agent, wakeReason, outcome, reason, runId } = wake;
    const issue = ledger.get("issue", wake.issueId)?.identifier ?? "no issue";
    if (!before) tell(`wake: ${wakeReason}`, `${id} stored: ${agent}, ${issue}, ${wakeReason}`);
    else if (outcome === "skipped") tell(`wake skipped: ${reason}`, `${id} skipped: ${reason}`);
    else if (outcome !== "pending") tell(`wake outcome: ${outcome}`, `${id} ${outcome}: ${runId}`);
  }
  for (const [run, before] of commit.puts("run")) narrateRun(stage, run, before);
  for (const [{ identifier, status, assignee }, before] of commit.puts("issue")) {
    if (status === before?.status && assignee === before.assignee) continue;
    tell(`issue: ${status}`, `${identifier} is ${status}, with ${assignee ?? "nobody"}`);
  }
  for (const [{ id, state, probeRunId }, before] of commit.puts("gate")) {
    if (state === before?.state && probeRunId === before.probeRunId) continue;
    tell(`gate: ${state}`, `Gate ${id} is ${state}${probeRunId ? ` with ${probeRunId}` : ""}`);
  }
  for (const [{ id, host, revoked }, before] of commit.puts("lease")) {
    const what = revoked ? "revoked" : "taken";
    if (revoked !== before?.revoked) tell(`lease: ${what}`, `${id} of ${host} is ${what}`);
  }
  for (const [{ id, state }, before] of commit.puts("worktree")) {
    if (state !== before?.state) tell(`worktree: ${state}`, `${id} is ${state}`);
  }
  for (const [{ revision, paused }, before] of commit.puts("installation")) {
    stage.note(revision === before?.revision ? `Paused: [${paused}]` : "A config is applied");
  }
}

function narrateRun(stage: Stage, run: Run, before: Run | undefined): void {
  const { status, deferral, error, stop, place } = run;
  const say = (text: string) =>
    stage.note(`${run.id} (${run.agent}, ${run.issueIdentifier ?? "no issue"}) ${text}`);
  if (status !== before?.status) stage.reach(`run: ${status}`);

  if (deferral) {
    if (deferral.waitingFor === before?.deferral?.waitingFor) return;
    stage.reach(`deferred: ${deferral.reason}`);
    if (before?.claim) stage.reach(`claim withdrawn: ${deferral.reason}`);
    say(`is deferred: ${deferral.reason}, ${deferral.waitingFor}`);
  } else if (status !== before?.status) {
    if (status === "claimed") stage.reach(`workspace: ${place?.kind}`);
    if (error) stage.reach(`ended by: ${error.holderStale ? "stale holder" : error.code}`);
    const where = status === "claimed" ? `${place?.volume}:${place?.path}` : undefined;
    const detail = error?.code ?? where ?? (status === "running" ? run.start?.leaseId : undefined);
    say(`is ${status}${detail ? `: ${detail}` : ""}`);
  } else if (stop !== before.stop) {
    say(`is told to stop: ${stop}`);
  }
}
