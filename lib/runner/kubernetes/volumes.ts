/**
 * Which folders of the environment's volume a pod gets. Everything else under its data directory
 * is an `emptyDir`.
 *
 * A working folder is alone in a folder of the volume, and that parent is what is mounted. So the
 * runner can make, rename and remove the working folder, which it could not do to a mount point.
 * No `subPath` lies inside another, where an agent could replace it with a link.
 */
import { posix } from "node:path";
import type { PodPlan } from "../../model/pod-protocol.js";
import type { PodSettings } from "../../model/pod-settings.js";
import { planHome } from "../environments/home.js";
import { folderId } from "../machine/data-directories.js";

const { basename, dirname, join, relative } = posix;

export const podDataDirectory = "/data";
export const podRoot = join(podDataDirectory, "work");

export interface VolumeFolder {
  readonly subPath: string;
  readonly mountPath: string;
}

/** The name by which the control plane tells this volume's folders from another's. */
export function volumeNameOf(settings: PodSettings | undefined, defaultNamespace: string): string {
  return `${settings?.namespace ?? defaultNamespace}/${settings?.volumeClaim ?? ""}`;
}

/** Where a path that the config names is in a pod. Outside the root, it would not be kept. */
export function pathInPod(configured: string): string {
  return join(podRoot, "named", folderId(configured), plainName(configured));
}

export function volumeFoldersOf({
  workspace,
  run,
  merge,
  issueIdentifier,
}: PodPlan): VolumeFolder[] {
  const { kind, path, checkout } = workspace;
  const lasts = kind !== "ephemeral";
  // A merge does not use the issue's worktree, but updates the files of the branch that it moves.
  const working = merge ? merge.parentPath : lasts ? path : null;
  const folders = [...new Set([checkout?.path, working])].flatMap((folder) =>
    folder ? { subPath: `folders/${uniqueName(folder)}`, mountPath: dirname(folder) } : [],
  );
  if (lasts)
    folders.push({ subPath: `state/${uniqueName(path)}`, mountPath: join(podRoot, "state") });
  if (kind === "worktree" || kind === "ephemeral") {
    const owner = plainName(issueIdentifier ?? run?.agentId ?? "");
    folders.push({ subPath: `saved/${owner}`, mountPath: join(podRoot, "saved") });
  }
  if (run?.agent.isolation !== "shared") return folders;

  const agent = { agentId: run.agentId, mode: "shared", kind: "kubernetes" } as const;
  const own = planHome(agent, { root: podRoot, workspace: "", run: "" });
  for (const mountPath of own ? [own.home, own.cache] : []) {
    folders.push({ subPath: relative(podRoot, mountPath), mountPath });
  }
  return folders;
}

/** The folder for the locks on a plan's clone, which every pod that has the clone shares. */
export function lockDirectoryOf({ workspace: { checkout } }: PodPlan): string {
  return checkout ? dirname(checkout.path) : podRoot;
}

function uniqueName(path: string): string {
  return `${plainName(path)}-${folderId(path)}`;
}

/** Kubernetes expands `$(NAME)` in arguments, and a `subPath` may not have `..`. */
function plainName(path: string): string {
  return (
    basename(path)
      .replace(/[^\w-]/g, "_")
      .slice(0, 100) || "_"
  );
}
