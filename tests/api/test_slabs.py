"""A slice does not depend on how it was asked for, on the memory cap, or on the devices."""
import json
import os
import pty
import signal
import subprocess

import h5py
import numpy as np
import pytest

from radond_driver import RADOND
from shapes import CONE, FAN, centroid, disc_sinogram, relative_error, spot_sinogram

STACK = np.stack([(k + 1) * spot_sinogram() for k in range(7)], axis=1)


def flags(parameters):
    return [f"--{name}={value}" for name, value in parameters.items()]


def run(radond, folder, operation, *words, **options):
    radond(operation, "in.npy", "-o", "out.json", *words, **options)
    answer = json.loads((folder / "out.json").read_text())
    return np.array(answer["data"], np.float32), answer["info"]


@pytest.mark.parametrize("parameters", [{}, FAN, dict(method="fourier"), dict(stripes="sort"),
                                        dict(method="cgls", iterations=4),
                                        dict(method="tv", iterations=5)], ids=str)
def test_a_stack_whole_singly_and_under_a_cap(radond, tmp_path, parameters):
    np.save(tmp_path / "in.npy", STACK)
    whole, _ = run(radond, tmp_path, "reconstruct", *flags(parameters))
    again, _ = run(radond, tmp_path, "reconstruct", *flags(parameters))
    assert whole.tobytes() == again.tobytes()
    single, _ = run(radond, tmp_path, "reconstruct", "--slices=5", *flags(parameters))
    assert relative_error(single, whole[5]) < 1e-5
    cap = 16 << 20
    info = {}
    while info.get("slabs", 1) < 3:
        cap = cap * 3 // 4
        capped, info = run(radond, tmp_path, "reconstruct", f"--max-memory={cap}",
                           *flags(parameters))
    assert relative_error(capped, whole) < 1e-5
    assert np.array_equal(np.load(tmp_path / "in.npy"), STACK)


@pytest.mark.parametrize("operation", ["reconstruct", "adjoint"])
def test_a_cone_scan_under_a_cap(radond, tmp_path, operation):
    np.save(tmp_path / "in.npy", np.random.default_rng(1).random((30, 64, 32), np.float32))
    words = [*flags(CONE), "--center-row=25.5"]
    whole, _ = run(radond, tmp_path, operation, *words)
    capped, info = run(radond, tmp_path, operation, "--max-memory=800K", *words)
    assert info["slabs"] > 2 and relative_error(capped, whole) < 1e-5
    some, _ = run(radond, tmp_path, operation, "--slices=40:43", *words)
    assert relative_error(some, whole[40:43]) < 1e-5


def test_128_cubed_under_8_megabytes_and_a_job_that_cannot_fit(radond, tmp_path):
    radond("phantom", "--size", "128,128,128", "-o", "phantom.npy")
    for cap, name in (("1G", "whole"), ("8M", "capped")):
        radond("forward", "phantom.npy", "-o", f"{name}.h5", "--angles=64", "--max-memory", cap)
        radond("reconstruct", f"{name}.h5", "-o", f"{name}.npy", "--max-memory", cap)
    assert relative_error(np.load(tmp_path / "capped.npy"), np.load(tmp_path / "whole.npy")) < 1e-5
    done = radond("forward", "phantom.npy", "-o", "cone.npy", "--max-memory=8M", *flags(CONE),
                  check=False)
    assert "needs" in done.stderr and "8 MiB is available (--max-memory)" in done.stderr
    assert not (tmp_path / "cone.npy").exists()


def test_two_devices_split_a_stack(radond, tmp_path):
    np.save(tmp_path / "in.npy", np.random.default_rng(2).random((20, 80, 128), np.float32))
    two = {"POCL_DEVICES": "pthread pthread"}
    if "\n1: " not in radond("devices", env=two).stdout:
        pytest.skip("this machine cannot give a second device")
    radond("reconstruct", "in.npy", "-o", "one.npy", "--device=0", env=two)
    radond("reconstruct", "in.npy", "-o", "two.npy", "--device=0,1", "--profile", env=two)
    assert relative_error(np.load(tmp_path / "two.npy"), np.load(tmp_path / "one.npy")) < 1e-5
    events = json.loads((tmp_path / "two.npy.trace.json").read_text())["traceEvents"]
    assert len({event["pid"] for event in events if event["ph"] == "X"}) == 2


