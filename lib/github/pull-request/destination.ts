import { SetupError } from "../errors.js";
import { parseRemoteUrl, parseThreadUrl } from "../urls.js";

export interface Sources {
  readonly repo?: string;
  readonly apiUrl?: string;
  readonly externalUrl: string | null;
  readonly remoteUrl: string;
}

export interface Destination {
  /** `owner/name` of the repository that gets the pull request. */
  readonly repo: string;
  readonly apiUrl: string;
  /** The remote's repository, if it goes by another name: a fork, or `repo` before a move. */
  readonly pushedTo?: string;
}

const publicHost = "github.com";

/** Takes the repository from the flags, else from the GitHub URL, else from the remote. */
export function findDestination({ repo, apiUrl, externalUrl, remoteUrl }: Sources): Destination {
  const remote = parseRemoteUrl(remoteUrl);
  const home = parseThreadUrl(externalUrl) ?? remote;
  const name = repo ?? home?.repo;
  if (name === undefined || !/^[\w.-]+\/[\w.-]+$/.test(name)) {
    throw new SetupError("Cannot tell which GitHub repository is meant. Pass --repo owner/name.");
  }
  // Never send the token to a host that was only guessed to be a GitHub server.
  if (apiUrl === undefined && home && home.host !== publicHost) {
    throw new SetupError(
      `Cannot tell where the GitHub API of ${home.host} is. Pass --api-url, such as ` +
        `https://${home.host}/api/v3, or https://api.${publicHost} if that name is an SSH alias.`,
    );
  }
  if (apiUrl !== undefined && !/^https?:\/\/\S+$/.test(apiUrl)) {
    throw new SetupError(`The API URL "${apiUrl}" must start with https://.`);
  }
  const pushedTo = remote?.repo === name ? undefined : remote?.repo;
  return { repo: name, apiUrl: apiUrl ?? `https://api.${publicHost}`, pushedTo };
}
