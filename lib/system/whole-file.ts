import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";

/** Nobody sees the file half written. With `flush`, not even after a power cut. */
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
