"""The operations, as jobs on a service."""
from __future__ import annotations

import io
import json
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from radond.library import Progress, RadondError, as_text, warn_of
from radond.local import array_in, files_in


def _parts(name: str, value: object) -> Iterator[tuple[str, bytes]]:
    """Each part's file name, which is empty for a plain value, and its bytes."""
    if isinstance(value, str) and value.startswith("file:"):
        yield "", value.encode()
    elif paths := files_in(name, value):
        for path in map(Path, paths):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file():
                    yield file.relative_to(path.parent).as_posix(), file.read_bytes()
    elif (array := array_in(name, value)) is not None:
        buffer = io.BytesIO()
        np.save(buffer, array)
        yield name + ".npy", buffer.getvalue()
    elif value is not None:
        yield "", as_text(value).encode()


class Client:
    """Has the same five functions as the package. Data may also be "file:PATH" on the service."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def _send(self, method: str, path: str, body: bytes | None = None,
              kind: str = "application/json") -> bytes:
        request = urllib.request.Request(self.url + path, body,
                                         {**self.headers, "Content-Type": kind}, method=method)
        try:
            with urllib.request.urlopen(request) as answer:
                return answer.read()
        except urllib.error.HTTPError as refusal:
            if refusal.headers.get_content_type() != "application/problem+json":
                raise
            problem = json.load(refusal)
            raise RadondError(problem["detail"], problem.get("parameter", "")) from None

    def _submit(self, operation: str, fields: dict[str, object]) -> str:
        boundary, body = uuid.uuid4().hex, []
        for name, value in fields.items():
            for file, content in _parts(name, value):
                named = f'; filename="{quote(file, safe="/ @")}"' if file else ""
                body += [f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"{named}'
                         "\r\n\r\n".encode(), content, b"\r\n"]
        answer = self._send("POST", f"/v1/{operation}?async=true",
                            b"".join([*body, f"--{boundary}--\r\n".encode()]),
                            f"multipart/form-data; boundary={boundary}")
        return "/v1/jobs/" + json.loads(answer)["id"]

    def _run(self, operation: str, data: object, progress: Progress | None = None,
             **given: object) -> Any:
        is_array = operation != "calibrate" and "output" not in given
        is_named = isinstance(data, str) and data.startswith("file:")
        job = self._submit(operation, {"input" if is_named else "data": data, **given,
                                       "format": "npy" if is_array else given.get("format")})
        try:
            record: dict[str, Any] = {"state": "queued"}
            while record["state"] in ("queued", "running"):
                record = json.loads(self._send("GET", job + "?wait=1"))
                if progress:
                    progress(record["progress"])
            if "error" in record:
                raise RadondError(record["error"]["detail"], record["error"].get("parameter", ""))
            result = self._send("GET", job + "/result")
        finally:
            self._send("DELETE", job)
        warn_of({"findings": record.get("info", {}).get("findings", ()), **record})
        return np.load(io.BytesIO(result)) if is_array else json.loads(result)

    def forward(self, image: object, **given: Any) -> Any:
        return self._run("forward", image, **given)

    def adjoint(self, projections: object, **given: Any) -> Any:
        return self._run("adjoint", projections, **given)

    def reconstruct(self, scan: object, **given: Any) -> Any:
        return self._run("reconstruct", scan, **given)

    def prepare(self, scan: object, **given: Any) -> Any:
        return self._run("prepare", scan, **given)

    def calibrate(self, scan: object, **given: Any) -> Any:
        return self._run("calibrate", scan, **given)
