import { type CliCommand, callsApi } from "../command.js";

export function register(program: CliCommand): void {
  const command = program
    .command("pull-request")
    .summary("push this worktree's branch and open a draft pull request")
    .description(
      "Push this worktree's branch, open or update its draft pull request, and record the URL on " +
        "the issue. Made to be a finishCommand. It never force-pushes and is safe to repeat.",
    )
    .argument("[issue]", "the issue (default: the run's own)")
    .option("--repo <owner/name>", "the repository (default: the issue's, else the remote's)")
    .option("--api-url <url>", "GitHub's API, unless it is github.com (default: GITHUB_API_URL)")
    .option("--remote <name>", "where to push", "origin")
    .option("--base <branch>", "what to merge into (default: what the branch started from)")
    .examples("finishCommand: wakelock pull-request", "wakelock pull-request APP-12 --base next");
  callsApi(command).action(async (issue, options) =>
    (await import("../actions/pull-request.js")).openPullRequest(issue, options),
  );
}
