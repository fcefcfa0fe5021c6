import { execFile } from "node:child_process";
import { SetupError } from "../errors.js";

interface GitOutput {
  readonly ok: boolean;
  readonly stdout: string;
  readonly stderr: string;
}

const maxOutputBytes = 64 * 1024 * 1024;

/** Runs git in one folder, with prompts disabled. */
export class GitCli {
  constructor(
    readonly cwd: string,
    private readonly settings: readonly string[] = [],
    private readonly env: Readonly<Record<string, string>> = {},
  ) {}

  /**
   * Answers `origin`'s password prompt with the token, since an isolated home has no credentials.
   * Other helpers are switched off for that origin: git would hand them the token to store.
   */
  withToken(origin: string, token: string): GitCli {
    const key = `credential.${origin}.helper`;
    const helper = `!f() { printf 'username=x-access-token\\npassword=%s\\n' "$GH_TOKEN"; }; f`;
    return new GitCli(this.cwd, ["-c", `${key}=`, "-c", `${key}=${helper}`], { GH_TOKEN: token });
  }

  /** The command's output. Throws with git's own words if it fails. */
  async run(...args: string[]): Promise<string> {
    const { ok, stdout, stderr } = await this.attempt(args);
    if (ok) return stdout;
    throw new SetupError(`\`git ${args[0]}\` failed in ${this.cwd}:\n${stderr}`);
  }

  /** Returns the command's output, or undefined if it fails. */
  async tryRun(...args: string[]): Promise<string | undefined> {
    const { ok, stdout } = await this.attempt(args);
    return ok ? stdout : undefined;
  }

  findCommit(revision: string): Promise<string | undefined> {
    const commit = `${revision}^{commit}`;
    return this.tryRun("rev-parse", "--verify", "--quiet", "--end-of-options", commit);
  }

  /** Whether `tip` has a commit that none of `others` has. */
  async isAhead(tip: string, ...others: (string | undefined)[]): Promise<boolean> {
    const known = others.flatMap((other) => other ?? []);
    return (await this.run("rev-list", "--max-count=1", tip, "--not", ...known, "--")) !== "";
  }

  /** The tip of a remote's branch, if it has that branch, with its commits fetched. */
  async fetchTip(remote: string, branch: string): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const lines = (await this.run("ls-remote", "--", remote, ref)).split("\n");
    const tip = lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
    if (tip === undefined || (await this.findCommit(tip))) return tip;
    // Write no ref, because other worktrees share the refs and may be in use.
    const quietly = ["--refmap=", "--no-write-fetch-head", "--no-tags", "--no-auto-gc"];
    await this.run("fetch", ...quietly, "--", remote, ref);
    return tip;
  }

  private attempt(args: readonly string[]): Promise<GitOutput> {
    const env = { ...process.env, ...this.env, GIT_TERMINAL_PROMPT: "0" };
    const options = { cwd: this.cwd, env, maxBuffer: maxOutputBytes };
    return new Promise((resolve, reject) => {
      const child = execFile("git", [...this.settings, ...args], options, (error, out, err) => {
        if (error && typeof error.code !== "number") reject(error);
        else resolve({ ok: !error, stdout: out.trimEnd(), stderr: err.trimEnd() });
      });
      child.stdin?.end();
    });
  }
}
