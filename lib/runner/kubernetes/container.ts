/** What the launcher and the runner in a pod both know of that pod's container. */

export const containerName = "run";

/** The pod's name, since a template can change its host name. */
export const podNameVariable = "WAKELOCK_POD_NAME";

/**
 * The container's first process. It reaps orphans, passes on SIGTERM, and exits with the runner,
 * at which the kernel kills whatever is left in the container.
 */
export const initCommand = [
  "/bin/sh",
  "-c",
  `wakelock "$@" & trap 'kill $!' TERM; while :; do wait $!; code=$?; kill -0 $! 2>&- || exit $code; done`,
  "wakelock-pod",
];
