"""The targets for an H100. Results are compared on a smaller scan than the one that is timed."""
import functools
import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from radond_driver import Server, run_radond

import astra_peer
import scans
from comparisons import (against_gratopy, check_adjoint, check_forward, check_method,
                         check_raw_slice, input_for)
from figures import Check, Figure, Peer, best_seconds, compare, seconds
from product import Bench, fetch_into, method_seconds, projector_seconds
from scans import Scan

ASTRA_CUDA = f"{astra_peer.NAME}, CUDA"
COMPARED_SLICES, COMPARED_CONE_SIZE = 8, 256
SIRT_ITERATIONS = 100


def sample_of(scan: Scan) -> Scan:
    if scan.type != "cone":
        return replace(scan, slices=COMPARED_SLICES)
    side = min(scan.size, COMPARED_CONE_SIZE)
    return Scan("cone", side, side, side)


def check_against_astra(bench: Bench, scan: Scan, work: str, operation: str) -> Check:
    data = input_for(scan, work)
    ours, theirs = bench.compute(operation, scan, data), astra_peer.cuda_result(scan, work, data)
    if work != "forward":
        ours, theirs = scans.in_circle(ours), scans.in_circle(theirs)
    return compare(ours, theirs, "the peer", 0.02)


def parallel(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 2048, 2048, 64)
    for name, work, operation, bound in (("backprojection", "backproject", "adjoint", 4000),
                                         ("forward", "forward", "forward", 2500)):
        if astra_peer.has_cuda():
            peer = Peer(ASTRA_CUDA, scan.gups(astra_peer.cuda_seconds(scan, work)))
            check = check_against_astra(bench, sample_of(scan), work, operation)
        else:
            peer, check = against_gratopy(bench, scan, operation)
        yield Figure(f"parallel {name}, {scan}", scan.gups(projector_seconds(scan, work, 2)),
                     "GUPS", peer, check, bound, factor=2)


def cone_peer(scan: Scan, work: str) -> Peer | None:
    return Peer(ASTRA_CUDA, astra_peer.cuda_seconds(scan, work)) if astra_peer.has_cuda() else None


def fdk(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("cone", 1024, 1024)
    peer = cone_peer(scan, "fdk")
    check = (check_against_astra(bench, sample_of(scan), "fdk", "reconstruct") if peer
             else check_method(bench, sample_of(scan), "fbp"))
    yield Figure(f"FDK, {scan}", method_seconds(scan, "fbp", 1), "s", peer, check, 1.0,
                 factor=1.5 if peer else None)


def cone(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("cone", 512, 512)
    for work, check_alone in ("forward", check_forward), ("adjoint", check_adjoint):
        peer = cone_peer(scan, work)
        check = (check_against_astra(bench, sample_of(scan), work, work) if peer
                 else check_alone(bench, sample_of(scan)))
        yield Figure(f"matched cone {work}, {scan}", projector_seconds(scan, work, 2), "s", peer,
                     check, 0.15)


def fourier(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 2048, 2048, 64)
    yield Figure(f"`fourier`, {scan}", 1e3 * method_seconds(scan, "fourier") / scan.slices,
                 "ms a slice", check=check_method(bench, sample_of(scan), "fourier"), bound=1.5)


def sirt(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 2048, 1501)
    options = {"iterations": SIRT_ITERATIONS, "tolerance": 0}
    data = scans.projections(scan)
    image = bench.compute("reconstruct", scan, data, method="sirt", **options)
    peer, check = None, compare(image, scans.volume(scan), "the phantom", 0.05)
    if astra_peer.has_cuda():
        astra_peer.reconstruct_slice(scan, "SIRT_CUDA", data)
        time, theirs = astra_peer.reconstruct_slice(scan, "SIRT_CUDA", data, SIRT_ITERATIONS)
        peer, check = Peer(ASTRA_CUDA, time), compare(image, theirs, "the peer")
    yield Figure(f"{SIRT_ITERATIONS} SIRT iterations, {scan}",
                 method_seconds(scan, "sirt", 1, **options), "s", peer, check, 1.0)


def files(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 2048, 2048, 512 // bench.shrink)
    source, target = bench.folder / "scan.h5", bench.folder / "volume.npy"
    scans.write_raw_scan(source, scan)
    index = scan.slices - 3
    command = functools.partial(run_radond, "reconstruct", source, "-o", target, "--method",
                                "fourier")
    command("--slices", "0:16")  # fills the program cache
    times = []
    for _ in range(2):
        target.unlink()
        times.append(seconds(command))
    yield Figure(f"`radond reconstruct --method fourier`, 16-bit HDF5 to NPY, {scan}", min(times),
                 "s", check=check_raw_slice(scan, index, np.load(target, mmap_mode="r")[index]),
                 bound=1.5)
    target.unlink()

    answer = bytearray(8 * scan.size**2)
    with Server(bench.folder, "--data-root", bench.folder) as service:
        service.put("/v1/arrays/scan", np.memmap(source, mode="r").data).ok()
        for where, name in ("stored", "scan"), ("under `--data-root`", f"file:{source.name}"):
            request = functools.partial(fetch_into, service, answer,
                                        f"/v1/reconstruct?input={name}&slices={index}&format=npy")
            yield Figure(f"a warm HTTP request for one `fbp` slice of that scan, {where}, as NPY",
                         1e3 * best_seconds(request, 10), "ms",
                         check=check_raw_slice(scan, index, np.load(io.BytesIO(answer))), bound=30)
        service.delete("/v1/arrays/scan").ok()
    source.unlink()
