"""Scans on the service's own disk: browsing, findings, tuning and batches."""
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from page_driver import Page, likeness
from radond_driver import ROOT, Server, data_file, environment
from raw_scans import FULL_TURN, HALF_TURN, counts, flats, project, write_scan

MARKUP = """<img src=x onerror=alert(1)> "it's" $(ran) &amp;.h5"""
ENTER, SPACE, RIGHT = "\ue007", " ", "\ue014"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name in "scans/day", "scans/many", "volumes":
        (folder / name).mkdir(parents=True)
    beam = np.where(np.arange(240) == 37, 0, 1)[:, None, None]
    for name, center in (MARKUP, 65.25), ("other.h5", 60):
        write_scan(folder / "scans/day" / name,
                   counts(beam * np.exp(-project(HALF_TURN, center=center))), flats(), HALF_TURN)
    write_scan(folder / "scans/offset.h5", counts(np.exp(-project(FULL_TURN, center=20))), flats(),
               FULL_TURN)
    for number in range(250):
        (folder / f"scans/many/p_{number}.tif").touch()
    with Server(folder, "--data-root", folder / "scans", "--output-root",
                folder / "volumes") as service:
        yield folder, service


@pytest.fixture
def page(browser, site, tmp_path):
    with Page(browser, site[1], tmp_path) as opened:
        yield opened


def open_by_keys(page, *names):
    for name in names:
        page.control(name).send_keys(ENTER)
    page.settle()


def test_a_long_folder_comes_in_pages(page):
    page.wait_for("folder: 250 frames", ".browser")
    page.wait_for("240 × 4 × 128, with flats", ".browser")
    page.click("many/")
    page.wait_for("A series of 250 frames")
    assert "p_99.tif" in page.text(".browser") and "p_100.tif" not in page.text(".browser")
    page.click("Next files")
    page.wait_for("p_100.tif", ".browser")


def test_a_finding_has_its_evidence_and_its_switch(page, site):
    open_by_keys(page, "day/", f"Open {MARKUP}")
    assert page.text(".title") == MARKUP and not page.all("main img")
    assert page.requests("/v1/arrays/") == [] and "37" in page.text(".findings")
    page.control("Evidence").send_keys(ENTER)
    page.wait_for("Beam level against view")
    assert len(page.all(".plot .mark")) == 1
    page.screenshot("findings")
    clean = page.drawn()
    page.control("Apply spoilt_views").send_keys(SPACE)
    page.settle()
    assert likeness(page.drawn(), clean) < 0.99
    page.control("Apply spoilt_views").send_keys(SPACE)
    page.settle()
    assert likeness(page.drawn(), clean) > 0.999

    page.click("Copy as Python")
    subprocess.run([sys.executable, "-c", page.control("The copied line").get_attribute("value")],
                   cwd=site[0] / "scans", check=True,
                   env=environment({"PYTHONPATH": ROOT / "operators/python"}))
    (written,) = (site[0] / "scans").glob("*.tif")
    assert likeness(clean, tifffile.imread(written)) > 0.98
    written.unlink()
    assert likeness(clean, tifffile.imread(page.run_copied("Copy as curl", page.folder))) > 0.98


def test_raw_and_prepared_views_and_a_sweep(page):
    open_by_keys(page, "day/", "Open other.h5", "Opposites")
    assert likeness(page.drawn(0), page.drawn(1)) > 0.99
    page.press("Sinogram")
    page.press("Prepared too")
    truth = np.exp(-project(HALF_TURN, center=60))[:, 2]
    assert likeness(page.drawn(0), truth) < 0.995 < likeness(page.drawn(1), truth)
    page.screenshot("prepared")
    page.press("Slice")
    window = page.window()
    page.click("Try a range of values")
    page.control("Value").send_keys(RIGHT, RIGHT)
    page.wait(lambda: page.field("center").get_attribute("value"))
    page.settle()
    assert float(page.control("Value in use").text) == pytest.approx(61, abs=0.1)
    assert page.window() == window


def test_an_offset_scan_is_shown_whole_and_a_series_has_a_slider(page):
    open_by_keys(page, "Open offset.h5")
    assert tifffile.imread(page.download("Download slice 2")).shape[-1] >= 2 * 107
    page.change(time_series="200:40")
    first = page.drawn()
    page.fill("Time number", 1)
    page.wait(lambda: not np.array_equal(page.drawn(), first))


