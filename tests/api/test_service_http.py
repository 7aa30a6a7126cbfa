"""Routes, bodies, headers and errors."""
import http.client
import json
import re

import numpy as np
import pytest
from radond_driver import form, npy
from service_support import LONG, core, disc, look, metric, peak_memory, refusal, submit, until


def test_the_first_line_names_the_device(server):
    used = [d["name"] for d in look(server, "/v1/devices")["devices"] if d["in_use"]]
    assert used[0] in server.first_line
    assert look(server, "/v1/health")["status"] == "ok"


def test_unknown_routes_and_methods_are_problems(server):
    refusal(server.post("/v1/reconstrct"), 404, "/v1/reconstruct")
    answer = server.get("/v1/reconstruct")
    refusal(answer, 405, "POST")
    assert answer.headers["Allow"] == "POST"
    assert refusal(server.get("/v1/arrays/a?fromat=png"), 422, "format")["parameter"]


def test_a_refusal_reaches_a_client_that_is_still_sending(server):
    refusal(server.post("/v1/nothing", bytes(30 << 20)), 404)


def test_every_way_of_sending_gives_the_same_answer(server):
    data = disc()
    plain = server.post("/v1/reconstruct?filter=hann", npy(data)).array()
    assert core(plain) == pytest.approx(1, abs=0.005)
    pieces = iter([npy(data)[:1000], npy(data)[1000:]])
    document = json.dumps({"data": data.tolist(), "filter": "hann", "format": "npy"}).encode()
    for path, *request in [("?filter=hann", pieces),
                           ("", *form([("data", "s.npy", npy(data)), ("filter", "hann")])),
                           ("", document)]:
        answer = server.post("/v1/reconstruct" + path, *request)
        np.testing.assert_allclose(answer.array(), plain, atol=1e-6)


def test_a_form_keeps_each_file_apart(server):
    frames = np.random.default_rng(1).random((12, 3, 5), np.float32)
    parts = [("data", f"p_{i + 1}.npy", npy(frames[i])) for i in (11, 0, *range(10, 0, -1))]
    assert server.put("/v1/arrays/series", *form([*parts, ("flat", "", b"")])).status < 300
    assert np.array_equal(server.get("/v1/arrays/series?format=npy").array(), frames)


def test_damaged_forms_are_refused(server):
    body, headers = form([("data", "s.npy", npy(disc()))])
    refusal(server.post("/v1/reconstruct", body[:-20], headers), 400, "cut short")
    unnamed = body.replace(b' name="data";', b"")
    refusal(server.post("/v1/reconstruct", unnamed, headers), 400, "name")
    no_boundary = {"Content-Type": "multipart/form-data"}
    refusal(server.post("/v1/reconstruct", body, no_boundary), 400, "boundary")


@pytest.mark.parametrize("accept, media_type", [
    ("image/png", "image/png"),
    ("image/png;q=0.2, application/json;q=0.9", "application/json"),
    ("text/html,image/png,*/*;q=0.8", "application/x-npy"),
    ("*/*", "application/x-npy")])
def test_accept_picks_the_format(server, accept, media_type):
    answer = server.post("/v1/reconstruct", npy(disc()), {"Accept": accept})
    assert answer.headers["Content-Type"] == media_type


def test_headers_carry_timing_facts_and_warnings(server):
    answer = server.post("/v1/reconstruct?center=auto", npy(disc()))
    phases = re.findall(r"(\w+);dur=[\d.]+", answer.headers["Server-Timing"])
    assert {"decode", "build", "upload", "kernels", "download", "encode", "total"} <= set(phases)
    assert json.loads(answer.headers["Radond-Info"])["center"] == pytest.approx(31.5, abs=0.25)
    data = disc()
    data[3, 7] = np.nan
    assert server.post("/v1/reconstruct", npy(data)).headers["Radond-Warning"]


def test_a_file_name_stays_text_in_a_header(server):
    frame = npy(np.ones((2, 2), np.float32))
    parts = [("data", f"é\x01😀<b>_{number}.npy", frame) for number in (1, 2, 4)]
    warning = server.put("/v1/arrays/gap", *form(parts + [
        ("data", "é\x01😀<b>_99.npy", frame)])).headers["Radond-Warning"]
    assert re.fullmatch(r"[ -~]+", warning) and r"\u00e9" in warning and r"\ud83d\ude00" in warning


def test_large_uploads_and_answers_pass_through_disk(start_server):
    server = start_server()
    volume = np.arange(24 << 20, dtype=np.float32).reshape(96, 512, 512)
    idle = peak_memory(server)
    assert server.put("/v1/arrays/raw", npy(volume)).status == 201
    assert server.put("/v1/arrays/form", *form([("data", "v", npy(volume))])).status == 201
    for name in ("raw", "form"):
        assert np.array_equal(server.get(f"/v1/arrays/{name}").array(), volume)
    assert peak_memory(server) - idle < 0.8 * volume.nbytes
    assert not list((server.data_dir / "scratch").iterdir())


