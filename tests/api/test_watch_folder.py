"""docs/examples/watch-folder.sh"""
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile

from radond_driver import RADOND, ROOT, environment, npy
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
        assert "radond:" in (tmp_path / "out" / "cut.npy.log").read_text()
    with watching(tmp_path) as next_line:
        arrive("later.npy", scan)
        assert next_line() == "reconstructed: in/later.npy"
        arrive("cut.npy", scan)
        assert next_line() == "reconstructed: in/cut.npy"
    image = tifffile.imread(tmp_path / "out" / "cut.npy.tif")
    assert image.shape == (48, 48) and np.mean(image[20:28, 20:28]) == pytest.approx(1, abs=0.01)
