import { execFileSync } from "node:child_process";

/** Installs the pinned agent CLIs if they are missing, and tells the tests where they are. */
export default function setUp() {
  process.env.WAKELOCK_TEST_AGENTS = execFileSync(".ci/install-agents", {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  }).trim();
}
