#!/usr/bin/env bash
# The first process in the namespaces that with-cluster.sh makes: the node, and then the command.
set -euo pipefail
if [ $$ -ne 1 ]; then
  echo "This changes mounts and the network. Run it through with-cluster.sh." >&2
  exit 2
fi
trap 'exit 130' INT TERM
debian=$KUBERNETES_HOME/debian
programs=$KUBERNETES_HOME/conda/bin:$debian/usr/bin:$debian/usr/sbin
export KUBECONFIG=$CLUSTER_DIR/kubeconfig KUBECACHEDIR=$CLUSTER_DIR/cache
export KUBECTL=$KUBERNETES_HOME/conda/bin/kubectl
pushd "$CLUSTER_DIR" >/dev/null

# The first address of the service range, so pods reach the API server without a kube-proxy.
export NODE_ADDRESS=10.88.0.1

start() {
  PATH=$programs:$PATH "$@" >"$1.log" 2>&1 &
  echo $! >"$1.pid"
}

await() {
  local deadline=$((SECONDS + 240))
  until PATH=$programs:$PATH "$@" >await.log 2>&1; do
    if [ $SECONDS -gt $deadline ]; then
      tail --lines 15 ./*.log >&2
      echo "The cluster did not start. This kept failing: $*" >&2
      exit 1
    fi
    sleep 0.5
  done
}

hostname node
ip link set lo up
ip link add pods type bridge
ip address add $NODE_ADDRESS/16 dev pods
ip link set pods up
for directory in /run /var/lib /var/log; do mount --types tmpfs tmpfs $directory; done
mount --make-rshared /

# No namespace covers cgroups or these settings, and the kubelet would change them for the machine.
findmnt --raw --noheadings --output TARGET --submounts /sys/fs/cgroup |
  xargs --max-args 1 mount --options remount,bind,ro
for setting in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
  cat "$setting" >"/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "$setting"
done

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
cat >"$KUBECONFIG" <<EOF
apiVersion: v1
kind: Config
current-context: test
contexts: [{ name: test, context: { cluster: test, user: admin, namespace: wakelock } }]
clusters:
  - name: test
    cluster: { server: "https://$NODE_ADDRESS", certificate-authority: $PWD/pki/apiserver.crt }
users: [{ name: admin, user: { token: "$token" } }]
EOF

# Without cgroups to write, runc works only as rootless, which enforces no limits.
printf '#!/bin/sh\nexec %s --rootless=true "$@"\n' "$(PATH=$programs command -v runc)" >rootless-runc
chmod +x rootless-runc
mkdir cni tmp
cat >cni/pods.conflist <<EOF
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{ "type": "bridge", "bridge": "pods",
  "ipam": { "type": "host-local", "ranges": [[{ "subnet": "10.88.0.0/16", "rangeStart": "10.88.1.1" }]] } }] }
EOF
cat >containerd.toml <<EOF
version = 2
root = "$PWD/containerd"
disabled_plugins = [
  "io.containerd.internal.v1.opt",
  $(printf '"io.containerd.snapshotter.v1.%s", ' aufs btrfs devmapper zfs)
]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
cni = { bin_dir = "$debian/usr/lib/cni", conf_dir = "$PWD/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "$PWD/rootless-runc" }
EOF
cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $NODE_ADDRESS
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: $PWD/plugins
# Nothing outside these namespaces can reach it.
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
# The machine's disk and memory are not the cluster's to manage.
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 1Mi }
EOF

start etcd --data-dir /run/etcd --listen-peer-urls http://127.0.0.1:2380 \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir pki \
  --bind-address $NODE_ADDRESS --advertise-address $NODE_ADDRESS --secure-port 443 \
  --service-cluster-ip-range 10.88.0.0/24 --endpoint-reconciler-type none \
  --token-auth-file tokens.csv --authorization-mode RBAC \
  --enable-admission-plugins OwnerReferencesPermissionEnforcement \
  --service-account-issuer https://cluster.invalid --service-account-key-file accounts.key \
  --service-account-signing-key-file accounts.key --kubelet-preferred-address-types InternalIP
start containerd --config containerd.toml
for image in pause wakelock; do await ctr --namespace k8s.io images import $image.tar; done

await kubectl get --raw /readyz
control=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
start kube-controller-manager "${control[@]}" --root-ca-file pki/apiserver.crt \
  --service-account-private-key-file accounts.key --flex-volume-plugin-dir "$PWD/plugins"
start kube-scheduler "${control[@]}"
start kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $NODE_ADDRESS
await kubectl wait --for condition=Ready node/node --timeout 0

popd >/dev/null
TMPDIR=$CLUSTER_DIR/tmp "$@"
