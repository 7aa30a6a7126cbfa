#!/usr/bin/env bash
# Makes build/wheel/radond-*.whl, with every library in it that the program needs.
set -euo pipefail
cd "$(dirname "$0")/../.."
server/packaging/install-packages.sh python3-venv
tools=$PWD/build/wheel-tools
/usr/bin/python3 -m venv "$tools"
"$tools/bin/pip" install --quiet auditwheel patchelf
rm -rf build/wheel build/bare-wheel
"$tools/bin/pip" wheel --quiet --no-deps --wheel-dir build/bare-wheel .
PATH=$tools/bin:$PATH auditwheel repair --wheel-dir build/wheel build/bare-wheel/*.whl
