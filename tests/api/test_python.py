"""The Python package, and the law that every entry point gives the same."""
import json
import multiprocessing
import os
import signal
import threading
import time
import warnings

import numpy as np
import pytest
from scipy.sparse.linalg import lsqr

import radond as package
from radond_driver import as_text
from raw_scans import HALF_TURN, counts, flats, project, write_scan

pytestmark = pytest.mark.unsanitized
IMAGE = np.random.default_rng(0).random((3, 20, 20), "f4")


def caught(function, *arguments, **given):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return function(*arguments, **given), sorted(str(item.message) for item in said)


def by_command(radond, folder, operation, path, given, *more):
    flags = [f"--{name.replace('_', '-')}={as_text(value)}" for name, value in given.items()]
    done = radond(operation, path, "-o", "out.npy", "--report", "-", *flags, *more, check=False)
    report = json.loads(done.stdout)
    if "error" in report:
        raise package.RadondError(report["error"]["detail"])
    said = sorted(report["warnings"] + [item["message"] for item in report["findings"]])
    return (None if more else np.load(folder / "out.npy")), said


@pytest.fixture
def inputs(tmp_path):
    beam = np.where(np.arange(240) == 37, 0, 0.8)[:, None, None]
    write_scan(tmp_path / "scan.h5", counts(beam * np.exp(-project(HALF_TURN))), flats(), HALF_TURN)
    np.save(tmp_path / "image.npy", IMAGE)
    return tmp_path


@pytest.mark.parametrize("operation, name, given", [
    ("reconstruct", "scan.h5", {}),
    ("reconstruct", "scan.h5", dict(method="cgls", iterations=3, size=40, views="0:200")),
    ("prepare", "scan.h5", dict(binning=2, stripes="all")),
    ("forward", "image.npy", dict(angles=7, pitch=1)),
    ("adjoint", "image.npy", dict(type="fan", source_origin=60, source_detector=90)),
    ("apply", "image.npy", dict(operator='{"gradient":{}}')),
])
def test_every_entry_point_gives_the_same(radond, server, inputs, operation, name, given):
    expected, said = by_command(radond, inputs, operation, name, given)
    for run in package.local.run, package.Client(server.url)._run:
        values, heard = caught(run, operation, inputs / name, **given)
        assert np.array_equal(values, expected) and heard == said
    if operation == "reconstruct":
        for shard in "0/2", "1/2":
            radond(operation, name, "-o", "parts.npy", "--shard", shard,
                   *[f"--{key}={value}" for key, value in given.items()])
        joined = radond("join", "-o", "parts.npy")
        # A shard's slabs are thinner, and take another kernel.
        assert np.allclose(np.load(inputs / "parts.npy"), expected, rtol=0, atol=1e-6)
        assert all(text in joined.stderr for text in said)


@pytest.mark.parametrize("given", [dict(centre=3), dict(slices=99), dict(type="cone"),
                                   dict(strict=True, views="0:100", center=65)])
def test_every_entry_point_refuses_alike(radond, server, inputs, given):
    details = set()
    for run in (lambda: by_command(radond, inputs, "reconstruct", "scan.h5", given),
                lambda: package.reconstruct(inputs / "scan.h5", **given),
                lambda: package.Client(server.url).reconstruct(inputs / "scan.h5", **given)):
        with pytest.raises(package.RadondError) as refusal:
            run()
        details.add(str(refusal.value).replace("--", ""))
    assert len(details) == 1, details


def test_arrays_of_any_order_and_type():
    sinogram = project(HALF_TURN, rows=1, center=63.5)[:, 0]
    right = package.reconstruct(sinogram.astype("f4"))
    assert right[66, 90] == pytest.approx(0.015, rel=0.03)
    for array in np.asfortranarray(sinogram), sinogram.astype(">f8"), sinogram.repeat(2, 1)[:, ::2]:
        assert np.array_equal(package.reconstruct(array), right)
    with pytest.raises(package.RadondError, match="complex"):
        package.reconstruct(sinogram.astype(complex))


def test_a_calibration_can_be_sent_back_and_a_result_saved(inputs):
    answer, said = caught(package.calibrate, inputs / "scan.h5")
    assert answer["geometry"]["center"] == pytest.approx(65.25, abs=0.2) and len(said) == 2
    right, _ = caught(package.reconstruct, inputs / "scan.h5")
    caught(package.reconstruct, inputs / "scan.h5", output=inputs / "v.npy", **answer["geometry"])
    assert np.abs(np.load(inputs / "v.npy") - right).max() < 1e-5
    assert "Nyquist" in package.parameters()["cutoff"]["description"]


def test_progress_is_heard_and_ctrl_c_ends_a_run():
    sinogram, heard = project(HALF_TURN, rows=1)[:, 0], []

    def interrupt(fraction):
        if fraction > 0 and not heard:
            heard.append(time.monotonic())
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        package.reconstruct(sinogram, method="sirt", iterations=10**6, progress=interrupt)
    with pytest.raises(ZeroDivisionError):
        package.reconstruct(sinogram, method="sirt", iterations=10**6, progress=lambda _: 1 / 0)


