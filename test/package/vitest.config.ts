import { defineConfig } from "vitest/config";
import { offlineEnv } from "../support/offline-env.js";

/** Needs the npm registry, and tests the last commit rather than the working tree. */
export default defineConfig({
  test: {
    include: ["test/package/**/*.test.ts"],
    env: offlineEnv,
    testTimeout: 600_000,
    hookTimeout: 900_000,
    maxWorkers: 1,
  },
});
