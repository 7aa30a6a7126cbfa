"""Restarts, crashes, full disks and the data directory."""
import contextlib
import http.client
import random
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from kills import kill_often
from radond_driver import RADOND, environment, npy
from service_support import (LONG, core, disc, ended, look, memory_figure, metric, refusal,
                             refused_start, start_long, submit, until)


def restart(start_server, server, how, *flags):
    server.process.send_signal(how)
    assert server.process.wait(60) == (-how if how == signal.SIGKILL else 0), server.log()
    return start_server(*flags)


def make(server, name, value):
    return server.post(f"/v1/reconstruct?output={name}", npy(disc(value=value)))


def value_of(server, path):
    return core(server.get(path).array())


def test_kills_at_seeded_moments_lose_no_accepted_work(start_server):
    moments = random.Random(8)
    server = start_server()
    ended(server, submit(server, "method=cgls&iterations=8"))
    jobs, arrays, value = {}, [], 0
    for _ in range(12):
        killer = threading.Timer(moments.uniform(0, 0.15), server.process.kill)
        with contextlib.suppress(OSError, http.client.HTTPException):
            for turn in range(20):
                if turn == 1:  # so that even on a slow machine each life accepts something
                    killer.start()
                value += 1
                output = f"&output=made{value}" if value % 2 else ""
                jobs[value] = submit(server, f"method=cgls&iterations=8{output}", disc(value=value))
                if server.put(f"/v1/arrays/sent{value}", npy(disc(value=value))).status:
                    arrays.append(value)
        killer.join()
        server = restart(start_server, server, signal.SIGKILL)
    for value, job in jobs.items():
        assert ended(server, job)["state"] == "done"
        place = f"/v1/arrays/made{value}" if value % 2 else job + "/result"
        assert value_of(server, place) == pytest.approx(value, rel=0.05)
    for value in arrays:
        stored = server.get(f"/v1/arrays/sent{value}").array()
        assert np.array_equal(stored, disc(value=value))
    until(lambda: metric(server, "tasks_running") + metric(server, "arrays_unsaved") == 0)
    until(lambda: not list(server.data_dir.rglob("*.part")))


def test_a_kill_before_the_checkpoint_leaves_the_old_contents(start_server):
    server = start_server("--checkpoint-delay", "1000")
    server.put("/v1/arrays/plain", npy(disc()))
    make(server, "plain", 2)
    ended(server, submit(server, "output=job", disc(value=3)))
    server = restart(start_server, server, signal.SIGKILL)
    assert np.array_equal(server.get("/v1/arrays/plain").array(), disc())
    assert value_of(server, "/v1/arrays/job") == pytest.approx(3, rel=0.005)
    assert make(server, "plain", 4).status == 200


def test_recovery_keeps_keys_and_inputs_and_refuses_endless_retries(start_server):
    server = start_server()
    key = {"Idempotency-Key": "k"}
    first = submit(server, headers=key)
    long = start_long(server)
    server.put("/v1/arrays/a", npy(disc(180, 128)))
    stale = submit(server, f"input=a&{LONG}")
    server.put("/v1/arrays/a", npy(disc(180, 128, 2)))
    server = restart(start_server, server, signal.SIGKILL, "--max-attempts", "2")
    assert submit(server, headers=key) == first
    until(lambda: look(server, long)["attempts"] == 2 and look(server, long)["progress"])
    server = restart(start_server, server, signal.SIGKILL, "--max-attempts", "2")
    assert "--max-attempts" in ended(server, long)["error"]["detail"]
    until(lambda: look(server, stale).get("iteration", 0) > 100)
    server.post(stale + "/stop").ok()
    assert ended(server, stale)["state"] == "done"
    assert value_of(server, stale + "/result") == pytest.approx(1, rel=0.01)


