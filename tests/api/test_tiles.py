"""Iterative methods on arrays that exceed the device."""
import json

import numpy as np
import pytest

from shapes import relative_error

CONE = dict(type="cone", source_origin=90, source_detector=140, center_row=45.2, iterations=3,
            margin=0)
RAYS = np.random.default_rng(0).random((60, 96, 40), np.float32)
IMAGE = np.random.default_rng(1).random((96, 40, 40), np.float32)


def solve(radond, folder, env=None, **parameters):
    radond("reconstruct", "in.npy", "-o", "out.npy", "--report=report.json", env=env,
           *(f"--{name}={value}" for name, value in parameters.items()))
    report = json.loads((folder / "report.json").read_text())
    return np.load(folder / "out.npy"), report["info"]


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    np.save(tmp_path / "in.npy", RAYS)
    np.save(tmp_path / "image.npy", IMAGE)


@pytest.mark.parametrize("parameters", [
    *(dict(CONE, method=name) for name in ("sirt", "sart", "cgls", "mlem", "fista", "landweber")),
    dict(CONE, method="cgls", min=0, weights="in.npy", mask="image.npy", tolerance=1e-9),
    dict(CONE, method="tv", prior="tgv", start="image.npy", noise="poisson", dtype="float64"),
    dict(CONE, method="tv", start="fbp", margin="3,2", slices="10:70", source_origin=120),
    dict(CONE, method="sirt", pitch=30, angle_range=720, model="pixel"),
    dict(CONE, method="sirt", detector_tilt="2,1,0"),
    dict(method="tv", tv_dimensions=3, iterations=9, margin=0),
], ids=lambda given: " ".join(str(value) for name, value in given.items() if name not in CONE))
@pytest.mark.parametrize("cap", ["max_memory", "max_device_memory"])
def test_tiles_give_the_same_volume(radond, tmp_path, parameters, cap):
    given = dict(size="96,40,40", **parameters)
    whole, info = solve(radond, tmp_path, **given)
    assert "tile_bytes" not in info
    tiled, tiled_info = solve(radond, tmp_path, **given, **{
        cap: "2500K" if "dtype" in given else "2M" if "start" in given else "1200K"})
    assert tiled_info["tile_bytes"] and relative_error(tiled, whole) < 2e-4
    assert tiled_info["residual"] == pytest.approx(info["residual"], rel=1e-4)


@pytest.mark.parametrize("method", ["tv", "cgls", "sart", "fista"])
def test_sweeps_that_run_beside_a_projection_wait_for_its_tiles(radond, tmp_path, method):
    """Here the room for tiles holds over 512 slices."""
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((60, 400, 96), np.float32))
    given = dict(CONE, method=method, size="400,40,40", center_row=201, source_origin=900,
                 source_detector=1400)
    whole, _ = solve(radond, tmp_path, **given)
    tiled, info = solve(radond, tmp_path, max_device_memory="24M", **given)
    assert info["tile_bytes"] > 512 * 6400 and relative_error(tiled, whole) < 2e-4


def test_tiles_on_two_devices_and_with_gpu_kernels(radond, tmp_path):
    given = dict(CONE, method="tv", size="96,40,40")
    whole, _ = solve(radond, tmp_path, **given)
    for env, device in ({"RADOND_AS_GPU": 1}, "0"), ({"POCL_DEVICES": "pthread pthread"}, "0,1"):
        if device != "0" and "\n1: " not in radond("devices", env=env).stdout:
            pytest.skip("this machine cannot give a second device")
        tiled, _ = solve(radond, tmp_path, env, device=device, max_device_memory="3M", profile=True,
                         **given)
        events = json.loads((tmp_path / "out.npy.trace.json").read_text())["traceEvents"]
        assert relative_error(tiled, whole) < 2e-4
        assert len({event["pid"] for event in events if event["name"] == "forward"}) == len(
            device.split(","))


def test_a_tiled_checkpoint_goes_on_to_the_byte(radond, tmp_path):
    given = dict(CONE, method="cgls", size="96,40,40", max_memory="1200K")
    solve(radond, tmp_path, checkpoint="state.npy", **given)
    assert np.array_equal(solve(radond, tmp_path, resume="state.npy", **given)[0],
                          solve(radond, tmp_path, **{**given, "iterations": 6})[0])
