"""What a solver can be told about the object and the noise."""
import numpy as np
import pytest

import radond as package
from raw_scans import HALF_TURN, counts, flats, project

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("ignore::radond.Finding")]
Y, X = np.mgrid[-23.5:24, -23.5:24]
DISC = np.hypot(X, Y) < 20


def scan_of(image, noise=0.0, **geometry):
    rays = package.forward(image, **geometry)
    return rays + np.random.default_rng(0).normal(0, noise, rays.shape)


def distance(image, right):
    return np.linalg.norm(image - right) / np.linalg.norm(right)


@pytest.mark.parametrize("method", ["sirt", "sart", "cgls", "mlem", "fista", "landweber", "tv"])
def test_masks_and_bounds_hold_and_help(method):
    rays, given = scan_of(DISC * 1.0, angles=8), dict(method=method, size=48, iterations=30)
    image = package.reconstruct(rays, mask=DISC, max=np.where(X < 0, 0.9, 2), **given)
    assert not image[~DISC].any() and image[X < 0].max() <= np.float32(0.9) < image.max()
    assert distance(package.reconstruct(rays, mask=DISC, **given), DISC) < 0.5 * distance(
        package.reconstruct(rays, **given), DISC)


@pytest.mark.parametrize("prior, image, more", [
    ("huber", np.exp(-(X**2 + Y**2) / 150), {}),
    ("tgv", np.exp(-(X**2 + Y**2) / 150), {}),
    ("directional", DISC * (1 + (np.sin((X + Y) / 2) > 0)), dict(direction=45)),
])
def test_a_prior_beats_tv_on_its_own_kind(prior, image, more):
    rays, given = scan_of(image, 1, angles=30), dict(method="tv", size=48, iterations=500)
    assert distance(package.reconstruct(rays, prior=prior, **more, **given), image) < 0.96 * (
        distance(package.reconstruct(rays, **given), image))


@pytest.mark.parametrize("smoothing", [0.3, 30])
def test_tv_converges_in_its_default_iterations_at_any_weight(smoothing):
    rays, given = scan_of(DISC * 1.0, 1, angles=60), dict(method="tv", size=48, smoothing=smoothing)
    assert distance(package.reconstruct(rays, **given),
                    package.reconstruct(rays, iterations=3000, **given)) < 0.005


SHORT_ARC = dict(angles=np.linspace(-25, 25, 50), bins=64)


@pytest.mark.parametrize("beam", [{}, dict(type="fan", source_origin=40, source_detector=80)])
def test_a_short_arc_shows_an_ellipse(tmp_path, beam):
    """It is off the axis and turned, the pixels are 0.5 wide, and the image is off the axis too."""
    y, x = np.mgrid[15.95:-16:-0.1, -15.95:16:0.1]
    turned = ((x - 1.5) + 1j * (y + 1)) * np.exp(-1j * np.radians(100))
    ellipse = 1.0 * (np.hypot(turned.real / 10, turned.imag / 8) < 1)
    given = dict(beam, angles=SHORT_ARC["angles"], detector_spacing=1 if beam else 0.5)
    rays = package.forward(ellipse, pixel_size=0.1, bins=64, **given)
    given.update(method="tv", min=0, size=56, pixel_size=0.5, volume_center=(1, -1, 0))
    found = package.reconstruct(rays, output=tmp_path / "x.npy", **given)["parameters"]["outline"]
    assert found[:4] == pytest.approx([1.5, -1, 10, 8], abs=0.7)
    assert found[4] % 180 == pytest.approx(100, abs=6)
    right = ellipse[30:310, 30:310].reshape(56, 5, 56, 5).mean(axis=(1, 3))
    assert distance(np.load(tmp_path / "x.npy"), right) < 0.92 * distance(
        package.reconstruct(rays, outline="none", **given), right)


@pytest.mark.parametrize("beam",
                         [{}, dict(type="cone", source_origin=200, source_detector=200.001)])
def test_the_outline_of_a_binned_raw_scan_is_in_its_lengths(tmp_path, beam):
    angles = np.linspace(10, 80, 71)
    rays = project(angles, [(5, -3, 30, 0.02)], (), 96, 16, 47.5, source=200 if beam else 1e7)
    found = package.reconstruct(
        counts(np.exp(-rays)), flat=flats(rows=16, bins=96), angles=angles, center=47.5, binning=2,
        method="tv", smoothing=1, iterations=1, output=tmp_path / "x.npy", **beam)["parameters"]
    assert found["outline"][:4] == pytest.approx([5, -3, 30, 30], abs=1.5)


