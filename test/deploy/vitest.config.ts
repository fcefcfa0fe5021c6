import { defineConfig } from "vitest/config";
import { offlineEnv } from "../support/offline-env.js";

export default defineConfig({
  test: {
    include: ["test/deploy/**/*.test.ts"],
    env: offlineEnv,
    testTimeout: 180_000,
    hookTimeout: 600_000,
  },
});
