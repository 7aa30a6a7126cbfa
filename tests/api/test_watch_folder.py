"""docs/examples/watch-folder.sh and docs/examples/Snakefile"""
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile

from radond_driver import RADOND, ROOT, environment, npy
from raw_scans import HALF_TURN, counts, flats, project, write_scan
from shapes import disc_sinogram


@contextmanager
def watching(folder):
    """Gives a function that waits for the script's next line."""
    env = environment(dict(PAUSE=0.1, PATH=f"{Path(RADOND).parent}:{os.environ['PATH']}"))
    command = ["timeout", "300", ROOT / "docs/examples/watch-folder.sh", "in", "out", "--size=48"]
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as script:
        try:
            yield lambda: script.stdout.readline().strip()
        finally:
            os.killpg(script.pid, signal.SIGTERM)


def test_each_scan_is_done_once_and_a_mended_one_again(tmp_path):
    (tmp_path / "in").mkdir()

    def arrive(name, content):
        (tmp_path / "arriving").write_bytes(content)
        (tmp_path / "arriving").rename(tmp_path / "in" / name)

    scan = npy(disc_sinogram(20))
    with watching(tmp_path) as next_line:
        arrive("a $(scan).npy", scan)
        assert next_line() == "reconstructed: in/a $(scan).npy"
        arrive("cut.npy", scan[:1000])
        assert next_line() == "failed: in/cut.npy"
        assert "cut short" in (tmp_path / "out/failed/cut.npy.json").read_text()
    with watching(tmp_path) as next_line:
        arrive("later.npy", scan)
        assert next_line() == "reconstructed: in/later.npy"
        arrive("cut.npy", scan)
        assert next_line() == "reconstructed: in/cut.npy"
    image = tifffile.imread(tmp_path / "out" / "cut.npy.tif")
    assert image.shape == (48, 48) and np.mean(image[20:28, 20:28]) == pytest.approx(1, abs=0.01)


def test_a_scan_that_stalls_is_done_only_when_it_is_whole(tmp_path):
    for name in "in", "elsewhere":
        (tmp_path / name).mkdir()
    frames = counts(np.exp(-project(HALF_TURN)))

    def arrive(views):
        (tmp_path / "in/scan").unlink(missing_ok=True)
        for view in views:
            tifffile.imwrite(tmp_path / f"elsewhere/proj_{view:04}.tif", frames[view])
        (tmp_path / "in/scan").symlink_to(tmp_path / "elsewhere")

    with watching(tmp_path) as next_line:
        arrive(range(160))
        assert next_line() == "failed: in/scan" and not (tmp_path / "out/scan.tif").exists()
        arrive(range(160, 240))
        assert next_line() == "reconstructed: in/scan"
    assert not list((tmp_path / "out/failed").iterdir())


@pytest.mark.skipif(not shutil.which("snakemake"), reason="snakemake is not installed")
def test_the_snakemake_rule(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "settings.json").write_text('{"size": 32}')
    write_scan(tmp_path / "scans/a b.h5", counts(np.exp(-project(HALF_TURN))), flats(), HALF_TURN)
    subprocess.run(["snakemake", "-c1", "-s", ROOT / "docs/examples/Snakefile"], cwd=tmp_path,
                   env=environment(dict(PATH=f"{Path(RADOND).parent}:{os.environ['PATH']}")),
                   check=True)
    assert tifffile.imread(tmp_path / "volumes/a b.tif").shape == (4, 32, 32)
