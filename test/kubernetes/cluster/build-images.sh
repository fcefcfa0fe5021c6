#!/usr/bin/env bash
# build-images.sh DIRECTORY BUSYBOX writes pause.tar and wakelock.tar there, with no Docker.
# The second holds the packed package, its locked dependencies, and this machine's Node and git.
set -euo pipefail
out=$1 busybox=$2
cd "$(dirname "$0")/../../.."

# archive NAME TAG ROOT ENTRYPOINT, in the format of `docker save`.
archive() {
  local parts=$out/$1.parts
  mkdir "$parts"
  tar --create --file "$parts/layer.tar" --directory "$3" .
  cat >"$parts/config.json" <<EOF
{ "os": "linux", "architecture": "$(dpkg --print-architecture)",
  "config": { "Env": ["PATH=/usr/bin:/bin"], "Entrypoint": $4 },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$(sha256sum <"$parts/layer.tar" | cut -c-64)"] } }
EOF
  echo "[{ \"Config\": \"config.json\", \"RepoTags\": [\"$2\"], \"Layers\": [\"layer.tar\"] }]" >"$parts/manifest.json"
  tar --create --file "$out/$1.tar" --directory "$parts" config.json layer.tar manifest.json
  rm -r "$parts"
}

root=$out/root
mkdir -p "$root"/{bin,usr/bin,opt/wakelock}
cp "$busybox" "$root/bin/"
"$busybox" --list | grep -vx busybox | while read -r name; do ln -s busybox "$root/bin/$name"; done
archive pause localhost/pause:1 "$root" '["/bin/sleep", "2147483647"]'

# The image that ships is Debian's, so the shell and flock are too.
for program in node git dash flock env date; do
  path=$(realpath "$(command -v "$program")")
  cp "$path" "$root/usr/bin/$program"
  ldd "$path" | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory "$root"
done
ln -sf /usr/bin/dash "$root/bin/sh"
for name in git-upload-pack git-receive-pack; do ln -s git "$root/usr/bin/$name"; done

# `npm pack` runs `prepare` whatever its flags say, and the caller has built the package already.
npm pack --silent --script-shell true --pack-destination "$out" >/dev/null
tar --extract --file "$out"/wakelock-*.tgz --strip-components 1 --directory "$root/opt/wakelock"
npm ls --omit dev --omit peer --all --parseable | sed -n "s|^$PWD/||p" |
  tar --create --files-from - | tar --extract --directory "$root/opt/wakelock"
ln -s /opt/wakelock/dist/lib/cli/main.js "$root/usr/bin/wakelock"
chmod -R a+rX "$root"

# It gets the name that the manifests have, so that they are applied as they are.
archive wakelock "$(sed -n 's/^ *image: //p' deploy/kubernetes/launcher.yaml)" "$root" '["wakelock"]'
rm -r "$root"
