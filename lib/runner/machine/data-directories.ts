import { createHash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPathOf } from "../../system/real-path.js";
import { shellQuote } from "../../system/shell-quote.js";
import { writeWholeFile } from "../../system/whole-file.js";
import { programs } from "./package-files.js";

export interface DataDirectories {
  /** Holds the runner's token and secrets, and so is hidden from a sandbox. */
  readonly dataDirectory: string;
  /** Holds homes, caches, managed directories, clones and worktrees. */
  readonly root: string;
  /** Holds the `wakelock` that goes on an agent's PATH. */
  readonly binDirectory: string;
}

/** The real paths of the data directory's folders, which need not exist yet. */
export function resolveDataDirectories(data: string): DataDirectories {
  const dataDirectory = realPathOf(resolve(data));
  const under = (name: string): string => realPathOf(join(dataDirectory, name));
  return { dataDirectory, binDirectory: under("bin"), root: under("work") };
}

/** Makes the folders, and the `wakelock` that goes on an agent's PATH. */
export function createDataDirectories(data: string): DataDirectories {
  const { dataDirectory, binDirectory, root } = resolveDataDirectories(data);
  for (const path of [dataDirectory, binDirectory, root, join(dataDirectory, "logs")]) {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  }
  const command = [process.execPath, programs.cli].map(shellQuote).join(" ");
  const script = `#!/bin/sh\nexec ${command} "$@"\n`;
  writeWholeFile(join(binDirectory, "wakelock"), script, { mode: 0o755 });
  return { dataDirectory, binDirectory, root };
}

/** Makes the folders again if the data directory was deleted under a live runner. */
export function restoreDataDirectories({ binDirectory, dataDirectory }: DataDirectories): void {
  if (!existsSync(join(binDirectory, "wakelock"))) createDataDirectories(dataDirectory);
}

/** Names a folder in a form that fits a file name or a container's label. */
export function folderId(path: string): string {
  return createHash("sha256").update(path).digest("hex").slice(0, 20);
}
