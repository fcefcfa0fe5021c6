import type * as z from "zod";
import type { endpoints, logEndpoint } from "../../model/endpoints.js";
import { isUuid } from "../../model/fields.js";
import { logHeaders } from "../../model/run.js";
import type { Run } from "../../model/stored/run.js";
import { requireIssue } from "../../plane/issues/find.js";
import { findName, forbid, RequestError } from "../../plane/replies/request-error.js";
import { wakeView } from "../../plane/replies/views.js";
import { loadWait } from "../../plane/reports/explanations.js";
import { readRuns } from "../../plane/reports/filters.js";
import { runView } from "../../plane/reports/run-view.js";
import { cancelRun, requireRun } from "../../plane/requests/cancel-run.js";
import { isPastLogRetention, readLog } from "../../plane/runners/logs.js";
import { readCurrent } from "../../plane/store/installation.js";
import { kinds } from "../../plane/store/kinds.js";
import { acceptWake } from "../../plane/wakes/accept.js";
import type { RouteCall, Routes } from "../route.js";

/** A run may read the other runs of its issue, whose failures it may have been woken to mend. */
async function loadReadableRun({ tx, caller, id }: RouteCall<unknown>): Promise<Run> {
  if (caller.run && caller.run.id !== id.toLowerCase()) {
    const other = isUuid(id) ? await tx.peek(kinds.run, id.toLowerCase()) : undefined;
    if (!other?.issueId || other.issueId !== caller.run.issueId)
      forbid("A run may read only the runs of its own issue.");
  }
  return requireRun(tx, id);
}

function isCancelled({ stop, error }: Run): boolean {
  return [stop, error?.code].includes("cancelled_by_operator");
}

export const runRoutes = {
  async createWake({ plane, input }) {
    const { wake, replayed } = await acceptWake(plane, input, { byPerson: true });
    return { ...wakeView(wake), replayed };
  },

  async getWake({ tx, id }) {
    const wake = isUuid(id) ? await tx.peek(kinds.wake, id.toLowerCase()) : undefined;
    if (wake) return wakeView(wake);
    const message = `There is no wake "${id}". Wakes last 30 days.`;
    throw new RequestError("not_found", "wake_not_found", message);
  },

  async listRuns({ plane, tx, input }) {
    const { status } = input;
    const issue = input.issue ? await requireIssue(tx, input.issue) : undefined;
    const current = input.agent || status ? await readCurrent(plane) : undefined;
    const agent =
      input.agent && (findName(current?.config.agents ?? {}, input.agent) ?? input.agent);
    const page = await readRuns(plane, current, { status, agent, issueId: issue?.id }, input);
    return { ...page, items: page.items.map(runView) };
  },

  async getRun(call) {
    const run = await loadReadableRun(call);
    const view = runView(run);
    const holderRunId = (await loadWait(call.tx, run))?.runId;
    return view.deferral && holderRunId
      ? { ...view, deferral: { ...view.deferral, holderRunId } }
      : view;
  },

  async cancelRun({ plane, tx, id }) {
    const before = await requireRun(tx, id);
    const run = await cancelRun(plane, id);
    const changed = before.awaitsRecovery || (isCancelled(run) && !isCancelled(before));
    return { ...runView(run), changed };
  },
} satisfies Partial<Routes<typeof endpoints>>;

export async function logRoute(
  call: RouteCall<z.output<typeof logEndpoint.input>>,
): Promise<Response> {
  const run = await loadReadableRun(call);
  const { offset, maxBytes } = call.input;
  const { text, nextOffset, complete } = await readLog(call.plane, run, offset, maxBytes);
  const isExpired = complete && nextOffset === 0 && (await isPastLogRetention(call.tx, run));
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    [logHeaders.nextOffset]: String(nextOffset),
    [logHeaders.complete]: String(complete),
    ...(isExpired && { [logHeaders.expired]: "true" }),
  };
  return new Response(text, { headers });
}
