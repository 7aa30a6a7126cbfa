"""A service and a Chromium for all of the page's tests. PAGE_SCREENSHOTS=FOLDER keeps pictures."""
import pytest
from page_driver import Page, start_browser
from radond_driver import Server


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("page")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with start_browser("--disable-3d-apis") as driver:
        yield driver


@pytest.fixture
def page(browser, service, tmp_path):
    """The start screen, in a browser that remembers nothing. The console must stay empty."""
    with Page(browser, service, tmp_path) as opened:
        yield opened


def pytest_itemcollected(item):
    """Pytest calls this for the tests of this folder alone."""
    item.add_marker(pytest.mark.unsanitized)
