"""Forward, adjoint and apply, as a researcher uses them."""
import io

import numpy as np
import pytest
import scipy.io
from skimage.transform import iradon, radon

from shapes import CONE, FAN, blob, relative_error

RANDOM = np.random.default_rng(7)


def test_scikit_image_agrees_on_odd_sizes(server):
    image = blob(65, 65) + 0.5 * blob(65, 65, 3, 40, 20)
    image *= np.hypot(*(np.indices((65, 65)) - 32)) < 32
    angles = np.arange(0, 180, 1.5)
    theirs = radon(image, angles)
    ours = server.compute("forward", image, angles=angles, bins=65, transpose=True)
    assert relative_error(ours, theirs) < 0.005
    back = server.compute("reconstruct", theirs, angles=angles, transpose=True)
    inside = np.hypot(*(np.indices((65, 65)) - 32)) < 30
    assert relative_error(back[inside], iradon(theirs, angles)[inside]) < 1e-3


@pytest.mark.parametrize("model", ["joseph", "pixel"])
@pytest.mark.parametrize("geometry", [{}, FAN, CONE])
def test_adjoint_is_the_transpose_of_forward(server, geometry, model):
    options = dict(geometry, model=model, dtype="float64", pixel_size=0.7, detector_spacing=1.3,
                   center=24.2, angles=np.sort(RANDOM.uniform(0, 360, 17)))
    x = RANDOM.standard_normal((3, 31, 40))
    ax = server.compute("forward", x, bins=53, **options)
    y = RANDOM.standard_normal(ax.shape)
    aty = server.compute("adjoint", y, size=x.shape, **options)
    assert abs(np.vdot(ax, y) - np.vdot(x, aty)) < 1e-12 * np.linalg.norm(ax) * np.linalg.norm(y)
    assert server.get("/v1/dot-test", **options).ok().json()["passed"]


def test_orders_layouts_and_batches_give_the_same_values(server):
    images = RANDOM.random((2, 3, 4, 9, 11)).astype(np.float32)
    options = dict(angles=7, bins=16)
    rays = server.compute("forward", images, **options)
    assert rays.shape == (2, 3, 7, 4, 16)
    assert np.allclose(rays[1, 2, :, 3], server.compute("forward", images[1, 2, 3], **options),
                       atol=1e-4)
    fortran = server.compute("forward", np.asfortranarray(images), order="F", **options)
    assert fortran.flags.f_contiguous and np.array_equal(fortran, rays)
    sinograms = server.compute("forward", images, layout="sinograms", **options)
    assert np.array_equal(sinograms, rays.swapaxes(-3, -2))
    for operation in ("adjoint", "reconstruct"):
        expected = server.compute(operation, rays)
        assert expected.shape == (2, 3, 4, 16, 16)
        assert np.allclose(expected[1, 0], server.compute(operation, rays[1, 0]), atol=1e-4)
        for data, layout in ((sinograms, dict(layout="sinograms")),
                             (np.asfortranarray(rays), {}),
                             (rays.swapaxes(-2, -1), dict(transpose=True)),
                             (sinograms.swapaxes(-2, -1),
                              dict(layout="sinograms", transpose=True))):
            assert np.array_equal(server.compute(operation, data, **layout), expected)


@pytest.mark.parametrize("pixel_size", [1, 0.3])
def test_the_weighted_adjoint_of_ones_is_pi(server, pixel_size):
    angles = np.concatenate([np.arange(0, 90, 1), np.arange(90, 180, 5)])
    image = server.compute("adjoint", np.ones((len(angles), 40)), angles=angles, size=20,
                           weighted=True, model="pixel", detector_spacing=0.8,
                           pixel_size=pixel_size)
    assert np.allclose(image, np.pi, rtol=1e-5)


def test_the_matrix_is_the_operator(server):
    options = dict(FAN, angles=5, bins=12)
    text = server.post("/v1/apply", result="matrix", size="6,7", **options).ok().body
    matrix = scipy.io.mmread(io.BytesIO(text)).toarray()
    x = RANDOM.random((6, 7))
    assert np.allclose(matrix @ x.ravel(), server.compute("forward", x, **options).ravel(),
                       atol=1e-5)
    norm = server.post("/v1/apply", result="norm", size="6,7", **options).ok().json()["norm"]
    assert norm == pytest.approx(np.linalg.norm(matrix, 2), rel=0.01)


def test_an_expression_over_sent_and_stored_arrays(server):
    x = RANDOM.random((10, 12))
    options = dict(angles=9, bins=20)
    weights = RANDOM.random((9, 20))
    server.put("/v1/arrays/ray-weights", weights).ok()
    normal = {"product": [{"adjoint": "projector"}, {"diagonal": "ray-weights"}, "projector"]}
    document = {"data": x.tolist(), "geometry": dict(options, size=[10, 12]),
                "operator": {"sum": [normal, {"scale": [2, "identity"]}]}}
    rays = weights * server.compute("forward", x, **options)
    expected = server.compute("adjoint", rays, size=x.shape) + 2 * x
    assert relative_error(server.compute("apply", document), expected) < 1e-5

    document["operator"] = {"sum": ["projector", "identity"]}
    detail = server.post("/v1/apply", document).problem(422)["detail"]
    assert "9 x 20" in detail and "10 x 12" in detail


@pytest.mark.parametrize("photons", [20, 10000])
def test_noise_is_poisson_and_seeded(server, photons):
    options = dict(angles=200, bins=500, photons=photons, attenuation=1)
    rays = server.compute("forward", np.zeros((4, 4)), seed=1, **options)
    counts = photons * np.exp(-rays.astype(float))
    assert np.allclose(counts, np.round(counts), atol=0.02)
    assert counts.mean() == pytest.approx(photons, abs=4 * np.sqrt(photons / counts.size))
    assert counts.var() == pytest.approx(photons, rel=0.02)
    assert np.array_equal(rays, server.compute("forward", np.zeros((4, 4)), seed=1, **options))
    assert not np.array_equal(rays, server.compute("forward", np.zeros((4, 4)), seed=2, **options))
