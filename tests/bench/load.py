"""Sets many clients and one long job on the service at once."""
import collections
import http.client
import io
import multiprocessing
import threading
import time
from collections.abc import Iterator

import numpy as np
from radond_driver import Server, npy

from figures import Figure, seconds
from product import Bench, memory_mib

CLIENTS, SECONDS = 64, 60
RADIUS = 20


def disc(views: int, bins: int, value: float) -> bytes:
    """The exact sinogram of a centred disc, as NPY."""
    offset = np.arange(bins) - (bins - 1) / 2
    chords = 2 * value * np.sqrt(np.maximum(RADIUS**2 - offset**2, 0))
    return npy(np.tile(chords.astype(np.float32), (views, 1)))


def reconstruct(link: http.client.HTTPConnection, sinogram: bytes, value: float) -> str:
    try:
        link.request("POST", "/v1/reconstruct", sinogram)
        answer = link.getresponse()
        body = answer.read()
    except (OSError, http.client.HTTPException):
        link.close()
        return "broken"
    if answer.status != 200:
        return str(answer.status)
    core = np.load(io.BytesIO(body))[26:38, 26:38]
    return "right" if abs(core.mean() / value - 1) < 0.005 else "wrong"


def crowd(port: int, duration: float) -> collections.Counter[str]:
    """Each client has a value of its own, so that a mixed-up answer shows."""
    end = time.monotonic() + duration
    tallies = [collections.Counter[str]() for _ in range(CLIENTS)]

    def client(number: int) -> None:
        link = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        sinogram = disc(90, 64, number + 1)
        while time.monotonic() < end:
            tallies[number][reconstruct(link, sinogram, number + 1)] += 1

    threads = [threading.Thread(target=client, args=(n,)) for n in range(CLIENTS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sum(tallies, collections.Counter[str]())


def start_long_job(service: Server) -> str:
    job = service.post("/v1/reconstruct", disc(512, 512, 1), method="sirt", iterations=100000,
                       tolerance=0, async_=True).ok().headers["Location"]
    while (now := service.get(job).json())["progress"] == 0 and "finished" not in now:
        time.sleep(0.1)
    return job


def load(bench: Bench) -> Iterator[Figure]:
    duration = SECONDS / bench.shrink
    health, memory = [], []
    # The clients get a process of their own, or they would hold up the timing of /v1/health.
    with (Server(bench.folder, "--drain-timeout", 0) as service,
          multiprocessing.get_context("spawn").Pool(1) as pool):
        service.compute("reconstruct", disc(90, 64, 1))
        job = start_long_job(service)
        pending = pool.apply_async(crowd, (service.port, duration))
        while not pending.ready():
            health.append(seconds(lambda: service.get("/v1/health").ok()))
            memory.append(memory_mib(service, "VmRSS"))
            pending.wait(0.05)
        tally = pending.get()
        state = service.get(job).json()["state"]
        service.delete(job)
    if state != "running" or not tally["right"]:
        raise SystemExit(f"under load, the long job is {state} and the clients got {dict(tally)}")
    quarter = max(len(memory) // 4, 1)
    yield Figure(f"{CLIENTS} clients for {duration:g} s beside a long job: of {tally.total():,} "
                 f"answers ({tally['503']:,} were 503), wrong or failed",
                 tally.total() - tally["right"] - tally["503"], "", bound=0)
    yield Figure("the slowest `/v1/health` meanwhile", 1e3 * max(health), "ms", bound=50)
    yield Figure("peak memory in the last quarter, over that in the first half",
                 max(memory[-quarter:]) / max(memory[:2 * quarter]), "", bound=1.1)
