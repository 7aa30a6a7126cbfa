"""Capture, the three ways to replay a call, and profiling."""
import base64
import json
import re
import subprocess
import sys
import zlib

import numpy as np
import pytest

from radond_driver import RADOND, ROOT

IMAGE = np.random.default_rng(4).random((20, 24), dtype=np.float32)
FORMS = ["json", "c", "py"]

SCALED = r"""
#include "kernels/include/custom.h"
#include "gain.h"
/* Text that every export must carry: "quotes", a \ backslash, ??/ a trigraph, ''' and µm. */
#define ARGS global const real *in, global real *out, global const rd_view *views, rd_scan scan
kernel void scaled_forward(ARGS) {
    const long bin = get_global_id(0), view = get_global_id(2);
    out[rd_projection_at(scan, view, 0, bin)] = gain(in[bin % scan.width] + view) * 1.000f;
}
kernel void scaled_adjoint(ARGS) { out[0] = missing_until_defined; }
"""


def capture_of(server, reply):
    path = "/v1/captures/" + reply.headers["Radond-Capture"]
    return path, server.get(path).ok().json()


def download(server, path, index, form, folder):
    file = folder / f"call.{form}"
    file.write_bytes(server.get(f"{path}/{index}.{form}").ok().body)
    return file


def replay(file, *flags):
    command = {".json": [RADOND, "replay", file], ".py": [sys.executable, file],
               ".c": [file.with_suffix("")]}[file.suffix]
    if file.suffix == ".py":
        pytest.importorskip("pyopencl")
    if file.suffix == ".c":
        subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", file, "-o", command[0], "-lOpenCL",
                        "-lz"], check=True)
    return subprocess.run([*command, *flags], capture_output=True, text=True, timeout=200)


def unpack(packed):
    return zlib.decompress(base64.b64decode(packed))


@pytest.fixture
def custom_server(start_server, tmp_path):
    """A service with the model `scaled`, built in one step, and `linked`, built in parts."""
    folder = tmp_path / "kernels"
    folder.mkdir()
    (folder / "scaled.cl").write_text(SCALED, encoding="utf-8")
    (folder / "gain.h").write_text("float gain(float x);\n")
    (folder / "gain.cl").write_text('#include "gain.h"\nfloat gain(float x) { return 3 * x; }\n')
    spec = {"sources": ["scaled.cl", "gain.cl"], "base_name": "scaled",
            "values": {"missing_until_defined": 0}}
    (folder / "scaled.json").write_text(json.dumps(spec))
    (folder / "linked.json").write_text(json.dumps({**spec, "link_options": ""}))
    return start_server("--kernel-dir", folder)


def test_a_capture_holds_the_input_and_the_result(server):
    reply = server.post("/v1/forward", IMAGE, angles=12, capture=True)
    path, capture = capture_of(server, reply)
    assert np.array_equal(reply.array(), server.compute("forward", IMAGE, angles=12))
    assert capture["calls_seen"] == len(capture["calls"]) > 0
    calls = [server.get(f"{path}/{n}.json").json() for n in range(len(capture["calls"]))]
    arguments = [argument for call in calls for argument in call["arguments"]]
    assert IMAGE.tobytes() in [unpack(a["before"]) for a in arguments if "before" in a]
    assert reply.array().tobytes() in [unpack(a["after"]) for a in arguments if "after" in a]
    assert all(a["name"] and a["type"] for a in arguments)
    assert not any('#include "' in text for call in calls for text in call["sources"].values())
    server.get(f"{path}/{len(calls)}.c").problem(404)
    server.delete(path).ok()
    server.get(path).problem(404)


