import { type CliCommand, callsApi, lists } from "../command.js";

const actions = () => import("../actions/workspace.js");

export function register(program: CliCommand): void {
  const workspace = program
    .command("workspace")
    .description("list and prune worktrees")
    .examples("wakelock workspace list");

  lists(workspace.command("list").alias("ls").description("list worktrees, newest first"))
    .examples("wakelock workspace list")
    .action(async (options) => (await actions()).listWorkspaces(options));

  const prune = workspace
    .command("prune")
    .summary("remove the worktrees of closed issues now")
    .description(
      "Remove the worktrees of closed issues now. HEAD and uncommitted files are saved to a ref " +
        "first, and the branch stays.",
    )
    .argument("[issues...]", "only these issues' worktrees; a workspace's id works too")
    .option("--dry-run", "only show what would go");
  callsApi(prune)
    .examples("wakelock workspace prune --dry-run", "wakelock workspace prune APP-12")
    .action(async (names, options) => (await actions()).pruneWorkspaces(names, options));
}
