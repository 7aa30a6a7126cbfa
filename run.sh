#!/usr/bin/env bash
# Installs the missing Debian or Ubuntu packages, builds into build/, and then:
#   ./run.sh [FLAG]...   starts the service (the flags are those of `radond serve`)
#   ./run.sh build       stops there
#   ./run.sh deb         makes a Debian package there
#   ./run.sh test        runs every test
#   ./run.sh build-tests sets up and builds the tests, but runs none
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

build_packages=(gcc libc6-dev make autoconf automake libtool pkg-config ocl-icd-opencl-dev
    pocl-opencl-icd nettle-dev libmicrohttpd-dev libcjson-dev libpng-dev zlib1g-dev
    libtiff-dev libhdf5-dev libzip-dev libsqlite3-dev libdeflate-dev libseccomp-dev libcunit1-dev)
# Not every release has these; radond names a library or a compression filter that it lacks.
optional_libraries=(libvkfft-dev libgsf-1-dev libcfitsio-dev libblosc-dev)
optional_packages=("${optional_libraries[@]}" hdf5-filter-plugin hdf5-plugin-lzf liblzf1
    hdf5-filter-plugin-blosc-serial bitshuffle)
test_packages=(curl jq openssl python3-pytest python3-numpy python3-scipy python3-skimage python3-h5py
    python3-tifffile python3-pil python3-pyopencl python3-selenium python3-mrcfile python3-fabio
    python3-astropy python3-zarr python3-mako libegl-dev libgl-dev libegl-mesa0 libgl1-mesa-dri)
# The tests that need one of these say so when it is absent.
optional_test_packages=(chromium chromium-driver groff-base oclgrind python3-prometheus-client
    imagej libgsf-bin snakemake python3-torch)

set_up() {
    "$root/server/packaging/install-packages.sh" "$@" >&2
}

build() {
    mkdir -p "$root/build" "$root/.autotools"
    "$root/server/packaging/fetch-vkfft.sh" "$root/build/vkfft"
    [ -x "$root/configure" ] || autoreconf --install "$root"
    [ -f "$root/build/Makefile" ] || (cd "$root/build" && ../configure --quiet)
    make -C "$root/build" --no-print-directory -j"$(nproc)" "$@"
} >&2

case "${1:-serve}" in
build)
    set_up "${build_packages[@]}" --optional "${optional_packages[@]}"
    build
    ;;
deb)
    set_up "${build_packages[@]}" debhelper build-essential --optional "${optional_libraries[@]}"
    build deb
    ;;
test | build-tests)
    set_up "${build_packages[@]}" "${test_packages[@]}" \
        --optional "${optional_packages[@]}" "${optional_test_packages[@]}"
    build all unit-tests
    [ "$1" = build-tests ] || make -C "$root/build" --no-print-directory check
    ;;
serve | --*)
    [ "${1:-}" != serve ] || shift
    set_up "${build_packages[@]}" --optional "${optional_packages[@]}"
    build
    exec "$root/build/radond" serve "$@"
    ;;
*)
    echo "usage: $0 [build | deb | test | build-tests | FLAG...]" >&2
    exit 2
    ;;
esac
