import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkImports } from "../../scripts/check-imports.mjs";

function project(files) {
  const root = mkdtempSync(join(tmpdir(), "wakelock-imports-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const top of ["lib", "functions", "infra"]) mkdirSync(join(root, top));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  return root;
}

test("the project keeps its own rules", () => {
  expect(checkImports(".")).toEqual([]);
});

test.each([
  'import type { A } from "../../plane/a.js";',
  'import {\n  a,\n} from "../../plane/a.js";',
  'import "../../plane/a.js";',
  'export * from "../../plane/a.js";',
  'await import(\n  "../../plane/a.js"\n);',
])("%j is refused in a lower folder", (text) => {
  expect(checkImports(project({ "lib/rules/deep/a.ts": text }))).toEqual([
    "lib/rules/deep/a.ts imports lib/plane/a.js, but lib/rules may import lib/model.",
  ]);
});

test("a new folder fails the command, and so does importing it", () => {
  const cwd = project({ "lib/new/a.ts": "", "lib/cli/a.ts": 'import "../new/a.js";' });
  const script = resolve("scripts/check-imports.mjs");
  const { status, stderr } = spawnSync(process.execPath, [script], { cwd, encoding: "utf8" });
  expect(status).toBe(1);
  expect(stderr).toContain("lib/new/a.ts is in no known folder");
  expect(stderr).toContain("lib/cli/a.ts imports lib/new/a.js");
});

test("ordered subfolders import only earlier ones, and hold every file", () => {
  const root = project({
    "lib/x/first/a.ts": 'import "./b.js"; import "../second/a.js";',
    "lib/x/second/a.ts": 'import "../first/a.js";',
    "lib/x/loose.ts": "",
    "lib/x/third/a.ts": "",
  });
  expect(checkImports(root, { "lib/x": [] }, { "lib/x": ["first", "second"] })).toEqual([
    expect.stringContaining("lib/x/first/a.ts imports lib/x/second/a.js, which comes later"),
    expect.stringContaining("lib/x/loose.ts is in no known subfolder"),
    expect.stringContaining("lib/x/third/a.ts is in no known subfolder"),
  ]);
});
