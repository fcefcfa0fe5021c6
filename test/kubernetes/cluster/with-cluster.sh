#!/usr/bin/env bash
# with-cluster.sh COMMAND... runs the command beside a Kubernetes cluster of one node.
#
# Both are in namespaces of their own, with no route out. So the machine is left as it was, and
# every process, mount and link ends with the command. It needs root and .ci/install-kubernetes.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
export KUBERNETES_HOME="${KUBERNETES_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/wakelock/kubernetes}"

if [ ! -x "$KUBERNETES_HOME/conda/bin/kubelet" ]; then
  echo "There is no Kubernetes in $KUBERNETES_HOME. Run .ci/install-kubernetes." >&2
  exit 1
fi
[ "$(id -u)" -eq 0 ] || exec sudo --preserve-env env "PATH=$PATH" "$0" "$@"

CLUSTER_DIR=$(mktemp -d -t wakelock-cluster-XXXXXX)
export CLUSTER_DIR
trap 'rm -rf "$CLUSTER_DIR"' EXIT
"$here/build-images.sh" "$CLUSTER_DIR" "$(find "$KUBERNETES_HOME/debian" -path '*/bin/busybox')"
unshare --net --mount --pid --uts --ipc --fork --mount-proc --kill-child "$here/node.sh" "$@"
