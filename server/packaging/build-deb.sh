#!/usr/bin/env bash
# Usage: build-deb.sh radond-VERSION.tar.gz
# Builds the Debian package into the current folder. `./run.sh deb` installs what this needs.
set -euo pipefail
name=$(basename "$1" .tar.gz)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tar -C "$work" -xf "$1"
(
    cd "$work/$name"
    cp -R server/packaging/debian .
    printf '%s\n\n  * %s\n\n -- %s  %s\n' "radond (${name#radond-}) unstable; urgency=medium" \
        "Built from $name.tar.gz." "$(sed -n 's/^Maintainer: //p' debian/control)" "$(date -R)" \
        >debian/changelog
    unset MAKEFLAGS MFLAGS
    DEB_BUILD_OPTIONS="terse noautodbgsym ${DEB_BUILD_OPTIONS:-}" \
        dpkg-buildpackage --build=binary --no-sign --no-pre-clean
)
package=$(basename "$work"/radond_*.deb)
mv "$work/$package" .
echo "Install it with: sudo apt install $PWD/$package"
