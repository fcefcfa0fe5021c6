/** How the command line names issues and runs. */
import type { Client } from "../client/client.js";
import { maxRunsSearched, searchRuns, shortIdPattern } from "../client/short-ids.js";
import { isUuid } from "../model/fields.js";
import { shortId, shortIdLength } from "../model/phrases.js";
import type { RunView } from "../model/run.js";
import { CliError } from "./errors.js";

export function isIdentifier(text: string): boolean {
  return !isUuid(text) && /^[a-z][\w-]*-\d+$/i.test(text);
}

/** The run that this command was started in, if it was. */
export function ownRunId(): string | undefined {
  return process.env.WAKELOCK_RUN_ID || undefined;
}

export function ownIssueId(): string | undefined {
  return process.env.WAKELOCK_ISSUE_ID || undefined;
}

export function issueOrOwn(given: string | undefined): string {
  const issue = given?.trim() ?? ownIssueId();
  if (issue) return issue;
  throw new CliError("Name an issue, such as APP-12.", { hint: "`wakelock issue list` has them." });
}

/** For the arguments `[issue] [body]`. A lone argument is the body unless it names an issue. */
export function issueAndBody(
  first: string | undefined,
  second: string | undefined,
): [issue: string, body: string | undefined] {
  const isLoneBody =
    first !== undefined && second === undefined && !isIdentifier(first) && !isUuid(first);
  return isLoneBody ? [issueOrOwn(undefined), first] : [issueOrOwn(first), second];
}

/** A run by its id or short id. By default, the one that this command was started in. */
export async function findRun(client: Client, given: string | undefined): Promise<RunView> {
  const own = ownRunId();
  const name = given?.trim().toLowerCase() ?? own;
  if (own && (name === own || name === shortId(own))) return client.getRun(own);
  if (name && isUuid(name)) return client.getRun(name);
  if (!name || !shortIdPattern.test(name)) {
    const filter = given && isIdentifier(given) ? ` --issue ${given}` : "";
    throw new CliError(`Name a run by its id, or by the first ${shortIdLength} characters of it.`, {
      hint: `\`wakelock run list${filter}\` has them.`,
    });
  }
  const found = await searchRuns(client, name);
  if (typeof found !== "string") return found;
  throw new CliError(`No run has the short id ${name}.`, {
    exit: "notFound",
    hint:
      found === "too_many"
        ? `Only the newest ${maxRunsSearched} were searched. Give the whole id.`
        : "`wakelock run list` has them.",
  });
}
