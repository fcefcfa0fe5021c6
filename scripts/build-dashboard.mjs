// Bundles the dashboard into dist/dashboard, one flat folder that the API serves.
import { copyFileSync } from "node:fs";
import { build } from "esbuild";

export async function buildDashboard() {
  await build({
    entryPoints: { app: "lib/dashboard/main.tsx", style: "lib/dashboard/styles/index.css" },
    outdir: "dist/dashboard",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    logLevel: "warning",
  });
  for (const file of ["index.html", "icon.svg"]) {
    copyFileSync(`lib/dashboard/${file}`, `dist/dashboard/${file}`);
  }
}
