import { spawnSync } from "node:child_process";
import { systemNow } from "../guard/deadline.js";
import type { Clock } from "../ports.js";

export const systemClock: Clock = {
  now: systemNow,
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
  // On a Mac, Node's monotonic clock keeps running in sleep, so the two clocks show no gap.
  wokeSince(wallMs) {
    if (process.platform !== "darwin") return false;
    const { stdout } = spawnSync("/usr/sbin/sysctl", ["-n", "kern.waketime"], { encoding: "utf8" });
    return Number(/\bsec = (\d+)/.exec(stdout ?? "")?.[1]) * 1_000 > wallMs;
  },
};
