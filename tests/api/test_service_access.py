"""Tokens, TLS, foreign sites, limits and slow clients."""
import contextlib
import http.client
import io
import shlex
import shutil
import ssl
import subprocess
from pathlib import Path

import numpy as np
import pytest
from radond_driver import RADOND, form, npy
from service_support import (connect, disc, is_closed, look, metric, peak_memory, refusal,
                             refused_start, send_head, start_long, until)

TOKEN = "correct-horse-battery"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def guarded(start_server, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return start_server("--token-file", tmp_path / "token")


def test_unsafe_settings_do_not_start(tmp_path):
    assert "--no-auth" in refused_start("--host", "0.0.0.0")
    (tmp_path / "empty").write_text("\n")
    assert "token" in refused_start("--token-file", tmp_path / "empty")
    assert "--tls-cert" in refused_start("--tls-cert", tmp_path / "empty")


def test_another_address_is_served_with_a_token_or_by_choice(start_server, tmp_path):
    """In a network namespace, where that address reaches nobody."""
    if subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:
        pytest.skip("this machine cannot make network namespaces")
    wrapper = tmp_path / "confined"
    wrapper.write_text(f'#!/bin/sh\nexec unshare -rn {shlex.quote(RADOND)} "$@"\n')
    wrapper.chmod(0o755)
    (tmp_path / "token").write_text(TOKEN)
    for flags in (["--no-auth"], ["--token-file", tmp_path / "token"]):
        with start_server("--host", "0.0.0.0", *flags, program=wrapper) as server:
            sockets = Path(f"/proc/{server.process.pid}/net/tcp").read_text()
            assert f" 00000000:{server.port:04X} " in sockets


def test_by_default_only_loopback_is_served(server):
    assert f" 0100007F:{server.port:04X} 00000000:0000 " in Path("/proc/net/tcp").read_text()


def test_files_are_read_only_from_the_data_root(start_server, tmp_path):
    root = tmp_path / "scans"
    (root / "series").mkdir(parents=True)
    for path in (root / "in.npy", tmp_path / "out.npy", tmp_path / "scans-old.npy"):
        np.save(path, disc())
    (root / "near.npy").symlink_to("in.npy")
    (root / "far.npy").symlink_to("../out.npy")
    (root / "series" / "0.npy").symlink_to("../../out.npy")
    server = start_server("--data-root", root)
    for name in ("in.npy", "near.npy"):
        server.post("/v1/reconstruct", input=f"file:{name}").ok()
    for name in ("../out.npy", "../scans-old.npy", "far.npy", "series", tmp_path / "out.npy"):
        for role in ("input", "flat"):
            named = {"input": "file:in.npy", role: f"file:{name}"}
            assert server.post("/v1/reconstruct", **named).status in (403, 404), named


def test_every_route_but_the_open_ones_needs_the_token(guarded):
    paths = guarded.request("GET", "/v1/openapi.json", None, BEARER).json()["paths"]
    answered = {(method, path) for path in paths for method in paths[path]
                if guarded.request(method.upper(), path).status != 401}
    assert answered == {("get", "/"), ("get", "/web/{file}"), ("get", "/v1/health"),
                        ("get", "/v1/login"), ("delete", "/v1/login")}
    for wrong in (TOKEN[:-1], TOKEN + "x", ""):
        answer = guarded.request("GET", "/v1/jobs", None, {"Authorization": f"Bearer {wrong}"})
        refusal(answer, 401, "token")
        assert answer.headers["WWW-Authenticate"].startswith("Bearer")
    assert TOKEN[:-1] not in guarded.log()


def test_the_login_cookie_stands_in_for_the_token(guarded):
    assert look(guarded, "/v1/login") == {"required": True, "authenticated": False}
    granted = guarded.post("/v1/login", None, BEARER).headers["Set-Cookie"]
    assert "HttpOnly" in granted and "SameSite=Strict" in granted and TOKEN not in granted
    cookie = granted.split(";")[0]
    assert guarded.request("GET", "/v1/jobs", None, {"Cookie": cookie}).status == 200
    prolonged = cookie.replace("=", "=9")
    assert guarded.request("GET", "/v1/jobs", None, {"Cookie": prolonged}).status == 401
    assert "Max-Age=0" in guarded.delete("/v1/login").headers["Set-Cookie"]


def test_foreign_hosts_and_origins_are_refused(start_server):
    server = start_server("--allow-host", "recon.example", "--allow-origin", "https://lab.example")

    def ask(method="GET", **headers):
        return server.request(method, "/v1/jobs", None,
                              {name.replace("_", "-"): text for name, text in headers.items()})

    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80"):
        refusal(ask(Host=host), 403, "--allow-host")
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        refusal(ask(Origin=origin), 403, "--allow-origin")
    refusal(ask(Sec_Fetch_Site="cross-site"), 403)
    for host in ("localhost:1", "[::1]", "recon.example"):
        assert ask(Host=host).status == 200
    assert "Access-Control-Allow-Origin" not in ask(Origin=server.url).headers
    assert ask(Origin=server.url, Sec_Fetch_Site="same-origin").status == 200
    shared = ask("OPTIONS", Origin="https://lab.example")
    assert shared.status == 204
    assert shared.headers["Access-Control-Allow-Origin"] == "https://lab.example"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(start_server, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=radond", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
                   check=True, capture_output=True)
    server = start_server("--tls-cert", cert, "--tls-key", key)
    assert server.url.startswith("https://")
    link = http.client.HTTPSConnection("127.0.0.1", server.port,
                                       context=ssl.create_default_context(cafile=cert))
    link.request("POST", "/v1/reconstruct", npy(disc()))
    assert link.getresponse().status == 200


def test_limits_on_bodies_name_their_flags(start_server):
    server = start_server("--max-body-size", "100K", "--max-form-parts", "2")
    with send_head(server, "POST", "/v1/reconstruct", 1 << 50) as link:
        assert b" 413 " in link.recv(4096)
    for body in (bytes(8 << 20), iter([bytes(60 << 10)] * 4)):
        refusal(server.post("/v1/reconstruct", body), 413, "--max-body-size")
    crowded = form([("filter", "hann"), ("size", "8"), ("data", "s.npy", npy(disc()))])
    refusal(server.post("/v1/reconstruct", *crowded), 413, "--max-form-parts")


def test_limits_on_contents_name_their_flags(start_server):
    server = start_server("--max-json-depth", "4", "--max-dimension", "100", "--max-iterations",
                          "9", "--max-decoded-size", "100K")
    server.post("/v1/reconstruct", disc(), method="sirt", iterations=9, size=100).ok()
    for body, query, flag in [
            ({"data": [[[[[1]]]]]}, {}, "--max-json-depth"),
            ({"data": np.zeros((99, 99, 9), int).tolist()}, {}, "--max-decoded-size"),
            (disc(), dict(size=101), "--max-dimension"), (disc(bins=101), {}, "--max-dimension"),
            (disc(), dict(method="sirt", iterations=10), "--max-iterations")]:
        answer = server.post("/v1/reconstruct", body, **query)
        assert answer.status in (413, 422) and flag in answer.json()["detail"], answer.body


def test_a_header_that_claims_a_huge_array_allocates_nothing(start_server):
    server = start_server()
    server.put("/v1/arrays/a", disc()).ok()
    before = peak_memory(server)
    for side in (1000, 100000):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(
            header, dict(descr="<f4", fortran_order=False, shape=(side,) * 3))
        refusal(server.put("/v1/arrays/a", header.getvalue()), 400, "claims")
        refusal(server.post("/v1/reconstruct", header.getvalue()), 400, "claims")
    assert peak_memory(server) - before < 32 << 20


def test_dribbling_clients_are_dropped(start_server):
    server = start_server("--client-timeout", "0.5")
    heading = connect(server)
    heading.sendall(b"GET /v1/health HTTP/1.1\r\nX-Slow: ")
    sending = send_head(server, "PUT", "/v1/arrays/a", 1 << 30)

    def dribble(link):
        try:
            link.sendall(b"x")
        except OSError:
            return True

    until(lambda: all([dribble(heading), dribble(sending)]), seconds=10)
    assert not list((server.data_dir / "scratch").iterdir())


def test_stalled_clients_make_way(start_server):
    server = start_server("--max-connections", "4")
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(server)) for _ in range(20)]
        for _ in range(4):
            stack.enter_context(send_head(server, "PUT", "/v1/arrays/a", 1000))
        assert is_closed(idle[0])
        until(lambda: server.get("/v1/jobs").status == 200, seconds=10)


def test_a_client_that_stops_reading_makes_way(start_server):
    server = start_server("--max-connections", "1")
    server.put("/v1/arrays/large", np.zeros((32, 1 << 20), np.uint8)).ok()
    with contextlib.ExitStack() as stack:
        until(lambda: b" 200 " in stack.enter_context(
            send_head(server, "GET", "/v1/arrays/large", 0)).recv(100))
        until(lambda: server.get("/v1/jobs").status == 200, seconds=10)


def test_too_many_requests_get_503_while_health_answers(start_server):
    server = start_server("--max-connections", "2", "--drain-timeout", "0")
    job = start_long(server)
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            until(lambda: b" 200 " in stack.enter_context(
                send_head(server, "GET", job + "/events", 0)).recv(100))
        refusal(server.get("/v1/jobs"), 503, "--max-connections")
        assert server.get("/v1/health").status == 200
    until(lambda: server.delete(job).status == 200)
    until(lambda: metric(server, "connections") == 1)
