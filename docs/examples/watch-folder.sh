#!/usr/bin/env bash
# Usage: watch-folder.sh SCANS RESULTS [FLAG]...
# Reconstructs each file or folder in SCANS to RESULTS/NAME.tif, with these flags of
# `radond reconstruct`, once it has not changed for $PAUSE seconds (10). It polls, because inotify
# does not see what another machine writes to a network folder.
set -euo pipefail
shopt -s nullglob
scans=${1:?give the folder of scans} results=${2:?give the folder for results}
shift 2
mkdir -p "$results"
declare -A seen

# Changes whenever a file of the scan comes, goes or is written to.
fingerprint() {
    find "$1" -printf '%P %s %T@\n' | sort | cksum
}

while true; do
    for scan in "$scans"/*; do
        result=$results/${scan##*/}
        now=$(fingerprint "$scan") || continue
        if [ "${seen[$scan]:-}" != "$now" ]; then
            seen[$scan]=$now
        elif [ "$(head -n 1 "$result.log" 2>/dev/null)" != "$now" ]; then
            outcome=reconstructed
            said=$(radond reconstruct "$scan" -o "$result.tif" "$@" 2>&1) || outcome=failed
            # The log starts with the fingerprint, so a scan is tried again only if it changes.
            printf '%s\n%s\n' "$now" "$said" >"$result.log"
            echo "$outcome: $scan"
        fi
    done
    sleep "${PAUSE:-10}"
done
