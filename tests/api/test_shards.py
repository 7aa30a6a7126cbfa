"""--shard and join, as any array scheduler would drive them."""
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from radond_driver import RADOND, environment
from service_support import until
from shapes import CONE, relative_error
from shard_support import (CENTER, ROWS, document_of, is_virtual, names_in, spot_values, volume_of,
                           write_scan)

CONE_FLAGS = [f"--{name}={value}" for name, value in CONE.items()]


@pytest.fixture(autouse=True)
def scan(tmp_path):
    write_scan(tmp_path / "scan.h5")


def in_shards(radond, output, *words, count=3, source="scan.h5"):
    for shard in reversed(range(count)):
        radond("reconstruct", source, "-o", output, f"--shard={shard}/{count}", *words)
    radond("join", "-o", output)


def refused(done, *words):
    assert done.returncode > 0 and all(word in done.stderr for word in words), done.stderr


def test_shards_that_start_together_share_one_centre_and_join_without_a_copy(radond, tmp_path):
    name = "50% of it.h5"
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(
            lambda i: radond("reconstruct", "scan.h5", "-o", name, f"--shard={i}/3"), range(3)))
    assert len({re.search(r"found the centre at bin \S+", run.stderr)[0] for run in runs}) == 1
    radond("join", "-o", name)
    radond("reconstruct", "scan.h5", "-o", "whole.h5")
    moved = tmp_path / "moved"
    moved.mkdir()
    for item in (name, name + ".shards"):
        shutil.move(tmp_path / item, moved)
    assert is_virtual(moved / name)
    assert spot_values(volume_of(moved / name)) == pytest.approx(
        np.arange(1, ROWS + 1) / 100, rel=0.03)
    assert relative_error(volume_of(moved / name), volume_of(tmp_path / "whole.h5")) < 1e-5
    joined, whole = document_of(moved / name), document_of(tmp_path / "whole.h5")
    assert joined["geometry"]["center"] == pytest.approx(CENTER, abs=0.15)
    assert joined["info"].pop("shards") == 3
    whole["info"].pop("slabs", None)
    assert joined == whole
    radond("forward", moved / name, "-o", "again.npy")
    assert np.load(tmp_path / "again.npy").shape == (180, ROWS, 64)


@pytest.mark.parametrize("words", [["--slices=2:6", "--stripes=sort"], ["--binning=2"],
                                   ["--paganin=100", "--paganin-energy=20", "--paganin-distance=50",
                                    "--paganin-pixel=1"], ["--zingers=0.1"], ["--method=fourier"],
                                   ["--method=cgls", "--iterations=4"]], ids=" ".join)
def test_the_result_and_its_report_are_those_of_one_process(radond, tmp_path, words):
    in_shards(radond, "parts.json", *words, count=2)
    radond("reconstruct", "scan.h5", "-o", "whole.json", *words)
    parts, whole = (json.loads((tmp_path / f"{name}.json").read_text())
                    for name in ("parts", "whole"))
    assert relative_error(np.array(parts["data"]), np.array(whole["data"])) < 1e-5
    assert parts["geometry"] == whole["geometry"]
    for name in set(whole["info"]) - {"slabs"}:
        assert parts["info"][name] == pytest.approx(whole["info"][name], rel=1e-4), name
    assert names_in(tmp_path) == ["parts.json", "scan.h5", "whole.json"]


@pytest.mark.parametrize("window, virtual", [([], False), (["--window=0,0.05"], True)])
def test_all_shards_are_exported_through_one_window(radond, tmp_path, window, virtual):
    in_shards(radond, "parts.h5", "--bits=16", *window)
    radond("reconstruct", "scan.h5", "-o", "whole.h5", "--bits=16", *window)
    parts, whole = tmp_path / "parts.h5", tmp_path / "whole.h5"
    assert is_virtual(parts) == virtual and volume_of(parts).dtype == np.uint16
    assert np.abs(volume_of(parts).astype(int) - volume_of(whole)).max() <= 1
    assert document_of(parts)["window"] == pytest.approx(document_of(whole)["window"], rel=1e-5)


def test_a_virtual_result_can_be_copied_into_one_file(radond, tmp_path):
    in_shards(radond, "out.h5")
    before = volume_of(tmp_path / "out.h5")
    radond("join", "-o", "out.h5", "--copy")
    assert names_in(tmp_path) == ["out.h5", "scan.h5"]
    assert np.array_equal(volume_of(tmp_path / "out.h5"), before)


