"""model=fourier against closed forms, its own transpose, and joseph; and precision=mixed."""
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from raw_scans import HALF_TURN, project
from shapes import relative_error

SCANS = [dict(size="64,64", angles=90), dict(size="3,37,70", angles=31, bins=90, center=40.3),
         dict(size="41,40", angles=20, angle_range=-360, pixel_size=0.6, detector_spacing=1,
              volume_center="3,-2,0"),
         dict(size="40,33", angles=45, pixel_size=2, detector_spacing=1, bins=50)]


@pytest.mark.parametrize("scan", SCANS)
def test_the_pair_is_matched(server, scan):
    assert server.get("/v1/dot-test", model="fourier", **scan).ok().json()["passed"]


@pytest.mark.parametrize("pixel", [0.6, 1, 1.7])
def test_a_blob_has_its_closed_form(server, pixel):
    y, x = np.mgrid[:61, :80] * pixel
    blob = np.exp(-((x - 45.5 * pixel)**2 + (y - 26 * pixel)**2) / (2 * (5 * pixel)**2))
    turn = np.radians(np.arange(33) * 360 / 33)[:, None]
    miss = np.arange(150) - 70.2 - pixel * (6 * np.cos(turn) + 4 * np.sin(turn))
    truth = np.sqrt(2 * np.pi) * 5 * pixel * np.exp(-miss**2 / (2 * (5 * pixel)**2))
    rays = server.compute("forward", np.stack([blob, 2 * blob]), model="fourier", angles=33,
                          angle_range=360, bins=150, center=70.2, pixel_size=pixel,
                          detector_spacing=1)
    assert relative_error(rays, np.stack([truth, 2 * truth], axis=1)) < 0.005


@pytest.mark.parametrize("method", ["sirt", "sart", "cgls", "mlem", "fista", "tv"])
def test_every_solver_gives_josephs_picture(server, method):
    rays = gaussian_filter1d(project(HALF_TURN, rows=1, bins=190, center=94.5)[:, 0], 0.8)
    images = [server.compute("reconstruct", rays, method=method, model=model, size=128)
              for model in ("fourier", "joseph")]
    assert relative_error(*images) < 0.02


def test_other_beams_are_refused(server):
    reply = server.post("/v1/forward", np.ones((8, 8)), model="fourier", type="fan",
                        source_origin=50, source_detector=90)
    assert reply.problem(422)["parameter"] == "model"


@pytest.mark.parametrize("given", [{}, dict(model="pixel", pixel_size=1.2, detector_spacing=1)])
def test_mixed_precision_is_accurate_at_any_scale_and_says_what_ran(server, given):
    scales = np.logspace(-25, 25, 70)[:, None]
    rays = (np.random.default_rng(0).normal(size=(37, 70, 45)) * scales).astype("f4")
    full = server.compute("adjoint", rays, **given).astype(float)
    answer = server.post("/v1/adjoint", rays, precision="mixed", format="json", **given).ok().json()
    error = max(relative_error(*pair) for pair in zip(np.array(answer["data"]), full))
    assert error < 1e-3 and answer["info"]["precision"] == ("mixed" if error > 1e-5 else "full")
