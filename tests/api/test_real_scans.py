"""Measured scans, with nothing given beyond what their files lack."""
import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from radond_driver import form
from shapes import radii

WALNUT = dict(transpose=True, type="fan", source_origin=110, source_detector=300,
              detector_spacing=0.35)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def reconstruct(radond, folder, *words):
    radond("reconstruct", *words, "-o", "out.json")
    answer = json.loads((folder / "out.json").read_text())
    return np.array(answer["data"]), answer["geometry"]["center"]


def test_the_walnut_matches_its_reference(server, outside_data):
    sinogram = outside_data("scans/walnut/walnut_sinogram.png").read_bytes()
    reference = np.flipud(np.array(Image.open(outside_data("scans/walnut/walnut.png")), float))
    found = server.post("/v1/center", sinogram, **WALNUT).ok().json()
    assert found["center"] == pytest.approx(162.73, abs=0.5)
    sharp = correlation(server.compute("reconstruct", sinogram, center="auto", filter="hann",
                                       **WALNUT), reference)
    blurred = correlation(server.compute("reconstruct", sinogram, center=164.27, filter="hann",
                                         **WALNUT), reference)
    assert sharp > 0.93 and sharp > blurred + 0.02


def test_the_tooth_has_its_two_layers(radond, tmp_path, outside_data):
    radond("reconstruct", outside_data("scans/tooth.h5"), "-o", "volume.tif")
    volume = tifffile.imread(tmp_path / "volume.tif")
    assert volume.shape == (2, 640, 640)
    smooth = ndimage.median_filter(volume[0], 5)
    assert np.median(smooth[smooth > 0.0063]) == pytest.approx(0.0077, abs=0.0003)
    assert np.median(smooth[(smooth > 0.003) & (smooth < 0.0063)]) == pytest.approx(0.0047,
                                                                                    abs=0.0003)
    assert abs(np.median(smooth[radii(640) < 300])) < 0.0002
    assert json.loads(radond("center", outside_data("scans/tooth.h5")).stdout)["center"] \
        == pytest.approx(295.8, abs=0.5)


def check_pin(image, center):
    assert center == pytest.approx(85.85, abs=0.5)
    disc = ndimage.median_filter(image, 5) > 0.007
    assert 2 * np.sqrt(disc[radii(160) < 70].sum() / np.pi) == pytest.approx(80, abs=5)
    assert np.median(image[disc]) == pytest.approx(0.012, abs=0.002)
    assert np.median(image[image > 0.06]) == pytest.approx(0.09, abs=0.015)


def test_the_pin_as_a_folder_and_as_mrc(radond, tmp_path, outside_data):
    check_pin(*reconstruct(radond, tmp_path, outside_data("scans/pin"), "--slices=100"))
    check_pin(*reconstruct(radond, tmp_path, outside_data("scans/pin/projections.mrc"), "--log",
                           "--angle-range=182", "--slices=100"))


def test_the_pin_as_a_form(server, outside_data):
    pin = outside_data("scans/pin")
    files = [("data", path) for path in sorted((pin / "tiffs").iterdir(), reverse=True)]
    files += [("flat", pin / "flat_00001.tiff"), ("dark", pin / "dark_00001.tiff"),
              ("angles", pin / "angles.txt")]
    fields = [(name, path.name, path.read_bytes()) for name, path in files]
    answer = server.post("/v1/reconstruct", *form(fields), slices=100, format="json").ok().json()
    check_pin(np.array(answer["data"]), answer["geometry"]["center"])


def test_the_neutron_scan_whole_and_with_an_offset_axis(server, outside_data):
    path = outside_data("scans/sinogram_360_neutron_image.tif")
    options = dict(open_beam=46904, stripes="all")
    answer = server.post("/v1/reconstruct", path.read_bytes(), angle_range=360 * 459 / 458,
                         format="json", **options).ok().json()
    assert answer["geometry"]["center"] == pytest.approx(244.9, abs=0.5)
    image = np.array(answer["data"])
    smooth = ndimage.gaussian_filter(image, 3)
    labels, count = ndimage.label(smooth > 0.006)
    rods = sorted(ndimage.median(image, labels, range(1, count + 1)), reverse=True)
    assert rods[:4] == pytest.approx([0.038, 0.016, 0.009, 0.009], rel=0.1)  # as scikit-image

    cut = tifffile.imread(path)[:458, 200:]
    assert server.compute("reconstruct", cut, angle_range=360, **options).shape == (516, 516)
    offset = server.compute("reconstruct", cut, angle_range=360, size=503, **options)
    inside = radii(503) < 200
    assert correlation(offset[inside], image[inside]) > 0.95


