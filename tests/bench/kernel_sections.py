"""Kernels and solvers against their own targets for an H100, with the data on the device."""
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from radond_driver import run_radond

import scans
from figures import Figure, Peer, compare, seconds_per_iteration
from product import Bench, method_seconds, projector_seconds
from scans import Scan

ROLL = {"detector_tilt": "2,0,0"}


def mixed(bench: Bench) -> Iterator[Figure]:
    for beam, work, bound in (("parallel", "backproject", 15000), ("parallel", "forward", 10000),
                              ("fan", "backproject", 10000), ("fan", "adjoint", 10000),
                              ("fan", "forward", 10000)):
        scan, small = bench.scan(beam, 2048, 2048, 64), Scan(beam, 512, 512, 64)
        operation = {"backproject": "reconstruct"}.get(work, work)
        noise = np.random.default_rng(0).standard_normal((512, 64, 512), "f4") * 1e12
        data = noise.swapaxes(0, 1) if work == "forward" else noise
        mixed, full = (bench.compute(operation, small, data, precision=precision)
                       for precision in ("mixed", "full"))
        yield Figure(f"{beam} {work}, `precision=mixed`, {scan}",
                     scan.gups(projector_seconds(scan, work, 3, variant="matrix")), "GUPS",
                     Peer("`full`", scan.gups(projector_seconds(scan, work, 2))),
                     compare(mixed, full, "`full`", 1e-3), bound)


def cone(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("cone", 1024, 1024)
    yield Figure(f"FDK, {scan}", method_seconds(scan, "fbp", 1), "s", bound=0.55)
    for work in "forward", "adjoint":
        upright = projector_seconds(scan, work, 1)
        yield Figure(f"matched cone {work}, {scan}", upright, "s", bound=1)
        yield Figure("the same with 2 degrees of roll", projector_seconds(scan, work, 1, **ROLL),
                     "s", Peer("upright", upright), factor=1 / 1.15)


def gridding(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 2048, 2048, 8)
    small = Scan("parallel", 256, 256)
    for method in "cgls", "tv":
        times, images = [], []
        for model in "fourier", "joseph":
            times.append(1e3 / scan.slices * seconds_per_iteration(
                lambda count: method_seconds(scan, method, 1, model=model, iterations=count), 2, 8))
            images.append(bench.compute("reconstruct", small, scans.projections(small),
                                        method=method, model=model))
        yield Figure(f"one `{method}` iteration with `model=fourier`, {scan}", times[0],
                     "ms a slice", Peer("`joseph`", times[1]),
                     compare(images[0], images[1], "`joseph`", 0.02), factor=4)


def tiled_iteration(scan: Scan, source: Path, method: str, *more: str) -> tuple[float, np.ndarray]:
    """Its seconds, and the middle slice."""
    target = source.with_name("middle.npy")
    flags = [f"--{name}={value}" for name, value in scan.parameters().items()]

    def solve(count: int) -> float:
        return json.loads(run_radond(
            "reconstruct", source, "-o", target, f"--method={method}", f"--iterations={count}",
            "--margin=0", "--center=middle", f"--slices={scan.size // 2}", "--report=-",
            "--max-memory=185G", "--max-array-size=100G", *flags, *more, timeout=900
        ).stdout)["seconds"]
    return seconds_per_iteration(solve, 1, 3), np.load(target)


def save_stack(scan: Scan, path: Path) -> Path:
    stack = np.lib.format.open_memmap(path, "w+", "f4", (scan.views, scan.size, scan.size))
    stack[:] = scans.projections(Scan("fan", scan.size, scan.views))
    return path


def tiles(bench: Bench) -> Iterator[Figure]:
    """`arrays` is the need of the untiled solver, in multiples of the scan."""
    scan = bench.scan("cone", 1024, 1024)
    source = save_stack(scan, bench.folder / "scan.npy")
    for method, arrays, more in ("cgls", 10.5, ()), ("tv", 12.5, ("--lambda=10",)):
        cap = f"--max-device-memory={int(arrays / 4 * source.stat().st_size)}"
        time, image = tiled_iteration(scan, source, method, *more, cap)
        uncapped, whole = tiled_iteration(scan, source, method, *more)
        yield Figure(f"one `{method}` iteration, {scan}, with a quarter of its device memory",
                     time, "s", Peer("uncapped", uncapped), compare(image, whole, "uncapped", 1e-4),
                     factor=1 / 1.5)
    source.unlink()


def largest(bench: Bench) -> Iterator[Figure]:
    """It fills an H100 and 128 GiB of memory, so the scan lies on a disk."""
    scan = bench.scan("cone", 1700, 1700)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        source = save_stack(scan, Path(folder, "scan.npy"))
        yield Figure(f"one `cgls` iteration, {scan}", tiled_iteration(scan, source, "cgls")[0], "s")
