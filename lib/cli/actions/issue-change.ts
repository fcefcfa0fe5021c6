import type { Client } from "../../client/client.js";
import { isUuid } from "../../model/fields.js";
import type { IssueUpdate, IssueView } from "../../model/issue.js";
import type { WakeReport } from "../../model/wake.js";
import type { ApiFlags, WaitOptions } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { waitForFirstRun } from "../follow.js";
import { readText } from "../input.js";
import { wrap } from "../layout.js";
import { note, print, printJson, printResult } from "../output.js";
import { issueAndBody, issueOrOwn } from "../references.js";
import { forEachIssue, issuesOrOwn } from "../several-issues.js";
import { bold, joined, suggest, type Text } from "../text.js";
import { isReplay, noteAdvice, noteWakes, replayed } from "../views/wakes.js";
import { coloured } from "../views/words.js";
import { prepareWait } from "../wait.js";
import type { Watcher } from "../watcher.js";
import { type FieldOptions, readFields } from "./issue-fields.js";
import { reportWake } from "./wake.js";

export interface UpdateOptions extends FieldOptions, ApiFlags {
  readonly title?: string;
  readonly pullRequestUrl?: string;
}

export async function updateIssues(given: string[], options: UpdateOptions): Promise<void> {
  const names = issuesOrOwn(given);
  const { title, pullRequestUrl } = options;
  const update: IssueUpdate = { ...(await readFields(options)), title, pullRequestUrl };
  if (Object.values(update).every((value) => value === undefined)) {
    throw new CliError("Say what to change, such as --status done.", {
      hint: "`wakelock issue update --help` has all the fields.",
    });
  }
  const client = await connect(options);
  const outcomes = await forEachIssue(names, async (name) => {
    const whole = await withKeptSetting(client, name, update, options);
    const updated = await client.updateIssue(name, whole);
    if (options.json) return updated;
    print(describeUpdate(updated));
    noteAdvice(updated);
    noteWakes(updated.wakes);
    return updated;
  });
  if (options.json) printJson(names.length > 1 ? outcomes : outcomes.items[0]);
}

/** The API replaces the workspace settings as a whole, so the half that was not given is kept. */
async function withKeptSetting(
  client: Client,
  name: string,
  update: IssueUpdate,
  { workspace, concurrency }: UpdateOptions,
): Promise<IssueUpdate> {
  const settings = update.executionWorkspaceSettings;
  if (!settings || (workspace && concurrency)) return update;
  const old = (await client.getIssue(name)).executionWorkspaceSettings;
  const kept = workspace ? "sharedWorkspaceConcurrency" : "mode";
  return { ...update, executionWorkspaceSettings: { ...settings, [kept]: old?.[kept] } };
}

function describeUpdate({
  identifier,
  status,
  priority,
  assignee,
  model,
  changed,
}: IssueView & { changed?: boolean }): Text {
  const owner = assignee ? `assigned to ${assignee}` : "unassigned";
  const state = joined(
    [coloured(status), `${priority} priority`, owner, model && `with ${model}`],
    ", ",
  );
  return [changed === false ? "Nothing changed in " : "Updated ", bold(identifier), ": ", state];
}

export interface CommentOptions extends WaitOptions {
  readonly file?: string;
  readonly interrupt?: boolean;
  readonly idempotencyKey?: string;
}

export async function commentOnIssue(
  first: string | undefined,
  second: string | undefined,
  options: CommentOptions,
): Promise<void> {
  const wait = prepareWait(options);
  const [name, inPlace] = issueAndBody(first, second);
  const body = await readText("comment", inPlace, options.file);
  if (body === undefined) {
    throw new CliError("Give the comment as an argument, in --file, or as - for standard input.");
  }
  const client = await connect(options);
  const { interrupt, idempotencyKey = crypto.randomUUID() } = options;
  const comment = await client.createComment(name, { body, interrupt, idempotencyKey });
  const issue = isUuid(name) ? "the issue" : bold(name.toUpperCase());
  if (!options.json) {
    print(
      isReplay(comment, options)
        ? wrap([replayed, ` It belongs to comment ${comment.number} of `, issue, "."])
        : [`Added comment ${comment.number} to `, issue, "."],
    );
    noteWakes(comment.wakes);
    if (comment.interruptedRunId === null) note("Nothing was interrupted: no run is live.");
  }
  const result = await wait?.(client, (watcher) => waitForAnswer(watcher, name, comment));
  if (options.json) printJson({ ...comment, ...result });
}

/** Waits for the run that reads a comment: the assignee's, or else the first mentioned agent's. */
async function waitForAnswer(
  watcher: Watcher,
  name: string,
  { wakes, createdAt }: { readonly wakes?: WakeReport[]; readonly createdAt: string },
): Promise<string | undefined> {
  const { id, assignee } = await watcher.getIssue(name);
  // A replay does not say whom the comment woke.
  const woken = wakes?.filter((wake) => wake.woken).map(({ agent }) => agent) ?? [assignee];
  const agent = woken.includes(assignee) ? assignee : woken[0];
  if (!agent) {
    throw new CliError(
      "The comment is saved, but it woke nobody, so there is no run to wait for.",
      {
        exit: "failed",
        hint: wakes?.[0]?.message,
      },
    );
  }
  return waitForFirstRun(watcher, id, { agent, since: createdAt });
}

export async function retryIssue(
  name: string,
  options: WaitOptions & { readonly fresh?: boolean },
): Promise<void> {
  const wait = prepareWait(options);
  const client = await connect(options);
  const wake = await client.retryIssue(issueOrOwn(name), { fresh: options.fresh });
  await reportWake(client, wake, options, wait);
}

export async function holdIssue(
  name: string,
  options: ApiFlags & { readonly reason?: string },
): Promise<void> {
  const client = await connect(options);
  const held = await client.holdIssue(issueOrOwn(name), { reason: options.reason });
  printResult(options, held, ({ identifier, liveRunId, changed }) => [
    wrap([
      [
        changed === false ? "Already holding " : "Holding ",
        bold(identifier),
        ": no run starts on it or its descendants.",
      ],
      liveRunId && " Its live run goes on.",
    ]),
    ["\nTo lift the hold: ", suggest(`wakelock issue release ${identifier}`)],
  ]);
}

export async function releaseIssue(name: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  const released = await client.releaseIssue(issueOrOwn(name));
  printResult(options, released, ({ identifier, changed }) =>
    changed === false
      ? ["Nothing to release: ", bold(identifier), " has no hold of its own."]
      : ["Released ", bold(identifier), "."],
  );
}
