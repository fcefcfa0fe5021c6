import { defineConfig } from "vitest/config";
import { offlineEnv } from "./test/support/offline-env.js";

/** Suites that need more than Node and git. Each has its own config and npm script. */
const separateSuites = ["agents", "browser", "deploy", "localstack", "package"];

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: separateSuites.map((suite) => `test/${suite}/**`),
    env: offlineEnv,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most suites wait on processes and timers, so more workers than cores still pays.
    maxWorkers: 4,
  },
});
