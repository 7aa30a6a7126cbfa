"""How good the solvers' pictures are."""
import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image
from skimage.data import camera, shepp_logan_phantom
from skimage.transform import resize
from textures import GIVEN, RADIUS, X, Y, coarse, decibels, foam, judge_default, scan

from figures import Figure
from product import Bench

METHODS: dict[str, dict[str, object]] = {
    "filter=hann": {"filter": "hann"}, "method=sirt min=0": {"method": "sirt", "min": 0},
    "method=tv min=0": {"method": "tv", "min": 0},
    "method=tv min=0 prior=tgv": {"method": "tv", "min": 0, "prior": "tgv"}}


def objects() -> dict[str, np.ndarray]:
    return {"head": resize(shepp_logan_phantom(), X.shape, order=0),
            "fine foam": foam(3000, 6, 0), "coarse foam": foam(300, 14, 1),
            "discs": (np.hypot(X - 5, Y) < 42) + 0.3 * (np.hypot(X + 15, Y) < 12),
            "photograph": resize(camera(), X.shape) * (np.hypot(X, Y) < RADIUS),
            "blobs": np.exp(-(X**2 + Y**2) / 900) + np.exp(-((X - 20)**2 + Y**2) / 60)}


def default_weight(bench: Bench) -> Iterator[Figure]:
    default, best, filtered = np.transpose([
        judge_default(bench.service, *case) for case in itertools.product(
            objects().values(), (20, 50, 150), (0.001, 0.005, 0.02, 0.08))])
    loss = best - default
    yield Figure(f"of {len(loss)} scans, those where `tv` is over 0.5 dB from its best weight",
                 (loss > 0.5).sum(), "", bound=0)
    for name, value in ("median", np.median(loss)), ("mean", loss.mean()), ("largest", loss.max()):
        yield Figure(f"the {name} loss", value, "dB")
    yield Figure("its largest loss to the best-filtered FBP", max(filtered - default), "dB",
                 bound=0)


def methods(bench: Bench) -> Iterator[Figure]:
    """Leaves the manual's picture as methods.png in the working directory."""
    images, rows = objects(), []
    for name, views, noise, arc in (("head", 20, 0.005, 180), ("coarse foam", 150, 0.08, 180),
                                    ("coarse foam", 60, 0.005, 90), ("blobs", 50, 0.02, 180)):
        image = images[name]
        rays = scan(bench.service, image, views, noise, arc)
        pictures = [bench.service.compute("reconstruct", rays, angle_range=arc, **GIVEN, **given)
                    for given in METHODS.values()]
        rows.append(np.hstack([coarse(image), *pictures]) / image.max())
        for label, picture in zip(METHODS, pictures):
            yield Figure(f"{name}, {views} views over {arc}°, {noise:.1%} noise: `{label}`",
                         decibels(picture, image), "dB")
    Image.fromarray((np.vstack(rows).clip(0, 1) * 255).astype("u1")).save("methods.png")
