import type { ReviewVerdict } from "../../model/change.js";
import { shortId } from "../../model/phrases.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { readText } from "../input.js";
import { note, print, printJson } from "../output.js";
import { issueAndBody, ownRunId } from "../references.js";
import { bold, suggest } from "../text.js";
import { isMerged } from "../views/change.js";

export interface ReviewOptions extends ApiFlags {
  readonly file?: string;
  readonly head?: string;
}

export async function reviewChange(
  verdict: ReviewVerdict,
  first: string | undefined,
  second: string | undefined,
  options: ReviewOptions,
): Promise<void> {
  const [name, inPlace] = issueAndBody(first, second);
  const body = (await readText("review", inPlace, options.file)) || undefined;
  if (verdict === "request_changes" && !body?.trim()) {
    throw new CliError(
      "Say which changes you want: as an argument, in --file, or as - for standard input.",
    );
  }
  const client = await connect(options);
  const reply = await client.createReview(name, { verdict, body, head: options.head });
  if (options.json) return printJson(reply);

  const { issue, review } = reply;
  const did = verdict === "approve" ? "Approved " : "Requested changes to ";
  print(did, bold(issue.identifier), review && ` at ${shortId(review.head)}`, ".");
  if (ownRunId()) note("The verdict takes effect when this run ends, unless the branch changes.");
  else if (verdict === "request_changes")
    note(issue.assignee ? `Woke ${issue.assignee}.` : "It has no assignee, so nobody was woken.");
  else if (issue.stage === "merge") note("It is queued to be merged.");
  else if (!isMerged(issue)) note("To merge it: ", suggest(`wakelock merge ${issue.identifier}`));
}
