"""Closed-form projections, and ways to measure a picture."""
import numpy as np

FAN = dict(type="fan", source_origin=128, source_detector=256)
CONE = dict(FAN, type="cone")


def disc_sinogram(radius, x=0.0, y=0.0, bins=64, angles=np.arange(180), center=None, spacing=1.0):
    """Parallel projections of a disc of value 1."""
    t = np.radians(angles)[:, None]
    s = (np.arange(bins) - ((bins - 1) / 2 if center is None else center)) * spacing
    offset = s - (x * np.cos(t) + y * np.sin(t))
    return (2 * np.sqrt(np.clip(radius**2 - offset**2, 0, None))).astype(np.float32)


def spot_sinogram(**options):
    return disc_sinogram(4, 12, 7, **options)


def blob(height, width, sigma=5.0, row=None, column=None):
    rows, columns = np.mgrid[:height, :width]
    row = (height - 1) / 2 - 3 if row is None else row
    column = (width - 1) / 2 + 5 if column is None else column
    return np.exp(-((rows - row)**2 + (columns - column)**2) / (2 * sigma**2)).astype(np.float32)


def centroid(image):
    """(row, column) of the values above a tenth of the peak."""
    weights = np.where(image > 0.1 * image.max(), image, 0)
    return tuple((axis * weights).sum() / weights.sum() for axis in np.indices(image.shape))


def radii(size):
    rows, columns = np.indices((size, size)) - (size - 1) / 2
    return np.hypot(rows, columns)


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual.astype(float) - expected) / np.linalg.norm(expected)
