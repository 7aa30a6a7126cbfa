#!/usr/bin/env bash
# Usage: watch-folder.sh SCANS RESULTS [FLAG]...
# Reconstructs each file or folder in SCANS to RESULTS/NAME.tif, with these flags of
# `radond reconstruct`, once it has not changed for $PAUSE seconds (10). Its report goes to
# RESULTS/NAME.json, or to RESULTS/failed/NAME.json. A scan that is cut short or otherwise doubtful
# fails under --strict, and is tried again when it changes. The script polls, because inotify does
# not see what another machine writes to a network folder.
set -euo pipefail
shopt -s nullglob
scans=${1:?give the folder of scans} results=${2:?give the folder for results}
shift 2
mkdir -p "$results/failed" "$results/.tried"
declare -A seen

# Changes whenever a file of the scan comes, goes or is written to.
fingerprint() {
    find -L "$1" -printf '%P %s %T@\n' | sort | cksum
}

reconstruct() {
    local scan=$1 name=${1##*/} status=0
    shift
    rm -f "$results/failed/$name.json"
    radond reconstruct "$scan" -o "$results/$name.tif" --strict --report "$results/$name.json" "$@" ||
        status=$?
    [ "$status" = 0 ] && echo "reconstructed: $scan" && return
    mv "$results/$name.json" "$results/failed/" || true
    rm -f "$results/$name.tif"
    echo "failed: $scan"
    [ "$status" = 2 ] || [ "$status" = 3 ] # any other is the machine's fault, and is tried again
}

while true; do
    for scan in "$scans"/*; do
        tried=$results/.tried/${scan##*/}
        now=$(fingerprint "$scan") || continue
        if [ "${seen[$scan]:-}" != "$now" ]; then
            seen[$scan]=$now
        elif [ "$(cat "$tried" 2>/dev/null)" != "$now" ] && outcome=$(reconstruct "$scan" "$@"); then
            echo "$now" >"$tried"
            echo "$outcome"
        fi
    done
    sleep "${PAUSE:-10}"
done
