import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";

/** Replaces a file atomically. With `flush`, a power cut cannot leave it half written either. */
export function writeWholeFile(
  path: string,
  content: string | Buffer,
  { mode = 0o600, flush = false } = {},
): void {
  const draft = `${path}.${randomUUID()}.draft`;
  try {
    writeFileSync(draft, content, { mode, flush });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
