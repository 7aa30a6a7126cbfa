"""What the tests try a few times, tried often or at full size."""
import resource
from collections.abc import Iterator

import h5py
import numpy as np
from kills import kill_often
from radond_driver import Server, run_radond
from raw_scans import random_clean_scan

from everyday_sections import BEAM, PAGANIN, clear, write_series
from figures import Figure, seconds
from product import Bench


def clean_scans(bench: Bench) -> Iterator[Figure]:
    path, count = bench.folder / "clean.h5", 500 // bench.shrink
    flagged, misses = [], []
    for seed in range(count):
        given, center = random_clean_scan(path, seed)
        answer = bench.service.post("/v1/calibrate", path.read_bytes(), **given).json()
        if answer.get("findings", "refused"):
            flagged.append(seed)
        else:
            misses.append(abs(answer["geometry"]["center"] - center))
    yield Figure(f"of {count} clean scans, refused or with a finding {flagged or ''}",
                 len(flagged), "", bound=0)
    yield Figure("the furthest centre of the others", max(misses), "bins", bound=0.2)


def kills(bench: Bench) -> Iterator[Figure]:
    """A loss ends the benchmark."""
    count = 1000 // bench.shrink
    yield Figure(f"jobs that were right after {count} kills, as every name was",
                 kill_often(bench.folder, count), "")
    clear(bench.folder, "*")


def many_files(bench: Bench) -> Iterator[Figure]:
    count = 20000 // bench.shrink
    write_series(bench.folder / "frames", np.ones((count, 2, 16), "f4"))
    with Server(bench.folder, "--data-root", bench.folder) as service:
        yield Figure(f"accepting a job of {count} files", seconds(lambda: service.post(
            "/v1/reconstruct", input="file:frames", **{"async": True}).ok()), "s", bound=5)
        yield Figure("listing their folder", seconds(
            lambda: service.get("/v1/files?path=frames").ok()), "s")
    clear(bench.folder, "*")


def paganin_slice(bench: Bench) -> Iterator[Figure]:
    """The file holds only the rows around the slice, and is sparse elsewhere."""
    shape = tuple(size // bench.shrink for size in (1800, 2048, 2048))
    with h5py.File(bench.folder / "scan.h5", "w") as file:
        data = file.create_dataset("exchange/data", shape, "u2")
        band = np.full((shape[1] // 8, shape[2]), BEAM // 2, "u2")
        for view in range(shape[0]):
            data[view, shape[1] * 7 // 16:shape[1] * 9 // 16] = band
        data[-1, -1, -1] = 1
    run_radond("reconstruct", bench.folder / "scan.h5", "-o", bench.folder / "out.tif",
               *PAGANIN.split(), f"--open-beam={BEAM}", "--center=middle", "--angle-range=180",
               "--repair=none", f"--slices={shape[1] // 2}", "--max-memory=1G")
    yield Figure(f"peak memory for one Paganin slice of {shape}, with `--max-memory 1G`",
                 resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, "MiB", bound=1024)
    clear(bench.folder, "*")
