/** The notices on issues, each with its cause, its run and the command to run next. */

import type { Config } from "../model/config.js";
import type { Notice } from "../model/issue.js";
import { suggestName } from "../model/nearest.js";
import { isMerge, type RunError } from "../model/run.js";
import type { Issue } from "../model/stored/issue.js";
import type { Run } from "../model/stored/run.js";
import type { WakeReport } from "../model/wake.js";

function sentence(text: string): string {
  return /[.!?]$/.test(text.trim()) ? text.trim() : `${text.trim()}.`;
}

function causeOf(error: RunError): string {
  if (error.holderStale) return "stale_holder";
  return error.code === "configuration_incomplete" ? (error.reason ?? error.code) : error.code;
}

export function failureNotice(issue: Issue, run: Run, error: RunError): Notice {
  const log = run.start ? `Its log: \`wakelock logs ${run.id}\`. ` : "";
  const [what, again] = isMerge(run)
    ? [`The merge (run ${run.id})`, "merge"]
    : [`Run ${run.id} of ${run.agent}`, "issue retry"];
  const message =
    `${what} did not succeed. ${error.message.trim()}\n` +
    `${log}To try again: \`wakelock ${again} ${issue.identifier}\`.`;
  return { code: causeOf(error), message, runId: run.id };
}

/** The notice for a provider's refusal that waiting will not end. */
export function parkedNotice(run: Run, account: string, error: RunError): Notice {
  const [cause, fix] =
    error.code === "provider_auth_failed"
      ? ["could not log in", "Log in again on the runner's machine"]
      : ["fails with one error on issue after issue", "Mend that"];
  const message =
    `Run ${run.id} of ${run.agent} is parked, because account ${account} ${cause}. ` +
    `${sentence(error.message)} ${fix}, then run \`wakelock account reopen ${account}\`.`;
  return { code: error.code, message, runId: run.id };
}

/** What a reply, or a notice after a summary, says of an `@name` that is no agent. */
export function unknownMention(config: Config, name: string): WakeReport {
  const suggestion = suggestName(name, Object.keys(config.agents));
  const message = `@${name} woke nobody: the config has no such agent. ${suggestion}`;
  return { agent: name, woken: false, reason: "agent_not_found", message };
}

export function unattendedNotice(issue: Issue, runId: string | null): Notice {
  const message =
    `Agents have used all the runs that they get on ${issue.identifier}, and on the issues made ` +
    "from it, with no input from a person. They may be in a loop. " +
    `To go on, comment or run \`wakelock issue retry ${issue.identifier}\`.`;
  return { code: "unattended_limit", message, runId };
}
