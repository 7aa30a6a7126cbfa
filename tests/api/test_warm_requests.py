"""What the service remembers of a scan saves work, and never outlives the scan."""
import io
import time

import h5py
import numpy as np
import pytest

VIEWS, ROWS, BINS = 90, 8, 64
# A file is not remembered while its time stamps could still hide a write.
SETTLING_SECONDS = 3.1


def counts(center):
    angles = np.radians(np.arange(VIEWS) * 180 / VIEWS)[:, None, None]
    offset = np.arange(BINS) - center
    matter = sum(np.exp(-0.5 * ((offset - x * np.cos(angles) - y * np.sin(angles)) / width)**2)
                 for x, y, width in ((8, 3, 2), (-5, -9, 3), (0, 6, 1.5)))
    return np.round(30000 * np.exp(-matter)).astype(np.uint16).repeat(ROWS, axis=1)


def write_scan(target, data):
    with h5py.File(target, "w") as file:
        file["exchange/data"] = data
        file["exchange/data_white"] = np.full((2, ROWS, BINS), 30000, np.uint16)


def overwrite(path, center):
    with h5py.File(path, "r+") as file:
        file["exchange/data"][:] = counts(center)


def center_and_search(service, name, **parameters):
    """The centre that a slice gets, and whether the request searched for it."""
    info = service.post("/v1/reconstruct", input=name, format="json", profile=True,
                        **{"slices": 1, **parameters}).ok().json()["info"]
    return pytest.approx(info["center"], abs=0.25), "examined" in str(info["profile"])


def test_a_stored_scan_is_searched_once(start_server):
    server = start_server("--max-resident", "1")  # so that examining shows as an upload
    for center in 29, 34:
        scan = io.BytesIO()
        write_scan(scan, counts(center))
        server.put("/v1/arrays/warm-scan", scan.getvalue()).ok()
        assert center_and_search(server, "warm-scan") == (center, True)
        assert center_and_search(server, "warm-scan", slices=5, filter="hann") == (center, False)
    assert center_and_search(server, "warm-scan", crop_rows="0:4") == (34, True)
    server.delete("/v1/arrays/warm-scan").ok()


def test_a_changed_file_is_searched_again(start_server, tmp_path):
    write_scan(tmp_path / "scan.h5", counts(29))
    write_scan(tmp_path / "linked.h5", h5py.ExternalLink("scan.h5", "exchange/data"))
    service = start_server("--data-root", tmp_path)
    for center in 29, 34:
        overwrite(tmp_path / "scan.h5", center)
        time.sleep(SETTLING_SECONDS)
        assert center_and_search(service, "file:scan.h5") == (center, True)
        assert center_and_search(service, "file:scan.h5") == (center, False)
        assert center_and_search(service, "file:linked.h5") == (center, True)
