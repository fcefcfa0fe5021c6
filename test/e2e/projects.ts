/** A project whose runs take turns in `cwd`. */
export function exclusiveProject(cwd: string) {
  return {
    workspace: { cwd },
    executionWorkspacePolicy: {
      defaultMode: "shared_workspace",
      sharedWorkspaceConcurrency: "exclusive",
    },
  } as const;
}
