"""--executor slurm, against a real Slurm. `.ci/run slurm` runs these."""
import os
import signal
import subprocess
import time
import uuid

import numpy as np
import pytest
from radond_driver import RADOND, ROOT, environment
from service_support import LONG, ended, look, metric, submit, until
from shapes import relative_error
from shard_support import is_virtual, names_in, volume_of, write_scan
from slurm_site import PACKAGES, UNSHARE, Site

SLOW = dict(method="sirt", iterations=150)
SLOW_FLAGS = [f"--{name}={value}" for name, value in SLOW.items()]
SLOW_QUERY = "&".join(f"{name}={value}" for name, value in SLOW.items())


@pytest.fixture(scope="module")
def running_site(tmp_path_factory):
    if not os.environ.get("RADOND_TEST_SLURM"):
        pytest.skip("another stage of CI installs Slurm: `.ci/run slurm`")
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"this machine cannot make namespaces for Slurm ({trial.stderr.strip()})")
    subprocess.run([ROOT / "server/packaging/install-packages.sh", *PACKAGES], check=True)
    with Site(tmp_path_factory.mktemp("slurm")) as site:
        yield site


@pytest.fixture
def site(running_site, tmp_path):
    write_scan(tmp_path / "scan.h5")
    yield running_site
    running_site.run("scancel", "--partition=gpus")
    running_site.set_partition("UP")
    until(lambda: not running_site.tasks())


class Cluster:
    """Runs radond with --executor slurm. Its tasks are told from other tests' by a comment."""

    def __init__(self, site, folder, start_server):
        self.site, self.folder, self.start_server = site, folder, start_server
        self.mark = uuid.uuid4().hex
        self.flags = ["--executor=slurm", "--shards=3", "--slurm-partition=gpus",
                      "--slurm-gres=gpu:1", "--slurm-poll=0.3",
                      f"--slurm-options=--time=5 --comment={self.mark}"]

    def command(self, *words):
        return subprocess.Popen([RADOND, "reconstruct", "scan.h5", *self.flags, *words],
                                cwd=self.folder, env=environment(self.site.environment),
                                stderr=subprocess.PIPE, text=True)

    def serve(self, *flags, threshold=0):
        return self.start_server(*self.flags, "--data-root", self.folder,
                                 f"--slurm-threshold={threshold}", *flags,
                                 env=self.site.environment)

    def history(self, field):
        """That field of squeue's for each task that was ever submitted."""
        lines = self.site.tasks(f"%k {field}", "all")
        return sorted(line.split()[1] for line in lines if line.startswith(self.mark))

    def kill_shard(self, shard):
        os.kill(until(lambda: self.site.find("shard", f"--index={shard}")), signal.SIGKILL)


@pytest.fixture
def cluster(site, tmp_path, start_server):
    return Cluster(site, tmp_path, start_server)


def ending(process, status=0):
    said = process.communicate(timeout=100)[1]
    assert process.returncode == status, said
    return said


def assert_as_on_one_machine(radond, tmp_path, volume, *words):
    radond("reconstruct", "scan.h5", "-o", "whole.npy", *words)
    assert relative_error(volume, np.load(tmp_path / "whole.npy")) < 1e-5


def test_a_command_survives_a_killed_shard(cluster, radond, tmp_path):
    name = "it's 100%a; $(touch x).h5"
    process = cluster.command("-o", name, *SLOW_FLAGS)
    cluster.kill_shard(1)
    assert "found the centre" in ending(process)
    assert cluster.history("%K") == ["0", "1", "1", "2"]
    assert set(cluster.history("%N")) == {"one", "two"}
    assert all(gres.endswith("gpu:1") for gres in cluster.history("%b"))
    assert is_virtual(tmp_path / name)
    assert names_in(tmp_path / f"{name}.shards") == ["0.h5", "1.h5", "2.h5", "plan.json"]
    assert_as_on_one_machine(radond, tmp_path, volume_of(tmp_path / name), *SLOW_FLAGS)


def test_a_killed_command_is_picked_up_and_an_interrupted_one_cancels(cluster, site, radond,
                                                                      tmp_path):
    site.set_partition("DOWN")
    for how, status, left in ((signal.SIGINT, -2, 0), (signal.SIGKILL, -9, 3)):
        process = cluster.command("-o", "out.npy")
        until(lambda: len(site.tasks()) == 3)
        process.send_signal(how)
        ending(process, status)
        assert len(site.tasks()) == left
    submitted = cluster.history("%i")
    process = cluster.command("-o", "out.npy")
    time.sleep(1)  # long enough to submit the shards again, which it must not
    site.set_partition("UP")
    ending(process)
    assert cluster.history("%i") == submitted
    assert names_in(tmp_path) == ["out.npy", "scan.h5"]
    assert_as_on_one_machine(radond, tmp_path, np.load(tmp_path / "out.npy"))


