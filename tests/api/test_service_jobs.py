"""Background jobs, and the sharing of the machine."""
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from radond_driver import npy
from service_support import (LONG, core, disc, ended, look, metric, refusal, send_head, start_long,
                             submit, until)


def test_a_job_gives_what_the_request_would(server):
    job = submit(server, "method=cgls&iterations=5")
    state = ended(server, job)
    assert (state["state"], state["progress"]) == ("done", 1)
    direct = server.post("/v1/reconstruct?method=cgls&iterations=5", npy(disc()))
    result = server.get(job + "/result")
    assert np.array_equal(result.array(), direct.array())
    assert "kernels" in result.headers["Server-Timing"] and result.headers["Radond-Info"]
    assert np.array_equal(server.get(job + "/preview?format=npy").array(), direct.array())
    assert np.array_equal(server.get(job + "/result?index=3").array(), direct.array()[3])
    assert look(server, "/v1/jobs")["jobs"][0]["id"] == state["id"]
    assert server.delete(job).json()["state"] == "done"
    assert server.delete(job + "?purge=true").status == 204
    refusal(server.get(job), 404)


def test_bad_input_makes_no_job(server):
    before = look(server, "/v1/jobs")
    refusal(server.post("/v1/reconstruct?async=true&angles=7", npy(disc())), 422)
    assert look(server, "/v1/jobs") == before


def test_events_tell_every_iteration(server):
    job = submit(server, "method=sirt&iterations=40&tolerance=0")
    answer = server.get(job + "/events")
    assert answer.headers["Content-Type"] == "text/event-stream"
    blocks = [block.split("\n") for block in answer.body.decode().split("\n\n")]
    events = [(lines[0].removeprefix("event: "), json.loads(lines[1].removeprefix("data: ")))
              for lines in blocks if len(lines) == 2]
    steps = [data for name, data in events if name == "iteration"]
    assert [step["iteration"] for step in steps] == list(range(1, 41))
    assert steps[-1]["residual"] < steps[0]["residual"] / 2 and "objective" in steps[0]
    assert events[-1][0] == events[-1][1]["state"] == "done"


def test_a_missing_preview_need_not_be_an_error(server):
    job = start_long(server)
    assert server.get(job + "/preview?if_any=true").status == 200
    server.delete(job)
    ended(server, job)
    refusal(server.get(job + "/preview"), 409, "cancelled")
    assert server.get(job + "/preview?if_any=true").status == 204


def test_a_stop_leaves_every_slab_at_the_same_iteration(start_server):
    server = start_server("--max-memory", "8M")
    stack = np.stack([disc(180, 128)] * 40, axis=1)
    job = submit(server, LONG, stack)
    until(lambda: look(server, job).get("iteration", 0) > 5)
    server.post(job + "/stop")
    info = ended(server, job)["info"]
    assert info["slabs"] > 2
    whole = server.compute("reconstruct", stack[:, 0], method="sirt", iterations=info["iterations"])
    assert np.abs(server.get(job + "/result").array() - whole).max() < 1e-4


def test_preview_then_stop_and_keep(server):
    job = start_long(server)
    assert look(server, job)["seconds_left"] > 0
    refusal(server.get(job + "/result"), 409, "running")
    until(lambda: look(server, job)["iteration"] > 40)
    preview = server.get(job + "/preview?format=npy").array()
    assert preview.shape == (128, 128) and core(preview) == pytest.approx(1, abs=0.1)
    assert server.get(job + "/preview").headers["Content-Type"] == "image/png"
    assert server.post(job + "/stop").status in (200, 202)
    assert ended(server, job)["stopped"]
    assert core(server.get(job + "/result").array()) == pytest.approx(1, abs=0.1)


def test_small_work_passes_a_long_job_and_a_full_queue(start_server):
    server = start_server("--max-queue", "1")
    running = start_long(server)
    assert ended(server, submit(server))["state"] == "done"
    queued = submit(server, LONG, disc(180, 128))
    answer = server.post(f"/v1/reconstruct?async=true&{LONG}", npy(disc()))
    refusal(answer, 503, "--max-queue")
    assert answer.headers["Retry-After"]
    assert server.post("/v1/reconstruct", npy(disc())).status == 200
    assert [look(server, job)["state"] for job in (running, queued)] == ["running", "queued"]
    for job in (queued, running):
        server.delete(job)
        assert ended(server, job)["state"] == "cancelled"
        refusal(server.get(job + "/result"), 409, "cancelled")


