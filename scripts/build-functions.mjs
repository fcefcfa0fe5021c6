// Bundles each Lambda function into dist/functions/NAME, where the CDK construct finds it.
import { cpSync, existsSync, rmSync } from "node:fs";
import { build } from "esbuild";

const names = ["wake", "claim", "recovery", "sweep", "api"];

// The SDK imports these only when it finds no credentials in the environment, where Lambda always
// puts them. Left in, they would be parsed on every cold start.
const otherCredentialSources = [
  ...["http", "ini", "process", "sso", "web-identity"].map(
    (source) => `@aws-sdk/credential-provider-${source}`,
  ),
  "@smithy/credential-provider-imds",
];

/** Call it after the dashboard is built: the api function carries that. */
export async function buildFunctions() {
  await build({
    entryPoints: names.map((name) => ({ in: `functions/${name}.ts`, out: `${name}/index` })),
    outdir: "dist/functions",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    minify: true,
    // Short lines, so that a stack trace in the log points somewhere.
    lineLimit: 200,
    platform: "node",
    format: "esm",
    // The tests run the bundles on the oldest Node that Wakelock supports.
    target: "node20",
    // The SDK's ES modules can be tree-shaken, and its CommonJS cannot.
    mainFields: ["module", "main"],
    // bowser is only for browsers, but tree shaking never removes a dynamic import.
    external: [...otherCredentialSources, "bowser"],
    logLevel: "warning",
  });
  const dashboard = "dist/functions/api/dashboard";
  rmSync(dashboard, { recursive: true, force: true });
  if (existsSync("dist/dashboard")) cpSync("dist/dashboard", dashboard, { recursive: true });
}