def test_a_cone_shard_reads_only_its_rows(radond, tmp_path):
    """Then it does not matter that the other rows are spoilt."""
    data = np.random.default_rng(1).random((30, 64, 32), np.float32)
    np.save(tmp_path / "cone.npy", data)
    radond("reconstruct", "cone.npy", "-o", "whole.h5", *CONE_FLAGS)
    in_shards(radond, "parts.h5", *CONE_FLAGS, count=4, source="cone.npy")
    assert relative_error(volume_of(tmp_path / "parts.h5"), volume_of(tmp_path / "whole.h5")) < 1e-5
    data[:, 24:] = np.nan
    np.save(tmp_path / "cone.npy", data)
    radond("reconstruct", "cone.npy", "-o", "top.h5", "--shard=0/4", *CONE_FLAGS)
    assert np.array_equal(*(volume_of(tmp_path / f"{name}.h5.shards/0.h5")
                            for name in ("top", "parts")))


def test_a_folder_of_frames_may_also_hold_the_schedulers_logs(radond, tmp_path):
    frames = tmp_path / "frames"
    frames.mkdir()
    data = np.random.default_rng(2).random((12, 4, 16), np.float32)
    for view, frame in enumerate(data):
        tifffile.imwrite(frames / f"view_{view:02}.tif", frame)
    words = ["reconstruct", "frames", "-o", "slices/"]
    radond(*words, "--shard=0/2")
    (frames / "slurm-7_1.out").touch()
    radond(*words, "--shard=1/2")
    tifffile.imwrite(frames / "view_03.tif", data[3])
    refused(radond(*words, "--shard=1/2", check=False), "input has changed")
    radond("join", "-o", "slices/")
    radond("reconstruct", "frames", "-o", "whole.npy")
    slices = np.stack([tifffile.imread(file) for file in sorted((tmp_path / "slices").iterdir())])
    assert relative_error(slices, np.load(tmp_path / "whole.npy")) < 1e-5


def test_a_shard_may_be_killed_and_run_again(radond, tmp_path):
    words = ["reconstruct", "scan.h5", "-o", "out.h5", "--method=sirt", "--iterations=150"]
    folder = tmp_path / "out.h5.shards"
    with subprocess.Popen([RADOND, *words, "--shard=1/3"], cwd=tmp_path) as process:
        until(lambda: list(folder.glob("1.h5.*")))
        process.kill()
    radond(*words, "--shard=0/3")
    refused(radond("join", "-o", "out.h5", check=False), "not done", ": 1,2")
    assert not (tmp_path / "out.h5").exists()
    assert "done already" in radond(*words, "--shard=0/3").stderr
    for shard in (1, 2):
        radond(*words, f"--shard={shard}/3")
    radond("join", "-o", "out.h5")
    assert names_in(folder) == ["0.h5", "1.h5", "2.h5", "plan.json"]
    assert spot_values(volume_of(tmp_path / "out.h5")) == pytest.approx(
        np.arange(1, ROWS + 1) / 100, rel=0.1)


def test_a_stop_ends_all_shards_at_one_iteration_even_those_not_begun(radond, tmp_path):
    words = ["reconstruct", "scan.h5", "--method=sirt", "--tolerance=0"]
    endless = [*words, "-o", "out.h5", "--iterations=100000"]
    progress = tmp_path / "out.h5.shards" / "0.progress"
    with subprocess.Popen([RADOND, *endless, "--shard=0/2"], cwd=tmp_path) as process:
        until(lambda: progress.exists() and int(progress.read_text().split()[1]) > 10)
        (progress.parent / "stop").touch()
    assert process.returncode == 0
    radond(*endless, "--shard=1/2")
    radond("join", "-o", "out.h5")
    last = document_of(tmp_path / "out.h5")["info"]["iterations"]
    assert 10 < last < 100000
    assert names_in(progress.parent) == ["0.h5", "1.h5", "plan.json"]
    radond(*words, "-o", "whole.h5", f"--iterations={last}")
    assert relative_error(volume_of(tmp_path / "out.h5"), volume_of(tmp_path / "whole.h5")) < 1e-4


