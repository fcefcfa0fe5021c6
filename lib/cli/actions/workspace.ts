import type { Client } from "../../client/client.js";
import { collect } from "../../client/client.js";
import { ApiError } from "../../client/transport.js";
import type { WorkspaceView } from "../../model/operations.js";
import { count, fromNow } from "../../model/phrases.js";
import type { ApiFlags, ListOptions } from "../command.js";
import { connect } from "../connect.js";
import { CliError, exitCodes } from "../errors.js";
import type { Column } from "../layout.js";
import { countOf, printList } from "../listing.js";
import { note, warn } from "../output.js";
import { bold, dim, red } from "../text.js";
import { coloured, withTilde } from "../views/words.js";

const columns: readonly Column<WorkspaceView>[] = [
  { header: "ISSUE", cell: (workspace) => bold(workspace.issueIdentifier) },
  // A worktree is `planned` until its first run ends, though it exists by then.
  { header: "STATE", cell: ({ state }) => coloured(state === "planned" ? "new" : state) },
  {
    header: "GOES",
    cell: ({ state, removeAt }) => state !== "removed" && removeAt && fromNow(removeAt),
  },
  { header: "BRANCH", cell: (workspace) => workspace.branch, shrinkTo: 16 },
  {
    header: "WHERE",
    cell: ({ state, path, savedRef }) => (state === "removed" ? savedRef : dim(withTilde(path))),
    shrinkTo: 16,
    keepsEnd: true,
  },
];

export async function listWorkspaces(options: ListOptions): Promise<void> {
  const limit = countOf(options);
  const client = await connect(options);
  const page = await collect((query) => client.listWorkspaces(query), limit);
  printList(options, page, columns, "No worktrees yet.");
  for (const { issueIdentifier, problem } of options.json ? [] : page.items) {
    if (problem) note(red(`${issueIdentifier} was not removed: `), problem);
  }
}

export async function pruneWorkspaces(
  names: string[],
  options: ApiFlags & { readonly dryRun?: boolean },
): Promise<void> {
  const client = await connect(options);
  const { items } = await collect((query) => client.listWorkspaces(query));
  const present = items.filter(({ state }) => state !== "removed");
  // `removeAt` is set once all of a worktree's issues are closed.
  const chosen =
    names.length > 0
      ? [...new Set(names.flatMap((name) => named(present, name)))]
      : present.filter(({ removeAt }) => removeAt !== null);
  const pruned = options.dryRun ? chosen : await prune(client, chosen);
  const empty = chosen.length > 0 ? "Nothing was pruned." : "No worktree has only closed issues.";
  printList(options, { items: pruned, nextCursor: null }, columns, empty);
  if (pruned.length === 0 || options.json) return;
  const verb = options.dryRun ? "Would remove" : "Removing";
  note(`${verb} ${count(pruned.length, "worktree")}. Work is saved to a ref first; branches stay.`);
}

function named(workspaces: readonly WorkspaceView[], name: string): WorkspaceView[] {
  const matches = workspaces.filter(({ id, issueIdentifier }) =>
    [id, issueIdentifier].some((known) => known.toLowerCase() === name.toLowerCase()),
  );
  if (matches.length > 0) return matches;
  const hint = "`wakelock workspace list` has them.";
  throw new CliError(`There is no worktree for ${name}.`, { exit: "notFound", hint });
}

/** Continues with the other worktrees when the API refuses to prune one. */
async function prune(client: Client, chosen: readonly WorkspaceView[]): Promise<WorkspaceView[]> {
  const pruned: WorkspaceView[] = [];
  for (const { id, issueIdentifier } of chosen) {
    try {
      pruned.push(await client.pruneWorkspace(id));
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409) || chosen.length === 1) throw error;
      warn(`${issueIdentifier}: ${error.message}`);
      process.exitCode = exitCodes.conflict;
    }
  }
  return pruned;
}
