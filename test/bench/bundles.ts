/** How long a process takes that loads a Lambda bundle, beside one that loads an empty module. */
import { execFileSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { functionVariables } from "../../lib/aws/definitions.js";
import { QueueName } from "../../lib/model/messages.js";
import { packageRoot } from "../../lib/runner/machine/package-files.js";
import { offlineEnv } from "../support/offline-env.js";
import { median, printTable, verdict } from "./figures.js";
import { onBench } from "./rig.js";

const mostTimes = 3;
const samples = 21;

export const functionNames = [...QueueName.options, "sweep", "api"];
export const bundlesFolder = join(packageRoot, "dist/functions");

/** Loading sends no request, so the names need not lead anywhere. */
function loadMs(file: string) {
  const names = { [functionVariables.installation]: "bench", [functionVariables.table]: "bench" };
  const before = performance.now();
  execFileSync(process.execPath, [file], { env: { ...offlineEnv, ...names } });
  return performance.now() - before;
}

export function measureBundles() {
  return onBench(async ({ root }) => {
    const empty = join(root, "empty.mjs");
    writeFileSync(empty, "");
    const rows = functionNames.map((name) => {
      const file = join(bundlesFolder, name, "index.mjs");
      // By turns, so that a change in the machine's load falls on both.
      const pairs = Array.from({ length: samples }, () => [loadMs(file), loadMs(empty)] as const);
      const ms = median(pairs.map(([bundle]) => bundle));
      const emptyMs = median(pairs.map(([, baseline]) => baseline));
      return {
        Function: name,
        KiB: statSync(file).size / 1024,
        "Median ms": ms,
        "Empty module ms": emptyMs,
        Times: ms / emptyMs,
        Target: verdict(ms / emptyMs <= mostTimes),
      };
    });
    printTable("Loading a Lambda bundle", rows);
  });
}