def test_a_shard_gives_up_when_its_plan_is_removed(tmp_path):
    words = ["reconstruct", "scan.h5", "-o", "out.h5", "--shard=0/2", "--method=sirt",
             "--iterations=100000", "--tolerance=0"]
    with subprocess.Popen([RADOND, *words], cwd=tmp_path) as process:
        try:
            until((tmp_path / "out.h5.shards/0.progress").exists)
            (tmp_path / "out.h5.shards/plan.json").unlink()
            assert process.wait(30) == 1
        finally:
            process.kill()
    assert not names_in(tmp_path / "out.h5.shards")


@pytest.mark.parametrize("grant", [dict(SLURM_MEM_PER_NODE=8),
                                   dict(SLURM_MEM_PER_CPU=2, SLURM_CPUS_ON_NODE=4)])
def test_a_task_keeps_to_half_of_the_memory_that_slurm_grants(radond, grant):
    refused(radond("reconstruct", "scan.h5", "-o", "out.h5", "--size=2000", env=grant, check=False),
            "4 MiB is available")


def test_shards_of_different_jobs_are_never_mixed(radond, tmp_path):
    def shard(*words):
        return radond("reconstruct", "scan.h5", "-o", "out.h5", *words, check=False)

    in_shards(radond, "other.h5", count=2)
    assert shard("--shard=0/2").returncode == 0
    refused(shard("--shard=1/2", "--filter=hann"), "other parameters")
    refused(shard("--shard=1/3"), "for 2 shards")
    second = tmp_path / "out.h5.shards/1.h5"
    for content in ((tmp_path / "other.h5.shards/1.h5").read_bytes(), b"cut short"):
        second.write_bytes(content)
        refused(radond("join", "-o", "out.h5", check=False), "run shard 1 again")
    os.utime(tmp_path / "scan.h5", (0, 0))
    refused(shard("--shard=1/2"), "input has changed")


@pytest.mark.parametrize("words, message", [
    (["--shard=3/3"], "I/N"), (["--shard=-1/3"], "I/N"), (["--shard=1"], "I/N"),
    (["--shard=0/2x"], "I/N"), (["--shard=0/8"], "7 slices"),
    (["--shard=0/2", "--method=sirt", *CONE_FLAGS], "cannot be split"),
    (["--shard=0/2", "--profile"], "one process"), (["--shard=0/2", "-o", "-"], "must be a file"),
    (["--executor=pbs"], "slurm")])
def test_what_cannot_be_sharded_is_refused(radond, tmp_path, words, message):
    refused(radond("reconstruct", "scan.h5", "-o", "out.h5", *words, check=False), message)
    assert names_in(tmp_path) == ["scan.h5"]


def test_the_executor_says_when_slurm_is_absent(radond, tmp_path):
    for words in (["reconstruct", "scan.h5", "-o", "out.h5"],
                  ["serve", "--port=0", "--data-dir=data"]):
        refused(radond(*words, "--executor=slurm", env={"PATH": tmp_path}, check=False), "sbatch")


def test_the_first_format_still_joins_and_a_later_one_is_refused(radond, tmp_path):
    """The sample is of a disc of value k + 1 in slice k."""
    folder = shutil.copytree(Path(__file__).with_name("shards_v1"), tmp_path / "out.h5.shards")
    radond("join", "-o", "out.h5")
    assert volume_of(tmp_path / "out.h5")[:, 8, 8] == pytest.approx([1, 2, 3], rel=0.03)
    plan = json.loads((folder / "plan.json").read_text())
    for change, message in ((dict(version=3), "later release"), (dict(shards=4), "damaged")):
        (folder / "plan.json").write_text(json.dumps(plan | change))
        refused(radond("join", "-o", "out.h5", check=False), message)


def test_a_held_array_on_another_cluster_is_reported_and_cancelled_there(tmp_path):
    answers = dict(sbatch="test $1 = --version || touch held; echo '7;far'", scancel="rm held",
                   squeue="test ! -e held || printf '%s.queued:JobHeldUser\\n' 0 1")
    for name, answer in answers.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >>{name}.log\n{answer}\n')
        (tmp_path / name).chmod(0o755)
    words = ["reconstruct", "scan.h5", "-o", "out.h5", "--executor=slurm", "--shards=2",
             "--slurm-poll=0.1", "--slurm-options=--clusters=far"]
    with subprocess.Popen([RADOND, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True,
                          env=environment({"PATH": f"{tmp_path}:/usr/bin:/bin"})) as process:
        assert any("JobHeldUser" in line for line in process.stderr)
        process.terminate()
    assert all("--clusters=far" in (tmp_path / f"{name}.log").read_text() for name in answers)
