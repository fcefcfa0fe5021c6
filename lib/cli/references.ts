/** How the command line names issues and runs. */
import { type Client, paginate } from "../client/client.js";
import { isUuid } from "../model/fields.js";
import { limits } from "../model/limits.js";
import { shortId, shortIdLength } from "../model/phrases.js";
import type { RunView } from "../model/run.js";
import { CliError } from "./errors.js";

const shortIdPattern = new RegExp(`^[0-9a-f]{${shortIdLength}}$`, "i");
/** The API finds a run only by its whole id, so a short one is looked for among the newest. */
const maxRunsSearched = 10_000;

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
  let searched = 0;
  for await (const run of paginate((cursor) =>
    client.listRuns({ cursor, limit: limits.pageSize }),
  )) {
    if (shortId(run.id) === name) return run;
    if (++searched === maxRunsSearched) break;
  }
  throw new CliError(`No run has the short id ${name}.`, {
    exit: "notFound",
    hint:
      searched === maxRunsSearched
        ? `Only the newest ${maxRunsSearched} were searched. Give the whole id.`
        : "`wakelock run list` has them.",
  });
}
