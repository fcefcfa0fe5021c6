import { defineConfig } from "vitest/config";
import { offlineEnv } from "../support/offline-env.js";

// Unlike `npm test`, this run follows endpoints that are set apart.
const { AWS_ENDPOINT_URL_SQS = "", AWS_ENDPOINT_URL_DYNAMODB = "" } = process.env;

export default defineConfig({
  test: {
    include: ["test/contract/**/*.test.ts", "test/e2e/**/*.test.ts"],
    globalSetup: "test/localstack/endpoint.ts",
    env: { ...offlineEnv, AWS_ENDPOINT_URL_SQS, AWS_ENDPOINT_URL_DYNAMODB },
    testTimeout: 600_000,
    hookTimeout: 120_000,
    // One emulator serves every file, and leases lapse if it is kept waiting.
    maxWorkers: 1,
  },
});
