// Regenerates test/github/fixtures from an unpacked copy of the npm package @octokit/openapi.
// test/github/fixtures/README.md has the commands.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const operationIds = [
  "repos/get",
  "repos/get-collaborator-permission-level",
  "issues/list-for-repo",
  "issues/get",
  "issues/update",
  "issues/list-events",
  "issues/list-comments",
  "issues/create-comment",
  "pulls/list",
  "pulls/get",
  "checks/list-for-ref",
  "repos/get-combined-status-for-ref",
  "pulls/create",
  "pulls/update",
  "pulls/list-reviews",
  "pulls/list-review-comments",
];

const [source] = process.argv.slice(2);
if (!source) throw new Error("Name the folder that @octokit/openapi was unpacked to.");
const whole = JSON.parse(readFileSync(join(source, "generated/api.github.com.json"), "utf8"));
const extract = { openapi: whole.openapi, info: whole.info, paths: {}, components: {} };

/** Copies a node without its prose, and brings in whatever it refers to. */
function take(node, parentKey) {
  if (Array.isArray(node)) return node.map((item) => take(item));
  if (node === null || typeof node !== "object") return node;
  if (typeof node.$ref === "string") include(node.$ref);
  const isProse = (key) => /^(description|summary|example|externalDocs|tags|x-.*)$/.test(key);
  const kept = Object.entries(node).filter(([key]) => parentKey === "properties" || !isProse(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, take(value, key)]));
}

function include(ref) {
  const [, , section, name] = ref.split("/");
  extract.components[section] ??= {};
  const taken = extract.components[section];
  if (name in taken) return;
  // Reserved first, because schemas refer to each other in circles.
  taken[name] = null;
  const original = whole.components[section][name];
  taken[name] = section === "examples" ? original : take(original);
}

for (const [path, methods] of Object.entries(whole.paths)) {
  for (const [method, operation] of Object.entries(methods)) {
    if (!operationIds.includes(operation.operationId)) continue;
    extract.paths[path] = { ...extract.paths[path], [method]: take(operation) };
  }
}

const fixtures = new URL("../test/github/fixtures/", import.meta.url);
writeFileSync(new URL("openapi.json", fixtures), `${JSON.stringify(extract)}\n`);
copyFileSync(join(source, "LICENSE"), new URL("LICENSE", fixtures));
