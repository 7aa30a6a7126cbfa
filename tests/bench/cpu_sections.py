"""The kernels' targets on a CPU."""
import functools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from radond_driver import npy

import astra_peer
import scans
from comparisons import against_gratopy, check_adjoint, check_method
from figures import Figure, Peer, best_seconds, compare, seconds_per_iteration
from product import Bench, method_seconds, projector_seconds
from scans import Scan

PROJECTOR_FACTORS = {("parallel", 1): 50, ("parallel", 32): 120, ("fan", 1): 15, ("fan", 32): 50}
CONE_FACTOR = 2 / 0.15
# Earlier, ASTRA's CGLS strays by up to 2 % from the same steps done in float64 on its projector.
COMPARED_ITERATIONS = 20
# A shared host's speed swings within seconds, so close contests take turns and keep each best.
TURNS = 4


def projectors(bench: Bench) -> Iterator[Figure]:
    for (beam, slices), factor in PROJECTOR_FACTORS.items():
        scan = bench.scan(beam, 512, 512, slices)
        for work in "forward", "adjoint":
            turns = [(projector_seconds(scan, work), against_gratopy(bench, scan, work))
                     for _ in range(TURNS)]
            ours = min(seconds for seconds, _ in turns)
            peer, check = max((theirs for _, theirs in turns), key=lambda theirs: theirs[0].value)
            yield Figure(f"{beam} {work}, {scan}", scan.gups(ours), "GUPS", peer, check,
                         factor=factor)


def http_fbp(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("parallel", 1024, 1024)
    data = scans.projections(scan)
    request = functools.partial(bench.service.compute, "reconstruct", npy(data[:, 0]))
    ours = best_seconds(request, 8)
    runs = [astra_peer.reconstruct_slice(scan, "FBP", data) for _ in range(2)]
    # Its backprojector is the transpose of `linear`, which ripples.
    check = compare(scans.in_circle(request()), scans.in_circle(runs[0][1]), "the peer", 0.02)
    yield Figure(f"FBP over HTTP, {scan}", 1e3 * ours, "ms",
                 Peer(astra_peer.NAME, 1e3 * min(time for time, _ in runs)), check, factor=10)


def iteration_ms(scan: Scan, method: str) -> float:
    return 1e3 * seconds_per_iteration(
        lambda count: method_seconds(scan, method, iterations=count, tolerance=0), 10, 50)


def solver_against_astra(bench: Bench, scan: Scan, method: str) -> Figure:
    data = scans.projections(scan)
    solve = functools.cache(functools.partial(astra_peer.reconstruct_slice, scan, method.upper(),
                                              data))
    theirs = seconds_per_iteration(lambda count: solve(count)[0], 1, COMPARED_ITERATIONS)
    image = bench.compute("reconstruct", scan, data, method=method, tolerance=0,
                          iterations=COMPARED_ITERATIONS)
    return Figure(f"one {method.upper()} iteration, {scan}", iteration_ms(scan, method), "ms",
                  Peer(astra_peer.NAME, 1e3 * theirs),
                  compare(image, solve(COMPARED_ITERATIONS)[1], "the peer"), factor=15)


def solvers(bench: Bench) -> Iterator[Figure]:
    import gratopy_peer
    scan = bench.scan("parallel", 512, 512)
    yield solver_against_astra(bench, scan, "sirt")
    yield solver_against_astra(bench, scan, "cgls")
    theirs = gratopy_peer.tv_iteration_seconds(bench.device, scan, scans.projections(scan))
    yield Figure(f"one TV iteration, {scan}", iteration_ms(scan, "tv"), "ms",
                 Peer(gratopy_peer.NAME, 1e3 * theirs), check_method(bench, scan, "tv"), factor=25)


def cone(bench: Bench) -> Iterator[Figure]:
    scan = bench.scan("cone", 256, 256)
    fan, _ = against_gratopy(bench, bench.scan("fan", 512, 512), "adjoint")
    peer = replace(fan, name=f"{fan.name}, fan adjoint")
    for name, work, check in (("cone adjoint", "adjoint", check_adjoint(bench, scan)),
                              ("FDK's backprojection", "backproject",
                               check_method(bench, scan, "fbp"))):
        yield Figure(f"{name}, {scan}", scan.gups(projector_seconds(scan, work, 2)), "GUPS", peer,
                     check, factor=CONE_FACTOR)


def fourier(bench: Bench) -> Iterator[Figure]:
    for slices in 1, 16:
        scan = bench.scan("parallel", 2048, 2048, slices)
        sample = replace(scan, slices=min(slices, 2))
        images: list[np.ndarray] = [
            scans.in_circle(bench.compute("reconstruct", sample, scans.projections(sample),
                                          method=method)) for method in ("fourier", "fbp")]
        turns = [[1e3 * method_seconds(scan, method) / slices for method in ("fourier", "fbp")]
                 for _ in range(TURNS)]
        ours, direct = np.min(turns, axis=0).tolist()
        yield Figure(f"`fourier`, {scan}", ours, "ms a slice", Peer("radond's `fbp`", direct),
                     compare(images[0], images[1], "the peer", 0.02), factor=5)