@pytest.mark.parametrize("image", [
    (np.hypot(X, Y) < 15) + (np.hypot(X, Y - 21) < 2.2), abs(X) + abs(Y) < 20,
    np.maximum(3 * abs(X), abs(Y)) < 20, np.stack([np.hypot(X, Y) < r for r in (21, 9, 9, 9, 9)]),
], ids=["a rod in the shadow", "corners that rays graze", "a slab", "one wider slice"])
def test_an_outline_loses_nothing_that_it_cannot_see(image):
    rays = scan_of(image * 1.0, 0.05, **SHORT_ARC)
    given = dict(SHORT_ARC, method="tv", size=48, min=0)
    assert distance(package.reconstruct(rays, **given), image) < 1.1 * distance(
        package.reconstruct(rays, outline="none", **given), image)


@pytest.mark.parametrize("outline", ["1,2", "0,0,0", "0,0,3,-1,0"])
def test_an_outline_must_be_a_circle_or_an_ellipse(outline):
    with pytest.raises(package.RadondError, match="X,Y,RADIUS"):
        package.reconstruct(scan_of(DISC * 1.0, angles=8), method="tv", outline=outline)


def test_poisson_weights_help_behind_dense_parts():
    image = 0.02 * DISC + 0.3 * (np.hypot(X - 8, Y) < 4) + 0.3 * (np.hypot(X + 8, Y) < 4)
    photons = np.random.default_rng(0).poisson(3000 * np.exp(-scan_of(image, angles=90)))
    rays, given = -np.log((photons + 0.5) / 3000), dict(method="cgls", size=48, iterations=60)
    assert distance(package.reconstruct(rays, noise="poisson", **given), image) < 0.9 * distance(
        package.reconstruct(rays, **given), image)


def test_a_warm_start_does_not_stop_at_once(tmp_path):
    rays = scan_of(DISC * 1.0, 1, angles=60)
    ends = [package.reconstruct(rays, method="tv", tolerance=1e-3, start=start,
                                output=tmp_path / "x.npy")["info"]["objective"][-1]
            for start in ("zero", "fbp")]
    assert ends[1] < 1.05 * ends[0]


@pytest.mark.parametrize("method", ["fbp", "cgls"])
def test_tall_voxels_keep_their_values(method):
    rays = project(2 * HALF_TURN[::3], (), [(0, 0, 0, 14, 1)], 40, 40, 19.5, source=100)
    volume = package.reconstruct(rays, type="cone", source_origin=100, source_detector=100,
                                 slice_thickness=2, method=method)
    assert volume.shape == (20, 40, 40) and volume.sum() * 2 == pytest.approx(11494, rel=0.03)
    assert volume[8:12, 16:24, 16:24].mean() == pytest.approx(1, rel=0.02)


def test_a_cone_beam_solver_undoes_a_small_roll_unless_rays_have_weights():
    balls = [(0, 0, 0, 22, 1), (12, 3, 12, 5, 4), (-9, -9, -14, 4, 4)]
    rays = project(2 * HALF_TURN[::4], (), balls, 56, 56, 27.5, 2, 200)
    given = dict(type="cone", source_origin=200, source_detector=200.001, angle_range=360,
                 method="cgls", iterations=8, size=48, center="middle", log=False, margin=0)
    spoilt, weights = rays.copy(), np.ones_like(rays)
    spoilt[:, 8, 30], weights[:, 8, 30] = 1e4, 0
    exact = package.reconstruct(spoilt, weights=weights, detector_tilt=(2, 0, 0), **given)
    unrolled, ignored = (package.reconstruct(rays, detector_tilt=(roll, 0, 0), **given)
                         for roll in (2, 0))
    exact, unrolled, ignored = (volume.reshape((12, 4) * 3).mean(axis=(1, 3, 5))
                                for volume in (exact, unrolled, ignored))
    assert distance(unrolled, exact) < min(0.01, 0.5 * distance(ignored, exact))


