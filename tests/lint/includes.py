#!/usr/bin/python3
"""Fails when a file includes a folder or a library that its own folder may not use."""
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPERATORS = "runtime array fft geometry linop projectors solvers analytic preprocess simulate"

# Each folder may include itself, operators/base, and these. A row names only earlier rows.
USES = {
    "operators/base": "",
    "operators/runtime": "",
    "operators/array": "runtime",
    "operators/fft": "runtime array",
    "operators/geometry": "",
    "operators/linop": "runtime array",
    "operators/projectors": "runtime array geometry linop",
    "operators/solvers": "array linop",
    "operators/analytic": "runtime array fft geometry projectors",
    "operators/preprocess": "runtime array fft geometry",
    "operators/simulate": "runtime array",
    "operators/methods": OPERATORS,
    "operators/api": f"{OPERATORS} methods",
    "server/formats": "array",
    "server/schema": "formats",
    "server/store": "runtime array formats schema",
    "server/debug": "runtime array projectors formats schema store",
    "server/task": f"{OPERATORS} methods formats schema store debug",
    "server/jobs": "runtime formats schema store debug task",
    "server/cluster": "formats schema store task jobs",
    "server/http": "runtime projectors methods formats schema store debug task jobs",
    "server/cli": "runtime api formats schema store debug task jobs cluster http",
}

LIBRARY_USERS = {
    "CL/": ("operators/runtime", "operators/fft"),
    "vkFFT.h": ("operators/fft",),
    "microhttpd.h": ("server/http",),
    "sqlite3.h": ("server/store", "server/jobs"),
    "cjson/": ("server/",),
    "png.h": ("server/formats",),
    "tiffio.h": ("server/formats",),
    "hdf5.h": ("server/formats",),
    "zip.h": ("server/formats",),
}


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[:2])


def may_include(path: str, header: str) -> bool:
    folder, target = folder_of(path), folder_of(header)
    if path.startswith("kernels/"):
        return header.startswith("kernels/") or header == "stdint.h"  # for a layout's host side
    for library, users in LIBRARY_USERS.items():
        if header.startswith(library):
            return folder.startswith(users)
    if header.startswith("kernels/"):  # a layout that host and device share
        return folder.startswith("operators/")
    if not header.startswith(("operators/", "server/", "tests/")):
        return True
    return target in (folder, "operators/base") or target.split("/")[1] in USES[folder].split()


def faults() -> list[str]:
    found = []
    earlier: set[str] = set()
    for folder, uses in USES.items():
        found += [f"{folder} uses {name}, which is not above it"
                  for name in uses.split() if name not in earlier]
        earlier.add(folder.split("/")[1])
    for top in ("kernels", "operators", "server"):
        for file in sorted((ROOT / top).rglob("*")):
            if file.suffix not in (".c", ".h", ".cl"):
                continue
            path = file.relative_to(ROOT).as_posix()
            headers = re.findall(r'^#\s*include ["<](.+)[">]', file.read_text(), re.MULTILINE)
            found += [f"{path} may not include {header}"
                      for header in headers if not may_include(path, header)]
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
