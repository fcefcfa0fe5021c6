import { readFile } from "node:fs/promises";
import type { Command } from "commander";
import { type ApiOptions, callsApi, examples } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { note, print, printJson } from "../output.js";

interface Options extends ApiOptions {
  readonly repo?: string;
  readonly apiUrl?: string;
  readonly remote: string;
  readonly base?: string;
}

export function register(program: Command): void {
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
    .addHelpText(
      "after",
      examples("finishCommand: wakelock pull-request", "wakelock pull-request APP-12 --base next"),
    );
  callsApi(command).action(run);
}

async function run(named: string | undefined, options: Options): Promise<void> {
  const issue = named ?? variable("WAKELOCK_ISSUE_ID");
  if (issue === undefined) {
    throw new CliError("There is no issue to open a pull request for.", {
      hint: "Outside a run, name it: `wakelock pull-request APP-12`.",
    });
  }
  const { publish } = await import("../../github/pull-request/publish.js");
  const { GitHubError, SetupError } = await import("../../github/errors.js");
  const summaryFile = variable("WAKELOCK_SUMMARY_FILE");
  const url = await publish({
    client: await connect(options),
    issue,
    runId: variable("WAKELOCK_RUN_ID"),
    cwd: process.cwd(),
    summary: summaryFile ? await readFile(summaryFile, "utf8") : "",
    branch: variable("WAKELOCK_BRANCH"),
    baseRef: variable("WAKELOCK_BASE_REF"),
    remote: options.remote,
    repo: options.repo,
    apiUrl: options.apiUrl ?? variable("GITHUB_API_URL"),
    base: options.base,
    say: note,
  }).catch((cause: unknown) => {
    const expected = cause instanceof SetupError || cause instanceof GitHubError;
    throw expected ? new CliError(cause.message, { exit: "failed", cause }) : cause;
  });
  if (options.json) printJson({ pullRequestUrl: url ?? null });
  else if (url) print(url);
}

function variable(name: string): string | undefined {
  return process.env[name] || undefined;
}
