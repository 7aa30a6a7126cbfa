"""With RADOND_TEST_STRICT, as in CI, a test may be skipped only for what a machine cannot have."""
import os
import re
import signal

import pytest

# The packages from PyPI are installed by the stage `peers`.
EXCUSES = re.compile(r"this machine cannot|another stage of CI|"
                     r"astra|gratopy|schemathesis|openapi_python_client|ome_zarr")

# A shell starts background jobs with Ctrl-C ignored, and radond would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("RADOND_TEST_STRICT") and not EXCUSES.search(
            str(report.longrepr)):
        report.outcome = "failed"