def test_operators_have_an_algebra():
    a = package.Operator(size=20, angles=30, dtype="float64")
    rays = np.random.default_rng(1).random((3, *a.range))
    assert np.vdot(a @ IMAGE, rays) == pytest.approx(np.vdot(IMAGE, a.T @ rays), rel=1e-12)
    assert np.allclose((a @ IMAGE)[1], package.forward(IMAGE[1], angles=30), atol=1e-4)
    assert np.allclose((np.float64(2) * a.T @ a - a.T @ a) @ IMAGE, a.T @ (a @ IMAGE))
    solved = lsqr(a.as_scipy(), (a @ IMAGE[0]).ravel(), iter_lim=300)[0]
    assert np.abs(solved.reshape(20, 20) - IMAGE[0]).mean() < 0.02
    with pytest.raises(package.RadondError, match="shape"):
        a @ rays


def test_a_fork_is_explained():
    package.forward(IMAGE)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(package.RadondError, match="spawn"):
            pool.apply(package.forward, [IMAGE])


@pytest.mark.parametrize("beam", [{}, dict(type="fan", source_origin=20, source_detector=30)])
def test_the_torch_modules_pass_gradcheck(beam):
    torch = pytest.importorskip("torch")
    from radond.torch import FBP, Projector
    geometry = dict(size=4, angles=5, bins=6, **beam)
    for module, shape in (Projector(**geometry), (2, 1, 4, 4)), (FBP(**geometry), (2, 5, 6)):
        tensor = torch.rand(shape, dtype=torch.float64, requires_grad=True)
        assert torch.autograd.gradcheck(module, tensor, fast_mode=True)


def test_the_training_example_learns():
    pytest.importorskip("torch")
    import runpy
    losses = runpy.run_path(os.path.dirname(__file__) + "/../../docs/examples/train.py")["losses"]
    assert np.mean(losses[-10:]) < 0.6 * np.mean(losses[:3])


@pytest.mark.parametrize("order, dtype", [("C", "float32"), ("F", "float64")])
def test_pyopencl_arrays_stay_on_their_device(order, dtype):
    opencl = pytest.importorskip("pyopencl")
    from pyopencl.array import to_device
    queue = opencl.CommandQueue(opencl.create_some_context(interactive=False))
    rays = package.forward(to_device(queue, IMAGE.astype(dtype, order)), angles=40, dtype=dtype)
    assert rays.queue == queue and rays.flags.f_contiguous == (order == "F")
    assert np.allclose(rays.get(), package.forward(IMAGE, angles=40), atol=1e-4)
    assert np.allclose(package.reconstruct(rays, log=False, center="middle").get(),
                       package.reconstruct(rays.get(), log=False, center="middle"), atol=1e-5)
    with pytest.raises(package.RadondError, match="dense"):
        package.forward(rays[1:, 1:])


def test_cuda_tensors_give_what_host_tensors_do():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this machine cannot run CUDA")
    from radond.torch import FBP, Projector
    cone = Projector(size=20, angles=9, type="cone", source_origin=60, source_detector=90)
    for module, shape in ((Projector(size=20, angles=9), (3, 20, 20)), (cone, (2, 20, 20, 20)),
                          (FBP(size=20, angles=9, bins=30), (3, 9, 30))):
        tensors = [torch.linspace(0, 9, int(np.prod(shape)), device=place).sin().reshape(shape)
                   .requires_grad_() for place in ("cpu", "cuda")]
        for tensor in tensors:
            module(tensor).square().sum().backward()
        assert torch.allclose(tensors[0].grad, tensors[1].grad.cpu(), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_cuda_arrays_stay_their_own(name):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine cannot run CUDA")
    image = pytest.importorskip(name).asarray(IMAGE[0])
    for rays in package.forward(image, angles=9), package.Operator(size=20, angles=9) @ image:
        assert type(rays) is type(image)
        assert np.allclose(rays.tolist(), package.forward(IMAGE[0], angles=9), atol=1e-4)


def test_a_template_repeats_and_chooses_text(radond, tmp_path):
    from radond.templates import render_model
    (tmp_path / "sums.cl.mako").write_text("""#include "kernels/include/custom.h"
% for direction in "forward", "adjoint":
kernel void sums_${direction}(global const real *in, global real *out,
                              global const rd_view *views, rd_scan scan) {
    const int x = get_global_id(0);
    % if direction == "forward":
    out[x] = ${" + ".join(f"in[{row} * scan.width + x]" for row in range(rows))};
    % else:
    out[get_global_id(1) * scan.width + x] = in[x];
    % endif
}
% endfor
""")
    model = render_model(tmp_path / "sums.cl.mako", tmp_path / "models", {"rows": 20}, "twenty")
    np.save(tmp_path / "in.npy", IMAGE[0])
    words = "--kernel-dir=models", f"--model={model}", "--angles=1", "--bins=20"
    radond("forward", "in.npy", "-o", "out.npy", *words)
    assert np.allclose(np.load(tmp_path / "out.npy"), IMAGE[0].sum(0))
    radond("dot-test", "--size=20", *words)