def test_methods_give_what_a_form_needs(server):
    document = look(server, "/v1/methods")
    methods = {method["name"]: method["parameters"] for method in document["methods"]}
    assert "hann" in methods["fbp"]["filter"]["enum"] and "iterations" in methods["cgls"]
    operations = {operation["name"]: operation for operation in document["operations"]}
    spacing = operations["reconstruct"]["parameters"]["detector_spacing"]
    assert spacing["description"] and spacing["x-group"]
    assert {each["name"] for each in document["formats"] if each["one_slice"]} == {"png", "csv"}


def test_the_page_comes_under_a_strict_policy(server):
    answer = server.get("/")
    assert answer.headers["Content-Type"].startswith("text/html") and b"radond" in answer.body
    policy = answer.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    refusal(server.get("/web/../Makefile.am"), 404)


def test_each_request_is_logged_and_counted_once(start_server):
    server = start_server()
    link = http.client.HTTPConnection("127.0.0.1", server.port)
    ids = []
    for path in ("/v1/health", "/v1/arrays/a%0Ab%22%FF?secret=1", "/v1/health"):
        link.request("GET", path)
        answer = link.getresponse()
        answer.read()
        assert not answer.will_close
        ids.append(answer.headers["X-Request-Id"])
    until(lambda: ids[-1] in server.log())
    lines = [json.loads(line) for line in server.log().splitlines() if line.startswith("{")]
    assert [(line["id"], line["status"]) for line in lines] == list(zip(ids, (200, 422, 200)))
    assert lines[1]["path"].startswith('/v1/arrays/a\nb"') and "secret" not in server.log()
    until(lambda: metric(server, "requests_total") >= 3)


def test_prometheus_reads_the_metrics(start_server):
    parser = pytest.importorskip("prometheus_client.parser")
    server = start_server()
    server.put("/v1/arrays/a", disc()).ok()
    until(lambda: metric(server, "received_bytes_total") >= disc().nbytes)
    families = list(parser.text_string_to_metric_families(server.get("/metrics").body.decode()))
    assert all(family.type != "unknown" and family.documentation for family in families)
    samples = [sample for family in families for sample in family.samples]
    assert sum(sample.value for sample in samples if sample.name == "radond_arrays") == 1
    assert [sample.value for sample in samples if sample.name == "radond_requests_total"
            and sample.labels["status"] == "201"] == [1]


def test_settings_come_from_the_environment_unless_a_flag_is_given(start_server):
    env = {"RADOND_MAX_BODY_SIZE": "1K", "RADOND_QUIET": "true"}
    with start_server(env=env) as server:
        refusal(server.put("/v1/arrays/a", disc()), 413, "1 KiB")
    assert "/v1/arrays" not in server.log()
    start_server("--max-body-size", "1M", env=env).put("/v1/arrays/a", disc()).ok()


def test_a_plain_request_writes_nothing_to_the_data_directory(start_server):
    server = start_server()

    def state():
        return {path: path.stat().st_mtime_ns for path in server.data_dir.rglob("*")}

    before = state()
    assert server.post("/v1/reconstruct", npy(disc())).status == 200
    assert state() == before


def test_debug_routes(server):
    answer = server.post("/v1/adjoint?capture=true&profile=true", npy(disc()))
    capture = "/v1/captures/" + answer.headers["Radond-Capture"]
    assert look(server, capture)["calls"][0]["kernel"]
    assert b"int main" in server.get(capture + "/0.c").body
    assert look(server, "/v1/profiles/" + answer.headers["Radond-Profile"])["traceEvents"]
    assert server.delete(capture).status == 204
    refusal(server.get(capture), 404)
    assert look(server, "/v1/debug/programs")["programs"]
    refusal(server.post("/v1/kernels", b"{}"), 403, "--allow-kernel-upload")


@pytest.mark.unsanitized
def test_memory_stays_flat_over_500_jobs_of_which_some_are_cancelled(start_server):
    server = start_server()
    data = disc(180, 256)
    resident = []
    for count in (100, 400):
        for number in range(count):
            if number % 10:
                server.compute("reconstruct", data)
            else:
                server.delete(submit(server, LONG, data)).ok()
        until(lambda: metric(server, "tasks_running") + metric(server, "tasks_waiting") == 0)
        resident.append(metric(server, "resident_memory_bytes"))
    assert resident[1] - resident[0] < 400 * data.nbytes / 2
    assert metric(server, "tasks_memory_bytes") == 0
    assert core(server.compute("reconstruct", data)) == pytest.approx(1, abs=0.01)