def test_one_slice_reads_only_its_row(start_server, tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as scan:
        scan["exchange/data"] = np.repeat(STACK, 10, axis=1)
    service = start_server("--data-root", tmp_path)
    image = service.compute("reconstruct", input="file:scan.h5", slices=33)
    assert image.max() == pytest.approx(4, rel=0.1)
    assert service.get("/v1/debug/transfers").json()["h2d_bytes"] < 2 * STACK[:, 0].nbytes


@pytest.mark.unsanitized
def test_indices_pass_32_bits(radond, tmp_path):
    free = os.statvfs(tmp_path)
    if free.f_bavail * free.f_frsize < 12e9:
        pytest.skip("this machine cannot spare 12 GB of disk")
    row = disc_sinogram(5, 1, 2, bins=16, angles=np.arange(4) * 45)
    np.save(tmp_path / "in.npy", np.repeat(row[:, None], 1300, axis=1))
    radond("reconstruct", "in.npy", "-o", "big.npy", "--size=1300", "--pixel-size=0.0125",
           "--detector-spacing=1", timeout=900)
    volume = np.load(tmp_path / "big.npy", mmap_mode="r")
    (tmp_path / "big.npy").unlink()
    assert volume.shape == (1300, 1300, 1300) and volume[0].max() > 0.5
    assert relative_error(volume[-1], volume[0]) < 1e-5


@pytest.mark.parametrize("change, pixel", [(dict(binning=2), 2), (dict(crop_bins="10:128"), 1)])
def test_binning_and_cropping_keep_the_centre(server, change, pixel):
    sinogram = spot_sinogram(bins=128, center=60.25)
    for center in (60.25, "auto"):
        answer = server.post("/v1/reconstruct", sinogram, center=center, format="json",
                             **change).ok().json()
        image = np.array(answer["data"])
        row, column = np.array(centroid(image)) - (len(image) - 1) / 2
        assert (column * pixel, -row * pixel) == pytest.approx((12, 7), abs=0.15)
        assert answer["geometry"]["center"] == pytest.approx(60.25, abs=0.25 * (center == "auto"))


def test_a_sweep_holds_each_trial_centre(server):
    sweep = server.post("/v1/reconstruct", STACK, centers="30:33:1.5", format="json").ok().json()
    assert sweep["info"]["centers"] == [30, 31.5, 33]
    for center, image in zip(sweep["info"]["centers"], np.array(sweep["data"])):
        alone = server.compute("reconstruct", STACK, center=center, slices=3)
        assert relative_error(image, alone) < 1e-5


def test_no_centre_is_found_in_nothing(server):
    answer = server.post("/v1/center", np.zeros((90, 64))).ok().json()
    assert (answer["found"], answer["center"]) == (False, None)
    problem = server.post("/v1/reconstruct", np.zeros((90, 64)), center="auto").problem(422)
    assert "not found" in problem["detail"]


def test_a_terminal_shows_progress_and_an_interrupt_leaves_nothing(tmp_path):
    np.save(tmp_path / "in.npy", STACK)
    terminal, stderr = pty.openpty()
    command = [RADOND, "reconstruct", "in.npy", "-o", "out.tif", "--method=sirt",
               "--iterations=100000"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=stderr) as process:
        os.close(stderr)
        shown = b""
        while b"s left" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    os.close(terminal)
    assert b"%" in shown and [path.name for path in tmp_path.iterdir()] == ["in.npy"]


@pytest.mark.parametrize("views, rows, bins", [(70000, 1, 16), (4, 70000, 16), (4, 1, 70000)])
def test_no_dimension_stops_at_16_bits(server, views, rows, bins):
    sinogram = disc_sinogram(0.4 * bins, bins=bins, angles=np.arange(views) * 180 / views)
    volume = server.compute("reconstruct", np.repeat(sinogram[:, None], rows, axis=1), size=4)
    assert volume.shape == (rows, 4, 4) and np.allclose(volume, 1, atol=0.03)


@pytest.mark.parametrize("rows, size", [(3, 8), (2, 2100)], ids=["data", "image"])
def test_large_blocks_pass_to_and_from_a_gpu_in_pieces(radond, tmp_path, rows, size):
    """Over 16 MiB, of several views, or of one slice."""
    views = 3 if size > 8 else 6000
    np.save(tmp_path / "in.npy", np.random.default_rng(1).random((views, rows, 256), np.float32))
    for as_gpu in 0, 1:
        radond("adjoint", "in.npy", "-o", f"{as_gpu}.npy", f"--size={size}",
               f"--pixel-size={200 / size}", env={"RADOND_AS_GPU": as_gpu})
    assert relative_error(np.load(tmp_path / "1.npy"), np.load(tmp_path / "0.npy")) < 1e-4
