/** Tests that need nothing more than `npm test` does, but would take it past five minutes. */
export const longTests = [
  "test/github/**/*.test.ts",
  "test/cli/wait.test.ts",
  "test/e2e/demo.test.ts",
  "test/e2e/dev-faults.test.ts",
  "test/e2e/seed.test.ts",
  "test/e2e/stalled-output.test.ts",
  "test/runner/workspaces/teardown.test.ts",
  "test/simulation/long-line.test.ts",
];
