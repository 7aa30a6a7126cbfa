#!/bin/bash
# run.sh SECONDS [TARGET...]: builds the fuzz targets with clang, under AddressSanitizer and UBSan,
# and runs each for that long. Corpora and findings stay in $FUZZ_DIR (default build/fuzz);
# $FUZZ_SEED makes a run repeatable.
# The target h5 runs only when it is named. The HDF5 library crashes or spins on some damaged files,
# which radond therefore tries in another process first.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=${1:?usage: run.sh SECONDS [TARGET...]}
shift
targets=("$@")
[ $# -gt 0 ] || targets=(npy png tiff zip mrc edf bmp json csv geometry_file json_text names params)
work=${FUZZ_DIR:-build/fuzz}
cc=${FUZZ_CC:-clang}
packages=(nettle libcjson libpng zlib libdeflate libtiff-4 hdf5 libzip)
read -ra includes <<<"$(pkg-config --cflags "${packages[@]}")"
read -ra libraries <<<"$(pkg-config --libs "${packages[@]}")"
flags=(-std=c11 -O1 -g -I. -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 "${includes[@]}"
    "-fsanitize=address,undefined" -fno-sanitize-recover=all)

mkdir -p "$work/objects"
mapfile -t sources < <(find operators/{base,text,io,array/box.c} -name '*.c')
mapfile -t headers < <(find operators/{base,text,io,array} -name '*.h' -o -name '*.def')
objects=()
for source in "${sources[@]}"; do
    object=$work/objects/${source//\//_}.o
    objects+=("$object")
    if [ ! -e "$object" ] ||
        [ -n "$(find "$source" "${headers[@]}" -newer "$object")" ]; then
        "$cc" "${flags[@]}" -fsanitize=fuzzer-no-link -c "$source" -o "$object"
    fi
done

failed=0
for target in "${targets[@]}"; do
    main=("tests/fuzz/$target.c")
    [ -e "${main[0]}" ] || main=(tests/fuzz/format.c "-DFORMAT=rd_format_$target")
    # No target touches a device, so the functions that would are left unresolved.
    "$cc" "${flags[@]}" -fsanitize=fuzzer "${main[@]}" "${objects[@]}" "${libraries[@]}" -lm \
        -no-pie -Wl,--unresolved-symbols=ignore-all -o "$work/$target"
    mkdir -p "$work/corpus/$target"
    if "$work/$target" -max_total_time="$seconds" -max_len=16384 -timeout=20 \
        -seed="${FUZZ_SEED:-0}" -dict=tests/fuzz/words.dict -artifact_prefix="$work/$target-" \
        "$work/corpus/$target" tests/api/version1 >"$work/$target.log" 2>&1; then
        echo "$target: $(tail -n 1 "$work/$target.log")"
    else
        echo "$target: FAILED; see $work/$target.log"
        tail -n 40 "$work/$target.log"
        failed=1
    fi
done
exit $failed
