/** Bundles the simulator with the production code, or with a mutant of it. */
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import * as esbuild from "esbuild";

export type Simulator = typeof import("./simulator.js");

/** A piece of a source file, and what to put in its place. Any white space matches any other. */
export type Edit = readonly [file: string, piece: string, replacement: string];

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Throws unless each edit's piece occurs exactly once, so a mutant cannot quietly stop being one. */
export async function build(edits: readonly Edit[] = []): Promise<Simulator> {
  const unused = new Set(edits);
  const mutate: esbuild.Plugin = {
    name: "mutate",
    setup(bundler) {
      const names = edits.map(([file]) => escaped(file.slice(file.lastIndexOf("/") + 1)));
      bundler.onLoad({ filter: new RegExp(`(${names.join("|")})$`) }, async ({ path }) => {
        const own = edits.filter(([file]) => file === relative(root, path).replaceAll(sep, "/"));
        for (const edit of own) unused.delete(edit);
        return { contents: own.reduce(edited, await readFile(path, "utf8")), loader: "ts" };
      });
    },
  };
  const { outputFiles } = await esbuild.build({
    absWorkingDir: root,
    entryPoints: ["test/simulation/simulator.ts"],
    inject: ["test/simulation/world/plain-response.ts"],
    plugins: edits.length > 0 ? [mutate] : [],
    external: ["zod"],
    bundle: true,
    write: false,
    platform: "node",
    format: "cjs",
    logLevel: "silent",
  });
  for (const [file] of unused) throw new Error(`A mutant edits ${file}, which is not bundled.`);

  const module = { exports: {} };
  const load = compileFunction(outputFiles[0]!.text, ["module", "require"], { filename: "bundle" });
  load(module, createRequire(import.meta.url));
  return module.exports as Simulator;
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function edited(source: string, [file, piece, replacement]: Edit): string {
  const parts = source.split(new RegExp(escaped(piece).replace(/\s+/g, "\\s*")));
  if (parts.length === 2) return parts.join(replacement);
  throw new Error(`${file} has \`${piece}\` ${parts.length - 1} times. Update the mutant.`);
}
