"""radond's side: its timing programs, and a service on loopback."""
import contextlib
import http.client
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from radond_driver import RADOND, Server, environment

from scans import Scan


def timed_by(program: str, scan: Scan, **options: object) -> float:
    words = [f"{name}={value}" for name, value in {**scan.parameters(), **options}.items()]
    line = subprocess.check_output([Path(RADOND).with_name(program), *words], text=True,
                                   env=environment())
    return float(dict(word.split("=", 1) for word in shlex.split(line))["seconds"])


def projector_seconds(scan: Scan, work: str, repeats: int = 5, **options: object) -> float:
    """Short work is repeated for a second, so that one hiccup of the host cannot cover all runs."""
    seconds = timed_by("operator-bench", scan, work=work, repeats=repeats, **options)
    if seconds * repeats >= 0.5:
        return seconds
    return timed_by("operator-bench", scan, work=work, repeats=min(int(1 / seconds), 10000),
                    **options)


def method_seconds(scan: Scan, method: str, repeats: int = 3, **options: object) -> float:
    return timed_by("method-bench", scan, method=method, repeats=repeats, **options)


def fetch_into(service: Server, answer: bytearray, path: str) -> None:
    """Into memory that is ready, or the time would include Python's page faults."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", service.port)) as link:
        link.request("POST", path)
        reply = link.getresponse()
        if reply.status != 200:
            raise SystemExit(reply.read().decode())
        reply.readinto(answer)


def memory_mib(service: Server, field: str) -> float:
    """VmRSS is the present figure, and VmHWM the peak."""
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


@dataclass(frozen=True)
class Bench:
    """What every section is given."""
    service: Server
    folder: Path
    device: str
    shrink: int

    def scan(self, type: str, size: int, views: int, slices: int = 1) -> Scan:
        size, views = size // self.shrink, views // self.shrink
        return Scan(type, size, views, size if type == "cone" else slices)

    def compute(self, operation: str, scan: Scan, data: np.ndarray,
                **options: object) -> np.ndarray:
        return self.service.compute(operation, data, **scan.parameters(), **options)
