import { readFile } from "node:fs/promises";
import { GitHubError, SetupError } from "../../github/errors.js";
import { publish } from "../../github/pull-request/publish.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { note, print, printJson } from "../output.js";
import { ownIssueId, ownRunId } from "../references.js";

export interface PullRequestOptions extends ApiFlags {
  readonly repo?: string;
  readonly apiUrl?: string;
  readonly remote: string;
  readonly base?: string;
}

export async function openPullRequest(
  named: string | undefined,
  options: PullRequestOptions,
): Promise<void> {
  const issue = named ?? ownIssueId();
  if (issue === undefined) {
    throw new CliError("There is no issue to open a pull request for.", {
      hint: "Outside a run, name it: `wakelock pull-request APP-12`.",
    });
  }
  const summaryFile = variable("WAKELOCK_SUMMARY_FILE");
  const url = await publish({
    client: await connect(options),
    issue,
    runId: ownRunId(),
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
