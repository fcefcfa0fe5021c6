import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { offlineEnv } from "../support/offline-env.js";

export default defineConfig({
  test: {
    root: fileURLToPath(new URL("../..", import.meta.url)),
    include: ["test/browser/**/*.test.ts"],
    env: offlineEnv,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
