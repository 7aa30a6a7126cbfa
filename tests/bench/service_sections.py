"""The targets for the work around the kernels, on a CPU."""
import contextlib
import functools
import http.client
import importlib.metadata
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from radond_driver import Server, npy

import scans
from comparisons import check_raw_slice
from figures import Figure, Peer, best_seconds, compare, seconds
from product import Bench, memory_mib
from scans import Scan

CAP_MIB = 64


def small_request(bench: Bench) -> Iterator[Figure]:
    scan = Scan("parallel", 64, 90)
    request = functools.partial(bench.service.post, "/v1/reconstruct",
                                npy(scans.projections(scan)[:, 0]))
    check = compare(scans.in_circle(request().array()), scans.in_circle(scans.volume(scan)),
                    "the phantom", 0.03)
    ours = statistics.median(seconds(request) for _ in range(200))
    theirs = best_seconds(lambda: subprocess.check_call(
        [sys.executable, "-c", "from skimage.transform import iradon"]), 4)
    name = f"importing `iradon` from scikit-image {importlib.metadata.version('scikit-image')}"
    yield Figure(f"a warm HTTP request, {scan}", 1e3 * ours, "ms", Peer(name, 1e3 * theirs), check,
                 factor=50)


def download_slices(service: Server, source: Path, count: int, target: Path) -> None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", service.port)) as link:
        query = f"input=file:{source.name}&slices=0:{count}&format=npy"
        link.request("POST", f"/v1/reconstruct?{query}")
        answer = link.getresponse()
        if answer.status != 200:
            raise SystemExit(answer.read().decode())
        with target.open("wb") as file:
            shutil.copyfileobj(answer, file, 1 << 20)


def memory(bench: Bench) -> Iterator[Figure]:
    cap = CAP_MIB // bench.shrink
    scan = Scan("parallel", 512, 512, 20 * cap)  # half a MiB a slice
    source, target = bench.folder / "scan.h5", bench.folder / "volume.npy"
    scans.write_raw_scan(source, scan)
    flags = ("--max-memory", f"{cap}M", "--data-root", bench.folder)
    # Compiling takes memory of its own, so another process fills the program cache.
    with Server(bench.folder, *flags) as service:
        download_slices(service, source, cap, target)
    with Server(bench.folder, *flags) as service:
        idle = memory_mib(service, "VmRSS")
        half, whole = (seconds(functools.partial(download_slices, service, source, count, target))
                       for count in (scan.slices // 2, scan.slices))
        peak = memory_mib(service, "VmHWM")
    check = check_raw_slice(scan, scan.slices - 1, np.load(target, mmap_mode="r")[-1])
    source.unlink()
    target.unlink()
    yield Figure(f"peak memory above the idle {idle:.0f} MiB, for a raw scan of {10 * cap} MiB "
                 f"with `--max-memory {cap}M`", peak - idle, "MiB", check=check, bound=1.5 * cap)
    yield Figure(f"time for its {scan.slices:,} slices, over that for half of them", whole / half,
                 "", bound=2.3)
