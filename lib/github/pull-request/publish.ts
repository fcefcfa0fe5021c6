/** Pushes a run's branch and opens or updates its draft pull request. Safe to repeat. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.js";
import { exponentialBackoff } from "../../model/backoff.js";
import { minuteMs, secondMs } from "../../model/duration.js";
import type { IssueView } from "../../model/issue.js";
import { GitHubApi } from "../api.js";
import { GitHubError, RateLimited, SetupError } from "../errors.js";
import { clipCharacters } from "../markdown.js";
import { GitHubRepository, type NewPullRequest } from "../repository.js";
import { gitHubLimits, type PullRequest } from "../resources.js";
import { findGitHubToken } from "../token.js";
import { type Branch, type BranchOptions, listUncommitted, push, readBranch } from "./branch.js";
import { describe } from "./description.js";
import { type Destination, findDestination } from "./destination.js";
import { GitCli } from "./git.js";

export interface PublishOptions extends BranchOptions {
  readonly client: Client;
  readonly issue: string;
  readonly runId?: string;
  readonly cwd: string;
  readonly summary: string;
  readonly repo?: string;
  readonly apiUrl?: string;
  /** The branch to merge into. By default `baseRef`'s, else the repository's default branch. */
  readonly base?: string;
  /** Called with each progress message. */
  say(line: string): void;
}

interface Proposal {
  readonly options: PublishOptions;
  readonly issue: IssueView;
  readonly branch: Branch;
  readonly destination: Destination;
  readonly api: GitHubApi;
}

/** Within the default `commandTimeout`, so that a notice gives the cause and not a timeout. */
const retryForMs = 10 * minuteMs;
const backoffMs = exponentialBackoff(secondMs, retryForMs);
const maxTries = 5;
const filesListed = 20;

/** The pull request's URL, or undefined if there was nothing to propose. */
export async function publish(options: PublishOptions): Promise<string | undefined> {
  const { client, repo, apiUrl, remote } = options;
  const git = new GitCli(options.cwd);
  const branch = await readBranch(git, options);
  const issue = await client.getIssue(options.issue);
  await reportUncommitted(git, issue, options);
  if (!branch.hasCommits) return skip(options, branch);
  const remoteUrl = await git.tryRun("remote", "get-url", "--push", "--", remote);
  if (remoteUrl === undefined) {
    throw new SetupError(`There is no git remote "${remote}". Add it, or pass --remote NAME.`);
  }
  const destination = findDestination({ repo, apiUrl, remoteUrl, externalUrl: issue.externalUrl });
  const proposal = { options, issue, branch, destination, api: new GitHubApi(destination) };
  const url = (await withRetries(options, () => propose(proposal)))?.html_url;
  if (url && url !== issue.pullRequestUrl)
    await client.updateIssue(issue.id, { pullRequestUrl: url });
  return url;
}

function skip({ say }: PublishOptions, { name }: Branch): undefined {
  say(`${name} has no new commits, so there is nothing to push.`);
}

/** Reports uncommitted files in a comment too, as nobody reads a successful run's log. */
async function reportUncommitted(
  git: GitCli,
  issue: IssueView,
  { client, runId, say }: PublishOptions,
): Promise<void> {
  const files = await listUncommitted(git);
  if (files.length === 0) return;
  const count = files.length === 1 ? "1 file has" : `${files.length} files have`;
  const body = `${count} uncommitted changes, which stay in the worktree and were not pushed.`;
  say([body, ...files.slice(0, filesListed)].join("\n"));
  if (!runId) return;
  await client.createComment(issue.id, { body, idempotencyKey: `uncommitted:${runId}` });
}

