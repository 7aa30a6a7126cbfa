"""What the viewer draws, against the values that it was given."""
import re

import numpy as np
import pytest
from page_driver import Page, likeness, start_browser
from service_support import disc

RAMP = np.arange(30 * 40, dtype=np.float32).reshape(30, 40) / 8 - 20


def show_ramp(page, tmp_path):
    np.save(tmp_path / "ramp.npy", RAMP)
    page.choose(tmp_path / "ramp.npy")
    page.press("Sinogram")


def set_window(page, low, high):
    page.fill("Low", low)
    page.fill("High", high)
    next_frame(page)


def next_frame(page):
    page.script("return new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def at_middles(drawn):
    """One drawn pixel for each value of the ramp."""
    rows, columns = (((np.arange(count) + 0.5) * side / count).astype(int)
                     for count, side in zip(RAMP.shape, drawn.shape))
    return drawn[np.ix_(rows, columns)]


def check_window_and_colours(page, painter):
    set_window(page, 10, 61)
    assert page.all(".pane canvas")[0].get_attribute("data-painter") == painter
    assert np.abs(at_middles(page.drawn()) - np.clip(5 * (RAMP - 10), 0, 255)).max() <= 0.51
    page.fill("Colours", "viridis")
    next_frame(page)
    colours = at_middles(page.colours())
    assert colours[0, 0].tolist() == [68, 1, 84] and colours[-1, -1].tolist() == [253, 231, 37]


def test_the_plain_canvas_draws_the_window(page, tmp_path):
    show_ramp(page, tmp_path)
    check_window_and_colours(page, "canvas")


def test_webgl_draws_the_window(service, tmp_path):
    with start_browser("--use-angle=swiftshader", "--enable-unsafe-swiftshader") as browser:
        with Page(browser, service, tmp_path) as page:
            if not page.script("return !!document.createElement('canvas').getContext('webgl2')"):
                pytest.skip("this machine cannot run WebGL 2")
            show_ramp(page, tmp_path)
            check_window_and_colours(page, "WebGL")
            # The software driver remarks on its own speed.
            assert [line for line in page.console() if "GPU stall" not in line] == []


def test_the_keys_and_the_pointer_read_zoom_and_pan(page, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    show_ramp(page, tmp_path)
    set_window(page, -20, 130)
    (pane,) = page.all(".pane")
    pane.send_keys(Keys.RIGHT, Keys.RIGHT, Keys.UP)
    assert page.text(".readout") == f"bin 22, view 14: {RAMP[14, 22]:g}"
    width, height = pane.rect["width"], pane.rect["height"]
    pointer = ActionChains(page.driver, duration=0)
    pointer.move_to_element_with_offset(pane, -width * 9.5 // 40, height * 5.5 // 30).perform()
    assert page.text(".readout") == f"bin 10, view 20: {RAMP[20, 10]:g}"

    page.click("Zoom in")
    assert np.abs(page.values((15, 10)) - quarter_of_ramp(7.5)).max() < 1
    pointer.drag_and_drop_by_offset(pane, 0, height // 3).perform()
    next_frame(page)
    assert np.abs(page.values((15, 10)) - quarter_of_ramp(2.5)).max() < 1
    page.click("Fit")

    page.click("Profile")
    profile = page.all('[aria-label="Line profile"] svg')[0].get_attribute("aria-label")
    assert profile.endswith(f"between {RAMP[15, 0]:.3g} and {RAMP[15, -1]:.3g}")
    (histogram,) = page.all(".histogram")
    pointer.move_to_element_with_offset(histogram, 12 - histogram.rect["width"] // 2, 0)
    pointer.click_and_hold().move_to_element(histogram).release().perform()
    low, high = page.window()
    assert abs(low - RAMP.mean()) < 2 and high == 130


def quarter_of_ramp(top):
    """The ramp's means over 15 rows from `top`, and over pairs of its middle 20 columns."""
    return (40 * (top + np.arange(15))[:, None] + np.arange(10.5, 30, 2)) / 8 - 20


def test_two_results_side_by_side_and_as_a_difference(page, service, tmp_path):
    np.save(tmp_path / "disc.npy", disc())
    page.choose(tmp_path / "disc.npy")
    page.click("Keep as A")
    page.change(center=34)
    a, b = (service.compute("reconstruct", disc(), center=center) for center in (31.5, 34))
    assert page.text(".caption") == "A: center=default\nB: center=34"
    assert likeness(page.drawn(0), a) > 0.995 > 0.97 > likeness(page.drawn(0), b)
    assert likeness(page.drawn(1), b) > 0.995
    page.fill("Show", "difference")
    colours = page.colours()
    assert likeness(colours[..., 0] - colours[..., 2], b - a) > 0.95
    stated = float(re.search(r"RMS difference: (\S+)", page.text()).group(1))
    assert stated == pytest.approx(np.sqrt(np.mean((b - a) ** 2)), rel=0.01)
