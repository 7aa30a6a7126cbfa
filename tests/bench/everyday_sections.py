"""Whole commands on noisy raw scans: what each everyday option and format costs."""
import shutil
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import tifffile
from radond_driver import RADOND, Server, run_radond

from figures import Figure, Peer, best_seconds, compare, seconds
from product import Bench, fetch_into

BEAM, DARK = 20000, 100
BALLS = [(0, 0, 0, 0.42, 1.5), (0.15, 0.1, 0.05, 0.08, 3), (-0.1, -0.2, -0.1, 0.05, -1.2)]
PAGANIN = "--paganin=300 --paganin-energy=25 --paganin-distance=150 --paganin-pixel=1.6"
# What is changed, the input, the output, the flags, and the most that it may cost.
OPTIONS = [
    ("to HDF5", "scan.h5", "out.h5", "", 1.3), ("to MRC", "scan.h5", "out.mrc", "", 1.3),
    ("to a TIFF series", "scan.h5", "out/", "", 1.3),
    ("as 16 bits", "scan.h5", "out.tif", "--bits=16", 1.3),
    ("to OME-Zarr", "scan.h5", "out.zarr", "", 2),
    ("with rings", "scan.h5", "out.tif", "--stripes=all", 1.5),
    ("with a roll of 0.3 degrees", "scan.h5", "out.tif", "--detector-tilt=0.3,0,0", 1.5),
    ("with Paganin", "scan.h5", "out.tif", PAGANIN, 1.5),
    ("with zingers, rings and Paganin", "scan.h5", "out.tif",
     f"{PAGANIN} --zingers=0.1 --stripes=all", 2),
    ("from a TIFF series", "frames", "out.tif", f"--open-beam={BEAM + DARK}", 1.3),
    ("from gzip frames", "gzip.h5", "out.tif", "", None)]


def noisy_frames(angles: np.ndarray, rows: int, bins: int, source: float = 1e4) -> np.ndarray:
    """Lengths are in detector widths, and the axis is 3.3 bins off the middle."""
    u = (np.arange(bins, dtype="f4") - (bins - 1) / 2 - 3.3)[None] / bins
    v = (np.arange(rows, dtype="f4") - (rows - 1) / 2)[:, None] / bins
    noise = np.random.default_rng(0).standard_normal((rows, bins + len(angles)), "f4")
    squared_length = 1 + (u * u + v * v) / source**2
    frames = np.empty((len(angles), rows, bins), "u2")

    def expose(view: int) -> None:
        cos, sin = float(np.cos(angles[view])), float(np.sin(angles[view]))
        total = np.zeros((rows, bins), "f4")
        for x, y, z, radius, value in BALLS:
            side, depth = x * cos + y * sin, 1 + (y * cos - x * sin) / source
            across, up = side - depth * u, z - depth * v
            miss = across**2 + up**2 - (across * u + up * v)**2 / source**2 / squared_length
            total += 2 * value * np.sqrt(np.maximum(radius**2 - miss, 0))
        mean = BEAM * np.exp(-total)
        frames[view] = DARK + mean + np.sqrt(mean) * noise[::(-1)**view, view:view + bins]

    with ThreadPoolExecutor() as pool:
        list(pool.map(expose, range(len(angles))))
    return frames


def write_series(folder: Path, frames: np.ndarray) -> None:
    folder.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda k: tifffile.imwrite(folder / f"p_{k:04}.tif", frames[k]),
                      range(len(frames))))


def write_h5(path: Path, frames: np.ndarray, chunks: list[bytes] | None = None) -> None:
    with h5py.File(path, "w") as file:
        if chunks:
            data = file.create_dataset("exchange/data", frames.shape, "u2", compression="gzip",
                                       chunks=(1, *frames.shape[1:]))
            for view, chunk in enumerate(chunks):
                data.id.write_direct_chunk((view, 0, 0), chunk)
        else:
            file["exchange/data"] = frames
        for name, level in ("white", BEAM + DARK), ("dark", DARK):
            file[f"exchange/data_{name}"] = np.full((20, *frames.shape[1:]), level, "u2")
        file["exchange/theta"] = np.linspace(0, 180, len(frames))


def command_seconds(folder: Path, source: str, target: str, flags: str) -> float:
    """The better of two runs, as the first builds the programs."""
    times, path = [], folder / target
    for _ in range(2):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        times.append(seconds(lambda: run_radond("reconstruct", folder / source, "-o",
                                                f"{folder}/{target}", *flags.split())))
    return min(times)


