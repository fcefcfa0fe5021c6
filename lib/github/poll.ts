import type { Client } from "../client/client.js";
import type { Project } from "../model/config.js";
import type { CommentView, IssueView } from "../model/issue.js";
import type { Log } from "../model/log.js";
import type { CanWrite } from "./access.js";
import type { CheckReader } from "./checks.js";
import type { GitHubRepository } from "./repository.js";

export type GitHubSettings = NonNullable<Project["github"]>;

/** What one poll of one project works with. */
export interface Poll {
  readonly project: string;
  readonly settings: GitHubSettings;
  readonly client: Client;
  /** The options to pass with every call of `client`. */
  readonly call: { readonly signal?: AbortSignal };
  readonly repository: GitHubRepository;
  readonly canWrite: CanWrite;
  readonly checks: CheckReader;
  readonly log: Log;
  /** All of an issue's Wakelock comments, oldest first. */
  readComments(issue: IssueView): Promise<readonly CommentView[]>;
}
