import type { Client } from "../../client/client.js";
import type { ChangeDetailView } from "../../model/change.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { wrap } from "../layout.js";
import { note, print, printJson, warn } from "../output.js";
import { issueOrOwn } from "../references.js";
import { changeHeadline } from "../views/change.js";
import { describeDiff, describeStat, diffWarnings, testFilesOf } from "../views/diff.js";

export async function showDiff(
  given: string | undefined,
  options: ApiFlags & { readonly stat?: boolean },
): Promise<void> {
  const name = issueOrOwn(given);
  const client = await connect(options);
  const [issue, measured] = await Promise.all([client.getIssue(name), client.getChange(name)]);
  const change: ChangeDetailView & { diff?: string } = options.stat
    ? measured
    : await readWithDiff(client, name, measured);
  if (options.json) return printJson(change);

  const headline = changeHeadline(issue, change);
  if (change.diff === undefined) print(headline, describeStat(change));
  else {
    if (!process.stdout.isTTY) process.stdout.write(change.diff);
    else if (change.diff) print(describeDiff(change.diff));
    // These come last, so that a long diff does not scroll them away.
    note(headline);
    if (change.testFilesChanged > 0) note(wrap(testFilesOf(change)));
  }
  for (const warning of diffWarnings(issue, change, !options.stat)) warn(warning);
}

/** A run may end between the two reads. The head that is shown must be that of the diff. */
export async function readWithDiff(
  client: Client,
  issue: string,
  before: ChangeDetailView,
  head?: string,
): Promise<ChangeDetailView & { diff: string }> {
  const diff = await client.readDiff(issue, { head });
  const after = await client.getChange(issue);
  return after.runId === before.runId
    ? { ...after, diff }
    : readWithDiff(client, issue, after, head);
}
