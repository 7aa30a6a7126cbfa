#!/usr/bin/env bash
# Usage: fetch-vkfft.sh FOLDER
# Where the release's VkFFT is too old, as Ubuntu 22.04's is, puts the header of Ubuntu 24.04's into
# FOLDER. It comes from this machine's own Ubuntu mirror, and apt checks its signature.
set -euo pipefail
folder=${1:?usage: fetch-vkfft.sh FOLDER}
installed=$(dpkg-query -W -f '${Version}' libvkfft-dev 2>/dev/null || true)
if [ -e "$folder/vkFFT.h" ] || ! command -v apt-get >/dev/null ||
    dpkg --compare-versions "$installed" ge 1.2.26; then
    exit 0
fi

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Ubuntu' | sed -n 1p)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$folder"
echo "deb ${mirror:?no Ubuntu mirror is set up} noble universe" >"$work/sources.list"
own=(-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
    -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
(cd "$work" && apt-get "${own[@]}" --quiet update && apt-get "${own[@]}" download libvkfft-dev/noble)
dpkg-deb --extract "$work"/libvkfft-dev_*.deb "$work/unpacked"
cp "$work/unpacked/usr/include/vkFFT.h" "$folder"
