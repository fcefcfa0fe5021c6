// Builds dist/: the compiled package, the config's JSON Schema, and the bundles.
import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildDashboard } from "./build-dashboard.mjs";
import { buildFunctions } from "./build-functions.mjs";
import { buildMcpSdk } from "./build-mcp-sdk.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

execFileSync("tsc", ["--incremental", "--tsBuildInfoFile", "dist/.tsbuildinfo"], {
  stdio: "inherit",
});
chmodSync("dist/lib/cli/main.js", 0o755);

const { configJsonSchema } = await import("../dist/lib/model/config.js");
writeFileSync("dist/config.schema.json", `${JSON.stringify(configJsonSchema(), null, 2)}\n`);

await buildMcpSdk();
await buildDashboard();
await buildFunctions();
