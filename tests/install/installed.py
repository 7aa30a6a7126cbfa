"""An installation under $RADOND_PREFIX, as a user who is not root sees it from another folder.

try.sh runs this. $RADOND_SYSROOT names the folder into which a package was only unpacked.
"""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from radond_driver import DATA, Server

SYSROOT = os.environ.get("RADOND_SYSROOT", "")
PREFIX = Path(SYSROOT + os.environ["RADOND_PREFIX"])
PROGRAM = str(PREFIX / "bin" / "radond")
WALNUT = DATA / "scans" / "walnut"
NOBODY = dict(user=65534, group=65534, extra_groups=[]) if os.getuid() == 0 else {}


def installed(*patterns):
    return next(path for pattern in patterns for path in PREFIX.glob(pattern))


@pytest.fixture(scope="module")
def home():
    """The user's own folder, which is all that the program may write to."""
    with tempfile.TemporaryDirectory() as folder:
        if NOBODY:
            os.chown(folder, NOBODY["user"], NOBODY["group"])
        yield Path(folder)


@pytest.fixture(scope="module")
def run(home):
    if NOBODY and not all(folder.stat().st_mode & 1 for folder in PREFIX.parents):
        pytest.skip(f"only root can reach {PREFIX}")
    libraries = installed("lib*/libradond.so", "lib/*/libradond.so").parent
    env = dict(HOME=home, PATH=f"{PREFIX}/bin:/usr/bin:/bin", LD_LIBRARY_PATH=libraries,
               PKG_CONFIG_PATH=libraries / "pkgconfig", PKG_CONFIG_SYSROOT_DIR=SYSROOT)

    def in_shell(line):
        done = subprocess.run(["bash", "-euc", line], cwd=home, env=env, capture_output=True,
                              text=True, timeout=300, **NOBODY)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return in_shell


def test_it_reconstructs(run, home):
    if WALNUT.exists():
        shutil.copy(WALNUT / "walnut_sinogram.png", home / "sinogram.png")
        flags = ("--transpose --type fan --source-origin 110 --source-detector 300 "
                 "--detector-spacing 0.35 --center auto")
        truth = np.flipud(np.array(Image.open(WALNUT / "walnut.png"), float))
    else:
        run("radond phantom -o head.npy; radond forward head.npy -o sinogram.png")
        flags, truth = "", np.load(home / "head.npy")
    run(f"radond reconstruct sinogram.png -o slice.npy --filter hann {flags}")
    assert np.corrcoef(np.load(home / "slice.npy").ravel(), truth.ravel())[0, 1] > 0.93
    assert "computes rightly" in run("radond doctor")


def test_it_serves_the_page(run, home):
    env = dict(HOME=home, RADOND_CACHE_DIR="")
    with Server(home, env=env, program=PROGRAM, cwd=home, **NOBODY) as service:
        page = service.get("/").ok().body.decode()
        assert "<title>radond" in page
        for part in re.findall(r'(?:src|href)="/?(web/[^"]+)"', page):
            assert service.get(f"/{part}").ok().body


def test_a_c_program_builds_as_the_manual_says(run):
    manual = PREFIX / "share" / "doc" / "radond" / "docs"
    [commands] = re.findall(r"^cc .*\n.*", (manual / "embedding.md").read_text(), re.MULTILINE)
    value = re.search(r"value (\S+)", run(f"ln -s {manual} docs\n{commands}"))[1]
    assert float(value) == pytest.approx(1, abs=0.02)


def test_the_library_exports_its_header_and_no_more(run):
    library = installed("lib*/libradond.so", "lib/*/libradond.so")
    exported = run(f"nm --dynamic --defined-only --format=just-symbols {library}").split()
    declared = re.findall(r"(radond_\w+)\(", installed("include/radond.h").read_text())
    assert sorted(exported) == sorted(declared)


def test_the_man_page_and_the_completion_are_in_place(run):
    assert "radond" in run(f"zcat -f {installed('share/man/man1/radond.1*')} | head")
    assert "_radond" in run(f". {PREFIX}/share/bash-completion/completions/radond; complete -p")


def test_systemd_accepts_the_unit():
    unit = installed("lib/systemd/system/radond.service", "../lib/systemd/system/radond.service")
    assert f"ExecStart={os.environ['RADOND_PREFIX']}/bin/radond serve\n" in unit.read_text()
    if SYSROOT or not shutil.which("systemd-analyze"):
        pytest.skip("this needs systemd-analyze, and the program in its place")
    verdict = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True,
                             text=True)
    assert verdict.returncode == 0 and "radond" not in verdict.stderr, verdict.stderr
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=25", unit],
                   check=True)
