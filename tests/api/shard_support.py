"""What the tests of shards and of Slurm share: a raw scan, and reading results."""
import json

import h5py
import numpy as np
from shapes import spot_sinogram

CENTER = 29.25
ROWS = 7


def write_scan(path):
    """Counts, with flats and darks. Row k holds a spot of value (k + 1) / 100."""
    spot = spot_sinogram(center=CENTER)
    lines = np.stack([(k + 1) / 100 * spot for k in range(ROWS)], axis=1)
    with h5py.File(path, "w") as scan:
        scan["exchange/data"] = np.round(100 + 50000 * np.exp(-lines)).astype(np.uint16)
        scan["exchange/data_white"] = np.full((2, ROWS, 64), 50100, np.uint16)
        scan["exchange/data_dark"] = np.full((2, ROWS, 64), 100, np.uint16)
        scan["exchange/theta"] = np.arange(180.0)


def spot_values(volume):
    return volume[:, 24:26, 43:45].mean(axis=(1, 2))


def volume_of(path):
    with h5py.File(path) as file:
        return file["exchange/data"][()]


def is_virtual(path):
    with h5py.File(path) as file:
        return file["exchange/data"].is_virtual


def document_of(path):
    with h5py.File(path) as file:
        return json.loads(file["exchange/data"].attrs["radond"])


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
