export interface RepositoryAddress {
  readonly host: string;
  /** `owner/name` */
  readonly repo: string;
}

/** An issue or a pull request. */
export interface Thread extends RepositoryAddress {
  readonly number: number;
}

/** GitHub ignores letter case in the names of users, repositories and labels. */
export function sameName(a: string | null | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}

export function parseThreadUrl(url: string | null | undefined): Thread | undefined {
  const pattern = /^https?:\/\/([^/]+)\/([\w.-]+\/[\w.-]+)\/(?:issues|pull)\/(\d+)(?:[/?#]|$)/;
  const [, host, repo, number] = pattern.exec(url ?? "") ?? [];
  return host && repo ? { host: host.toLowerCase(), repo, number: Number(number) } : undefined;
}

/** Reads the HTTP, SSH and scp-like forms of a git remote. A local path gives undefined. */
export function parseRemoteUrl(url: string): RepositoryAddress | undefined {
  const withScheme = /^(?:https?|ssh|git):\/\/(?:[^/]*@)?([^/]+)\/(.*)$/;
  const scpLike = /^(?:[^/]*@)?([^/:]+):(?!\/\/)\/?(.*)$/;
  const [, host, path = ""] = withScheme.exec(url) ?? scpLike.exec(url) ?? [];
  const repo = /^([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(path)?.[1];
  return host && repo ? { host: host.toLowerCase(), repo } : undefined;
}
