import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export const packageRoot = dirname(createRequire(import.meta.url).resolve("wakelock/package.json"));

/** The programs that the runner starts. They come from dist/, even when it runs from source. */
export const programs = {
  cli: join(packageRoot, "dist/lib/cli/main.js"),
  guard: join(packageRoot, "dist/lib/runner/guard/main.js"),
  takeover: join(packageRoot, "dist/lib/runner/takeover/main.js"),
} as const;
