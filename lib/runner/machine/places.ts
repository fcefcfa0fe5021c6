import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../system/shell-quote.js";
import { writeWholeFile } from "../../system/whole-file.js";
import type { Places } from "../execution/job.js";
import { programs } from "../package-files.js";

/** Makes the data directory's folders, and the `wakelock` that goes on an agent's PATH. */
export function preparePlaces(data: string): Places {
  const make = (path: string): string => {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return realpathSync.native(path);
  };
  const dataDirectory = make(data);
  const binDirectory = make(join(dataDirectory, "bin"));
  const command = [process.execPath, programs.cli].map(shellQuote).join(" ");
  const script = `#!/bin/sh\nexec ${command} "$@"\n`;
  writeWholeFile(join(binDirectory, "wakelock"), script, { mode: 0o755 });
  return { dataDirectory, binDirectory, root: make(join(dataDirectory, "work")) };
}