@pytest.mark.parametrize("roll, sway", [(3, 0), (0, 2.5), (-2, 1.5)])
def test_weights_follow_the_views_that_are_turned_or_moved_back(roll, sway):
    angles, balls = HALF_TURN[::4], [(0, 0, 0, 16, 1), (6, 3, 5, 4, 2)]
    shifts = np.random.default_rng(0).uniform(-sway, sway, (len(angles), 2))
    rays = project(angles, (), balls, 48, 40, 23.5, roll, shifts=shifts)
    given = dict(method="sirt", center="middle", log=False, detector_tilt=(roll, 0, 0),
                 shifts=shifts)
    clean, weights = package.reconstruct(rays, **given), np.ones_like(rays)
    rays[:, 12, 30], weights[:, 12, 30] = 1e4, 0
    whole = package.reconstruct(rays, weights=weights, **given)
    assert distance(whole, clean) < 0.03
    alone = package.reconstruct(rays, weights=weights, slices=12, **given)
    assert distance(alone, whole[12]) < 1e-4


def test_a_users_own_filter():
    rays, hann = scan_of(DISC * 1.0, 1), 0.5 + 0.5 * np.cos(np.linspace(0, np.pi, 200))
    assert distance(package.reconstruct(rays, filter_gains=hann),
                    package.reconstruct(rays, filter="hann")) < 1e-4


@pytest.mark.parametrize("beam", [{}, dict(type="fan", source_origin=90, source_detector=120,
                                           angle_range=250)])
def test_fbp_is_an_operator_with_an_adjoint(beam):
    geometry = dict(angles=21, bins=50, size=48, dtype="float64", **beam)
    rays, image = np.random.default_rng(0).random((21, 50)), DISC * X
    there = package.local.run("apply", rays, operator={"fbp": {}}, **geometry)
    back = package.local.run("apply", image, operator={"adjoint": {"fbp": {}}}, **geometry)
    assert np.vdot(there, image) == pytest.approx(np.vdot(rays, back), rel=1e-9)


@pytest.mark.parametrize("method", ["sirt", "sart", "cgls", "mlem", "fista", "landweber", "tv"])
def test_a_checkpoint_goes_on_to_the_byte(tmp_path, method):
    rays, given = scan_of(DISC * 1.0, 1, angles=30), dict(method=method, size=48, min=0)
    state = tmp_path / "state.npy"
    package.reconstruct(rays, iterations=5, checkpoint=state, **given)
    package.reconstruct(rays, iterations=2, resume=state, checkpoint=state, **given)
    assert np.array_equal(package.reconstruct(rays, iterations=4, resume=state, **given),
                          package.reconstruct(rays, iterations=11, **given))
    with pytest.raises(package.RadondError, match="other data"):
        package.reconstruct(2 * rays, resume=state, **given)
    with pytest.raises(package.RadondError, match="no checkpoint"):
        package.reconstruct(rays, resume=state, **{**given, "size": 50})


def test_the_service_keeps_a_checkpoint_under_a_name(server):
    rays = scan_of(DISC * 1.0, 1, angles=30)
    server.compute("reconstruct", rays, method="tv", iterations=5, checkpoint="state")
    assert np.array_equal(
        server.compute("reconstruct", rays, method="tv", iterations=5, resume="state"),
        server.compute("reconstruct", rays, method="tv", iterations=10))
    assert server.post("/v1/reconstruct", rays, checkpoint="state").problem(422)
    server.delete("/v1/arrays/state").ok()


@pytest.mark.parametrize("method, beam", [
    ("cgls", {}), ("sirt", {}), ("tv", {}), ("mlem", {}),
    ("sart", dict(type="fan", source_origin=900, source_detector=900))])
def test_a_small_region_is_as_in_the_whole(method, beam):
    rng = np.random.default_rng(3)
    y, x = np.mgrid[-159.5:160, -159.5:160]
    image = 1.0 * (np.hypot(x, y) < 150)
    for across, down, radius, value in rng.uniform((-95, -95, 2, -0.5), (95, 95, 14, 1), (60, 4)):
        image[np.hypot(x - across, y - down) < radius] = 1 + value
    given = dict(pixel_size=1, detector_spacing=1, **beam)
    rays = scan_of(image, 0.5, angles=300, bins=320, **given)
    whole = package.reconstruct(rays, method=method, **given)
    region = package.reconstruct(rays, method=method, size=64, volume_center=(30, 20), **given)
    assert distance(region, whole[108:172, 158:222]) < 0.03
