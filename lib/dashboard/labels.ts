/** The words for the API's codes. A page shows a code only through `labelOf`. */
import { lookUp } from "../model/fields.js";

const labels = {
  // Why a run waits
  issue_tree_hold_active: "on hold",
  "budget.blocked": "budget used up",
  issue_dependencies_blocked: "blocked by another issue",
  provider_capacity: "no account available",
  retry_backoff: "delay before a retry",
  runner_offline: "no runner",
  runner_outdated: "runner too old",
  issue_busy: "issue in use",
  workspace_busy: "folder in use",
  agent_at_capacity: "agent's slots full",
  environment_at_capacity: "environment's slots full",
  merge_awaits_issue: "merge waits for other work",
  merge_busy: "another merge goes first",
  conflict_busy: "another conflict goes first",
  pod_unavailable: "pod cannot start",
  // Why it was woken
  issue_assigned: "assigned",
  issue_commented: "new comment",
  issue_comment_mentioned: "mentioned in a comment",
  issue_blockers_resolved: "blockers closed",
  issue_children_completed: "children finished",
  provider_quota_exhausted_recovered: "account available again",
  heartbeat_timer: "heartbeat",
  on_demand: "on request",
  // Why it ended
  cancelled_by_operator: "cancelled by a person",
  issue_assignee_changed: "issue reassigned",
  issue_terminal_status: "issue closed",
  taken_over: "taken over by a person",
  provider_quota_exhausted: "out of quota",
  provider_auth_failed: "login failed",
  "heartbeat.worktree_execution_cutoff": "issue older than the cutoff",
  // States and verdicts
  deferred: "waiting",
  claimed: "starting",
  stale: "silent",
  todo: "to do",
  unassigned: "needs an assignee",
  approve: "approved",
  request_changes: "changes requested",
};

/** A code that is not listed, as from a newer server, reads well enough with spaces. */
export function labelOf(code: string): string {
  return lookUp(labels, code) ?? code.replace(/[_.]/g, " ");
}
