/** Builds the last release, which the bench and the compatibility tests run beside this tree. */
import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { packageRoot } from "../../lib/runner/machine/package-files.js";

/** Release 0.1.0. */
const commit = "b6e3c58c141ae9032bf4070f181ba6ddb76d5133";
export const baselineName = commit.slice(0, 7);

/** Returns what to do if git cannot give the baseline, as in a shallow clone or a tarball. */
export function whyNoBaseline() {
  const { status } = spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], {
    cwd: packageRoot,
  });
  if (status === 0) return undefined;
  return (
    `This builds commit ${baselineName}, which is not in this checkout's git history. In a ` +
    "shallow clone, run `git fetch --unshallow`. Without git history, clone the repository."
  );
}

/** Builds the baseline in the empty `folder`, with this tree's libraries. Returns its CLI. */
export function buildBaseline(folder: string) {
  const [archive, modules] = [join(folder, "source.tar"), join(packageRoot, "node_modules")];
  execFileSync("git", ["archive", "--output", archive, commit], { cwd: packageRoot });
  execFileSync("tar", ["-xf", archive], { cwd: folder });
  symlinkSync(modules, join(folder, "node_modules"));
  const env = { ...process.env, PATH: [join(modules, ".bin"), process.env.PATH].join(delimiter) };
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: folder, env, stdio: "inherit" });
  return join(folder, "dist/lib/cli/main.js");
}
