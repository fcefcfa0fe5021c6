import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { unless } from "./os-error.js";

const unresolvable = ["ENOENT", "ENOTDIR", "EACCES", "ELOOP", "ENAMETOOLONG"];
const maxLinks = 40;

/** Resolves symbolic links like `realpath`, even if `path` or a link's target does not exist. */
export function realPathOf(path: string, linksLeft = maxLinks): string {
  const real = unless(unresolvable, () => realpathSync.native(path));
  if (real !== undefined) return real;
  if (dirname(path) === path) return path;
  const parent = realPathOf(dirname(path), linksLeft);
  const here = join(parent, basename(path));
  const target = unless([...unresolvable, "EINVAL"], () => readlinkSync(here));
  if (target === undefined || linksLeft === 0) return here;
  return realPathOf(resolve(parent, target), linksLeft - 1);
}
