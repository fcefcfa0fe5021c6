/** A runner hands its own logins to these CLIs, so the tests' process must have none. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { offlineEnv } from "../support/offline-env.js";

const kept = /^(PATH|TMPDIR|RECORD|NODE_ENV|NO_COLOR|VITEST\w*|WAKELOCK_TEST_\w+)$/;
const home = mkdtempSync(join(tmpdir(), "wakelock-home-"));

for (const name of Object.keys(process.env)) if (!kept.test(name)) delete process.env[name];
Object.assign(process.env, offlineEnv, { HOME: home });

afterAll(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
