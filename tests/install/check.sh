#!/usr/bin/env bash
# Installs the last commit in three ways, and tries each: from the tarball, from the Debian package,
# and from a clone by URL. Only the package is built with optimisation, to save time.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
export RADOND_DATA=${RADOND_DATA:-$root/../shared/data}
try=$root/tests/install/try.sh
umask 022
work=$(mktemp -d)
chmod 755 "$work" # for the user who is not root
package_installed=false

clean_up() {
    ! $package_installed || dpkg --purge radond
    chmod -R u+w "$work"
    rm -rf "$work"
}
trap clean_up EXIT

# Shows a step's output only when it fails.
step() {
    echo "-- $* (at $SECONDS s)"
    "$@" >"$work/log" 2>&1 || {
        tail -n 100 "$work/log"
        return 1
    }
}

# For real where that replaces nothing; otherwise beside the system.
try_package() {
    if [ "$(id -u)" = 0 ] && ! dpkg-query --status radond >/dev/null 2>&1; then
        package_installed=true
        step apt-get install --yes --no-install-recommends "$1"
        "$try" /usr
    else
        step apt-get install --simulate "$1"
        dpkg-deb --extract "$1" "$work/unpacked"
        RADOND_SYSROOT=$work/unpacked "$try" /usr
    fi
}

step "$root/server/packaging/install-packages.sh" git groff-base python3-pytest python3-numpy \
    python3-pil
step git clone "file://$root" "$work/clone"
step env CFLAGS=-O0 "$work/clone/run.sh" build
step make -C "$work/clone/build" install prefix="$work/from-clone"
step env CFLAGS=-O0 make -C "$work/clone/build" -j"$(nproc)" distcheck
grep -E '^[0-9]+ passed|^SKIPPED' "$work/log"
step "$work/clone/run.sh" deb
mv "$work"/clone/build/radond_*.deb "$work/radond.deb"
rm -rf "$work/clone" # what is installed must not need it

"$try" "$work/from-clone"
depends=$(dpkg-deb --field "$work/radond.deb" Depends)
for needed in opencl-icd libopencl1 libmicrohttpd libhdf5; do
    [[ $depends == *$needed* ]] || { echo "the package does not depend on $needed" && exit 1; }
done
try_package "$work/radond.deb"
echo "-- all three installations work (at $SECONDS s)"
