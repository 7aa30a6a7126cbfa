"""Live solves, and whole volumes."""
import re

import h5py
import numpy as np
import pytest
import tifffile
from page_driver import likeness
from PIL import Image
from service_support import core, disc, look

SHAPE = (24, 64, 64)
BALL, RADIUS = (9, 20, 40), 8
ENDLESS = {"method": "sirt", "iterations": 100000}


@pytest.fixture
def ball(page, tmp_path):
    """Opens the exact projections of a ball that is off every axis, and gives the ball."""
    angles = np.radians(np.arange(0, 180, 2))[:, None, None]
    along = (BALL[2] - 31.5) * np.cos(angles) + (31.5 - BALL[1]) * np.sin(angles)
    distances = (np.arange(64) - 31.5 - along) ** 2 + (np.arange(24)[:, None] - BALL[0]) ** 2
    np.save(tmp_path / "ball.npy", 2 * np.sqrt(np.maximum(RADIUS**2 - distances, 0), dtype="f4"))
    page.choose(tmp_path / "ball.npy")
    places = np.moveaxis(np.indices(SHAPE), 0, -1)
    return np.clip(RADIUS + 0.5 - np.linalg.norm(places - BALL, axis=-1), 0, 1)


def job_states(service):
    return [job["state"] for job in look(service, "/v1/jobs")["jobs"]]


def test_a_solve_is_seen_live_and_can_be_stopped_and_kept(page, service, tmp_path):
    np.save(tmp_path / "disc.npy", disc())
    page.choose(tmp_path / "disc.npy")
    earlier = len(job_states(service))
    page.set(**ENDLESS)
    page.wait(lambda: re.search(r"iteration \d{3}", page.text(".caption")))
    assert abs(core(page.values((64, 64))) - 1) < 0.05
    page.screenshot("live")
    page.press("Stop and keep")
    iterations = int(page.field("iterations").get_attribute("value"))
    assert 100 <= iterations < 100000 and f"{iterations} iterations" in page.text(".caption")
    curve = page.all('[aria-label="Convergence"] .curve')[0].get_attribute("d")
    heights = [float(y) for y in re.findall(r",([\d.]+)", curve)]
    assert len(heights) >= 100 and heights[0] < heights[10] < heights[-1]
    kept = tifffile.imread(page.download("Download slice"))
    assert np.allclose(tifffile.imread(page.run_copied("Copy as curl", tmp_path)), kept, atol=1e-5)

    # A stale solve is dropped, and no job of a slice is left behind.
    page.set(iterations=100000)
    page.wait(lambda: "running" in job_states(service))
    page.change(method="fbp")
    page.wait(lambda: len(job_states(service)) == earlier)
    assert page.text(".caption") == "fbp" and not page.find("Stop and keep")


def test_a_volume_is_cut_three_ways_and_downloaded(page, ball, tmp_path):
    page.click("Reconstruct all")
    page.wait(lambda: len(page.all(".pane")) == 3)
    for name, index in zip(("Slice", "Row", "Column"), BALL):
        page.fill(f"{name} number", index)
        page.wait_for(f"{name} {index}", ".caption")
    for axis, index in enumerate(BALL):
        assert likeness(page.drawn(axis), ball.take(index, axis)) > 0.97
    assert all("index=" in url for url in page.requests("/result"))
    page.all(".pane")[1].click()
    page.wait(lambda: "Slice 9" not in page.text(".caption"))
    assert re.fullmatch(r"Slice 1[12]\nRow 20\nColumn 3[12]", page.text(".caption"))

    path = page.download("Download volume")
    assert path.name == "ball-volume.tif"
    volume = tifffile.imread(path)
    assert volume.shape == SHAPE and np.abs(volume - ball).mean() < 0.01
    assert np.array_equal(tifffile.imread(page.run_copied("Copy as curl", tmp_path)), volume)
    page.fill("Format", "h5")
    with h5py.File(page.download("Download volume")) as file:
        assert np.array_equal(file["exchange/data"], volume)
    page.fill("Slice number", BALL[0])
    page.wait_for("Slice 9", ".caption")
    for name, value in {"Format": "png", "Values": "8", "Low": 0.25, "High": 0.75}.items():
        page.fill(name, value)
    expected = 255 * np.clip(2 * volume[BALL[0]] - 0.5, 0, 1)
    downloaded = page.download("Download the slice in view")
    for path in downloaded, page.run_copied("Copy as curl", tmp_path):
        assert np.abs(np.asarray(Image.open(path)) - expected).max() < 0.51


def test_a_job_outlives_its_tab_and_can_be_cancelled(page, service, ball):
    page.press("Sinogram")
    page.change(**ENDLESS)
    page.click("Reconstruct all")
    page.wait_for("The work so far", ".caption")
    page.screenshot("job")
    job = look(service, "/v1/jobs")["jobs"][0]["id"]

    closing = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    opened = page.driver.current_window_handle
    page.driver.switch_to.window(closing)
    page.driver.close()
    page.driver.switch_to.window(opened)
    page.visit()
    page.wait_for("The work so far", ".caption")
    page.wait(lambda: max(likeness(page.drawn(), cut) for cut in ball[3:16]) > 0.9)
    assert "Running" in page.text('[aria-label="Whole scan"]')

    page.press("Cancel")
    page.wait_for("cancelled, so there is no result")
    assert look(service, f"/v1/jobs/{job}")["state"] == "cancelled"
    assert not page.all(".pane") and not page.control("Download").is_enabled()
    page.screenshot("cancelled")
    page.click("Jobs")
    page.wait(lambda: re.search(f"{job}.*ball.npy.*Cancelled", page.text("table")))
