"""docs/examples/opengl.c, on this machine's drivers."""
import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import radond as package
from radond_driver import ROOT

pytestmark = pytest.mark.unsanitized


def run_example(folder, *more):
    library = Path(os.environ["RADOND_LIBRARY"])
    subprocess.run(["cc", ROOT / "docs/examples/opengl.c", *more, f"-I{ROOT}/operators/api",
                    library, f"-Wl,-rpath,{library.parent}", "-lEGL", "-lOpenGL", "-o",
                    folder / "opengl"], check=True)
    return subprocess.run(folder / "opengl", capture_output=True, timeout=300)


def check_frames(done):
    assert b"8 frames" in done.stderr and b"; 0 bytes" in done.stderr, done.stderr
    phantom = package.local.run("phantom", None, size=256).clip(0, 1)
    frames = np.split(np.array(Image.open(io.BytesIO(done.stdout))) / 255, 8, axis=1)
    errors = [np.linalg.norm(frame - phantom) / np.linalg.norm(phantom) for frame in frames]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.25 < errors[0]


def test_the_example_draws_or_says_why_not(tmp_path):
    done = run_example(tmp_path)
    if done.returncode:
        assert b"neither by cl_khr_gl_sharing nor by external memory" in done.stderr, done.stderr
    else:
        check_frames(done)


def test_the_example_on_a_driver_that_shares_objects(tmp_path):
    check_frames(run_example(tmp_path, Path(__file__).with_name("gl_sharing_mock.c"), "-rdynamic",
                             "-D_GNU_SOURCE", "-DCL_TARGET_OPENCL_VERSION=120", "-lOpenCL"))
