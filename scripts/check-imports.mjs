// Checks the direction of imports between folders. `npm run lint` runs it from the project's root.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** What each folder may import, besides itself. A folder that is not listed fails the check. */
const allowedImports = {
  "lib/model": [],
  "lib/system": [],
  "lib/rules": ["lib/model"],
  "lib/plane": ["lib/model", "lib/rules"],
  "lib/api": ["lib/model", "lib/rules", "lib/plane"],
  "lib/aws": ["lib/model", "lib/plane"],
  "lib/embedded": ["lib/model", "lib/plane", "lib/system"],
  "lib/client": ["lib/model"],
  "lib/runner": ["lib/model", "lib/client", "lib/system"],
  "lib/github": ["lib/model", "lib/client", "lib/system"],
  "lib/dashboard": ["lib/model", "lib/client"],
  "lib/cli": [
    "lib/model",
    "lib/system",
    "lib/rules",
    "lib/plane",
    "lib/api",
    "lib/aws",
    "lib/embedded",
    "lib/client",
    "lib/runner",
    "lib/github",
  ],
  functions: ["lib/model", "lib/plane", "lib/api", "lib/aws"],
  infra: ["lib/model", "lib/plane", "lib/aws"],
};

/**
 * Folders whose subfolders have an order. A subfolder may import only earlier ones, and every file
 * must be in a listed subfolder or be listed itself.
 */
const subfolderOrders = {
  "lib/plane": [
    "ports",
    "store",
    "replies",
    "outbox",
    "accounts",
    "issues",
    "admission",
    "runs",
    "results",
    "wakes",
    "runners",
    "requests",
    "archive",
    "reports",
    "handlers",
  ],
  "lib/runner": [
    "guard",
    "ports",
    "supervisor",
    "machine",
    "logs",
    "processes",
    "git",
    "adapters",
    "environments",
    "workspaces",
    "merge",
    "runs",
    "runner",
    "kubernetes",
    "takeover",
    "serving",
  ],
};

/** Biome has checked the quotes. This matches static, dynamic and type imports, and re-exports. */
const relativeImport = /\b(?:from|import)\s*\(?\s*["`](\.\.?\/[^"`]*)/g;

/** Returns a message for each file under `root` that breaks a rule. */
export function checkImports(root, allowed = allowedImports, orders = subfolderOrders) {
  const folderOf = (path) => Object.keys(allowed).find((folder) => path.startsWith(`${folder}/`));
  const subfolderOf = (path, folder) => path.slice(folder.length + 1).split(/[/.]/)[0];

  function* checkFile(file) {
    const folder = folderOf(file);
    if (folder === undefined) {
      return yield `${file} is in no known folder. Add its folder to allowedImports.`;
    }
    const order = orders[folder];
    const rankOf = (path) => order.indexOf(subfolderOf(path, folder));
    if (order && rankOf(file) === -1) {
      return yield `${file} is in no known subfolder. Move it, or add that to subfolderOrders.`;
    }
    for (const [, specifier] of readFileSync(join(root, file), "utf8").matchAll(relativeImport)) {
      const target = join(dirname(file), specifier);
      if (folderOf(target) !== folder && !allowed[folder].includes(folderOf(target))) {
        const others = allowed[folder].join(", ") || "no other folder";
        yield `${file} imports ${target}, but ${folder} may import ${others}.`;
      } else if (order && folderOf(target) === folder && rankOf(target) > rankOf(file)) {
        yield `${file} imports ${target}, which comes later in the order ${order.join(", ")}.`;
      }
    }
  }

  return ["lib", "functions", "infra"]
    .flatMap((top) => readdirSync(join(root, top), { recursive: true }).map((f) => join(top, f)))
    .filter((file) => /\.[cm]?[jt]sx?$/.test(file))
    .sort()
    .flatMap((file) => [...checkFile(file)]);
}

if (process.argv[1] === import.meta.filename) {
  const problems = checkImports(".");
  for (const problem of problems) console.error(problem);
  if (problems.length > 0) {
    console.error("The rules are in scripts/check-imports.mjs.");
    process.exitCode = 1;
  }
}
