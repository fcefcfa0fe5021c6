import { setFlagsFromString } from "node:v8";

/**
 * By default V8 grows its heap to three times the live size in a burst of runs, and does not shrink
 * it while timers are active. `wakelock dev` mostly idles on a laptop, so it trades a little CPU
 * time for memory. Call this first, because loading the other modules grows the heap.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--optimize-for-size");
  // The young generation's size limit is read only at startup, so stop its growth instead.
  setFlagsFromString("--semi-space-growth-factor=1");
}
