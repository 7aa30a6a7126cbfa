#!/usr/bin/env bash
# Usage: other-release.sh SUITE [MIRROR]
# Runs `./run.sh test` on the last commit in a fresh Debian or Ubuntu, such as trixie. Needs root.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
system=${RADOND_SYSTEMS:-$root/build/systems}/${1:?usage: other-release.sh SUITE [MIRROR]}
data=${RADOND_DATA:-$root/../shared/data}

"$root/server/packaging/install-packages.sh" debootstrap git
if [ ! -e "$system/etc/apt/sources.list" ]; then
    debootstrap --variant=minbase --components=main${2:+,universe} "$1" "$system" ${2:+"$2"}
    cp /etc/apt/apt.conf.d/*prox* "$system/etc/apt/apt.conf.d" 2>/dev/null || true
fi
mkdir -p "$system/radond" "$system/shared/data"
git -C "$root" archive HEAD | tar -x -C "$system/radond"
# shellcheck disable=SC2016 # the inner shell expands them
unshare --mount sh -ec '
    for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done
    mount --bind -o ro "$1" "$0/shared/data"
    exec chroot "$0" env RADOND_DATA=/shared/data /radond/run.sh test' "$system" "$data"