def test_refusals_and_endless_failures_say_why(cluster, site, tmp_path):
    said = ending(cluster.command("-o", "out.h5", "--slurm-partition=absent"), 1)
    assert "invalid partition" in said
    assert "backslash" in ending(cluster.command("-o", "a\\b.h5"), 2)
    said = ending(cluster.command("-o", "out.h5", "--slurm-program=/absent/radond",
                                  "--slurm-attempts=2"), 1)
    assert "failed 2 times (--slurm-attempts)" in said and "/absent/radond" in said
    until(lambda: not site.tasks())
    assert not (tmp_path / "out.h5").exists()


def test_a_job_shows_progress_and_survives_a_killed_shard(cluster, radond, tmp_path):
    service = cluster.serve()
    job = submit(service, f"{SLOW_QUERY}&format=npy", (tmp_path / "scan.h5").read_bytes())
    cluster.kill_shard(2)
    until(lambda: 0 < look(service, job)["progress"] < 1)
    outcome = ended(service, job)
    assert (outcome["state"], outcome["info"]["shards"]) == ("done", 3), outcome
    assert cluster.history("%K") == ["0", "1", "2", "2"]
    assert metric(service, "tasks_started_total") == 0
    assert_as_on_one_machine(radond, tmp_path, service.get(job + "/result").array(), *SLOW_FLAGS)
    until(lambda: names_in(service.data_dir / "jobs" / outcome["id"])
          == ["history.json", "result"])


def test_named_arrays_go_in_and_out_and_small_jobs_stay_here(cluster, radond, tmp_path):
    service = cluster.serve(threshold=2e6)
    service.put("/v1/arrays/scan", (tmp_path / "scan.h5").read_bytes()).ok()
    assert ended(service, submit(service, "input=scan&slices=3"))["state"] == "done"
    assert not cluster.history("%K")
    outcome = ended(service, submit(service, "input=scan&output=volume"))
    assert outcome["state"] == "done" and len(cluster.history("%K")) == 3, outcome
    assert_as_on_one_machine(radond, tmp_path, service.get("/v1/arrays/volume").array())
    assert service.compute("forward", input="volume").shape == (180, 7, 64)


def test_jobs_are_picked_up_after_restarts(cluster, site, radond, tmp_path):
    site.set_partition("DOWN")
    service = cluster.serve()
    job = submit(service, "input=file:scan.h5&format=npy")
    until(lambda: len(site.tasks()) == 3)
    service.stop()
    service = cluster.serve()
    assert look(service, job)["state"] == "queued"
    service.process.kill()
    site.set_partition("UP")
    until(lambda: not site.tasks())
    service = cluster.serve()
    assert ended(service, job)["state"] == "done"
    assert cluster.history("%K") == ["0", "1", "2"]
    assert_as_on_one_machine(radond, tmp_path, service.get(job + "/result").array())


def test_a_running_job_outlasts_restarts_and_can_be_stopped_or_cancelled(cluster, site):
    flags = ["--shards=2", "--max-attempts=2"]
    service = cluster.serve(*flags)
    job = submit(service, f"input=file:scan.h5&format=npy&{LONG}")
    for _ in range(3):
        until(lambda: look(service, job)["state"] != "queued")
        assert look(service, job)["state"] == "running"
        service.stop()
        service = cluster.serve(*flags)
    until(lambda: look(service, job)["state"] == "running")
    service.post(job + "/stop").ok()
    assert ended(service, job)["stopped"] and cluster.history("%K") == ["0", "1"]
    assert service.get(job + "/result").array().max() > 0
    job = submit(service, f"input=file:scan.h5&format=npy&{LONG}")
    until(lambda: look(service, job)["state"] == "running")
    service.delete(job).ok()
    assert ended(service, job)["state"] == "cancelled"
    until(lambda: not site.tasks())
    assert cluster.history("%T").count("CANCELLED") == 2


def test_a_job_outlasts_a_restart_of_the_controller(cluster, site):
    site.set_partition("DOWN")
    service = cluster.serve()
    job = submit(service, "input=file:scan.h5&format=npy")
    until(lambda: len(site.tasks()) == 3)
    with site.controller_down():
        site.run("squeue", check=False)  # lasts until such a call gives up
        site.run("squeue", check=False)
        assert look(service, job)["state"] == "queued"
    until(lambda: site.run("sinfo", check=False))
    site.set_partition("UP")
    assert ended(service, job)["state"] == "done"
    assert cluster.history("%K") == ["0", "1", "2"]
