import { defineConfig } from "vitest/config";
import { longTests } from "./test/long/files.js";
import { offlineEnv } from "./test/support/offline-env.js";
import { SlowFirst } from "./test/support/slow-first.js";

/** Suites that need more than Node and git. Each has its own config and npm script. */
const separateSuites = ["agents", "browser", "deploy", "localstack", "package"];

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [...separateSuites.map((suite) => `test/${suite}/**`), ...longTests],
    sequence: { sequencer: SlowFirst },
    // Extra certificates are of no use on loopback, and every Node process would stop to load them.
    env: { ...offlineEnv, NODE_EXTRA_CA_CERTS: "" },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most suites wait on processes and timers, so more workers than cores still pays.
    maxWorkers: 4,
  },
});
