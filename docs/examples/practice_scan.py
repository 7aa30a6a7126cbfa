#!/usr/bin/env python3
"""Usage: practice_scan.py FOLDER

Writes what a small cone-beam scanner would record of a plastic ball with a bead and a void in it:
a 16-bit TIFF for each view, flats and darks. See ../tutorial-cone-beam.md.
"""
import sys
from pathlib import Path

import numpy as np
import tifffile

VIEWS, ROWS, BINS = 180, 96, 128
SOURCE_ORIGIN, SOURCE_DETECTOR, SPACING = 100, 400, 0.8  # mm
CENTER = 66.5  # 3 bins off the middle
OPEN_BEAM, DARK = 30000, 100  # counts
# The middle (x, y, z) and the radius in mm, and the attenuation per mm that each ball adds.
BALLS = [((0, 0, 0), 8, 0.05), ((3, 2, 0), 1.5, 0.15), ((-3, -1, 2), 2, -0.05)]


def line_integrals(angle: float) -> np.ndarray:
    to_source = np.array([np.sin(angle), -np.cos(angle), 0])
    along_bins = np.array([np.cos(angle), np.sin(angle), 0])
    rows, bins = np.indices((ROWS, BINS))[..., None]
    rays = (SPACING * ((bins - CENTER) * along_bins + (rows - (ROWS - 1) / 2) * [0, 0, 1])
            - SOURCE_DETECTOR * to_source)
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    total = np.zeros((ROWS, BINS))
    for middle, radius, attenuation in BALLS:
        miss = np.linalg.norm(np.cross(middle - SOURCE_ORIGIN * to_source, rays), axis=-1)
        total += 2 * attenuation * np.sqrt(np.clip(radius**2 - miss**2, 0, None))
    return total


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    flat = OPEN_BEAM * random.uniform(0.9, 1.1, (ROWS, BINS))

    def record(name: str, photons: np.ndarray) -> None:
        tifffile.imwrite(folder / name, random.poisson(photons + DARK).astype(np.uint16))

    folder.mkdir()
    for k in range(10):
        record(f"flat_{k}.tif", flat)
        record(f"dark_{k}.tif", 0 * flat)
    for k in range(VIEWS):
        record(f"view_{k:04}.tif", flat * np.exp(-line_integrals(2 * np.pi * k / VIEWS)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
