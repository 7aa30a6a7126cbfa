"""The conversions in docs/moving.md, on what each tool itself projects."""
from types import SimpleNamespace

from pathlib import Path

import numpy as np
import pytest

from manual import DEFAULT_PORT, blocks
from radond_driver import ROOT
from shapes import blob, centroid, relative_error

HALF_TURN, FULL_TURN = np.arange(90) * np.pi / 90, np.arange(180) * np.pi / 90


@pytest.fixture
def page(server):
    names = {}
    code = "".join(blocks(ROOT / "docs" / "moving.md", "python"))
    exec(code.replace(DEFAULT_PORT, str(server.port)), names)
    return SimpleNamespace(**names)


def spot(height, width):
    """Narrow, so that half a pixel is an error of over 10 %."""
    return blob(height, width, sigma=2.5)


def agree(page, image, sinogram, parameters):
    assert relative_error(page.radond("forward", image, **parameters), sinogram) < 0.02
    assert relative_error(page.radond("reconstruct", sinogram, **parameters), image) < 0.05


@pytest.mark.parametrize("shift", [0, 2.5])
@pytest.mark.parametrize("projector, scan", [
    ("linear", ("parallel", 0.4, 80, HALF_TURN)),
    ("line_fanflat", ("fanflat", 0.6, 80, FULL_TURN, 60, 30))])
def test_astra(page, projector, scan, shift):
    astra = pytest.importorskip("astra")
    volume, scan = astra.create_vol_geom(40, 48, -10, 14, -11, 9), astra.create_proj_geom(*scan)
    if shift:
        scan = astra.geom_postalignment(scan, shift)
    image = spot(40, 48)
    sinogram = astra.create_sino(image, astra.create_projector(projector, scan, volume))[1]
    agree(page, image, sinogram, page.from_astra(scan, volume))


def test_astras_cone_vectors(page):
    astra = pytest.importorskip("astra")
    scan = astra.create_proj_geom("cone", 1.5, 1.4, 40, 56, FULL_TURN, 200, 100)
    source, middle, u, v = astra.geom_2vec(scan)["Vectors"].reshape(-1, 4, 1, 3).swapaxes(0, 1)
    rays = middle - source + u * (np.arange(56) - 27.5)[:, None]
    rays = rays + v * (np.arange(40) - 19.5)[:, None, None, None]
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    miss = np.linalg.norm(np.cross([5, -3, 2] - source, rays), axis=-1)
    ball = 2 * np.sqrt(np.clip(4**2 - miss**2, 0, None))
    parameters = page.from_astra(scan, astra.create_vol_geom(28, 32, 24))
    volume = page.radond("reconstruct", ball, **parameters)[:, ::-1]
    assert centroid(volume) == pytest.approx((11.5 + 2, 13.5 - 3, 15.5 + 5), abs=0.05)
    assert volume[13, 10, 20] == pytest.approx(1, abs=0.03)


def test_tomopy(page):
    """Against what `project` of TomoPy 1.15.2 gave, as neither Debian 12 nor PyPI has it."""
    image = blob(32, 32, sigma=1.3, row=8, column=21)
    parameters = page.from_tomopy(np.radians([0, 30, 90, 135, 180, 270]), center=16)
    views = page.radond("forward", image, bins=32, **parameters)
    assert views @ np.arange(32) / views.sum(axis=1) == pytest.approx(
        [21, 24.014, 23, 16.912, 10, 8], abs=0.01)


@pytest.mark.parametrize("circle", [True, False])
@pytest.mark.parametrize("size", [48, 49])
def test_scikit_image(page, size, circle):
    transform = pytest.importorskip("skimage.transform")
    image, theta = spot(size, size), np.degrees(HALF_TURN)
    image[image < 1e-6] = 0
    sinogram = transform.radon(image, theta, circle=circle)
    agree(page, image, sinogram, page.from_skimage(theta, len(sinogram), size))


@pytest.mark.parametrize("fan", [{}, dict(R=90, RE=60)])
def test_gratopy(page, fan):
    gratopy = pytest.importorskip("gratopy")
    import pyopencl.array
    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    settings = gratopy.ProjectionSettings(
        queue, gratopy.FANBEAM if fan else gratopy.RADON, (40, 48), 120, n_detectors=72,
        image_width=24, detector_width=54 if fan else 36, detector_shift=1.2, **fan)
    image = spot(40, 48)
    sinogram = gratopy.forwardprojection(pyopencl.array.to_device(queue, image), settings)
    parameters = page.from_gratopy(settings)
    agree(page, image, sinogram.get(), parameters)
    back = page.radond("adjoint", sinogram.get(), weighted=True, **parameters)
    assert relative_error(back, gratopy.backprojection(sinogram, settings).get()) < 0.02


@pytest.mark.parametrize("name, dtype, fan", [("radon", "float32", {}), ("radon", "float64", {}),
                                              ("fanbeam", "float32", dict(R=120, RE=80))])
def test_gratopys_own_kernels_run_as_a_model(radond, tmp_path, name, dtype, fan):
    gratopy = pytest.importorskip("gratopy")
    import pyopencl.array
    (tmp_path / "own.cl").write_text((Path(gratopy.__file__).parent / f"{name}.cl").read_text())
    (tmp_path / f"{name}.json").write_text('{"sources": ["own.cl"], "gratopy": true}')
    queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
    settings = gratopy.ProjectionSettings(
        queue, gratopy.FANBEAM if fan else gratopy.RADON, (40, 40), 30, n_detectors=60,
        image_width=40, detector_width=60, detector_shift=1.5, **fan)
    image = np.random.default_rng(0).random((40, 40)).astype(dtype)
    theirs = gratopy.forwardprojection(pyopencl.array.to_device(queue, image), settings).get()
    np.save(tmp_path / "in.npy", np.stack([image, 2 * image]))
    words = (f"--kernel-dir=. --model={name} --angles=30 --bins=60 --dtype={dtype} --center=28 "
             "--pixel-size=1 --detector-spacing=1 "
             + bool(fan) * "--type=fan --source-origin=80 --source-detector=120").split()
    radond("forward", "in.npy", "-o", "out.npy", "--angle-start=-180", *words)
    assert relative_error(np.load(tmp_path / "out.npy")[:, 1], 2 * theirs.T) < 1e-5
    radond("dot-test", "--size=2,30,40", "--volume-center=2,-3", *words)