def test_admission_goes_by_memory(start_server):
    server = start_server("--workers", "2", "--max-memory", "8M")
    stack = np.stack([disc(180, 128)] * 40, axis=1)
    first = submit(server, LONG, stack)
    until(lambda: look(server, first)["state"] == "running")
    second = submit(server, LONG, stack)
    assert server.post("/v1/reconstruct", npy(disc(30, 32))).status == 200
    assert look(server, second)["state"] == "queued"
    server.delete(first)
    until(lambda: look(server, second)["state"] == "running")
    server.delete(second)


def test_a_queued_job_keeps_the_array_that_it_was_given(server):
    blocker = start_long(server)
    server.put("/v1/arrays/given", npy(disc(180, 128, 3)))
    job = submit(server, f"input=given&{LONG}")
    server.delete("/v1/arrays/given")
    server.delete(blocker)
    until(lambda: look(server, job).get("iteration", 0) > 40)
    server.post(job + "/stop")
    ended(server, job)
    assert core(server.get(job + "/result").array()) == pytest.approx(3, rel=0.1)


def test_a_vanished_client_has_its_work_cancelled(server):
    body = npy(disc(180, 128))
    with send_head(server, "POST", f"/v1/reconstruct?{LONG}", len(body)) as link:
        link.sendall(body)
        until(lambda: metric(server, "tasks_running") == 1)
    until(lambda: metric(server, "tasks_running") == 0, seconds=10)


def test_a_key_makes_a_retry_safe(server):
    key = {"Idempotency-Key": "scan 17"}
    with ThreadPoolExecutor(6) as pool:
        jobs = set(pool.map(lambda _: submit(server, headers=key), range(6)))
    assert len(jobs) == 1
    other = server.post("/v1/reconstruct?async=true", npy(disc(value=2)), key)
    refusal(other, 422, "Idempotency-Key")


def test_requests_spread_over_devices(only_pocl, start_server):
    server = start_server("--device", "0,1", env={"POCL_DEVICES": "pthread pthread"})
    for value in (1, 2):
        answer = server.post("/v1/reconstruct", npy(disc(value=value)))
        assert core(answer.array()) == pytest.approx(value, rel=0.005)
    text = server.get("/metrics").body.decode()
    assert all(f'radond_tasks_started_total{{device="{index}"}} 1\n' in text for index in (0, 1))
    stack = np.stack([disc(value=k + 1) for k in range(64)], axis=1)
    assert server.post("/v1/reconstruct?size=256&output=v", npy(stack)).status == 200
    volume = server.get("/v1/arrays/v").array()
    np.testing.assert_allclose(volume[:, 128, 128], np.arange(1, 65), rtol=0.02)


@pytest.mark.parametrize("more", ["zarr_version=0.4", "zarr_version=0.5&bits=16"])
def test_a_written_pyramid_gives_its_levels(start_server, tmp_path, more):
    service = start_server("--output-root", tmp_path)
    stack = np.stack([disc(value=row + 1) for row in range(6)], axis=1)
    job = submit(service, f"size=300&pixel_size=0.2&detector_spacing=1&output=file:v.zarr&{more}",
                 stack)
    assert ended(service, job)["state"] == "done"
    whole = service.get(f"{job}/result?format=npy").array().astype(float)
    assert core(whole[5]) > core(whole[2]) > 0
    half = whole.reshape(3, 2, 150, 2, 150, 2).mean(axis=(1, 3, 5))
    for query, cut in ("axis=2&index=101&step=2", half[:, :, 50]), ("index=3&step=4",
                                                                    half[1, ::2, ::2]):
        assert np.allclose(service.get(f"{job}/result?format=npy&{query}").array(), cut,
                           atol=1e-4 * whole.max())


def test_ever_larger_requests_may_run_side_by_side(start_server):
    server = start_server("--workers", "8", env={"POCL_MAX_PTHREAD_COUNT": "8"})

    def longest_ray(views):
        return server.compute("forward", np.ones((200, 200), "f4"), angles=views, bins=300).max()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(longest_ray, range(100, 1700, 8))) == pytest.approx(
            [200 * 2**0.5] * 200, rel=0.02)
