"""Measures radond against its peers and its targets, and prints a Markdown table.

Start it with `make bench`. The exit status is 1 if a target is missed or a result is off.
"""
import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from radond_driver import Server

import cpu_sections
import everyday_sections
import gpu_sections
import kernel_sections
import load
import picture_sections
import rival_sections
import service_sections
import shard_sections
import trust_sections
from figures import HEADER, Figure
from product import Bench

Section = Callable[[Bench], Iterator[Figure]]

CPU_SECTIONS: dict[str, Section] = {
    "projectors": cpu_sections.projectors, "http-fbp": cpu_sections.http_fbp,
    "solvers": cpu_sections.solvers, "cone": cpu_sections.cone, "fourier": cpu_sections.fourier,
    "small-request": service_sections.small_request, "memory": service_sections.memory,
    "load": load.load}
GPU_SECTIONS: dict[str, Section] = {
    "gpu-parallel": gpu_sections.parallel, "gpu-fdk": gpu_sections.fdk,
    "gpu-cone": gpu_sections.cone, "gpu-fourier": gpu_sections.fourier,
    "gpu-sirt": gpu_sections.sirt, "gpu-files": gpu_sections.files,
    "mixed": kernel_sections.mixed, "large-cone": kernel_sections.cone,
    "gridding": kernel_sections.gridding, "tiles": kernel_sections.tiles,
    "tomobar": rival_sections.tomobar, "nabu": rival_sections.nabu, "leap": rival_sections.leap,
    "pytorch": rival_sections.pytorch,
    "everyday": everyday_sections.everyday, "lab-scan": everyday_sections.lab_scan,
    "large-volume": everyday_sections.large_volume, "disk": everyday_sections.disk}
NAMED_SECTIONS: dict[str, Section] = {
    "shards": shard_sections.shards, "join": shard_sections.join,
    "clean-scans": trust_sections.clean_scans, "kills": trust_sections.kills,
    "largest": kernel_sections.largest,
    "many-files": trust_sections.many_files, "paganin-slice": trust_sections.paganin_slice,
    "default-weight": picture_sections.default_weight, "methods": picture_sections.methods}
SECTIONS = CPU_SECTIONS | GPU_SECTIONS | NAMED_SECTIONS


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION",
                        help=f"any of {', '.join(SECTIONS)}; by default, those for the device")
    parser.add_argument("--shrink", type=int, default=1, choices=(1, 2, 4, 8),
                        help="divide the sizes by this, to try the benchmark itself")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    return arguments


def main() -> int:
    arguments = read_arguments()
    os.environ.update(RADOND_POISON="0", RADOND_TRIALS="1")  # as for a user, and unlike the tests
    missed = 0
    with (tempfile.TemporaryDirectory() as data, Server(data) as service):
        device = next(d for d in service.get("/v1/devices").json()["devices"] if d["in_use"])
        is_gpu = device["type"] == "gpu"
        shrunk = f"; sizes divided by {arguments.shrink}" if arguments.shrink > 1 else ""
        print(f"Device: {device['name']}; {len(os.sched_getaffinity(0))} host cores{shrunk}.\n")
        print(HEADER, flush=True)
        # A GPU outruns any disk, so its files are kept in memory.
        with tempfile.TemporaryDirectory(dir="/dev/shm" if is_gpu else None) as folder:
            bench = Bench(service, Path(folder), device["name"], arguments.shrink)
            for name in arguments.sections or (GPU_SECTIONS if is_gpu else CPU_SECTIONS):
                for figure in SECTIONS[name](bench):
                    print(figure, flush=True)
                    missed += not figure.holds()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
