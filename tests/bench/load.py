#!/usr/bin/python3
"""Sets many clients and one long job on a radond of its own, on loopback, and reports how it fares.

The exit status is 1 if a target is missed: no 5xx but 503, right answers, flat memory, and
/v1/health within 50 ms.
"""
import argparse
import collections
import http.client
import io
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

HEALTH_TARGET_MS = 50
MEMORY_GROWTH_TARGET = 1.1
RADIUS = 20


def disc(views: int, bins: int, value: float) -> bytes:
    """The exact sinogram of a centred disc, as NPY."""
    offset = np.arange(bins) - (bins - 1) / 2
    chords = 2 * value * np.sqrt(np.maximum(RADIUS**2 - offset**2, 0))
    file = io.BytesIO()
    np.save(file, np.tile(chords.astype(np.float32), (views, 1)))
    return file.getvalue()


def connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)


def ask(link: http.client.HTTPConnection, method: str, path: str,
        body: bytes | None = None) -> tuple[int, bytes]:
    link.request(method, path, body)
    answer = link.getresponse()
    return answer.status, answer.read()


def reconstruct(link: http.client.HTTPConnection, sinogram: bytes, value: float) -> str:
    try:
        status, body = ask(link, "POST", "/v1/reconstruct", sinogram)
    except (OSError, http.client.HTTPException):
        link.close()
        return "broken"
    if status != 200:
        return str(status)
    core = np.load(io.BytesIO(body))[26:38, 26:38]
    return "right" if abs(core.mean() / value - 1) < 0.005 else "wrong"


def crowd(port: int, clients: int, seconds: float) -> collections.Counter[str]:
    """Each client has a value of its own, so that a mixed-up answer shows."""
    end = time.monotonic() + seconds
    tallies = [collections.Counter[str]() for _ in range(clients)]

    def client(number: int) -> None:
        link, sinogram = connect(port), disc(90, 64, number + 1)
        while time.monotonic() < end:
            tallies[number][reconstruct(link, sinogram, number + 1)] += 1

    threads = [threading.Thread(target=client, args=(n,)) for n in range(clients)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sum(tallies, collections.Counter[str]())


def milliseconds(link: http.client.HTTPConnection, method: str, path: str,
                 body: bytes | None = None) -> float:
    start = time.perf_counter()
    status, answer = ask(link, method, path, body)
    if status != 200:
        sys.exit(f"{path} answered {status}: {answer!r}")
    return 1e3 * (time.perf_counter() - start)


def resident_mib(pid: int) -> float:
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    return int(fields["VmRSS"].split()[0]) / 1024


def start_long_job(link: http.client.HTTPConnection) -> str:
    query = "method=sirt&iterations=100000&tolerance=0&async=true"
    status, body = ask(link, "POST", f"/v1/reconstruct?{query}", disc(512, 512, 1))
    if status != 202:
        sys.exit(f"the long job was refused: {body!r}")
    job = f"/v1/jobs/{json.loads(body)['id']}"
    while (now := json.loads(ask(link, "GET", job)[1]))["progress"] == 0 and "finished" not in now:
        time.sleep(0.1)
    return job


def measure(port: int, pid: int, clients: int, seconds: float) -> bool:
    link, small = connect(port), disc(90, 64, 1)
    alone = [milliseconds(link, "POST", "/v1/reconstruct", small) for _ in range(200)]
    print(f"one warm 64 x 64 request, alone: {statistics.median(alone):.2f} ms (median)")
    job = start_long_job(link)
    health, memory = [], []
    # The clients get a process of their own, or they would hold up the timing of /v1/health.
    with multiprocessing.Pool(1) as pool:
        pending = pool.apply_async(crowd, (port, clients, seconds))
        while not pending.ready():
            health.append(milliseconds(link, "GET", "/v1/health"))
            memory.append(resident_mib(pid))
            pending.wait(0.05)
        tally = pending.get()
    state = json.loads(ask(link, "GET", job)[1])["state"]
    quarter = max(len(memory) // 4, 1)
    early, late = max(memory[:2 * quarter]), max(memory[-quarter:])
    print(f"{clients} clients for {seconds:g} s: {tally.total() / seconds:.0f} requests/s, "
          f"{dict(tally)}; the long job is {state}")
    print(f"/v1/health: {statistics.median(health):.1f} ms (median), {max(health):.1f} ms (worst)")
    print(f"memory: {early:.0f} MiB in the first half, {late:.0f} MiB in the last quarter")
    return (tally["right"] > 0 and set(tally) <= {"right", "503"} and state == "running"
            and max(health) <= HEALTH_TARGET_MS and late <= MEMORY_GROWTH_TARGET * early)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the radond to start")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--clients", type=int, default=64)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [args.program, "serve", "--host", "127.0.0.1", "--port", "0",
                   "--data-dir", folder, "--drain-timeout", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as service:
            try:
                line = service.stdout.readline().strip() if service.stdout else ""
                print(line or "the service did not start")
                met = bool(line) and measure(int(line.rsplit(":", 1)[1]), service.pid,
                                             args.clients, args.seconds)
            finally:
                service.terminate()
    print("every target is met" if met else "a target is missed")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
