#!/usr/bin/env bash
# Usage: try.sh PREFIX [PYTHON]   Tries the installation under PREFIX.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
RADOND_PREFIX=$1 PYTHONPATH=$here/../api PYTHONDONTWRITEBYTECODE=1 \
    exec "${2:-/usr/bin/python3}" -m pytest -p no:cacheprovider -q -rsfE "$here/installed.py"
