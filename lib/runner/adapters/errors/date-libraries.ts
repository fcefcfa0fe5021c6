/** These libraries take over 2 MiB, and are loaded only when a provider's refusal is read. */
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export const luxon = (): typeof import("luxon") => require("luxon");
export const chrono = (): typeof import("chrono-node/en") => require("chrono-node/en");