def test_sigterm_drains_and_saves(start_server):
    server = start_server("--checkpoint-delay", "1000", "--drain-timeout", "100")
    make(server, "unsaved", 2)
    kept, left = start_long(server), submit(server, LONG, disc(180, 128))
    server.process.terminate()
    until(lambda: server.get("/v1/health").status == 503)
    refusal(make(server, "late", 1), 503, "stopping")
    assert server.post(kept + "/stop").status in (200, 202)
    assert server.process.wait(30) == 0
    server = start_server("--drain-timeout", "0")
    assert value_of(server, "/v1/arrays/unsaved") == pytest.approx(2, rel=0.005)
    assert look(server, kept)["state"] == "done"
    until(lambda: look(server, left).get("iteration", 0) > 2)  # a build cannot be cut short
    with ThreadPoolExecutor(1) as pool:
        plain = pool.submit(server.request, "POST", f"/v1/reconstruct?{LONG}", npy(disc(180, 128)))
        until(lambda: metric(server, "tasks_running") == 2)
        server = restart(start_server, server, signal.SIGTERM)
        refusal(plain.result(), 503, "stopped")
    until(lambda: look(server, left)["state"] == "running")
    server.delete(left)


def test_a_full_disk_fails_only_the_one_job(start_server):
    server = start_server()
    server.put("/v1/arrays/a", npy(disc()))
    ended(server, submit(server, "size=1024"))  # builds the kernels, whose files are large too
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    for size in (2 << 20, 20 << 20):
        refusal(server.put("/v1/arrays/a", npy(np.zeros(size, np.uint8))), 507)
    for query in ("size=1024", "size=1024&output=big"):
        job = submit(server, query)
        assert "--data-dir" in ended(server, job)["error"]["detail"]
        refusal(server.get(job + "/result"), 409, "failed")
    assert np.array_equal(server.get("/v1/arrays/a").array(), disc())
    assert ended(server, submit(server))["state"] == "done"
    refusal(server.get("/v1/arrays/big"), 404)
    until(lambda: not list(server.data_dir.rglob("*.part")))


@pytest.mark.unsanitized
def test_a_failed_allocation_fails_only_the_one_job(start_server):
    server = start_server("--max-memory", "64G")
    queries = ("method=fbp", "method=cgls&iterations=2")
    for query in queries:  # builds the kernels, and starts the driver's threads
        ended(server, submit(server, query))
    room = memory_figure(server, "VmSize") + (512 << 20)
    resource.prlimit(server.process.pid, resource.RLIMIT_AS, (room, room))
    for query in queries:
        failed = ended(server, submit(server, f"{query}&size=14000"))
        assert "needs" in failed["error"]["detail"], failed
        assert ended(server, submit(server, query))["state"] == "done"


def test_a_disk_with_no_room_at_all_can_be_cleared(start_server, tmp_path):
    """The service gets a small file system of its own, in a mount namespace."""
    (tmp_path / "data").mkdir()
    mount = f"mount -t tmpfs -o size=3m none {shlex.quote(str(tmp_path / 'data'))}"
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("this machine cannot make mount namespaces")
    wrapper = tmp_path / "confined"
    inner = shlex.quote(mount + ' && exec "$@"')
    wrapper.write_text(f'#!/bin/sh\nexec unshare -rm sh -c {inner} sh {shlex.quote(RADOND)} "$@"\n')
    wrapper.chmod(0o755)
    server = start_server(program=wrapper)
    server.put("/v1/arrays/a", np.zeros(1 << 20, np.uint8)).ok()
    with pytest.raises(OSError, match="No space"):
        Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler").write_bytes(bytes(3 << 20))
    refusal(server.post("/v1/reconstruct?async=true", disc()), 507, "--data-dir")
    server.post("/v1/reconstruct", disc()).ok()
    server.delete("/v1/arrays/a").ok()
    assert ended(server, submit(server))["state"] == "done"


def test_quota_refuses_and_retention_spares_names(start_server):
    server = start_server("--disk-quota", "100K", "--retention", "0.0002")
    assert server.put("/v1/arrays/a", npy(disc())).status == 201
    refusal(server.put("/v1/arrays/b", npy(disc(900))), 507, "--disk-quota")
    refusal(server.post("/v1/reconstruct?async&size=200", npy(disc())), 507)
    job = submit(server)
    until(lambda: server.get(job).status == 404)
    until(lambda: metric(server, "disk_used_bytes") == disc().nbytes)
    assert not list((server.data_dir / "jobs").iterdir())
    assert np.array_equal(server.get("/v1/arrays/a").array(), disc())


