import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPathOf } from "../../system/real-path.js";
import { shellQuote } from "../../system/shell-quote.js";
import { writeWholeFile } from "../../system/whole-file.js";
import type { DataDirectories } from "../processes/run-context.js";
import { programs } from "./package-files.js";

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

/** For a data directory that was deleted under a live runner. */
export function restoreDataDirectories(directories: DataDirectories): void {
  if (!existsSync(join(directories.binDirectory, "wakelock")))
    createDataDirectories(directories.dataDirectory);
}
