export type { WakelockProps } from "./props.js";
export { Wakelock } from "./wakelock.js";
