"""Geometries, and a phantom of Gaussian blobs whose projections have a closed form."""
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

# x, y, z and width as shares of the image's side, then the height.
BLOBS = ((0.0, 0.0, 0.0, 0.09, 1.0), (0.2, 0.1, 0.02, 0.04, 2.0), (-0.1, -0.25, -0.03, 0.03, 3.0))
# The slices of a stack repeat with this period, which divides no slab, so a misplaced one shows.
PERIOD = 7
OPEN_BEAM, DARK_LEVEL, FIELD_FRAMES = 40000, 100, 10


@dataclass(frozen=True)
class Scan:
    """A square image of unit pixels, and a detector of as many bins, as wide at the axis."""
    type: str
    size: int
    views: int
    slices: int = 1

    @property
    def magnification(self) -> int:
        return 1 if self.type == "parallel" else 2

    @property
    def source_origin(self) -> int:
        return 2 * self.size

    @property
    def source_detector(self) -> int:
        return self.magnification * self.source_origin

    @property
    def angles(self) -> np.ndarray:
        arc = np.pi if self.type == "parallel" else 2 * np.pi
        return np.arange(self.views) * arc / self.views

    def gups(self, seconds: float) -> float:
        return self.slices * self.size**2 * self.views / seconds / 1e9

    def parameters(self) -> dict[str, object]:
        known: dict[str, object] = {
            "type": self.type, "size": f"{self.slices},{self.size},{self.size}",
            "angles": self.views, "bins": self.size, "rows": self.slices, "pixel_size": 1,
            "detector_spacing": self.magnification}
        if self.type != "parallel":
            known.update(source_origin=self.source_origin, source_detector=self.source_detector)
        return known

    def __str__(self) -> str:
        if self.type == "cone":
            return f"{self.size}³, {self.views} views"
        count = "one slice" if self.slices == 1 else f"{self.slices} slices"
        return f"{count} of {self.size}², {self.views} views"


def centred(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.float32) - (count - 1) / 2


def levels(slices: int) -> np.ndarray:
    return (1 + np.arange(slices) % PERIOD / PERIOD).astype(np.float32)


def volume(scan: Scan) -> np.ndarray:
    """[slice][row][column]"""
    side = centred(scan.size) / scan.size
    total = np.zeros((scan.slices, scan.size, scan.size), np.float32)
    for x, y, z, width, height in BLOBS:
        along_x, along_y, along_z = (np.exp(-0.5 * (offset / width)**2) for offset in (
            side - x, -side - y, centred(scan.slices) / scan.size - z))
        profile = along_z if scan.type == "cone" else levels(scan.slices)
        total += height * profile[:, None, None] * np.outer(along_y, along_x)
    return total


def projections(scan: Scan) -> np.ndarray:
    """[view][row][bin]"""
    is_cone = scan.type == "cone"
    angles = scan.angles[:, None, None]
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    u = centred(scan.size) / scan.size
    v = centred(scan.slices if is_cone else 1)[:, None] / scan.size
    source = scan.source_origin / scan.size
    total = np.zeros((scan.views, len(v), scan.size), np.float32)
    for x, y, z, width, height in BLOBS:
        across, depth, z = x * cos + y * sin, source - x * sin + y * cos, z * is_cone
        if scan.type == "parallel":
            miss = (u - across)**2
        else:  # the squared distance from the ray through (u, v) at the axis
            along = across * u + z * v + depth * source
            miss = across**2 + z**2 + depth**2 - along**2 / (u**2 + v**2 + source**2)
        total += height * width * scan.size * (2 * np.pi)**0.5 * np.exp(-0.5 * miss / width**2)
    return total if is_cone else total * levels(scan.slices)[:, None]


def write_raw_scan(path: Path, scan: Scan) -> None:
    """16-bit counts with flats and darks, as Data Exchange. Attenuation is volume() / size."""
    line_integrals = projections(Scan(scan.type, scan.size, scan.views, PERIOD)) / scan.size
    counts = np.round(DARK_LEVEL + OPEN_BEAM * np.exp(-line_integrals)).astype(np.uint16)
    frame = (scan.slices, scan.size)
    with h5py.File(path, "w") as file:
        data = file.create_dataset("exchange/data", (scan.views, *frame), np.uint16)
        for view in range(scan.views):
            data[view] = counts[view, np.arange(scan.slices) % PERIOD]
        for name, level in ("data_white", DARK_LEVEL + OPEN_BEAM), ("data_dark", DARK_LEVEL):
            file[f"exchange/{name}"] = np.full((FIELD_FRAMES, *frame), level, np.uint16)
        file["exchange/theta"] = np.degrees(scan.angles)


def raw_scan_slice(scan: Scan, index: int) -> np.ndarray:
    """What a slice of write_raw_scan's file reconstructs to."""
    return volume(Scan(scan.type, scan.size, scan.views))[0] * levels(index + 1)[-1] / scan.size


def in_circle(images: np.ndarray) -> np.ndarray:
    """The pixels that every view sees."""
    side = centred(images.shape[-1])
    return images[..., np.hypot(side, side[:, None]) < 0.48 * len(side)]
