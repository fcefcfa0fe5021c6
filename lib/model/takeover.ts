/** The calls with which `wakelock attach` takes over an issue's folder and session. */
import * as z from "zod";
import { StartRequest } from "./protocol.js";

/** Where an issue's work is. A takeover is possible only there. */
export const WorkplaceView = z.object({
  issueIdentifier: z.string(),
  /** The agent that last worked there. */
  agent: z.string(),
  environment: z.string(),
  volume: z.string(),
  /** The environment names the volume, which several hosts may have. Otherwise it is a host's name. */
  isSharedVolume: z.boolean(),
  path: z.string(),
  /** The runners that have the volume now. */
  runners: z.array(z.object({ host: z.string(), root: z.string() })),
});
export type WorkplaceView = z.infer<typeof WorkplaceView>;

export const TakeoverRequest = z.strictObject({
  /** Minted by the caller. A repeated request has the same one. */
  leaseId: z.uuid(),
  /** `hashToken` of the lease's token, with which the caller then acts as this run's runner. */
  tokenHash: StartRequest.shape.tokenHash,
  host: z.string().min(1).max(200),
  volume: z.string().describe("The request is refused unless the issue's folder is on this volume"),
  stop: z.boolean().optional().describe("Stop the issue's live run, unless that is a merge"),
});
export type TakeoverRequest = z.infer<typeof TakeoverRequest>;
