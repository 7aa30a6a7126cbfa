"""The GPU kernels in Oclgrind, which checks every access and looks for races. It interprets, so the
cases are tiny; each is just large enough to cross its kernel's tile."""
import shutil
import subprocess

import numpy as np
import pytest

from radond_driver import RADOND, ROOT, as_text, environment

pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not installed")]

CONE = dict(type="cone", source_origin=50, source_detector=80, pixel_size=1, angle_start=33,
            angles=2, size=(17, 3, 17), rows=13, bins=11)
PARALLEL = dict(pixel_size=1, angles=(20, 22, 100), center=34.3, bins=70)
FAN = dict(PARALLEL, type="fan", source_origin=120, source_detector=150, detector_spacing=1.2)
TILTED = dict(CONE, detector_tilt=(2, -11, 5), angle_start=43)  # both x and y lead
FINE = dict(CONE, detector_spacing=0.7, size=(17, 3, 9), rows=61, bins=35)

# name: (command, the input's shape, parameters)
CASES = {
    "parallel forward": ("forward", (9, 5, 70), PARALLEL),
    "parallel adjoint": ("adjoint", (3, 9, 70), dict(PARALLEL, size=(9, 3, 130))),
    "fan forward": ("forward", (5, 70), dict(FAN, model="pixel")),
    "fan adjoint": ("adjoint", (3, 4, 70), dict(FAN, size=(4, 3, 70))),
    "cone forward": ("forward", (17, 3, 17), CONE),
    "cone adjoint": ("adjoint", (2, 13, 11), CONE),
    "cone fbp": ("reconstruct", (2, 13, 11), CONE),
    "cone forward, pixel": ("forward", (17, 3, 17), dict(CONE, model="pixel")),
    "cone adjoint, pixel": ("adjoint", (2, 13, 11), dict(CONE, model="pixel")),
    "cone adjoint, large windows": ("adjoint", (2, 61, 35), dict(FINE, size=(17, 17, 17))),
    "cone adjoint, strips": ("adjoint", (2, 61, 35), dict(FINE, detector_spacing=0.1)),
    "cone adjoint, small tiles": ("adjoint", (33, 13, 11), dict(CONE, angles=33, size=(8, 2, 9))),
    "tilted forward": ("forward", (17, 3, 17), TILTED),
    "tilted adjoint": ("adjoint", (2, 13, 11), TILTED),
    "tilted fbp": ("reconstruct", (2, 13, 11), TILTED),
    "fourier": ("reconstruct", (3, 9), dict(method="fourier", center=4)),
}

RACING_KERNELS = """#include "kernels/include/custom.h"
#define ARGUMENTS global const real *in, global real *out, global const rd_view *views, rd_scan scan
kernel void blob_forward(ARGUMENTS) { out[0] = get_global_id(0); }
kernel void blob_adjoint(ARGUMENTS) {}
"""


def flags(parameters):
    return [f"--{name.replace('_', '-')}={as_text(value)}" for name, value in parameters.items()]


def simulate(folder, *words, device=("--local-mem-size", "49152")):
    """Runs radond in Oclgrind, and gives the faults that were found."""
    log = folder / "faults.txt"
    settings = {"RADOND_CACHE_DIR": folder / "cache", "RADOND_DEVICE": "", "RADOND_VARIANT": "gpu"}
    done = subprocess.run(["oclgrind", "--data-races", "--uniform-writes", "--max-errors", "3",
                           *device, "--log", log, RADOND, *words],
                          cwd=folder, capture_output=True, text=True, timeout=600,
                          env=environment(settings))
    assert done.returncode == 0, done.stderr
    return log.read_text()


def expect_no_faults(case, radond, tmp_path, **simulation):
    command, shape, parameters = CASES[case]
    np.save(tmp_path / "in.npy", np.random.default_rng(1).random(shape, dtype=np.float32))
    words = [command, "in.npy", *flags(parameters)]
    assert simulate(tmp_path, *words, "-o", "simulated.npy", **simulation) == ""
    radond(*words, "-o", "plain.npy", env={"RADOND_VARIANT": "plain"})
    simulated, plain = np.load(tmp_path / "simulated.npy"), np.load(tmp_path / "plain.npy")
    assert np.linalg.norm(simulated - plain) < 1e-3 * np.linalg.norm(plain)


@pytest.mark.parametrize("case", CASES)
def test_kernels_are_free_of_faults(case, radond, tmp_path):
    expect_no_faults(case, radond, tmp_path)


@pytest.mark.parametrize("limit", [("--max-wgsize", "64"), ("--local-mem-size", "12288")])
@pytest.mark.parametrize("case", ["cone forward", "cone adjoint", "cone adjoint, pixel"])
def test_cone_kernels_fit_a_small_device(case, limit, radond, tmp_path):
    expect_no_faults(case, radond, tmp_path, device=limit)


def test_a_planted_race_is_found(tmp_path):
    kernels = shutil.copytree(ROOT / "docs" / "examples" / "kernel", tmp_path / "kernels",
                              copy_function=shutil.copyfile)
    kernels.chmod(0o700)
    (kernels / "blob.cl").write_text(RACING_KERNELS)
    np.save(tmp_path / "in.npy", np.ones((3, 3), np.float32))
    assert "data race" in simulate(tmp_path, "forward", "in.npy", "-o", "out.npy",
                                   "--kernel-dir", kernels, "--model", "blob")
