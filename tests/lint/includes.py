#!/usr/bin/python3
"""Fails when a file includes what its own folder may not use, or files include each other in a
circle."""
import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEVICE = "runtime array"
IO = "files blocks formats scanners input output"
NUMERICS = f"{DEVICE} fft geometry linop projectors solvers analytic simulate methods"

# Each folder may include itself, operators/base, and these. A row names only earlier rows.
USES = {
    "operators/base": "",
    "operators/text": "",
    "operators/schema": "text",
    "operators/runtime": "",
    "operators/array": "runtime",
    "operators/fft": DEVICE,
    "operators/geometry": "",
    "operators/linop": DEVICE,
    "operators/projectors": f"{DEVICE} geometry linop",
    "operators/solvers": "array linop",
    "operators/analytic": f"{DEVICE} fft geometry projectors",
    "operators/simulate": DEVICE,
    "operators/methods": f"{DEVICE} fft geometry linop projectors solvers analytic simulate",
    "operators/custom": f"text {DEVICE} geometry linop projectors",
    "operators/io/files": "",
    "operators/io/blocks": "array files",
    "operators/io/formats": "text files blocks",
    "operators/io/scanners": "text files blocks formats",
    "operators/io/input": "text files blocks formats scanners",
    "operators/io/output": f"text {DEVICE} files blocks formats",
    "operators/steps": f"{DEVICE} fft geometry",
    "operators/engine": f"text schema {NUMERICS} custom {IO} steps",
    "operators/examine": f"text schema {NUMERICS} {IO} steps engine",
    "operators/operations": f"text schema {NUMERICS} custom {IO} steps engine examine",
    "operators/api": f"text schema {NUMERICS} {IO} steps engine operations",
    "server/store": f"text schema {DEVICE} {IO} engine",
    "server/captures": f"text schema {DEVICE} custom engine",
    "server/sandbox": f"text {DEVICE} custom {IO} store captures",
    "server/jobs": f"text schema {DEVICE} {IO} engine operations store captures",
    "server/cluster": f"text schema {IO} engine operations store jobs",
    "server/http": f"text schema runtime projectors methods custom {IO} engine operations store "
                   "captures sandbox jobs",
    "server/cli": f"text schema runtime fft projectors {IO} engine operations api store "
                  "captures sandbox jobs cluster http",
}

LIBRARY_USERS = {
    "CL/": ("operators/runtime", "operators/fft"),
    "vkFFT.h": ("operators/fft",),
    "microhttpd.h": ("server/http",),
    "sqlite3.h": ("server/store", "server/jobs"),
    "seccomp.h": ("server/sandbox",),
    "png.h": ("operators/io/formats", "operators/io/output"),
    "tiffio.h": ("operators/io/formats", "operators/io/output"),
    "hdf5.h": ("operators/io/formats", "operators/io/output"),
    "zip.h": ("operators/io/formats", "operators/io/input", "operators/io/output"),
    "blosc.h": ("operators/io/formats", "operators/io/output"),
}


def folder_of(path: str) -> str:
    return next((folder for folder in USES if path.startswith(folder + "/")), path)


def short_name(folder: str) -> str:
    return folder.split("/")[-1]


def may_include(path: str, header: str) -> bool:
    folder, target = folder_of(path), folder_of(header)
    if path.startswith("kernels/"):
        return header.startswith("kernels/") or header == "stdint.h"  # for a layout's host side
    for library, users in LIBRARY_USERS.items():
        if header.startswith(library):
            return folder in users
    if header.startswith("kernels/"):  # a layout that host and device share
        return folder.startswith("operators/")
    if not header.startswith(("operators/", "server/", "tests/")):
        return True
    uses = USES.get(folder, "").split()
    return target in (folder, "operators/base") or short_name(target) in uses


def read_includes() -> dict[str, list[str]]:
    files = (file for top in ("kernels", "operators", "server")
             for file in sorted((ROOT / top).rglob("*")) if file.suffix in (".c", ".h", ".cl"))
    return {file.relative_to(ROOT).as_posix():
            re.findall(r'^#\s*include ["<](.+)[">]', file.read_text(), re.MULTILINE)
            for file in files}


def wrong_arrows(includes: dict[str, list[str]]) -> list[str]:
    found: list[str] = []
    earlier: set[str] = set()
    for folder, uses in USES.items():
        found += [f"{folder} uses {name}, which is not above it"
                  for name in uses.split() if name not in earlier]
        earlier.add(short_name(folder))
    return found + [f"{path} may not include {header}" for path, headers in includes.items()
                    for header in headers if not may_include(path, header)]


def module_graph(includes: dict[str, list[str]]) -> dict[str, set[str]]:
    """Takes a source file and the header of the same name as one."""
    def sources_used(path: str) -> set[str]:
        headers = includes[path] + includes.get(path[:-1] + "h", [])
        return {header[:-1] + "c" for header in headers if header[:-1] + "c" in includes} - {path}

    return {path: sources_used(path) for path in includes if path.endswith(".c")}


def circles(graph: dict[str, set[str]]) -> list[str]:
    found: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append("a circle: " + " -> ".join(circle))
            graph[circle[0]].remove(circle[1])


if __name__ == "__main__":
    all_includes = read_includes()
    file_graph = {path: set(headers) for path, headers in all_includes.items()}
    faults = wrong_arrows(all_includes) + circles(file_graph) + circles(module_graph(all_includes))
    sys.exit("\n".join(faults) or None)
