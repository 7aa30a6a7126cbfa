#!/usr/bin/env bash
# Usage: install-packages.sh PACKAGE... [--optional PACKAGE...]
# Installs those that are missing, with apt. An optional one is passed over if it cannot be had.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; going on as if these were installed: $*"
    exit 0
fi

needed=()
wanted=()
optional=false
for package; do
    if [ "$package" = --optional ]; then
        optional=true
    elif [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed' ]]; then
        continue
    elif $optional; then
        wanted+=("$package")
    else
        needed+=("$package")
    fi
done

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
apt() {
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"
}

if [ ${#needed[@]} -gt 0 ]; then
    echo "Installing ${needed[*]}"
    apt update
    apt install --no-install-recommends "${needed[@]}"
elif [ "$(id -u)" != 0 ]; then
    exit 0 # nobody should have to give a password for an optional package alone
elif [ ${#wanted[@]} -gt 0 ] && [ -z "$(apt-get indextargets)" ]; then
    apt update
fi

available=()
for package in "${wanted[@]}"; do
    [[ $(LC_ALL=C apt-cache policy "$package") != *'Candidate: '[0-9]* ]] || available+=("$package")
done
if [ ${#available[@]} -gt 0 ] && ! apt install --no-install-recommends "${available[@]}"; then
    for package in "${available[@]}"; do
        apt install --no-install-recommends "$package" || echo "Going on without $package"
    done
fi
