import type { Client } from "../../client/client.js";
import { ApiError } from "../../client/transport.js";
import { isUuid } from "../../model/fields.js";
import { type IssueView, isClosed } from "../../model/issue.js";
import { awaited, shortId } from "../../model/phrases.js";
import { isPending, type RunView } from "../../model/run.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { follow, waitForFirstRun, wakeLatencyMs } from "../follow.js";
import { wrap } from "../layout.js";
import { createLogReader } from "../log-reader.js";
import { note } from "../output.js";
import { findRun, isIdentifier, ownRunId } from "../references.js";
import { dim } from "../text.js";
import { withTilde } from "../views/words.js";
import { createWatcher } from "../watcher.js";

export interface LogsOptions extends ApiFlags {
  readonly follow?: boolean;
  readonly raw?: boolean;
}

export async function showLogs(name: string | undefined, options: LogsOptions): Promise<void> {
  if (name === undefined && !ownRunId()) {
    throw new CliError("Name an issue or a run, such as `wakelock logs APP-12`.");
  }
  const client = await connect(options);
  const run = await findNamedRun(client, name, options);
  const format = options.json ? "json" : options.raw ? "raw" : "sanitised";
  if (options.follow) {
    if (run.id === ownRunId()) throw new CliError("A run cannot follow its own log to the end.");
    await follow({ watcher: createWatcher(client), format, logOutput: process.stdout }, run.id);
    return;
  }
  const log = createLogReader(client, run.id, format);
  const { hadNews, complete } = await log.catchUp();
  log.end();
  const label = `Run ${shortId(run.id)}`;
  if (isPending(run.status))
    note(wrap(`${label} has not started. It waits for ${awaited(run, withTilde)}.`));
  else if (!complete) note(dim(`${label} is still going. Add -f to follow it.`));
  else if (!hadNews) note(dim(`${label} printed nothing, or its log has expired.`));
}

async function findNamedRun(
  client: Client,
  name: string | undefined,
  options: LogsOptions,
): Promise<RunView> {
  try {
    if (name === undefined || !isIdentifier(name)) return await findRun(client, name);
  } catch (error) {
    const mayBeIssue = name && isUuid(name) && error instanceof ApiError && error.status === 404;
    if (!mayBeIssue) throw error;
  }
  return client.getRun(await findRunId(client, await client.getIssue(name ?? ""), options));
}

/** Prefers the live run, then (with `--follow`) the next run, then the last that has a log. */
async function findRunId(client: Client, issue: IssueView, options: LogsOptions): Promise<string> {
  const { id, identifier, liveRunId, pendingRunIds } = issue;
  const current = liveRunId ?? (options.follow ? pendingRunIds[0] : undefined);
  if (current) return current;
  const { items } = await client.listRuns({ issue: id });
  const last = options.follow ? items[0] : (items.find(({ claimedAt }) => claimedAt) ?? items[0]);
  const coming = options.follow ? await waitForNextRun(client, issue, last) : undefined;
  const found = coming ?? last?.id ?? pendingRunIds[0];
  if (found) return found;
  throw new CliError(`${identifier} has had no run yet.`, {
    exit: "notFound",
    hint: `\`wakelock why ${identifier}\` says what it waits for.`,
  });
}

/** Waits briefly, since the wake of a recent comment or retry may not have become a run yet. */
async function waitForNextRun(
  client: Client,
  { id, assignee, status, updatedAt }: IssueView,
  last: RunView | undefined,
): Promise<string | undefined> {
  if (assignee === null || isClosed(status)) return undefined;
  const watcher = createWatcher(client);
  if (last === undefined) return waitForFirstRun(watcher, id, { agent: assignee });
  if (last.finishedAt === null || updatedAt <= last.finishedAt) return undefined;
  const until = Math.min(Date.parse(updatedAt), Date.now()) + wakeLatencyMs;
  while (Date.now() < until) {
    await watcher.pause(false);
    const [newest] = (await watcher.listRuns({ issue: id, limit: 1 })).items;
    if (newest?.id !== last.id) return newest?.id;
  }
  return undefined;
}