def test_every_call_of_a_reconstruction_replays(server, tmp_path):
    sinogram = server.compute("forward", IMAGE, angles=12)
    path, capture = capture_of(server, server.post("/v1/reconstruct", sinogram, capture=True).ok())
    assert len(capture["calls"]) >= 2
    for index in range(len(capture["calls"])):
        done = replay(download(server, path, index, "json", tmp_path))
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("form", FORMS)
def test_a_built_in_projector_replays_in_float64(server, tmp_path, form):
    reply = server.post("/v1/forward", IMAGE, angles=12, dtype="float64", capture=True,
                        capture_kernel="forward").ok()
    done = replay(download(server, capture_of(server, reply)[0], 0, form, tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "largest difference 0 " in done.stdout and re.search(r"time [\d.]+ ms", done.stdout)


@pytest.mark.parametrize("model", ["scaled", "linked"])
@pytest.mark.parametrize("form", FORMS)
def test_a_planted_change_is_caught(custom_server, tmp_path, form, model):
    reply = custom_server.post("/v1/forward", IMAGE, angles=5, model=model, capture=True,
                               capture_kernel="scaled_*").ok()
    file = download(custom_server, capture_of(custom_server, reply)[0], 0, form, tmp_path)
    done = replay(file, "--device", "0")
    assert done.returncode == 0, done.stdout + done.stderr
    assert replay(file, "--device", "99").returncode == 2
    file.write_bytes(file.read_bytes().replace(b"* 1.000f", b"* 1.001f"))
    done = replay(file)
    assert done.returncode == 1 and "MISMATCH" in done.stdout, done.stdout + done.stderr
    largest = float(re.search(r"largest difference (\S+)", done.stdout)[1])
    assert largest == pytest.approx(1e-3 * reply.array().max(), rel=1e-2)
    assert replay(file, "--tolerance", "0.01").returncode == 0


def test_replay_tries_an_edited_source(custom_server, tmp_path, radond):
    reply = custom_server.post("/v1/forward", IMAGE, angles=5, model="linked", capture=True,
                               capture_kernel="scaled").ok()
    file = download(custom_server, capture_of(custom_server, reply)[0], 0, "json", tmp_path)
    radond("replay", file, "--source", "kernels/scaled.cl")
    radond("replay", file, "--extract", "gain.cl")
    edited = tmp_path / "gain.cl"
    edited.write_text(edited.read_text().replace("3 * x", "4 * x"))
    assert radond("replay", file, "--source", edited, check=False).returncode == 1
    edited.write_text("\n\nnonsense")
    done = radond("replay", file, "--source", edited, check=False)
    assert done.returncode == 2 and "gain.cl:3" in done.stderr


def test_the_command_line_saves_its_records_beside_the_output(radond, tmp_path):
    np.save(tmp_path / "in.npy", IMAGE)
    radond("forward", "in.npy", "-o", "out.npy", "--capture", "true", "--profile", "true")
    calls = json.loads((tmp_path / "out.npy.capture" / "calls.json").read_text())["calls"]
    radond("replay", f"out.npy.capture/{len(calls) - 1}.json")
    trace = json.loads((tmp_path / "out.npy.trace.json").read_text())
    assert calls[-1]["kernel"] in [event["name"] for event in trace["traceEvents"]]


def test_a_long_solve_is_narrowed(server):
    sinogram = server.compute("forward", IMAGE, angles=12)
    solve = dict(method="sirt", iterations=30, tolerance=0, capture=True)
    _, capture = capture_of(server, server.post(
        "/v1/reconstruct", sinogram, capture_kernel="forward", capture_calls="2,20:22", **solve))
    assert [call["number"] for call in capture["calls"]] == [2, 20, 21]
    assert all("forward" in call["kernel"] for call in capture["calls"])

    reply = server.post("/v1/reconstruct", sinogram, capture_limit=40000, **solve).ok()
    _, capture = capture_of(server, reply)
    assert capture["calls"] and capture["bytes"] <= 40000
    assert len(capture["calls"]) + capture["calls_skipped"] == capture["calls_seen"]
    assert capture["skipped"][0]["argument"] >= 0
    assert "capture_limit" in capture["skipped"][0]["reason"]
    problem = server.post("/v1/reconstruct", sinogram, capture_calls="two", **solve).problem(422)
    assert problem["parameter"] == "capture_calls"


def test_a_failed_request_keeps_its_capture(custom_server, tmp_path):
    source = tmp_path / "kernels" / "scaled.cl"
    source.write_text(SCALED.replace("scaled_forward(ARGS)", "scaled_forward(ARGS, int more)"),
                      encoding="utf-8")
    reply = custom_server.post("/v1/reconstruct", IMAGE, model="scaled", method="cgls",
                               capture=True)
    assert "declares 5 arguments" in reply.problem(422)["detail"]
    assert capture_of(custom_server, reply)[1]["skipped"][-1]["kernel"] == "scaled_forward"


def test_a_version_1_capture_keeps_replaying(radond, tmp_path):
    fixture = ROOT / "tests" / "api" / "version1" / "capture.json"
    assert "match" in radond("replay", fixture).stdout
    for change, words in [(lambda call: call.update(version=2), "version 2"),
                          (lambda call: call.pop("format"), "not a captured call"),
                          (lambda call: call["arguments"][0].update(before="AAAA"), "argument 0"),
                          (lambda call: call["arguments"][3].update(kind="image"), "argument 3"),
                          (lambda call: call["arguments"][2].update(kind="value"), "argument 2")]:
        call = json.loads(fixture.read_text())
        change(call)
        (tmp_path / "bad.json").write_text(json.dumps(call))
        done = radond("replay", "bad.json", check=False)
        assert done.returncode == 2 and words in done.stderr


def test_every_answer_says_where_the_time_went(server):
    header = server.post("/v1/forward", IMAGE).ok().headers["Server-Timing"]
    times = {name: float(ms) for name, ms in re.findall(r"(\w+);dur=([\d.]+)", header)}
    assert set(times) >= {"decode", "build", "upload", "kernels", "download", "encode"}
    assert times["kernels"] > 0


def test_a_profile_agrees_with_its_trace_and_the_capture(server):
    reply = server.post("/v1/forward", IMAGE, format="json", profile=True, capture=True).ok()
    kernels = {row["name"]: row for row in reply.json()["info"]["profile"]["kernels"]}
    trace = server.get("/v1/profiles/" + reply.headers["Radond-Profile"]).ok().json()
    called = [call["kernel"] for call in capture_of(server, reply)[1]["calls"]]
    assert called
    for name in called:
        events = [e for e in trace["traceEvents"] if e["name"] == name and e["ph"] == "X"]
        assert len(events) == kernels[name]["calls"] == called.count(name)
        assert sum(e["dur"] for e in events) == pytest.approx(1e3 * kernels[name]["total_ms"])
        assert all(e["ts"] >= 0 and e["dur"] > 0 and e["pid"] and e["tid"] for e in events)


def test_transfers_are_counted_and_reset(start_server):
    server = start_server()
    server.compute("forward", IMAGE)
    server.delete("/v1/debug/transfers").ok()
    sinogram = server.compute("forward", IMAGE)
    counts = server.get("/v1/debug/transfers").json()
    assert (counts["h2d_bytes"], counts["d2h_bytes"]) == (IMAGE.nbytes, sinogram.nbytes)
    assert sum(buffer["h2d_bytes"] for buffer in counts["buffers"].values()) == IMAGE.nbytes
