"""Starts radond and talks to it, through its public interface alone."""
import http.client
import io
import json
import os
import subprocess
import urllib.parse
import uuid
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
RADOND = str(Path(os.environ.get("RADOND", ROOT / "build" / "radond")).resolve())
DATA = Path(os.environ.get("RADOND_DATA", ROOT.parent / "shared" / "data")).resolve()


def data_file(name):
    import pytest
    if not (DATA / name).exists():
        pytest.skip(f"the outside data {name} is absent; set RADOND_DATA")
    return DATA / name


def environment(extra=None):
    """New buffers hold NaN, and no faulty kernel gives way to a slower one unseen."""
    return {"RADOND_POISON": "1", "RADOND_TRIALS": "0", **os.environ,
            **{name: str(value) for name, value in (extra or {}).items()}}


def run_radond(*words, check=True, env=None, timeout=300, **options):
    options.setdefault("text", "input" not in options)
    done = subprocess.run([RADOND, *map(str, words)], capture_output=True, env=environment(env),
                          timeout=timeout, **options)
    assert done.returncode == 0 or not check, done.stderr
    return done


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def as_text(value):
    if isinstance(value, (bool, dict)):
        return json.dumps(value)
    if isinstance(value, (list, tuple, np.ndarray)):
        return json.dumps(np.asarray(value).tolist(), separators=(",", ":"))
    return str(value)


def form(fields):
    """A multipart body and its headers, from (name, text) or (name, file name, bytes) items."""
    boundary = uuid.uuid4().hex
    body = b""
    for name, *value in fields:
        file_name = f'; filename="{value[0]}"' if len(value) == 2 else ""
        content = value[1] if len(value) == 2 else as_text(value[0]).encode()
        body += (f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"{file_name}\r\n\r\n'
                 .encode() + content + b"\r\n")
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return body + f"--{boundary}--\r\n".encode(), headers


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def warnings(self):
        return " ".join(self.headers.get_all("Radond-Warning") or [])

    def json(self):
        return json.loads(self.body)

    def ok(self):
        assert 200 <= self.status < 300, (self.status, self.body[:2000])
        return self

    def array(self):
        return np.load(io.BytesIO(self.ok().body))

    def problem(self, status):
        assert self.status == status, (self.status, self.body[:2000])
        assert self.headers["Content-Type"].startswith("application/problem+json")
        return self.json()


class Server:
    def __init__(self, folder, *flags, env=None, program=RADOND, **popen_options):
        flags = [str(flag) for flag in flags]
        self.data_dir = Path(folder) / "data"
        if "--data-dir" not in flags:
            flags += ["--data-dir", str(self.data_dir)]
        if "--port" not in flags:
            flags += ["--port", "0"]
        self.log_path = Path(folder) / f"radond-{uuid.uuid4().hex[:8]}.log"
        with open(self.log_path, "wb") as log:
            self.process = subprocess.Popen([program, "serve", *flags], stdout=subprocess.PIPE,
                                            stderr=log, env=environment(env), **popen_options)
        self.first_line = self.process.stdout.readline().decode().strip()
        assert self.first_line, self.log()
        self.url = self.first_line.split()[-1].rstrip("/")
        self.port = urllib.parse.urlsplit(self.url).port

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def stop(self):
        """Ends the service, and fails if it crashed or a sanitizer spoke."""
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
        self.process.stdout.close()
        assert self.process.wait() in (0, -9), self.log()[-6000:]

    def request(self, verb, path, body=None, headers=None, **query):
        """`body` may be bytes, an array (sent as NPY) or a dict (sent as JSON)."""
        if isinstance(body, np.ndarray):
            body = npy(body)
        elif isinstance(body, dict):
            body = json.dumps(body).encode()
        if query:
            path += "?" + urllib.parse.urlencode(
                {name.rstrip("_"): as_text(value) for name, value in query.items()}, safe=",")
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            connection.request(verb, path, body, headers or {})
            return Reply(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, headers=None, **query):
        return self.request("POST", path, body, headers, **query)

    def put(self, path, body=None, headers=None, **query):
        return self.request("PUT", path, body, headers, **query)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def compute(self, operation, data=None, **parameters):
        """The operation's result as an array. Write lambda_, async_ for those names."""
        return self.post(f"/v1/{operation}", data, format="npy", **parameters).array()
