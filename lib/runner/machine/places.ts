import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../execution/job.js";
import { programs } from "../package-files.js";
import { writeWholeFile } from "../whole-file.js";

/** Makes the data directory's folders, and the `wakelock` that goes on an agent's PATH. */
export function preparePlaces(data: string): Places {
  const make = (path: string) => {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return realpathSync.native(path);
  };
  const dataDirectory = make(data);
  const binDirectory = make(join(dataDirectory, "bin"));
  const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;
  const script = `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(programs.cli)} "$@"\n`;
  writeWholeFile(join(binDirectory, "wakelock"), script, { mode: 0o755 });
  return { dataDirectory, binDirectory, root: make(join(dataDirectory, "work")) };
}
