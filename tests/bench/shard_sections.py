"""The figures from which docs/cluster.md estimates how a cluster scales."""
import functools
import shutil
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from radond_driver import run_radond

import scans
from comparisons import check_raw_slice
from figures import Check, Figure, best_seconds, seconds
from product import Bench
from scans import Scan

MANY_SHARDS = 100


def shard_seconds(source: Path, target: Path, shard: str, *words: str) -> float:
    return seconds(lambda: run_radond("reconstruct", source, "-o", target, "--shard", shard,
                                      *words))


def check_slice(scan: Scan, target: Path, index: int) -> Check:
    with h5py.File(target) as file:
        return check_raw_slice(scan, index, np.asarray(file["exchange/data"][index]))


def shards(bench: Bench) -> Iterator[Figure]:
    """The first shard makes the plan and warms the caches; the second is timed."""
    scan = bench.scan("parallel", 2048, 2048, 256 // bench.shrink)
    source, target = bench.folder / "scan.h5", bench.folder / "volume.h5"
    scans.write_raw_scan(source, scan)
    for count in 1, scan.slices // 2:
        times = [shard_seconds(source, target, shard, f"--slices=0:{2 * count}")
                 for shard in ("0/2", "1/2")]
        run_radond("join", "-o", target)
        yield Figure(f"a shard by `fbp`, 16-bit HDF5 to HDF5, "
                     f"{Scan(scan.type, scan.size, scan.views, count)}", times[1], "s",
                     check=check_slice(scan, target, 2 * count - 1))
        shutil.rmtree(f"{target}.shards")
    source.unlink()


def join(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 1024, 128, 2 * MANY_SHARDS)
    source, target = bench.folder / "scan.h5", bench.folder / "volume.h5"
    scans.write_raw_scan(source, scan)
    for shard in range(MANY_SHARDS):
        shard_seconds(source, target, f"{shard}/{MANY_SHARDS}")
    command = functools.partial(run_radond, "join", "-o", target)
    yield Figure(f"joining {MANY_SHARDS} shards as a virtual dataset", best_seconds(command, 3),
                 "s", check=check_slice(scan, target, scan.slices - 1))
    time = seconds(lambda: command("--copy"))
    yield Figure(f"joining them by a copy, {target.stat().st_size / 1e9:.2f} GB", time, "s",
                 check=check_slice(scan, target, scan.slices - 1))
    source.unlink()
    target.unlink()
