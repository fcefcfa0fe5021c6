import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchDirectory } from "../../support/scratch.js";
import { specOf } from "./invoke.js";

/** Run in a process of its own, which uses up its descriptors. */
const script = `
  import { openSync } from "node:fs";
  import { adapters } from "${join(import.meta.dirname, "../../../dist/lib/runner/adapters/adapters.js")}";
  const [spec, home] = [JSON.parse(process.argv[1]), process.argv[2]];
  const ignore = () => {};
  const context = { spec, services: [], writablePaths: [], resultFile: home + "/result.json", env: { HOME: home },
    write: ignore, redact: (text) => text, onState: ignore, onProgress: ignore };
  const invocations = [adapters.claude, adapters.codex, adapters.process].map((adapter) => adapter.invoke(context));
  const log = console.log.bind(console);
  log("ready");
  try { for (;;) openSync("/dev/null"); } catch {}
  for (const invocation of invocations) {
    invocation.onOutput("stdout", '{"type":"thread.started","thread_id":"s"}\\n{"type":"assistant","session_id":"s","message":{}}\\n');
    invocation.poll();
    log(await invocation.readResult({ exitCode: 0, signal: null }, false).then(JSON.stringify, (error) => error.code));
  }`;

it("lets an agent work on when the runner has no descriptors, and throws in place of a result", () => {
  const home = scratchDirectory();
  mkdirSync(join(home, ".claude/projects"), { recursive: true });
  writeFileSync(join(home, "result.json"), "{}");
  const node = [
    process.execPath,
    "--input-type=module",
    "-e",
    script,
    JSON.stringify(specOf("claude")),
    home,
  ];
  const output = execFileSync("sh", ["-c", 'ulimit -n 512; exec "$@"', "sh", ...node], {
    encoding: "utf8",
  });
  expect(output).toBe("ready\nEMFILE\nEMFILE\nEMFILE\n");
});
