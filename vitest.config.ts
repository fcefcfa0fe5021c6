import { defineConfig } from "vitest/config";
import { offlineEnv } from "./test/support/offline-env.js";
import { SlowFirst } from "./test/support/slow-first.js";

/** The slowest files. They need nothing that `npm test` does not, and would double its time. */
const longTests = [
  "test/cli/{archive,wait}.test.ts",
  "test/e2e/{accounts,concurrency,crashes,demo,dev-faults,endings,environments,evening}.test.ts",
  "test/e2e/{attach,compatibility,merge-crashes,moving,schedules}.test.ts",
  "test/e2e/{hosts,mcp,acp,one-folder,queue,seed,ssh,stalled-output}.test.ts",
  "test/github/{comments,evening,proxies,pull-request,restarts}.test.ts",
  "test/plane/{late-reports,lists,quota,recovery-scope,unreadable}.test.ts",
  "test/runner/{logs,survivors,trouble}.test.ts",
  "test/runner/workspaces/{filters,repair,teardown,worktree}.test.ts",
  "test/simulation/long-wait-queue.test.ts",
];

const common = { env: offlineEnv, testTimeout: 120_000, hookTimeout: 120_000 };

const local = {
  // Extra certificates are of no use on loopback, and every Node process would stop to load them.
  env: { ...offlineEnv, NODE_EXTRA_CA_CERTS: "" },
  // Most files wait on processes and timers, so more workers than cores is still faster.
  maxWorkers: 4,
};

const { AWS_ENDPOINT_URL_SQS = "", AWS_ENDPOINT_URL_DYNAMODB = "" } = process.env;

/** These need more than Node and git. Each has a folder in test/, and runs as `test:NAME`. */
const separateSuites = {
  agents: {
    globalSetup: "test/agents/install.ts",
    setupFiles: ["test/agents/clear-environment.ts"],
    env: {},
    testTimeout: 180_000,
    maxWorkers: 2,
  },
  browser: {},
  deploy: { testTimeout: 180_000, hookTimeout: 600_000 },
  // One cluster serves every file, and each has its namespace to itself in turn.
  kubernetes: { env: local.env, testTimeout: 600_000, hookTimeout: 300_000, maxWorkers: 1 },
  localstack: {
    include: ["test/contract/**/*.test.ts", "test/e2e/**/*.test.ts"],
    globalSetup: "test/localstack/endpoint.ts",
    // Only this suite follows the variables that give SQS and DynamoDB endpoints of their own.
    env: { ...offlineEnv, AWS_ENDPOINT_URL_SQS, AWS_ENDPOINT_URL_DYNAMODB },
    testTimeout: 600_000,
    // One emulator serves every file, and leases lapse if it is kept waiting.
    maxWorkers: 1,
  },
  // This suite needs the npm registry, and tests the last commit rather than the working tree.
  package: { testTimeout: 600_000, hookTimeout: 900_000, maxWorkers: 1 },
};

const suites = {
  default: {
    ...local,
    include: ["test/**/*.test.ts"],
    exclude: [...Object.keys(separateSuites).map((name) => `test/${name}/**`), ...longTests],
  },
  long: { ...local, include: longTests },
  ...separateSuites,
};

export default defineConfig({
  test: {
    // The suites that run when no `--project` is given.
    project: ["default", "long"],
    sequence: { sequencer: SlowFirst },
    projects: Object.entries(suites).map(([name, options]) => ({
      test: { name, include: [`test/${name}/**/*.test.ts`], ...common, ...options },
    })),
  },
});
