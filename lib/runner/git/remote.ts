import { minuteMs } from "../../model/duration.js";
import type { Env } from "../machine/programs.js";
import { errorOutputOf, invalidWorkspace, linesOf } from "./git.js";
import type { LocalRepository } from "./repository.js";

const listingTimeoutMs = minuteMs;

/** A repository's remote. If it cannot be reached, this shows it as it was last fetched. */
export interface Remote {
  readonly name: string;
  readonly defaultBranch: string | undefined;
  /** Why the remote could not be asked. */
  readonly problem: string | undefined;
  /** Fetches a branch and gives its commit. Undefined if the remote has no such branch. */
  fetchBranch(branch: string): Promise<string | undefined>;
  /** Fetches a tag, commit or other ref, and gives its commit, or else what git said. */
  fetchRef(ref: string): Promise<{ commit?: string | undefined; errorOutput?: string }>;
}

/** The remote that `baseRef` starts with, else `origin`, else the first. */
export function chooseRemote(
  names: readonly string[],
  baseRef: string | undefined,
): string | undefined {
  return (
    names.find((each) => baseRef?.replace(/^refs\/remotes\//, "").startsWith(`${each}/`)) ??
    (names.includes("origin") ? "origin" : names[0])
  );
}

export async function openRemote(
  repository: LocalRepository,
  baseRef: string | undefined,
  env: Env,
): Promise<Remote | undefined> {
  const git = repository.git.with(env);
  const name = chooseRemote(linesOf(await git.run(["remote"])), baseRef);
  if (name === undefined) return undefined;

  const tracking = `refs/remotes/${name}/`;
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", name];
  const listing = await git.attempt(["ls-remote", "--symref", "--", name, "HEAD", "refs/heads/*"], {
    timeoutMs: listingTimeoutMs,
  });
  if (listing.exitCode !== 0) {
    const problem = errorOutputOf(listing);
    git.context.log(
      `Could not reach ${name}, so what was last fetched from it is used: ${problem}`,
    );
    const head = await git.ask(["symbolic-ref", "--quiet", `${tracking}HEAD`]);
    return {
      name,
      problem,
      defaultBranch: head?.slice(tracking.length),
      fetchBranch: (branch) => git.resolveCommit(tracking + branch),
      fetchRef: async () => ({}),
    };
  }

  const rows = linesOf(listing.stdout).map((line) => line.split("\t"));
  const tips = new Map(rows.map(([commit, ref]) => [ref, commit]));
  return {
    name,
    problem: undefined,
    defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing.stdout)?.[1],
    async fetchBranch(branch) {
      const tip = tips.get(`refs/heads/${branch}`);
      if (tip === undefined) return undefined;
      return repository.exclusively(async () => {
        if ((await git.resolveCommit(tracking + branch)) === tip) return tip;
        const result = await git.attempt([...fetch, `+refs/heads/${branch}:${tracking}${branch}`]);
        // An agent's own fetch may have the ref locked. The commits arrive even then.
        const commit = await git.resolveCommit(result.exitCode === 0 ? tracking + branch : tip);
        if (commit) return commit;
        throw invalidWorkspace(`Could not fetch ${branch} from ${name}: ${errorOutputOf(result)}`);
      });
    },
    fetchRef: (ref) =>
      repository.exclusively(async () => {
        const result = await git.attempt([...fetch, ref]);
        if (result.exitCode !== 0) return { errorOutput: errorOutputOf(result) };
        return { commit: await git.resolveCommit("FETCH_HEAD") };
      }),
  };
}
