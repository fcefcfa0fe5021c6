/** `npm run bench -- [SECTION...] [STORE...]`. docs/performance.md explains each figure. */

import { availableParallelism, cpus, loadavg, totalmem } from "node:os";
import { whyNoBaseline } from "../support/baseline.js";
import { measureArchive } from "./archive.js";
import { measureBundles } from "./bundles.js";
import { compareWithBaseline } from "./compare.js";
import { measureCost } from "./cost.js";
import { measureMemory, measureScale } from "./growth.js";
import { measureMerges } from "./merge.js";
import { measureNotifications } from "./notifications.js";
import { type StoreName, stores } from "./rig.js";
import { measureSpeed } from "./speed.js";

const words = process.argv.slice(2);

/** Those that the arguments name, or all if they name none. */
function chosen<T extends string>(names: readonly T[]) {
  const named = names.filter((name) => words.includes(name));
  return named.length > 0 ? named : names;
}

const onEachStore = (measure: (store: StoreName) => Promise<void>) => async () => {
  for (const store of chosen(stores)) await measure(store);
};

const sections: Record<string, () => unknown> = {
  compare: compareWithBaseline,
  speed: onEachStore(measureSpeed),
  scale: onEachStore(measureScale),
  merge: onEachStore(measureMerges),
  memory: measureMemory,
  bundles: measureBundles,
  notifications: measureNotifications,
  cost: measureCost,
  archive: measureArchive,
};

const known = [...Object.keys(sections), ...stores];
const unknown = words.find((word) => !known.includes(word));
if (unknown !== undefined) {
  console.error(`There is no section or store "${unknown}". Choose from ${known.join(", ")}.`);
  process.exit(2);
}

const names = chosen(Object.keys(sections));
const problem = names.includes("compare") ? whyNoBaseline() : undefined;
if (problem !== undefined) {
  console.error(`The section "compare" cannot run. ${problem}`);
  console.error("Or name other sections, as in `npm run bench -- speed`.");
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ` +
    `${process.platform}, Node ${process.version}, load ${loadavg()[0]?.toFixed(2)}`,
);
for (const name of names) await sections[name]!();