def test_a_batch_goes_on_past_a_broken_scan(page, site, request):
    broken = site[0] / "scans/day/broken.h5"
    broken.write_bytes(b"\0\1" * 99)
    request.addfinalizer(broken.unlink)
    open_by_keys(page, "day/", f"Open {MARKUP}")
    page.change(center=65.25, filter="hann", length_unit="um")
    assert "µm" in page.text(".scale-bar")
    page.click("Other scans, with these settings")
    for name in "broken.h5", "other.h5":
        page.click(f"Choose {name}")
    page.fill("Write to", "NAME.tif")
    page.click("Reconstruct the chosen scans")
    page.wait(lambda: page.all(".runs canvas"))
    page.expect_refusals(415, 415, 415)
    assert "broken.h5" in page.text(".runs .error") and "Written to other.tif" in page.text(".runs")
    page.screenshot("batch")
    volume = tifffile.imread(site[0] / "volumes/other.tif")
    assert volume[2, 87, 57] == pytest.approx(0.045, rel=0.03)


def test_the_tooth_in_place_on_a_phone(page, site):
    shutil.copy(data_file("scans/tooth.h5"), site[0] / "scans")
    page.visit()
    page.command("Emulation.setDeviceMetricsOverride", width=390, height=844, deviceScaleFactor=1,
                 mobile=True)
    page.control("Open tooth.h5")
    assert page.script("return document.querySelector('.start').scrollWidth") <= 390
    page.screenshot("phone-start")
    page.press("Open tooth.h5")
    assert abs(float(page.control("Centre in use").text) - 295.8) < 0.3
    assert page.script("return document.documentElement.scrollWidth") <= 390
    page.screenshot("phone")


def test_a_measured_cone_scan_by_the_keyboard_alone(page, site):
    name = MARKUP.removesuffix(".h5")
    shutil.copytree(data_file("scans/cylinder"), site[0] / "scans" / name)
    page.visit()
    page.control(f"Open {name}").send_keys(ENTER)
    page.settle()
    page.control("Other scan").send_keys(ENTER)
    page.wait_for("folder: 180 frames", ".browser")
    page.control(f"Open {name}").send_keys(ENTER)
    page.settle()
    page.change(type="cone", source_origin=308.7, source_detector=457.7, detector_spacing=0.74052,
                transpose="true", length_unit="mm")
    assert "roll" in page.text(".findings") and "mm" in page.text(".scale-bar")
    page.control("Evidence").send_keys(ENTER)
    page.wait_for("Centre against row")
    page.screenshot("cylinder")

    whole = tifffile.imread(page.download("Download slice 87"))
    page.all(".pane")[0].send_keys("+", "+", "+", "+")
    page.control("Try a range of values").send_keys(ENTER)
    page.control("Only the region in view").send_keys(SPACE)
    page.settle()
    region = tifffile.imread(page.download("Download slice 87"))
    top, left = ((175 - side) // 2 for side in region.shape)
    assert top > 10 and np.allclose(region, whole[top:-top, left:175 - left], atol=1e-4)
    page.control("Only the region in view").send_keys(SPACE)
    page.settle()

    page.all(".pane")[0].send_keys("0")
    page.control("Write this volume").send_keys(ENTER)
    page.wait(lambda: len(page.all(".pane")) == 3 and page.all(".runs canvas"))
    page.settle()
    assert likeness(page.drawn(0), whole) > 0.95 and not page.all("main img")
    page.screenshot("written")


@pytest.mark.parametrize("target", ["NAME.zarr", "NAME.tif"])
def test_a_large_written_volume_is_cut_at_a_coarser_level(page, site, target):
    shutil.copy(data_file("scans/tooth.h5"), site[0] / "scans")
    page.visit()
    open_by_keys(page, "Open tooth.h5")
    page.fill("Write to", target)
    page.control("Write this volume").send_keys(ENTER)
    page.wait_for("Row 320, at 1:2", ".caption")
    coarse = page.drawn(1).mean(axis=0)
    page.control("Every voxel").send_keys(SPACE)
    page.wait(lambda: "1:2" not in page.text(".caption"))
    assert np.corrcoef(page.drawn(1).mean(axis=0), coarse)[0, 1] > 0.9
