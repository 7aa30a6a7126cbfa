"""Fixtures that drive the built program: $RADOND, by default build/radond."""
import pytest

from radond_driver import Server, data_file, run_radond


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One service for all tests that need no settings of their own."""
    with Server(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def start_server(tmp_path):
    """start_server("--flag", "value", env={...}); all share tmp_path/data unless told otherwise."""
    started = []

    def start(*flags, **options):
        started.append(Server(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture
def radond(tmp_path):
    """radond("forward", "in.npy", "-o", "out.npy"), run in tmp_path; check=False allows failure."""
    return lambda *words, **options: run_radond(*words, cwd=tmp_path, **options)


@pytest.fixture
def outside_data():
    """outside_data("scans/tooth.h5") is a path under $RADOND_DATA, or skips the test."""
    return data_file


@pytest.fixture
def only_pocl(server):
    devices = server.get("/v1/devices").ok().json()["devices"]
    if [device["platform"] for device in devices] != ["Portable Computing Language"]:
        pytest.skip("this needs a machine whose one device is PoCL's")
