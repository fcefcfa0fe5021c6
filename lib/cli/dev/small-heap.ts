import { setFlagsFromString } from "node:v8";

/**
 * By default V8 answers a burst of runs by growing its heap to three times what is live, and keeps
 * that for as long as timers tick. `wakelock dev` mostly idles on someone's laptop, so it trades a
 * little CPU time for the memory. Call this first: loading the rest already grows the heap.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--optimize-for-size");
}
