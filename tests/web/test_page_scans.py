"""From files, or from nothing, to a right slice on the screen."""
import os

import h5py
import numpy as np
import tifffile
from page_driver import likeness, resized
from PIL import Image
from radond_driver import data_file
from service_support import core, disc, look
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon

MARKUP = """-<img src=x onerror=alert(1)> "it's" $(touch ran) `touch ran`; &amp; é"""


def test_the_phantom_takes_one_click(page, tmp_path):
    page.control("Phantom")
    page.screenshot("start")
    page.press("Phantom")
    truth = resized(shepp_logan_phantom(), (128, 128))
    assert likeness(page.drawn(), truth) > 0.97
    assert abs(np.median(page.values((256, 256))[truth.repeat(2, 0).repeat(2, 1) > 0]) - 0.2) < 0.01
    assert "parallel beam" in page.text(".facts") and "0° to 179" in page.text(".facts")
    page.screenshot("phantom")

    page.change(angles=16)
    assert "16 views" in page.text(".facts") and likeness(page.drawn(), truth) < 0.8
    downloaded = tifffile.imread(page.download("Download slice"))
    assert likeness(page.drawn(), np.clip(downloaded, *page.window())) > 0.98
    for button in ("Copy as curl", "Copy as command line"):
        assert np.array_equal(tifffile.imread(page.run_copied(button, tmp_path)), downloaded)


