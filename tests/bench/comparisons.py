"""Sets radond's results beside gratopy's, and beside the phantom's closed form."""
from dataclasses import replace

import numpy as np

import scans
from figures import Check, Peer, compare
from product import Bench
from scans import Scan

# gratopy's forward projector is pixel-driven, and ripples at 45 degrees.
GRATOPY_TOLERANCE = 0.03
# It would take minutes for all the views of a stack.
GRATOPY_VIEW_STEP = 8


def input_for(scan: Scan, work: str) -> np.ndarray:
    return scans.volume(scan) if work == "forward" else scans.projections(scan)


def against_gratopy(bench: Bench, scan: Scan, work: str) -> tuple[Peer, Check]:
    import gratopy_peer  # here, as a GPU with ASTRA does without it
    if scan.slices > 1:
        scan = replace(scan, views=scan.views // GRATOPY_VIEW_STEP)
    data = input_for(scan, work)
    seconds, theirs = gratopy_peer.project(bench.device, scan, work, data)
    return (Peer(gratopy_peer.NAME, scan.gups(seconds)),
            compare(bench.compute(work, scan, data), theirs, "the peer", GRATOPY_TOLERANCE))


def check_method(bench: Bench, scan: Scan, method: str) -> Check:
    image = bench.compute("reconstruct", scan, scans.projections(scan), method=method)
    return compare(scans.in_circle(image), scans.in_circle(scans.volume(scan)), "the phantom", 0.02)


def check_forward(bench: Bench, scan: Scan) -> Check:
    return compare(bench.compute("forward", scan, scans.volume(scan)), scans.projections(scan),
                   "the closed form")


def check_adjoint(bench: Bench, scan: Scan) -> Check:
    """For the phantom x and its exact projections y, <A'y, x> must be <y, y>."""
    data = scans.projections(scan)
    product = (bench.compute("adjoint", scan, data) * scans.volume(scan)).sum(dtype=np.float64)
    return compare(np.array(product), np.array((data**2).sum(dtype=np.float64)), "the closed form")


def check_raw_slice(scan: Scan, index: int, image: np.ndarray) -> Check:
    return compare(scans.in_circle(image), scans.in_circle(scans.raw_scan_slice(scan, index)),
                   "the phantom", 0.02)
