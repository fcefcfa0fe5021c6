/** What a pattern of `copyFiles` means, for the config's checks, the runner and `doctor`. */
import { posix } from "node:path";

/** Returns the reason why `pattern` cannot name files of a checkout, if there is one. */
export function whyNotCopyable(pattern: string): string | undefined {
  const [first] = posix.normalize(pattern).split("/");
  if (posix.isAbsolute(pattern) || first === "~" || first === "..") {
    return "is outside the checkout. Give a path from its top, or copy the file in provisionCommand.";
  }
  if (first === ".") return "is the whole checkout. Name the files, such as .env.";
  if (first === ".git") return "is git's own data, which worktrees share already. Remove it.";
  if (pattern.startsWith("!")) return "cannot exclude files. Name the ones to copy.";
  return undefined;
}

/** Git's arguments to list the ignored files that match `pattern`, or are in a folder that does. */
export function listIgnoredArguments(pattern: string): string[] {
  const path = posix.normalize(pattern).replace(/\/$/, "");
  const pathspecs = [`:(glob)${path}`, `:(glob)${path}/**`];
  return ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...pathspecs];
}