def clear(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def middle_value(path: Path, bins: int) -> np.ndarray:
    """Beside the axis in the middle slice, where only the large ball is."""
    volume = tifffile.memmap(path, mode="r")
    depth, height, width = (size // 2 for size in volume.shape)
    return np.array(volume[depth, height:height + 40, width - 40:width].mean() * bins)


def everyday(bench: Bench) -> Iterator[Figure]:
    views, rows, bins = (size // bench.shrink for size in (1801, 512, 2560))
    frames, folder = noisy_frames(np.linspace(0, np.pi, views), rows, bins), bench.folder
    with ThreadPoolExecutor() as pool:
        chunks = list(pool.map(lambda frame: zlib.compress(frame, 1), frames))
        inflating = seconds(lambda: sum(pool.map(lambda c: len(zlib.decompress(c)), chunks)))
    write_h5(folder / "scan.h5", frames)
    write_h5(folder / "gzip.h5", frames, chunks)
    write_series(folder / "frames", frames)
    frames, chunks = frames[:0].copy(), []  # frees their memory
    plain = command_seconds(folder, "scan.h5", "out.tif", "--method=fourier")
    yield Figure(f"`fourier`, a raw scan of {views} × {rows} × {bins} to one TIFF", plain, "s",
                 check=compare(middle_value(folder / "out.tif", bins), np.array(1.5), "the ball"))
    for name, source, target, flags, cost in OPTIONS:
        clear(folder, "out*")
        peer = Peer("plain", plain) if cost or plain > inflating else Peer("inflating", inflating)
        yield Figure(f"the same {name}",
                     command_seconds(folder, source, target, f"--method=fourier {flags}"), "s",
                     peer, factor=1 / (cost or 1.3))
    clear(folder, "out*")
    yield Figure("the same by `fbp`", command_seconds(folder, "scan.h5", "out.tif", ""), "s")
    middle = f"--slices={rows // 2 - 16}:{rows // 2 + 16}"
    yield Figure("32 slices of it by `tv` with `model=fourier`", command_seconds(
        folder, "scan.h5", "out.tif", f"--method=tv --model=fourier {middle}"), "s", bound=10)
    answer = bytearray(8 * bins**2)
    with Server(folder, "--data-root", folder) as service:
        path = f"/v1/reconstruct?input=file:gzip.h5&slices={rows // 2}&format=npy"
        yield Figure("one slice of the gzip frames, asked of the service again",
                     1e3 * best_seconds(lambda: fetch_into(service, answer, path), 4), "ms",
                     bound=50)
    clear(folder, "*")


def large_volume(bench: Bench) -> Iterator[Figure]:
    side = 2048 // bench.shrink
    write_h5(bench.folder / "scan.h5", noisy_frames(np.linspace(0, np.pi, side), side, side))
    time = command_seconds(bench.folder, "scan.h5", "out.tif", "--method=fourier")
    yield Figure(f"`fourier`, a raw scan of {side}³ to one TIFF", time, "s", bound=3, check=compare(
        middle_value(bench.folder / "out.tif", side), np.array(1.5), "the ball"))
    clear(bench.folder, "*")


def disk(bench: Bench) -> Iterator[Figure]:
    """Both sides start with the input out of the page cache, and end with the output on disk."""
    views, rows, bins = (size // bench.shrink for size in (1801, 512, 2560))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        source, target = Path(name, "scan.h5"), Path(name, "out.tif")
        write_h5(source, noisy_frames(np.linspace(0, np.pi, views), rows, bins))

        def cold_seconds(command: str) -> float:
            target.unlink(missing_ok=True)
            subprocess.run(f"sync; dd if={source} iflag=nocache count=0 status=none", shell=True)
            return seconds(lambda: subprocess.run(f"{command} && sync {target}", shell=True,
                                                  check=True, capture_output=True))
        ours = min(cold_seconds(f"{RADOND} reconstruct {source} -o {target} --method=fourier")
                   for _ in range(2))
        copying = (f"cat {source} >/dev/null; "
                   f"dd if=/dev/zero of={target} bs=4M count={target.stat().st_size >> 22}")
        yield Figure(f"`fourier`, a raw scan of {views} × {rows} × {bins}, on a disk", ours, "s",
                     Peer("`cat` and `dd`", cold_seconds(copying)), factor=1 / 1.3)


def lab_scan(bench: Bench) -> Iterator[Figure]:
    views, side = 1600 // bench.shrink, 1500 // bench.shrink
    write_series(bench.folder / "frames",
                 noisy_frames(np.arange(views) * 2 * np.pi / views, side, side, 2.5))
    flags = (f"--type=cone --source-origin={2.5 * side} --source-detector={10 * side} "
             f"--detector-spacing=4 --open-beam={BEAM + DARK}")
    for name, more in ("", ""), (", rolled by 0.3 degrees", "--detector-tilt=0.3,0,0"):
        time = command_seconds(bench.folder, "frames", "out.tif", f"{flags} {more}")
        yield Figure(f"FDK, {views} TIFFs of {side}² to one TIFF{name}", time, "s", bound=6,
                     check=compare(middle_value(bench.folder / "out.tif", side), np.array(1.5),
                                   "the ball", 0.02))  # the dark level is not taken off
    clear(bench.folder, "*")
