// Bundles the MCP SDK into the module that imports it. As a dependency it would install 13 MiB,
// nearly all of it source maps, types and second copies for other module systems.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const bundled = [
  "@modelcontextprotocol/server",
  "@modelcontextprotocol/core",
  "@opentelemetry/api",
];

export async function buildMcpSdk() {
  const licences = bundled.map(
    (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
  );
  await build({
    entryPoints: ["lib/cli/mcp/sdk.ts"],
    outdir: "dist/lib/cli/mcp",
    bundle: true,
    platform: "node",
    format: "esm",
    target: "node20",
    // The SDK reads the tools' schemas, so both must use the same copy.
    external: ["zod"],
    footer: { js: `/*!\n${licences.join("\n")}*/` },
    logLevel: "warning",
  });
}
