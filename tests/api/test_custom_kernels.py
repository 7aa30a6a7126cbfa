"""Projector models from --kernel-dir, through the manual's worked example."""
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from radond_driver import ROOT
from service_support import LONG, core, disc, look, submit, until

FAN = dict(type="fan", source_origin=60, source_detector=100)


def bump(size=32, sigma=4.0):
    y, x = np.mgrid[:size, :size] - (size - 1) / 2
    return np.exp(-((x - 3) ** 2 + (y + 2) ** 2) / (2 * sigma ** 2)).astype(np.float32)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "docs" / "examples" / "kernel", tmp_path / "kernels",
                           copy_function=shutil.copyfile)


@pytest.fixture
def service(start_server, folder):
    folder.chmod(0o700)
    return start_server("--kernel-dir", folder)


def derive(folder, name, **members):
    spec = {**json.loads((folder / "blob.json").read_text()), "base_name": "blob", **members}
    (folder / f"{name}.json").write_text(json.dumps(spec))


def builds(service):
    return service.get("/v1/debug/programs").json()["builds"]


def test_the_example_gives_line_integrals(service):
    angles = np.radians([0, 30, 100])
    sinogram = service.compute("forward", bump(), model="blob", angles=[0, 30, 100], bins=41,
                               pixel_size=0.5)
    width = np.hypot(4, 0.6)
    u = np.arange(41) - 20 - (3 * np.cos(angles) + 2 * np.sin(angles))[:, None]
    expected = 0.5 * 2 * np.pi * 4 ** 2 * np.exp(-u ** 2 / (2 * width ** 2)) / (
        width * np.sqrt(2 * np.pi))
    assert relative_error(sinogram, expected) < 0.005
    assert "Gaussian blob" in service.get("/v1/methods").body.decode()


@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-5), ("float64", 1e-12)])
def test_the_example_passes_the_dot_product_test(service, dtype, tolerance):
    for geometry in [{}, FAN]:
        answer = service.get("/v1/dot-test", model="blob", size="19,24", angles=17, dtype=dtype,
                             **geometry).ok().json()
        assert answer["mismatch"] < tolerance


def test_the_dot_product_test_catches_an_unmatched_pair(service, folder):
    source = folder / "blob.cl"
    source.write_text(source.read_text().replace("row, column)] = sum;", "row, column)] = -sum;"))
    assert service.get("/v1/dot-test", model="blob", size=16, angles=9).json()["mismatch"] > 1e-3


@pytest.mark.parametrize("method", ["landweber", "sirt", "sart", "cgls", "mlem", "fista", "tv"])
def test_every_solver_takes_the_model(service, method):
    sinogram = service.compute("forward", bump(), model="blob", angles=24)
    image = service.compute("reconstruct", sinogram, model="blob", method=method, iterations=40,
                            size=32)
    assert relative_error(image, bump()) < 0.1


def test_fortran_order_changes_nothing_outside(service, folder):
    derive(folder, "turned", volume_order="F", projection_order="F")
    derive(folder, "half", projection_order="F")
    stack = np.stack([bump()[:, :27], bump().T[:, :27], 2 * bump()[:, 5:]])
    sinograms = service.compute("forward", stack, model="blob", angles=7)
    back = service.compute("adjoint", sinograms, model="blob")
    for model in ["turned", "half"]:
        assert relative_error(service.compute("forward", stack, model=model, angles=7),
                              sinograms) < 1e-6
        assert relative_error(service.compute("adjoint", sinograms, model=model), back) < 1e-6
    for model in ["blob", "turned"]:
        fortran = service.compute("forward", np.asfortranarray(stack), model=model, angles=7,
                                  order="F")
        assert fortran.flags.f_contiguous and relative_error(fortran, sinograms) < 1e-6


def test_only_an_edit_compiles(service, folder, tmp_path):
    source = folder / "blob.cl"
    first = service.compute("forward", bump(), model="blob")
    before = builds(service)
    source.touch()
    service.compute("forward", bump(21), model="blob", **FAN)
    assert builds(service) == before

    factor = 2 + np.random.default_rng().random()  # new to a cache that outlasts the tests
    text = source.read_text()
    source.write_text(text.replace("return bell *", f"return {factor} * bell *"))
    assert relative_error(service.compute("forward", bump(), model="blob"), factor * first) < 1e-6
    assert builds(service) == before + 1

    source.write_text(text.replace("return bell *", "return belle *"))
    line = text[:text.index("return bell")].count("\n") + 1
    problem = service.post("/v1/forward", bump(), model="blob").problem(422)
    assert f"blob.cl:{line}:" in problem["detail"] and "belle" in problem["detail"]
    assert str(tmp_path) not in problem["detail"]


def test_build_modes(service, folder):
    derive(folder, "kept", cache=False, keep="kept", fast_math=True, values={"SIGMA": "widths[1]"},
           constants={"widths": [9, 0.6]})
    expected = service.compute("forward", bump(), model="blob")
    before = builds(service)
    for _ in range(2):
        assert relative_error(service.compute("forward", bump(), model="kept"), expected) < 1e-4
    assert builds(service) >= before + 2
    [kept] = (folder / "kept").iterdir()
    assert "widths[2]" in (kept / "blob.cl").read_text()
    assert "-cl-fast-relaxed-math" in (kept / "build.log").read_text()
    assert (kept / "program.bin").stat().st_size > 0


def test_an_unknown_model_lists_the_known(service):
    problem = service.post("/v1/forward", bump(), model="blub").problem(422)
    assert problem["parameter"] == "model" and "joseph, pixel, blob" in problem["detail"]


def test_the_command_line_takes_the_folder(radond, service, folder, tmp_path):
    np.save(tmp_path / "in.npy", bump())
    radond("forward", "in.npy", "-o", "out.npy", "--kernel-dir", folder, "--model", "blob")
    assert np.array_equal(np.load(tmp_path / "out.npy"),
                          service.compute("forward", bump(), model="blob"))


def processor_ticks(service):
    return int(Path(f"/proc/{service.process.pid}/stat").read_text().split()[13])


def test_a_preview_does_not_wait_for_the_kernel_of_a_long_job(service, folder):
    device = next(each for each in look(service, "/v1/devices")["devices"] if each["in_use"])
    if (device["platform"], device["type"]) != ("Portable Computing Language", "cpu"):
        pytest.skip("only PoCL runs two kernels at once, and survives an endless one")
    source = folder / "blob.cl"
    source.write_text(source.read_text().replace(
        "real sum = 0;", "volatile real sum = 0; while (scan.views == 180 && sum == 0);"))
    service.compute("reconstruct", disc(), model="blob", method="sirt", iterations=1)
    idle = processor_ticks(service)
    job = submit(service, f"{LONG}&model=blob", disc(180, 64))
    until(lambda: processor_ticks(service) > idle + 50)
    assert core(service.compute("reconstruct", disc())) == pytest.approx(1, abs=0.01)
    state = look(service, job)
    assert (state["state"], state.get("iteration", 0)) == ("running", 0)
    service.process.kill()
