#!/usr/bin/env python3
"""Usage: scipy_lsqr.py URL

Wraps the service's projector as a SciPy LinearOperator, and reconstructs a phantom with lsqr.
"""
import io
import json
import sys
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr


def call(route: str, array: np.ndarray | None = None, **parameters: object) -> np.ndarray:
    body = io.BytesIO()
    if array is not None:
        np.save(body, array)
    query = urlencode({**parameters, "format": "npy"})
    try:
        with urlopen(f"{route}?{query}", body.getvalue() or None) as answer:
            return np.load(io.BytesIO(answer.read()))
    except HTTPError as refusal:
        raise ValueError(json.load(refusal)["detail"]) from None


def projector(url: str, size: int, views: int, bins: int, **geometry: object) -> LinearOperator:
    """From a flattened size x size image to a flattened sinogram."""
    scan = dict(geometry, size=size, angles=views, bins=bins)
    return LinearOperator(
        (views * bins, size * size), dtype=np.float32,
        matvec=lambda x: call(f"{url}/v1/forward", x.reshape(size, size), **scan).ravel(),
        rmatvec=lambda y: call(f"{url}/v1/adjoint", y.reshape(views, bins), **scan).ravel())


def main(url: str) -> None:
    truth = call(f"{url}/v1/phantom", size=64).ravel()
    operator = projector(url, size=64, views=120, bins=96)
    image = lsqr(operator, operator @ truth, iter_lim=50)[0]
    print(f"relative error {np.linalg.norm(image - truth) / np.linalg.norm(truth):.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
