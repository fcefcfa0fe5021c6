import type { PauseRequest } from "../../model/operations.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { printResult } from "../output.js";
import { pauses } from "../views/status.js";

export type PauseOptions = ApiFlags & PauseRequest;

export async function pause({ agent, project, ...options }: PauseOptions): Promise<void> {
  const client = await connect(options);
  printResult(options, await client.pause({ agent, project }), ({ paused, changed }) => [
    changed === false && "That was paused already.\n",
    pauses(paused),
    "\nLive runs go on. New ones wait, and nothing is lost.",
  ]);
}

export async function resume({ agent, project, ...options }: PauseOptions): Promise<void> {
  const client = await connect(options);
  printResult(options, await client.resume({ agent, project }), ({ paused, changed }) => [
    changed === false ? "Nothing to resume: that was not paused. " : "Resumed. ",
    paused.length === 0 ? "Nothing is paused." : ["Other pauses remain.\n", pauses(paused)],
  ]);
}
