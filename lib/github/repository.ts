import * as z from "zod";
import type { GitHubApi } from "./api.js";
import { SetupError, unlessGone } from "./errors.js";
import {
  type CheckRun,
  CheckRunPage,
  CombinedStatus,
  type CommitStatus,
  GitHubComment,
  GitHubIssue,
  IssueEvent,
  Permission,
  PullRequest,
  RepositoryInfo,
  Review,
  ReviewComment,
} from "./resources.js";
import { parseThreadUrl, sameName } from "./urls.js";

export interface NewPullRequest {
  readonly title: string;
  readonly body: string;
  /** `owner:branch` */
  readonly head: string;
  /** `owner/name` of a fork. If it has the repository's own owner, `head` alone cannot name it. */
  readonly head_repo?: string;
  readonly base: string;
  readonly draft: boolean;
}

/** REST does not say whether an issue's body was edited. */
const lastEditQuery = "query ($id: ID!) { node(id: $id) { ... on Issue { lastEditedAt } } }";
const LastEdit = z.object({ node: z.object({ lastEditedAt: z.string().nullable() }) });

/** Every call that Wakelock makes to GitHub. */
export class GitHubRepository {
  private readonly path: string;

  private constructor(
    private readonly api: GitHubApi,
    private readonly givenName: string,
    readonly info: RepositoryInfo,
  ) {
    this.path = `/repos/${info.full_name}`;
  }

  /** `name` is `owner/name`, in any letter case, and may be from before a rename. */
  static async open(api: GitHubApi, name: string): Promise<GitHubRepository> {
    const info = await unlessGone(api.get(`/repos/${name}`, RepositoryInfo));
    if (info) return new GitHubRepository(api, name, info);
    const fix = "Check the name, and that the token may read that repository.";
    throw new SetupError(`GitHub shows this token no repository ${name}. ${fix}`);
  }

  /** The number in the URL of an issue or pull request, if it is one of this repository's. */
  numberOf(url: string | null): number | undefined {
    const thread = parseThreadUrl(url);
    if (thread?.host !== new URL(this.info.html_url).host) return undefined;
    const isHere = [this.info.full_name, this.givenName].some((n) => sameName(n, thread.repo));
    return isHere ? thread.number : undefined;
  }

  async canWrite(login: string): Promise<boolean> {
    const path = `${this.path}/collaborators/${encodeURIComponent(login)}/permission`;
    const { permission } = (await unlessGone(this.api.get(path, Permission))) ?? {};
    // Here GitHub reports `maintain` as `write`, and `triage` as `read`.
    return permission === "admin" || permission === "write";
  }

  /** Lists open issues, oldest first, without the pull requests that GitHub includes. */
  async listLabelledIssues(label: string): Promise<GitHubIssue[]> {
    const query = { labels: label, state: "open", sort: "created", direction: "asc" };
    const issues = await this.api.list(`${this.path}/issues`, GitHubIssue, query);
    return issues.filter((issue) => !issue.pull_request);
  }

  /** Returns undefined if the issue was deleted, or transferred to another repository. */
  async getIssue(number: number): Promise<GitHubIssue | undefined> {
    const issue = await unlessGone(this.api.get(`${this.path}/issues/${number}`, GitHubIssue));
    return issue && this.numberOf(issue.html_url) === number ? issue : undefined;
  }

  /** Lists an issue's events, oldest first. */
  async listEvents(number: number): Promise<IssueEvent[]> {
    const events = await this.api.list(`${this.path}/issues/${number}/events`, IssueEvent);
    return events.toSorted((a, b) => a.id - b.id);
  }

  async getBodyEditedAt({ node_id: id }: GitHubIssue): Promise<string | null> {
    return (await this.api.graphql(lastEditQuery, { id }, LastEdit)).node.lastEditedAt;
  }

  async closeIssue(number: number): Promise<void> {
    const change = { state: "closed", state_reason: "completed" };
    await this.api.write("PATCH", `${this.path}/issues/${number}`, change, GitHubIssue);
  }

  /** The conversation of an issue or a pull request. */
  listComments(number: number): Promise<GitHubComment[]> {
    return this.api.list(`${this.path}/issues/${number}/comments`, GitHubComment);
  }

  createComment(number: number, body: string): Promise<GitHubComment> {
    return this.api.write(
      "POST",
      `${this.path}/issues/${number}/comments`,
      { body },
      GitHubComment,
    );
  }

  listReviews(number: number): Promise<Review[]> {
    return this.api.list(`${this.path}/pulls/${number}/reviews`, Review);
  }

  listReviewComments(number: number): Promise<ReviewComment[]> {
    return this.api.list(`${this.path}/pulls/${number}/comments`, ReviewComment);
  }

  getPullRequest(number: number): Promise<PullRequest | undefined> {
    return unlessGone(this.api.get(`${this.path}/pulls/${number}`, PullRequest));
  }

  /** Lists the latest run of each check on a commit. */
  listCheckRuns(commit: string): Promise<CheckRun[]> {
    const path = `${this.path}/commits/${commit}/check-runs`;
    return this.api.listWrapped(path, CheckRunPage, (page) => page.check_runs, {
      filter: "latest",
    });
  }

  /** Lists the latest status of each context on a commit. */
  listStatuses(commit: string): Promise<CommitStatus[]> {
    const path = `${this.path}/commits/${commit}/status`;
    return this.api.listWrapped(path, CombinedStatus, (page) => page.statuses);
  }

  /** Lists pull requests in any state, newest first. `head` is `owner:branch`. */
  listPullRequestsFrom(head: string): Promise<PullRequest[]> {
    return this.api.list(`${this.path}/pulls`, PullRequest, { head, state: "all" });
  }

  createPullRequest(request: NewPullRequest): Promise<PullRequest> {
    return this.api.write("POST", `${this.path}/pulls`, request, PullRequest);
  }

  updatePullRequestBody(number: number, body: string): Promise<PullRequest> {
    return this.api.write("PATCH", `${this.path}/pulls/${number}`, { body }, PullRequest);
  }
}