def test_a_picture_is_projected_with_seeded_noise(page, tmp_path):
    rows, columns = np.mgrid[:64, :64]
    picture = (200 * (np.hypot(rows - 31.5, columns - 43.5) < 10)).astype(np.uint8)
    Image.fromarray(picture).save(tmp_path / "spot.png")
    page.choose(tmp_path / "spot.png", chooser="Project a picture")
    assert likeness(page.drawn(), picture) > 0.97
    page.press("Object")
    assert likeness(page.drawn(), picture) > 0.995

    page.press("Sinogram")
    page.change(angles=90, bins=64)
    offsets = np.arange(64) - 31.5 - 12 * np.cos(np.radians(np.arange(0, 180, 2)))[:, None]
    chords = 400 * np.sqrt(np.maximum(100 - offsets**2, 0))
    clean = page.drawn()
    assert likeness(clean, chords) > 0.99
    page.change(photons=200, seed=1)
    noisy = page.drawn()
    air = np.s_[:, :len(clean[0]) // 10]
    assert clean[air].std() == 0 and noisy[air].std() > 3
    page.screenshot("noise")
    page.change(seed=2)
    assert not np.array_equal(page.drawn(), noisy)
    page.change(seed=1)
    assert np.array_equal(page.drawn(), noisy)
    assert likeness(noisy, tifffile.imread(page.download("Download projections"))) > 0.99

    page.click("Other scan")
    page.wait_for("spot.png", ".start")
    assert "projected" not in page.text(".start table")


def test_the_walnut(page, tmp_path):
    reference = np.asarray(Image.open(data_file("scans/walnut/walnut.png")), float)[::-1]
    page.choose(data_file("scans/walnut/walnut_sinogram.png"))
    assert "328 views × 120 bins" in page.text(".facts") and likeness(page.drawn(), reference) < 0.5
    assert "Transpose" in page.text(".warnings")
    page.screenshot("walnut-first")

    page.change(transpose="yes", type="fan")
    assert "needs source_origin and source_detector" in page.error_beside("source_origin")
    page.screenshot("walnut-error")
    page.change(source_origin=110, source_detector=300, detector_spacing=0.35, center="auto")
    assert page.error_beside("source_origin") == ""
    assert "axis at 110, detector at 300" in page.text(".facts")
    assert abs(float(page.control("Centre in use").text) - 162.73) < 0.4
    assert likeness(page.drawn(), resized(reference, (164, 164))) > 0.9
    page.fill("Length unit", "mm")
    (bar,) = page.all(".scale-bar")
    millimetres = 328 * 0.12833 * bar.rect["width"] / len(page.drawn())
    assert bar.text == f"{millimetres:.0f} mm"

    page.click("Keep as A")
    page.change(method="cgls", iterations=15)
    assert likeness(page.drawn(1), reference) > 0.95
    page.screenshot("walnut")  # docs/images/page.png
    volume = tifffile.imread(page.run_copied("Copy as curl", tmp_path))
    assert likeness(page.drawn(1), volume) > 0.99
    assert len(page.requests("/v1/arrays/walnut")) == 1


def test_the_tooth_needs_no_setting(page):
    path = data_file("scans/tooth.h5")
    with h5py.File(path) as scan:
        data, flat, dark = (scan[f"exchange/data{part}"][:, 1] for part in ("", "_white", "_dark"))
        lines = -np.log((data - dark.mean(0)) / (flat.mean(0) - dark.mean(0)))
        truth = iradon(np.roll(lines, 320 - 296, axis=1).T, scan["exchange/theta"][:])
    page.drop(path)
    for fact in ("181 views × 2 rows × 640 bins", "10 flats, 10 darks", "179°, from the file"):
        assert fact in page.text(".facts")
    sharp = likeness(page.drawn(), resized(truth, (320, 320)))
    assert sharp > 0.98
    page.screenshot("tooth")
    page.press("Sinogram")
    assert likeness(page.drawn(), data) > 0.99
    page.screenshot("tooth-sinogram")

    page.press("Slice")
    page.change(center=319.5)
    assert likeness(page.drawn(), resized(truth, (320, 320))) < 0.9
    page.click("Find centre")
    page.wait_for("Found the centre")
    found = float(page.field("center").get_attribute("value"))
    assert abs(found - 295.8) < 0.5
    window = page.window()
    page.control("Trial centre").send_keys("\ue010")  # End
    page.wait(lambda: float(page.field("center").get_attribute("value")) == round(found + 10, 3))
    page.settle()
    assert likeness(page.drawn(), resized(truth, (320, 320))) < sharp - 0.03
    assert page.window() == window
    page.screenshot("tooth-scrubbed")


def test_a_measured_tiff_series(page, tmp_path):
    folder = data_file("scans/pin")
    page.drop(folder)
    assert "91 views × 135 rows × 160 bins" in page.text(".facts")
    assert "1 flat, 1 dark" in page.text(".facts") and "projections.mrc" in page.text(".warnings")
    page.fill("Slice number", 100)
    page.wait_for("Slice 100", ".caption")
    values = page.values((160, 160))
    assert 0.07 < values.max() < 0.11
    assert abs(np.sqrt((values > 0.007).sum() * 4 / np.pi) - 80) < 8
    page.screenshot("pin")
    page.press("Projections")
    page.fill("View number", 45)
    page.wait_for("Projection 45, at 1.8°", ".caption")
    assert likeness(page.drawn(), tifffile.imread(folder / "tiffs/raw_00045.tiff")) > 0.99


def test_a_folder_with_flats_in_a_subfolder_is_uploaded_once(page, tmp_path):
    folder = tmp_path / "white oak"
    counts = 100 + 40000 * np.exp(-disc(120, 64, 0.02))[:, None].repeat(4, axis=1)
    darks = np.full((2, 4, 64), 100)
    frames = {"scan": counts, "flats": darks + 40000, "darks": darks}
    for name, stack in frames.items():
        (folder / name).mkdir(parents=True)
        for i, frame in enumerate(stack):
            tifffile.imwrite(folder / name / f"img_{i}.tif", frame.round().astype(np.uint16))
    (folder / ".DS_Store").write_bytes(b"\0\1")
    page.drop(folder)
    assert "120 views × 4 rows" in page.text(".facts") and "2 flats, 2 darks" in page.text(".facts")
    assert "DS_Store" not in page.text()
    assert abs(core(page.values((64, 64))) - 0.02) < 0.0005
    copied = page.run_copied("Copy as command line", tmp_path)
    assert abs(core(tifffile.imread(copied)) - 0.02) < 0.0002

    page.change(filter="hann")
    page.click("Other scan")
    page.choose(folder, chooser="Choose a folder")
    assert page.field("filter").get_attribute("value") == "hann"
    assert len(page.requests("/v1/arrays/white-oak")) == 1


def test_an_upload_shows_its_progress_and_can_be_cancelled(page, service, tmp_path):
    np.save(tmp_path / "slow.npy", disc(1000, 1024))
    page.driver.set_network_conditions(latency=0, download_throughput=-1, upload_throughput=200000)
    page.control("Choose files").send_keys(str(tmp_path / "slow.npy"))
    page.wait_for("KiB of 3.91 MiB", ".upload")
    page.click("Cancel")
    page.driver.delete_network_conditions()
    assert not page.find("Progress of the upload") and page.text(".drop .error") == ""
    assert "slow" not in str(look(service, "/v1/arrays"))


def test_flats_can_be_given_by_hand(page, tmp_path):
    np.save(tmp_path / "a.npy", 500 * np.exp(-disc(value=0.02)))
    np.save(tmp_path / "b.npy", np.full((3, 64), 500.0))
    page.click("Flats, darks or an HDF5 path to give by hand")
    page.control("Flat fields").send_keys(str(tmp_path / "b.npy"))
    page.choose(tmp_path / "a.npy")
    assert "3 flats" in page.text(".facts")
    assert abs(core(page.values((64, 64))) - 0.02) < 0.0005
    copied = page.run_copied("Copy as command line", tmp_path)
    assert abs(core(tifffile.imread(copied)) - 0.02) < 0.0002


def test_a_bad_file_or_setting_is_refused_in_the_services_words(page, service, tmp_path):
    (tmp_path / "scan.tif").write_bytes(b"\x00\x01 not a picture" * 40)
    page.choose(tmp_path / "scan.tif")
    refusal = service.put("/v1/arrays/bad", (tmp_path / "scan.tif").read_bytes()).problem(415)
    assert refusal["detail"][-40:] in page.text(".drop .error")
    page.expect_refusals(415)
    page.screenshot("bad-file")

    np.save(tmp_path / "disc.npy", disc())
    page.choose(tmp_path / "disc.npy")
    page.change(cutoff=7)
    assert page.error_beside("cutoff") == service.post(
        "/v1/reconstruct", disc(), cutoff=7).json()["detail"]
    assert page.field("cutoff").get_attribute("aria-invalid") == "true"
    assert not page.control("Copy as curl").is_enabled()
    page.expect_refusals(422)
    page.press("Reset all settings")
    assert page.text(".field .error, .failure").strip() == ""
    assert abs(core(page.values((64, 64))) - 1) < 0.02


def test_a_file_name_full_of_markup_stays_text(page, service, tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    np.save(folder / f"{MARKUP}.npy", disc())
    page.choose(folder / f"{MARKUP}.npy")
    assert page.text(".title") == f"{MARKUP}.npy" and page.driver.title.startswith(MARKUP)
    assert abs(core(page.values((64, 64))) - 1) < 0.02
    page.change(angles=str(list(range(0, 180, 2))), center="<b>1</b>")
    assert "<b>1</b>" in page.error_beside("center")
    page.expect_refusals(422)
    page.change(center=31.5)
    page.screenshot("markup")
    for button in ("Copy as curl", "Copy as command line"):
        assert abs(core(tifffile.imread(page.run_copied(button, folder))) - 1) < 0.01
    assert os.listdir(folder) == [f"{MARKUP}.npy"]

    page.click("Other scan")
    page.wait_for(MARKUP, ".start table")
    assert not page.all("main img, main .field b")
    count = len(look(service, "/v1/arrays")["arrays"])
    page.click(f"Remove {MARKUP}.npy")
    page.driver.switch_to.alert.accept()
    page.wait(lambda: MARKUP not in page.text(".start"))
    assert len(look(service, "/v1/arrays")["arrays"]) == count - 1
