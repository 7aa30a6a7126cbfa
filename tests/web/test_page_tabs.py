"""The debug tab, the API page, logging in, and use without a mouse."""
import numpy as np
from page_driver import Page
from radond_driver import Server, run_radond
from service_support import core, disc, look

UNNAMED_CONTROLS = """
    const controls = document.querySelectorAll("a, button, input, select, textarea, [tabindex]");
    const nameOf = (e) => e.getAttribute("aria-label") || e.labels?.[0]?.textContent
        || (e.matches("a, button") && e.textContent);
    return [...controls].filter((e) => !nameOf(e) || e.getAttribute("tabindex") < 0)
        .map((e) => e.outerHTML);"""


def open_disc(page, tmp_path):
    np.save(tmp_path / "disc.npy", disc())
    page.choose(tmp_path / "disc.npy")


def test_the_debug_tab_gives_timings_and_a_capture_that_replays(page, service, tmp_path):
    open_disc(page, tmp_path)
    page.click("Debug")
    page.wait_for(look(service, "/v1/devices")["devices"][0]["name"], '[aria-label="Devices"]')
    page.wait_for("kernels/filter/", '[aria-label="Cached programs"]')
    page.click("Reset the counts")
    page.wait_for("To the devices\n0 B in 0 calls", '[aria-label="Transfers"]')
    page.click("Time the current slice")
    page.wait_for("adjoint", '[aria-label="Kernel timings"]')
    page.wait_for("From the devices\n16 KiB in 1 call", '[aria-label="Transfers"]')
    assert b"traceEvents" in page.download("Download the trace").read_bytes()
    page.fill("Kernels to capture", "adjoint")
    page.click("Capture the current slice")
    run_radond("replay", page.download("radond replay"))
    assert b"pyopencl" in page.download("PyOpenCL").read_bytes()


def test_the_api_page_has_every_route(page, service):
    page.click("API")
    page.wait_for("/v1/reconstruct")
    paths = look(service, "/v1/openapi.json")["paths"]
    assert [line.split()[:2] for line in page.text(".route summary").splitlines()] == [
        [method.upper(), path] for path in paths for method in paths[path]]
    page.fill("Search", "purge")
    (route,) = page.all(".route:not([hidden])")
    route.click()
    assert "Also remove the job and its result" in route.text


def test_the_form_has_the_services_parameters_and_works_from_the_keyboard(page, service):
    from selenium.webdriver import ActionChains, Keys

    def tab_to(control):
        for _ in range(40):
            if page.driver.switch_to.active_element == control:
                return control
            ActionChains(page.driver).send_keys(Keys.TAB).perform()
        raise AssertionError("the Tab key does not get there")

    tab_to(page.control("Phantom")).send_keys(Keys.ENTER)
    page.settle()
    before = page.drawn()
    tab_to(page.field("filter")).send_keys("parzen")
    page.settle()
    assert page.driver.switch_to.active_element == page.field("filter")
    assert np.abs(np.diff(page.drawn())).max() < 0.8 * np.abs(np.diff(before)).max()

    methods = look(service, "/v1/methods")["methods"]
    assert methods[0]["parameters"]["filter"]["description"] in page.text(".help")
    page.press("Sinogram")
    for method in methods:
        page.change(method=method["name"])
        shown = dict(page.script("return [...document.querySelectorAll('.field [name]')]"
                                 ".map((e) => [e.name, e.checkVisibility()])"))
        for name, schema in method["parameters"].items():
            assert shown[name] == schema.get("x-common", False)
    assert page.script(UNNAMED_CONTROLS) == []


def test_the_theme_follows_the_system_and_then_the_user(page):
    def brightness():
        colour = page.script("return getComputedStyle(document.body).backgroundColor")
        return int(colour.split(",")[1])

    def system_is(theme):
        page.command("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": theme}])

    system_is("dark")
    page.wait(lambda: brightness() < 50)
    system_is("light")
    page.wait(lambda: brightness() > 200)
    page.click("Dark theme")
    page.visit()
    assert page.control("Light theme") and brightness() < 50


def test_logging_in_and_out(browser, tmp_path):
    (tmp_path / "token").write_text("sésame-1\n")
    with Server(tmp_path, "--token-file", tmp_path / "token") as guarded:
        with Page(browser, guarded, tmp_path) as page:
            page.fill("Token", "guess")
            page.wait_for("not this service's token")
            page.expect_refusals(401)
            page.screenshot("login")
            page.fill("Token", "sésame-1")
            open_disc(page, tmp_path)
            assert abs(core(page.values((64, 64))) - 1) < 0.02
            page.fill("Format", "npy")
            copied = page.run_copied("Copy as curl", tmp_path, RADOND_TOKEN="sésame-1")
            assert abs(core(np.load(copied)) - 1) < 0.01
            assert "same-1" not in page.script("return JSON.stringify(localStorage)")

            # A session that ends asks again, and the request then goes on.
            page.command("Network.clearBrowserCookies")
            page.set(pixel_size=2)
            page.fill("Token", "sésame-1")
            page.settle()
            assert abs(core(page.values((64, 64))) - 0.5) < 0.01
            page.expect_refusals(401)
            page.click("Log out")
            assert page.control("Token") and not page.all(".pane")
