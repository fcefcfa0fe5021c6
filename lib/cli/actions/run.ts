import { collect } from "../../client/client.js";
import { shortId } from "../../model/phrases.js";
import { isLive, RunStatus, type RunView } from "../../model/run.js";
import type { ApiFlags, ListOptions } from "../command.js";
import { connect } from "../connect.js";
import { choose } from "../input.js";
import { countOf, printList } from "../listing.js";
import { printResult } from "../output.js";
import { findRun } from "../references.js";
import { bold, suggest, type Text } from "../text.js";
import { describeRun, runColumns } from "../views/run.js";
import { coloured } from "../views/words.js";

export interface RunListOptions extends ListOptions {
  readonly issue?: string;
  readonly agent?: string;
  readonly status?: string;
}

export async function listRuns(options: RunListOptions): Promise<void> {
  const status = choose("--status", options.status, RunStatus.options);
  const filter = { status, issue: options.issue, agent: options.agent };
  const count = countOf(options);
  const client = await connect(options);
  const page = await collect((query) => client.listRuns({ ...filter, ...query }), count);
  const empty = Object.values(filter).some(Boolean) ? "No run matches." : "No runs yet.";
  printList(options, page, runColumns, empty);
}

export async function showRun(name: string | undefined, options: ApiFlags): Promise<void> {
  printResult(options, await findRun(await connect(options), name), describeRun);
}

export async function cancelRun(name: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  const { id } = await findRun(client, name);
  printResult(options, await client.cancelRun(id), describeCancel);
}

function describeCancel({
  id,
  status,
  nextRunId,
  changed = true,
}: RunView & { changed?: boolean }): Text {
  const run = ["run ", bold(shortId(id))];
  if (isLive(status))
    return [
      changed ? "Stopping " : "Already stopping ",
      run,
      ". It keeps its locks until its processes are gone.",
    ];
  if (nextRunId) {
    const next = suggest(`wakelock run cancel ${shortId(nextRunId)}`);
    return ["Nothing to cancel: ", run, " has ended, and another has its work: ", next];
  }
  if (changed && status === "parked") return ["Parked ", run, " no longer waits to be resumed."];
  if (changed && status === "cancelled") return ["Cancelled ", run, "."];
  return ["Nothing to cancel: ", run, " has ended as ", coloured(status), "."];
}
