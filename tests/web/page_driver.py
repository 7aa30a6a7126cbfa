"""Uses the page as a person does: by its labels, and by what it draws."""
import base64
import io
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from radond_driver import RADOND, environment

BUSY_SECONDS = 240  # the first use of each kernel compiles it
IDLE_SECONDS = 20
SCREENSHOTS = os.environ.get("PAGE_SCREENSHOTS")
FIND_BY_NAME = """
    const nameOf = (e) => e.getAttribute("aria-label") || (e.labels?.[0] || e).textContent.trim();
    return [...document.querySelectorAll("a, button, input, select, textarea, output, summary")]
        .find((e) => e.checkVisibility() && nameOf(e) === arguments[0]);"""


def start_browser(*flags):
    webdriver = pytest.importorskip("selenium.webdriver")
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    if not all(programs):
        pytest.skip("the page's tests need chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server",
                 "--force-prefers-reduced-motion", "--disable-component-update",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *flags):
        options.add_argument(flag)
    return webdriver.Chrome(service=webdriver.chrome.service.Service(programs[1]), options=options)


def resized(picture, shape):
    image = Image.fromarray(np.asarray(picture, np.float32))
    return np.asarray(image.resize(shape[::-1], Image.BOX))


def likeness(drawn, truth):
    """The correlation of a drawn picture with an array of any size."""
    return np.corrcoef(resized(drawn, truth.shape).ravel(), truth.ravel())[0, 1]


class Page:
    def __init__(self, driver, service, folder):
        self.driver, self.service, self.folder = driver, service, folder
        self.downloads = folder / "downloads"
        self.command("Storage.clearDataForOrigin", origin=service.url, storageTypes="local_storage")
        self.command("Browser.setDownloadBehavior", behavior="allow",
                     downloadPath=str(self.downloads))
        self.visit()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.screenshot(f"end-{self.folder.name}")
        messages = self.console()
        self.driver.get("about:blank")
        assert messages == [], messages

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def console(self):
        """What the console has said since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def expect_refusals(self, *statuses):
        """Chromium itself logs each answer that is an error; nothing else may be there."""
        messages = self.console()
        assert len(messages) == len(statuses), messages
        for message, status in zip(messages, statuses):
            assert f"the server responded with a status of {status}" in message

    def visit(self):
        self.command("Emulation.setDeviceMetricsOverride", width=1366, height=768,
                     deviceScaleFactor=1, mobile=False)
        self.driver.get(self.service.url)

    def wait(self, condition):
        """Gives up soon, unless the page says that it is at work."""
        start = last_busy = time.monotonic()
        while not (value := condition()):
            if self.all('[aria-busy="true"], .upload:not([hidden])'):
                last_busy = time.monotonic()
            assert time.monotonic() < min(start + BUSY_SECONDS, last_busy + IDLE_SECONDS)
            time.sleep(0.05)
        return value

    def find(self, name):
        return self.script(FIND_BY_NAME, name)

    def control(self, name):
        """The visible control with this label."""
        return self.wait(lambda: self.find(name))

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector="body"):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map((e) => e.innerText).join('\\n')", selector)

    def wait_for(self, words, selector="body"):
        self.wait(lambda: words in self.text(selector))

    def click(self, name):
        self.control(name).click()

    def settle(self):
        self.wait(lambda: self.all('.stage[aria-busy="false"]') or self.text(".drop .error"))

    def press(self, name):
        """Clicks, and waits for the picture."""
        self.click(name)
        self.settle()

    def enter(self, control, value):
        if control.tag_name == "select":
            control.find_element("xpath", f"option[@value='{value}' or .='{value}']").click()
        elif control.get_attribute("type") == "checkbox":
            control.click()
        else:
            control.send_keys("\ue009a\ue000\ue003", str(value), "\ue007")  # replace all, Enter

    def fill(self, name, value):
        self.enter(self.control(name), value)

    def field(self, name):
        return self.wait(lambda: self.all(f'.field:not([hidden]) [name="{name}"]'))[0]

    def set(self, **settings):
        """Enters settings by their parameters' names, and does not wait for the picture."""
        for name, value in settings.items():
            control = self.field(name.rstrip("_"))
            if not self.script("return arguments[0].checkVisibility()", control):
                control.find_element("xpath", "ancestor::details/summary").click()
            self.enter(control, value)

    def change(self, **settings):
        self.set(**settings)
        self.settle()

    def error_beside(self, name):
        return self.field(name).find_element("xpath", "../p[@role='alert']").text

    def choose(self, *paths, chooser="Choose files"):
        self.control(chooser).send_keys("\n".join(map(str, paths)))
        self.settle()

    def drop(self, *paths):
        self.control("Choose files")
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for phase in ("dragEnter", "dragOver", "drop"):
            self.command("Input.dispatchDragEvent", type=phase, x=680, y=200, data=data)
        self.settle()

    def colours(self, pane=0):
        """The RGB pixels that a pane has drawn, without the space around the picture."""
        url = self.script("return document.querySelectorAll('.pane canvas')[arguments[0]]"
                          ".toDataURL()", pane)
        image = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGBA")
        return np.asarray(image.crop(image.getchannel("A").getbbox()), float)[..., :3]

    def drawn(self, pane=0):
        return self.colours(pane).mean(axis=2)

    def window(self):
        return [float(self.control(name).get_attribute("value")) for name in ("Low", "High")]

    def values(self, shape, pane=0):
        """The drawn greys as the values that they stand for, on the picture's own grid."""
        low, high = self.window()
        return low + (high - low) * resized(self.drawn(pane), shape) / 255

    def requests(self, part):
        """The addresses with this part in them that the page has had answers from."""
        return [name for name in self.script(
            "return performance.getEntriesByType('resource').map((e) => e.name)") if part in name]

    def download(self, name):
        shutil.rmtree(self.downloads, ignore_errors=True)
        self.click(name)
        return self.wait(lambda: [path for path in self.downloads.glob("[!.]*")
                                  if path.suffix != ".crdownload" and path.stat().st_size])[0]

    def run_copied(self, name, folder, **variables):
        """Runs the line that a button copies, in a folder, and gives the file that it wrote."""
        self.command("Browser.grantPermissions",
                     permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        self.click(name)
        self.wait_for("Copied.")
        line = self.script("return navigator.clipboard.readText()")
        assert line == self.control("The copied line").get_attribute("value")
        before = set(folder.iterdir())
        path = f"{Path(RADOND).parent}:{os.environ['PATH']}"
        subprocess.run(["sh", "-c", line], cwd=folder, check=True, timeout=BUSY_SECONDS,
                       env=environment({"PATH": path, "no_proxy": "*", **variables}))
        (written,) = set(folder.iterdir()) - before
        return written.rename(self.folder / f"copied{written.suffix}")

    def screenshot(self, name):
        if not SCREENSHOTS:
            return
        for theme in ("dark", "light"):
            self.script("document.documentElement.dataset.theme = arguments[0]", theme)
            self.driver.save_screenshot(f"{SCREENSHOTS}/{name}-{theme}.png")
