/** The API's messages name commands. This finds the dashboard's own control for each. */
import { isUuid } from "../model/fields.js";
import { shortId } from "../model/phrases.js";
import { href } from "./route.js";

export interface Control {
  readonly label: string;
  /** The page that has the control. Undefined for the page of the issue that the message is about. */
  readonly href?: string;
}

const onIssue =
  (label: string) =>
  (issue: string): Control => ({ label, href: href.issue(issue) });

/** By the words after `wakelock`. Each function gets the command's first argument. */
const controls: Record<string, (argument: string) => Control> = {
  "issue retry": onIssue("Run again"),
  "issue update": onIssue("Edit"),
  "issue release": onIssue("Release"),
  "issue comment": onIssue("Answer"),
  "issue list --parent": onIssue("Children"),
  diff: (issue) => ({ label: "the Change tab", href: href.issue(issue, "change") }),
  merge: (issue) => ({ label: "Merge", href: href.issue(issue, "change") }),
  review: () => ({ label: "Approve or Request changes" }),
  logs: (name) =>
    isUuid(name) ? { label: `run ${shortId(name)}`, href: href.run(name) } : onIssue("Runs")(name),
  "run cancel": (id) => ({ label: "Cancel run", href: href.run(id) }),
  "account reopen": () => ({ label: "Reopen now", href: href.overview }),
  resume: () => ({ label: "Resume", href: href.overview }),
};

/** Undefined for a command that needs a terminal, such as `wakelock runner`. */
export function controlFor(command: string): Control | undefined {
  for (const [words, control] of Object.entries(controls)) {
    const start = `wakelock ${words} `;
    if (`${command} `.startsWith(start))
      return control(command.slice(start.length).split(" ")[0] ?? "");
  }
  return undefined;
}
