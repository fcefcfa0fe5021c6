import { join } from "node:path";
import { paginate } from "../client/client.js";
import { ApiError } from "../client/transport.js";
import type { CommentView, IssueView } from "../model/issue.js";
import { errorFields } from "../model/log.js";
import { createAccessChecks } from "./access.js";
import type { GitHubApi } from "./api.js";
import { CheckReader } from "./checks.js";
import { GitHubError, RateLimited } from "./errors.js";
import type { Poll } from "./poll.js";
import { GitHubRepository } from "./repository.js";
import type { GitHubIssue } from "./resources.js";
import { type BridgeState, openState } from "./state.js";
import { adoptIssue, syncIssue } from "./sync-issue.js";

export interface ProjectBridgeOptions
  extends Pick<Poll, "project" | "settings" | "client" | "log"> {
  readonly api: GitHubApi;
  readonly dataDirectory: string;
  readonly signal?: AbortSignal;
}

/** Wakelock issue ids, by GitHub issue number. */
type Links = Map<number, string>;

/** One project and its repository. */
export class ProjectBridge {
  private readonly accessChecks = createAccessChecks();
  /** Comments never change, so only new ones are read. A settled issue's entry is dropped. */
  private readonly commentCache = new Map<string, CommentView[]>();
  private readonly checks: CheckReader;
  private links: Links | undefined;
  private state: BridgeState | undefined;

  constructor(private readonly options: ProjectBridgeOptions) {
    this.checks = new CheckReader(options.log);
  }

  /**
   * Syncs every issue once. An error in one issue is logged, the others continue, and the result is
   * false. An error that would affect every issue is thrown.
   */
  async poll(): Promise<boolean> {
    const { project, settings, dataDirectory, log, signal } = this.options;
    const poll = await this.begin();
    this.state ??= await openState(join(dataDirectory, "github", `${project}.json`), log);
    this.links ??= await findLinks(poll);
    const [state, links] = [this.state, this.links];
    const labelled = await poll.repository.listLabelledIssues(settings.label);
    const unsettled = [...links].filter(([, id]) => !state.syncStateOf(id).settled);
    const numbers = [...labelled.map(({ number }) => number), ...unsettled.map(([each]) => each)];
    let complete = true;
    for (const number of new Set(numbers)) {
      try {
        // Fetch each issue separately, since paging through a changing list can skip one.
        await this.sync(poll, number, await poll.repository.getIssue(number), links, state);
      } catch (error) {
        if (signal?.aborted || stopsEveryIssue(error)) throw error;
        const githubIssue = `${settings.repo}#${number}`;
        log.error("An issue could not be brought up to date", {
          githubIssue,
          ...errorFields(error),
        });
        complete = false;
      } finally {
        await state.save();
      }
    }
    return complete;
  }

  private async begin(): Promise<Poll> {
    const { api, signal, ...shared } = this.options;
    const repository = await GitHubRepository.open(api, shared.settings.repo);
    return {
      ...shared,
      call: { signal },
      repository,
      canWrite: this.accessChecks(repository),
      checks: this.checks,
      readComments: (issue) => this.readComments(issue),
    };
  }

  private async sync(
    poll: Poll,
    number: number,
    remote: GitHubIssue | undefined,
    links: Links,
    state: BridgeState,
  ): Promise<void> {
    const id = links.get(number) ?? (remote && (await adoptIssue(poll, remote)));
    if (id === undefined) return;
    links.set(number, id);
    const syncState = state.syncStateOf(id);
    await syncIssue(poll, id, remote, syncState);
    if (syncState.settled) this.commentCache.delete(id);
  }

  private async readComments({ id, commentCount }: IssueView): Promise<CommentView[]> {
    const { client, signal } = this.options;
    const history = this.commentCache.get(id) ?? [];
    this.commentCache.set(id, history);
    const last = history.at(-1)?.number;
    if (commentCount <= (last ?? 0)) return history;
    const pages = paginate((cursor) =>
      client.listComments(id, { cursor: cursor ?? last?.toString() }, { signal }),
    );
    for await (const comment of pages) history.push(comment);
    return history;
  }
}

/** Reads the links from Wakelock's issues. If two link to one GitHub issue, the older wins. */
async function findLinks({ client, call, project, repository }: Poll): Promise<Links> {
  const links: Links = new Map();
  for await (const issue of paginate((cursor) => client.listIssues({ project, cursor }, call))) {
    const number = repository.numberOf(issue.externalUrl);
    // An agent must not be able to choose where the bridge posts.
    if (number !== undefined && issue.author.type === "person") links.set(number, issue.id);
  }
  return links;
}

/** A proxy may reject one issue because of its text, so a proxy's error does not stop the rest. */
function stopsEveryIssue(error: unknown): boolean {
  if (error instanceof ApiError) {
    return error.status === 0 || (error.status === 401 && error.fromEndpoint);
  }
  return (
    error instanceof RateLimited ||
    (error instanceof GitHubError && [0, 401].includes(error.status))
  );
}
