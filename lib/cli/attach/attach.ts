import { randomBytes, randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Client } from "../../client/client.js";
import { awaited, shortId } from "../../model/phrases.js";
import { isFinal, isPending, type RunView } from "../../model/run.js";
import type { WorkplaceView } from "../../model/takeover.js";
import { formatToken, hashToken } from "../../model/token.js";
import type { ConnectionOptions } from "../command.js";
import { CliError } from "../errors.js";
import { findConnection } from "../find-connection.js";
import { wrap } from "../layout.js";
import { note, warn } from "../output.js";
import { ownRunId } from "../references.js";
import { createRetryingClient } from "../retrying-client.js";
import { bold, dim, suggest, yellow } from "../text.js";
import { changeHeadline } from "../views/change.js";
import { withTilde } from "../views/words.js";
import { createWatcher } from "../watcher.js";
import { lendTerminal, type TerminalUse } from "./terminal.js";
import { requireHere } from "./workplace.js";

export interface AttachOptions extends ConnectionOptions {
  readonly stop?: boolean;
  readonly shell?: boolean;
}

export async function attach(name: string, options: AttachOptions): Promise<void> {
  if (ownRunId()) {
    throw new CliError("A run, or a shell of `wakelock attach`, cannot attach to an issue.", {
      hint: "Use another terminal.",
    });
  }
  const connection = await findConnection(options);
  const client = createRetryingClient(connection);
  const workplace = await client.getWorkplace(name);
  const dataDirectory = requireHere(workplace, options.data);

  const leaseId = randomUUID();
  const token = formatToken({ kind: "wlt", id: leaseId }, randomBytes(32).toString("hex"));
  const { volume, environment } = workplace;
  const { stop, shell: wantsShell = false } = options;
  const request = { leaseId, tokenHash: hashToken(token), host: hostname(), volume, stop };
  const { id: runId } = await client.createTakeover(name, request);

  const waiting = new AbortController();
  const start = { url: connection.url, token, leaseId, environment, dataDirectory, wantsShell };
  const lent = lendTerminal(start, (sessionId) => {
    waiting.abort();
    noteOpening(workplace, sessionId);
  });
  // These notes are a courtesy. The runner reports whatever keeps the takeover from starting.
  noteWaits(client, runId, options, waiting.signal).catch(() => undefined);
  const use = await lent;
  waiting.abort();
  await conclude(client, runId, use);
}

async function noteWaits(
  client: Client,
  runId: string,
  { stop }: AttachOptions,
  signal: AbortSignal,
): Promise<void> {
  const { pause } = createWatcher(client, signal);
  let shown = "";
  for (;;) {
    const run = await client.getRun(runId, {}, { signal });
    if (!isPending(run.status)) return;
    const cause = run.deferral ? awaited(run, withTilde) : shown;
    const mayStop = !stop && run.deferral?.reason === "issue_busy";
    const advice = mayStop && dim(" To stop that run instead, add --stop.");
    if (cause !== shown) note(wrap([`Waiting for ${cause}.`, advice], yellow("… ")));
    shown = cause;
    await pause(false);
  }
}

function noteOpening(workplace: WorkplaceView, sessionId: string | undefined): void {
  const { issueIdentifier, agent, path } = workplace;
  const what = sessionId ? `${agent}'s session ${sessionId}` : "a shell";
  note("You hold ", bold(issueIdentifier), `. Opening ${what} in ${withTilde(path)}.`);
  note(dim("Exit it to free the issue. Whatever you start in it ends then."));
}

async function conclude(client: Client, runId: string, use: TerminalUse): Promise<void> {
  const run = await client.getRun(runId).catch((error: unknown) => {
    for (const text of use.heldWarnings) warn(text);
    note("The takeover has ended here. Its locks are freed when its lease lapses.");
    throw error;
  });
  if (run.status !== "succeeded") for (const text of use.heldWarnings) warn(text);
  if (use.wasOpened && isFinal(run.status)) await noteIssue(client, run);
  if (run.status !== "succeeded") throw failureOf(run, use);
  if (use.sessionFailure) {
    const hint = `For a shell there: \`wakelock attach ${run.issueIdentifier} --shell\`.`;
    throw new CliError(`The session ${use.sessionFailure}.`, { exit: "failed", hint });
  }
}

function failureOf({ id, status, error }: RunView, { wasInterrupted }: TerminalUse): CliError {
  if (!isFinal(status)) {
    const message = `The runner of takeover ${shortId(id)} ended without reporting.`;
    return new CliError(message, {
      exit: "failed",
      hint: "Its locks are freed when its lease lapses.",
    });
  }
  const message = wasInterrupted ? "Stopped waiting." : `The takeover has ended. ${error?.message}`;
  return new CliError(message, { exit: "failed" });
}

async function noteIssue(client: Client, { issueId }: RunView): Promise<void> {
  const issue = await client.getIssue(issueId ?? "");
  const { identifier, change, liveRunId, pendingRunIds, assignee } = issue;
  if (change) note(changeHeadline(issue, change));
  note(bold(identifier), " is free again.");
  if (liveRunId || pendingRunIds.length > 0) return note("The runs that waited for it go on.");
  const comment = `wakelock issue comment ${identifier} "WHAT NEXT"`;
  if (assignee) note(`To hand it back to ${assignee}: `, suggest(comment));
  if (change?.unmerged) note("To merge it: ", suggest(`wakelock merge ${identifier}`));
}
