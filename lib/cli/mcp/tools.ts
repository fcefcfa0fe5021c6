import { getDiff, getLog } from "./text-tools.js";
import { endpointTool, type Tool } from "./tool.js";
import { waitForIssue } from "./wait-tool.js";

/** Every token sees every tool, and the API refuses what its role may not do. */
export const tools: Readonly<Record<string, Tool>> = {
  create_issue: endpointTool(
    "createIssue",
    "The title and description are the agent's whole brief. Without an assignee nothing runs, " +
      "and without a project the agent has no repository.",
  ),
  list_issues: endpointTool("listIssues"),
  get_issue: endpointTool("getIssue", "Agents' summaries and questions are in list_comments."),
  update_issue: endpointTool("updateIssue", "Null clears a field, and one left out is kept."),
  comment: endpointTool("createComment", "With interrupt, the live run is stopped first."),
  list_comments: endpointTool("listComments"),
  retry_issue: endpointTool("retryIssue"),

  wait_for_issue: waitForIssue,
  why: endpointTool("explainIssue"),
  list_runs: endpointTool("listRuns"),
  get_run: endpointTool("getRun"),
  get_log: getLog,
  cancel_run: endpointTool("cancelRun"),

  get_change: endpointTool("getChange"),
  get_diff: getDiff,
  review: endpointTool("createReview", "A request for changes wakes the assignee."),
  merge: endpointTool("mergeIssue", "wait_for_issue gives the outcome."),

  get_status: endpointTool("getStatus", "It also lists what needs a person."),
  list_agents: endpointTool("listAgents"),
  list_projects: endpointTool("listProjects"),
};