def test_a_beamline_file_with_links_stays_inside_the_data_root(start_server, outside_data):
    service = start_server("--data-root", outside_data("scans/k11"))
    found = service.post("/v1/inspect", input="file:k11-18014.nxs").ok().json()
    assert [found["assumed"][name] for name in ("views", "flats", "darks")] == [3001, 100, 100]
    volume = service.compute("reconstruct", input="file:k11-18014.nxs", center="middle")
    assert volume.shape == (22, 26, 26) and np.isfinite(volume).all()
    service.post("/v1/inspect", input="file:../tooth.h5").problem(403)
    uploaded = service.post("/v1/inspect", outside_data("scans/k11/k11-18014.nxs").read_bytes())
    assert 400 <= uploaded.status < 500


@pytest.mark.parametrize("name, shape, distances, pixel_size, step", [
    ("settings.xtekct", (3142, 2000, 2000), (76.71925, 1127.464), 0.01360917, 0.1145767),
    ("Tooth001_rec.log", (319, 1092, 1632), (67.11594, 174.07267), 0.008559493, 0.6)])
def test_a_scanners_settings_give_the_geometry(radond, tmp_path, outside_data, name, shape,
                                               distances, pixel_size, step):
    settings = outside_data(f"scans/metadata/{name}")
    np.lib.format.open_memmap(tmp_path / "sparse.npy", "w+", np.uint8, shape)
    answer = json.loads(radond("inspect", "sparse.npy", "--geometry", settings).stdout)
    (tmp_path / "sparse.npy").unlink()
    geometry = answer["geometry"]
    assert geometry["type"] == "cone"
    assert (geometry["source_origin"], geometry["source_detector"]) == pytest.approx(distances)
    assert geometry["pixel_size"] == pytest.approx(pixel_size, rel=1e-5)
    assert np.abs(np.diff(geometry["angles"])) == pytest.approx([step] * (shape[0] - 1), rel=1e-5)

    np.save(tmp_path / "small.npy", np.ones((shape[0], 2, 4), np.uint16))
    done = radond("inspect", "small.npy", "--geometry", settings, check=False)
    assert done.returncode == 3 and "but the data has" in json.loads(done.stdout)["problem"]


def test_the_cylinder_needs_only_its_distances(radond, tmp_path, outside_data):
    radond("reconstruct", outside_data("scans/cylinder"), "-o", "v.npy", "--type=cone",
           "--source-origin=308.7", "--source-detector=457.7", "--detector-spacing=0.74052",
           "--transpose", "--filter=hann")
    volume, ring = np.load(tmp_path / "v.npy"), (radii(175) > 12) & (radii(175) < 44)
    for first, contrast in (20, 2.59), (70, 2.80), (146, 3.68):  # with its README's values
        image = volume[first:first + 9].mean(axis=0)
        assert 1e3 * (image - ndimage.gaussian_filter(image, 3))[ring].std() > 0.98 * contrast


def test_the_needles_shifts_are_found(radond, outside_data):
    folder = outside_data("scans/tilt-series")
    found = json.loads(radond("calibrate", folder / "needle.tif", "--transpose", "--align=shifts",
                              "--angles", folder / "angles.txt").stdout)["geometry"]
    miss = np.reshape(found["shifts"], (-1, 2)) - np.loadtxt(folder / "reference.txt")[:, -2:]
    turn = np.radians(np.loadtxt(folder / "angles.txt"))
    place = np.stack([turn * 0 + 1, np.cos(turn), np.sin(turn)], 1)
    miss[:, 0] -= place @ np.linalg.lstsq(place, miss[:, 0], rcond=None)[0]
    assert miss.std(axis=0).max() < 0.2 and found["detector_tilt"][0] == pytest.approx(2.7, abs=0.3)