def test_one_service_holds_a_directory(start_server, tmp_path):
    assert "in use by another radond" in refused_start("--data-dir", start_server().data_dir)
    home = environment({"XDG_DATA_HOME": tmp_path / "home"})
    with contextlib.ExitStack() as stack:
        for number in (1, 2, 3):
            plain = stack.enter_context(subprocess.Popen([RADOND, "serve", "--port", "0"], env=home,
                                                         stdout=subprocess.PIPE, text=True))
            stack.callback(plain.terminate)
            assert "http://127.0.0.1:" in plain.stdout.readline()
            assert f"home/radond/{number}" in plain.stdout.readline()


def test_a_strangers_folder_is_left_alone(tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "thesis").write_text("mine")
    assert "new or empty" in refused_start("--data-dir", tmp_path)
    assert (tmp_path / "jobs" / "thesis").exists()


@pytest.fixture
def first_format(tmp_path):
    return shutil.copytree(Path(__file__).with_name("data_directory_v1"), tmp_path / "v1")


def test_the_first_format_still_opens(start_server, first_format):
    """It holds a scan with a flat, a finished job, and a job that a kill left queued."""
    server = start_server("--retention", "1e6", "--data-dir", first_format)
    scan = look(server, "/v1/arrays/scan/info")
    assert scan["read_only"] and scan["metadata"]["geometry"]["detector_spacing"] == 0.5
    assert server.get("/v1/arrays/scan").array().tolist() == [[[1, 256, 40000]]] * 2
    assert server.get("/v1/arrays/scan?part=flats").array().max() == 50000
    queued, done = (f"/v1/jobs/{job['id']}" for job in look(server, "/v1/jobs")["jobs"])
    assert value_of(server, done + "/result") == pytest.approx(1, abs=0.05)
    assert ended(server, queued)["state"] == "done"
    assert value_of(server, queued + "/result") == pytest.approx(2, abs=0.1)


def test_a_later_format_is_refused(first_format):
    with contextlib.closing(sqlite3.connect(first_format / "radond.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "version 99" in refused_start("--data-dir", first_format)


def test_kills_at_random_moments_lose_nothing(tmp_path):
    assert kill_often(tmp_path, 12) > 0


@pytest.mark.parametrize("damage", [b"", b"x" * 5000, None], ids=["empty", "damaged", "missing"])
def test_a_lost_database_costs_no_array(start_server, damage):
    server = start_server()
    server.put("/v1/arrays/v", npy(disc())).ok()
    server.stop()
    for file in server.data_dir.glob("radond.db*"):
        file.unlink()
    if damage is not None:
        (server.data_dir / "radond.db").write_bytes(damage)
    if damage:
        assert "move radond.db*" in refused_start("--data-dir", server.data_dir)
        (server.data_dir / "radond.db").unlink()
    assert np.array_equal(start_server().get("/v1/arrays/v").array(), disc())


def test_a_hangup_saves(start_server):
    server = start_server("--checkpoint-delay", "1000")
    make(server, "v", 2)
    assert value_of(restart(start_server, server, signal.SIGHUP), "/v1/arrays/v") == pytest.approx(
        2, rel=0.005)


@pytest.mark.parametrize("rows, more", [(1, "method=tv&tolerance=1e-9"), (6, "method=fista")])
def test_a_killed_solver_goes_on_from_its_last_state(start_server, rows, more):
    flags = "--resume-interval", "0", "--max-memory", "1M"
    server = start_server(*flags)
    data = np.stack([disc(value=row + 1) for row in range(rows)], axis=1)
    query = f"{more}&iterations={6000 // rows}&lambda=1"
    job = submit(server, query, data)
    until(lambda: look(server, job)["progress"] > 0.6)
    server = restart(start_server, server, signal.SIGKILL, *flags)
    info = ended(server, job)["info"]
    unbroken = submit(server, query, data)
    assert "resumed_at" not in ended(server, unbroken)["info"]
    assert info["resumed_at"] > 100
    assert info["residual"] == look(server, unbroken)["info"]["residual"]
    assert np.array_equal(server.get(job + "/result").array(),
                          server.get(unbroken + "/result").array())
