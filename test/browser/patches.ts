/** Real patches, made by git, and the report of a run that ends with one. */
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Inspection } from "../../lib/model/change.js";
import { clipBytes } from "../../lib/model/fields.js";
import { limits } from "../../lib/model/limits.js";
import { commit, inspection, type Started } from "../support/delivery.js";
import { createRepository, git, scratchDirectory } from "../support/scratch.js";
import { write } from "../support/site.js";
import type { World } from "../support/world.js";

type Files = Record<string, string | null>;

/** The change from `before` to `after`, in which null deletes a file. */
export function patchOf(before: Files, after: Files) {
  const folder = createRepository(join(scratchDirectory(), "repo"));
  for (const files of [before, after]) {
    for (const [name, text] of Object.entries(files)) {
      if (text === null) rmSync(join(folder, name));
      else write(folder, name, text);
    }
    git(folder, "add", "--all");
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Work");
  }
  const diff = (...flags: string[]) =>
    execFileSync("git", ["diff-tree", "-r", ...flags, "HEAD~", "HEAD"], {
      cwd: folder,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
  const rows = diff("-z", "--numstat").split("\0").slice(0, -1);
  const files = rows
    .map((row) => row.split("\t"))
    .map(([added, removed, path]) => ({
      path: path!,
      insertions: Number(added) || 0,
      deletions: Number(removed) || 0,
    }));
  return { text: diff("--patch", "--find-renames"), files };
}

interface Report {
  readonly head: string;
  readonly patch: ReturnType<typeof patchOf>;
  readonly summary?: string;
  readonly output?: string;
  readonly change?: Partial<Inspection>;
}

/** Ends an assignee's run with a commit that passes `verify`, and uploads its diff. */
export async function deliver(world: World, run: Started, report: Report) {
  const { head, patch, summary, output = "", change } = report;
  const stored = clipBytes(patch.text, limits.diffBytes);
  let offset = 0;
  for (let rest = stored; rest !== ""; ) {
    const text = clipBytes(rest, limits.logChunkBytes);
    await world.runnerApi.appendDiff(run.id, { leaseId: run.leaseId, offset, text });
    offset += Buffer.byteLength(text);
    rest = rest.slice(text.length);
  }
  const sum = (field: "insertions" | "deletions") =>
    patch.files.reduce((total, file) => total + file[field], 0);
  const measured = {
    ...{ diffBytes: offset, diffIsCut: stored !== patch.text },
    ...{ files: patch.files.slice(0, limits.changedFiles), filesChanged: patch.files.length },
    ...{ insertions: sum("insertions"), deletions: sum("deletions") },
  };
  await run.finish({
    change: inspection(head, { ...measured, ...change }),
    verification: run.verify && { passed: true, head: commit(head), output },
    usage: { costUsd: 0.84, tokens: 212_000 },
    worktreeMade: true,
    summary,
  });
}
