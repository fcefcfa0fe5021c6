import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { secondMs } from "../model/duration.js";
import { SetupError } from "./errors.js";

/** `gh` may wait on a locked keyring. */
const ghTimeoutMs = 30 * secondMs;

/** `GH_TOKEN`, else `GITHUB_TOKEN`, else the login that `gh` holds for the API's host. */
export async function findGitHubToken(apiUrl: string): Promise<string> {
  const given = process.env.GH_TOKEN?.trim() || process.env.GITHUB_TOKEN?.trim();
  const token = given || (await readGhToken(new URL(apiUrl).host.replace(/^api\./, "")));
  // `fetch` would refuse it too, but with a message that quotes the token.
  if (/^[!-~]+$/.test(token)) return token;
  throw new SetupError("The GitHub token is empty or has a stray character. Set GH_TOKEN again.");
}

async function readGhToken(host: string): Promise<string> {
  try {
    const args = ["auth", "token", "--hostname", host];
    const { stdout } = await promisify(execFile)("gh", args, { timeout: ghTimeoutMs });
    return stdout.trim();
  } catch (cause) {
    const fix = `Set GH_TOKEN, or run \`gh auth login --hostname ${host}\`.`;
    throw new SetupError(`There is no GitHub token for ${host}. ${fix}`, { cause });
  }
}