async function propose(proposal: Proposal): Promise<PullRequest | undefined> {
  const { options, issue, branch, destination } = proposal;
  const { remote, summary, say } = options;
  const repository = await GitHubRepository.open(proposal.api, destination.repo);
  const { html_url, default_branch } = repository.info;
  const token = await findGitHubToken(destination.apiUrl);
  const git = new GitCli(options.cwd).withToken(new URL(html_url).origin, token);
  const base = await findTarget(git, options, default_branch);
  if ([base.name, default_branch].includes(branch.name)) {
    const fix = "Run this in an issue's own worktree (defaultMode: isolated_workspace).";
    throw new SetupError(`Refusing to push straight to ${branch.name}. ${fix}`);
  }
  const { pushedTo } = destination;
  const source = pushedTo ? await GitHubRepository.open(proposal.api, pushedTo) : repository;
  const head = `${source.info.full_name.split("/")[0]}:${branch.name}`;
  const earlier = await repository.listPullRequestsFrom(head);
  const open = earlier.find(({ state }) => state === "open");
  // Do not propose the same commits again after a squash merge, or after someone closed them.
  const [last] = earlier;
  if (!open && last && (await hasAllCommits(git, last, branch))) {
    say(`${last.html_url} is closed, and ${branch.name} has no commits since.`);
    return last;
  }
  if (!open && !(await git.isAhead(branch.tip, base.tip))) return skip(options, branch);
  if (await push(git, remote, branch)) say(`Pushed ${branch.name} to ${remote}.`);
  const closes = repository.numberOf(issue.externalUrl);
  const body = describe(open?.body ?? "", { identifier: issue.identifier, closes, summary });
  if (open) return body === open.body ? open : repository.updatePullRequestBody(open.number, body);
  const title = clipCharacters(issue.title, gitHubLimits.title);
  const { full_name: from } = source.info;
  const fork = from === repository.info.full_name ? {} : { head_repo: from };
  return create(repository, { title, body, head, ...fork, base: base.name, draft: true }, say);
}

async function hasAllCommits(git: GitCli, pull: PullRequest, branch: Branch): Promise<boolean> {
  const proposed = await git.findCommit(pull.head.sha);
  return proposed !== undefined && !(await git.isAhead(branch.tip, proposed));
}

async function findTarget(
  git: GitCli,
  { base, baseRef, remote }: PublishOptions,
  defaultBranch: string,
): Promise<{ name: string; tip: string }> {
  const names = base ? [base] : [...(baseRef ? [baseRef] : []), defaultBranch];
  for (const name of names) {
    const tip = await git.fetchTip(remote, name);
    if (tip) return { name, tip };
  }
  throw new SetupError(`${remote} has no branch ${names.at(-1)}. Push it, or pass --base BRANCH.`);
}

async function create(
  repository: GitHubRepository,
  request: NewPullRequest,
  say: PublishOptions["say"],
): Promise<PullRequest> {
  try {
    const created = await repository.createPullRequest(request);
    say(request.draft ? "Opened a draft pull request." : "Opened a pull request.");
    return created;
  } catch (error) {
    if (!(request.draft && isRefusal(error, /draft pull requests are not supported/i))) throw error;
    say("This repository's plan has no draft pull requests.");
    return create(repository, { ...request, draft: false }, say);
  }
}

function isRefusal(error: unknown, reason: RegExp): boolean {
  return error instanceof GitHubError && error.status === 422 && reason.test(error.message);
}

/** Each try reads GitHub again, since a write that seemed to fail may have succeeded. */
async function withRetries<T>({ say }: PublishOptions, attempt: () => Promise<T>): Promise<T> {
  const deadlineMs = Date.now() + retryForMs;
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof GitHubError)) throw error;
      const limited = error instanceof RateLimited;
      const isRetryable = limited || error.retryable || isRefusal(error, /already exists/i);
      const waitMs = limited ? error.untilMs - Date.now() : backoffMs(tries - 1);
      if (!isRetryable || tries === maxTries || Date.now() + waitMs > deadlineMs) throw error;
      say(`${error.message} Trying again.`);
      await sleep(Math.max(0, waitMs) + 1);
    }
  }
}
