/** What `wakelock attach` and its runner say to each other. Both are of one version. */
import type { Launch } from "../machine/programs.js";

export interface TakeoverStart {
  readonly url: string;
  /** The lease's own token. */
  readonly token: string;
  readonly leaseId: string;
  readonly environment: string;
  readonly dataDirectory: string;
  readonly wantsShell: boolean;
}

export type ToRunner =
  | ({ readonly type: "start" } & TakeoverStart)
  | { readonly type: "exited" }
  | { readonly type: "leave" };

export type FromRunner =
  | { readonly type: "open"; readonly launch: Launch; readonly sessionId: string | undefined }
  | { readonly type: "warning"; readonly text: string };
