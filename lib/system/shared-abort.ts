import { setMaxListeners } from "node:events";

/** A controller whose signal many calls may wait on at once, without Node's warning of a leak. */
export function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
