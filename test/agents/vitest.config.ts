import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const root = fileURLToPath(new URL("../..", import.meta.url));
const commands = execFileSync(`${root}.ci/install-agents`, {
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
});

export default defineConfig({
  test: {
    root,
    include: ["test/agents/**/*.test.ts"],
    env: { WAKELOCK_TEST_AGENTS: commands.trim() },
    setupFiles: ["test/agents/clear-environment.ts"],
    testTimeout: 180_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
