"""The iterative methods and operator expressions, against peers and closed forms."""
import io

import numpy as np
import pytest
from PIL import Image

from radond_driver import data_file, form, npy
from textures import FINER, SIZE, foam, judge_default


def phantom(server, size):
    return server.get("/v1/phantom", size=size, format="npy").array()


def distance(actual, expected):
    return np.linalg.norm(np.ravel(actual) - np.ravel(expected)) / np.linalg.norm(expected)


@pytest.fixture
def astra_problem(server):
    """ASTRA's `linear` projector, and a sinogram that it made."""
    astra = pytest.importorskip("astra")
    size, views = 64, 60
    scan = astra.create_proj_geom("parallel", 1, size, np.arange(views) * np.pi / views)
    operator = astra.OpTomo(astra.create_projector("linear", scan, astra.create_vol_geom(size)))
    return operator, operator.FP(phantom(server, size))


@pytest.mark.parametrize("method", ["sirt", "cgls"])
def test_iterates_match_astras(server, astra_problem, method):
    operator, sinogram = astra_problem
    image = server.compute("reconstruct", sinogram, method=method, iterations=20)
    assert distance(image, operator.reconstruct(method.upper(), sinogram, 20)) < 0.01


def test_cgls_follows_the_textbook_on_astras_projector(server, astra_problem):
    """ASTRA's own 20th iterate can move by 1 % when its data is merely rescaled; this is firmer."""
    operator, sinogram = astra_problem
    image, residual = 0, sinogram.ravel()
    direction = operator.T * residual
    size = np.sum(direction ** 2, dtype=float)
    for _ in range(20):
        projected = operator * direction
        step = float(size / np.sum(projected ** 2, dtype=float))
        image, residual = image + step * direction, residual - step * projected
        descent = operator.T * residual
        before, size = size, np.sum(descent ** 2, dtype=float)
        direction = descent + float(size / before) * direction
    result = server.compute("reconstruct", sinogram, method="cgls", iterations=20)
    assert distance(result, image) < 0.002


def test_tv_gains_ten_decibels_on_thirty_views(server):
    truth = phantom(server, 256)
    sinogram = server.compute("forward", truth, angles=30, bins=256)
    fbp, tv = (distance(server.compute("reconstruct", sinogram, method=method), truth)
               for method in ("fbp", "tv"))
    assert 20 * np.log10(fbp / tv) > 10


def test_tv_cleans_a_quarter_of_the_walnuts_views(server, outside_data):
    pillow = pytest.importorskip("PIL.Image")
    sinogram, reference = (np.array(pillow.open(outside_data(f"scans/walnut/{name}.png")), "f")
                           for name in ("walnut_sinogram", "walnut"))
    scan = dict(type="fan", source_origin=110, source_detector=300, detector_spacing=0.35,
                center=162.73)
    fbp, tv = (server.compute("reconstruct", sinogram.T[::4].copy(), method=method, **scan)
               for method in ("fbp", "tv"))
    fbp, tv = (np.corrcoef(image[::-1].ravel(), reference.ravel())[0, 1] for image in (fbp, tv))
    assert fbp < 0.8 and tv > 0.95


@pytest.mark.parametrize("views, noise", [(50, 0.005), (150, 0.02)])
def test_the_default_weight_suits_a_foam(server, views, noise):
    default, best, filtered = judge_default(server, foam(3000, 6, 0), views, noise)
    assert default > max(best - 0.5, filtered)


def test_the_default_weight_is_not_misled_by_many_clean_views(server):
    head = phantom(server, SIZE * FINER)
    default, best, _ = judge_default(server, head, 150, 0.001)
    assert default > best - 1.5


@pytest.mark.unsanitized
@pytest.mark.parametrize("disc, score", [("01a", 0.99), ("04a", 0.95), ("07a", 0.67)])
def test_tv_finds_the_holes_from_a_limited_arc(server, disc, score):
    otsu = pytest.importorskip("skimage.filters").threshold_otsu
    sinogram, angles, mask = (data_file(f"scans/helsinki/{disc}_{part}")
                              for part in ("sinogram.npy", "angles.txt", "mask.png"))
    image = server.compute("reconstruct", np.load(sinogram), angles=np.loadtxt(angles).tolist(),
                           type="fan", source_origin=410.66, source_detector=553.74,
                           detector_spacing=0.2, size=512, method="tv", min=0)
    assert np.corrcoef((image > otsu(image)).ravel(), np.ravel(Image.open(mask)))[0, 1] > score


def test_the_answer_holds_the_history(server):
    sinogram = server.compute("forward", phantom(server, 32), angles=20, bins=32)
    answer = server.post("/v1/reconstruct", sinogram, method="sirt", iterations=500,
                         tolerance=0.01, format="json").ok().json()
    info = answer["info"]
    assert 1 < info["iterations"] == len(info["residual"]) == len(info["objective"]) < 500
    assert np.all(np.diff(info["objective"]) < 0)
    image = np.array(answer["data"], "f").reshape(32, 32)
    misfit = server.compute("forward", image, angles=20, bins=32) - sinogram
    assert info["residual"][-1] == pytest.approx(np.linalg.norm(misfit), rel=1e-4)


def test_a_stored_start_continues_a_run(server):
    sinograms = server.compute("forward", np.stack([phantom(server, 32)] * 3), angles=20, bins=32)
    options = dict(method="sirt", iterations=5)
    server.post("/v1/reconstruct", sinograms, output="halfway", **options).ok()
    continued = server.compute("reconstruct", sinograms, start="halfway", **options)
    whole = server.compute("reconstruct", sinograms, method="sirt", iterations=10)
    assert distance(continued, whole) < 1e-5


def test_a_mask_hides_a_dead_bin(server):
    truth = phantom(server, 32)
    sinogram = server.compute("forward", truth, angles=90, bins=48)
    mask = np.ones_like(sinogram)
    sinogram[:, 20], mask[:, 20] = 1000, 0
    body = form([("data", "data.npy", npy(sinogram)), ("weights", "mask.npy", npy(mask))])
    image = server.post("/v1/reconstruct", *body, method="cgls", iterations=100, size=32).array()
    assert distance(image, truth) < 0.05


def test_an_expression_equals_its_exported_matrix(server):
    scipy_io = pytest.importorskip("scipy.io")
    image = np.random.default_rng(0).random((6, 8))

    def apply(operator, **more):
        request = {"data": image.tolist(), "geometry": {"angles": 5}, "operator": operator}
        return server.post("/v1/apply", request, **more).ok()

    matrix = scipy_io.mmread(io.BytesIO(apply("projector", result="matrix").body)).toarray()
    assert distance(server.compute("forward", image, angles=5), matrix @ image.ravel()) < 1e-5
    norm = apply("projector", result="norm").json()["norm"]
    assert norm == pytest.approx(np.linalg.norm(matrix, 2), rel=1e-3)
    normal = {"sum": [{"product": [{"adjoint": "projector"}, "projector"]},
                      {"scale": [2, {"diagonal": image.tolist()}]}]}
    expected = matrix.T @ matrix @ image.ravel() + 2 * image.ravel() ** 2
    assert distance(apply(normal, format="npy").array(), expected) < 1e-5
