"""Kills a service at random moments, and checks what it promised."""
import http.client
import random
import signal
import threading

import numpy as np

from radond_driver import Server, npy
from service_support import core, disc, ended, submit


def work(service, allowed, jobs, draw):
    """Until the service dies. `allowed` has the values that each name may hold afterwards."""
    try:
        while True:
            name, value, kind = draw.choice("abc"), draw.randrange(1, 1000), draw.random()
            if kind < 0.3:
                jobs[submit(service, data=disc(value=value))] = value
                continue
            allowed[name].add(value)
            if kind < 0.6:
                service.put("/v1/arrays/" + name, npy(np.full((64, 64), value, "f4"))).ok()
                allowed[name] = {value}
            else:
                service.post("/v1/reconstruct", npy(disc(value=value)), output=name).ok()
    except (OSError, http.client.HTTPException):
        pass


def is_among(image, values):
    return any(abs(core(image) / value - 1) < 0.005 for value in values)


def kill_often(folder, kills, seed=0):
    """Gives the number of accepted jobs that were checked."""
    draw, checked = random.Random(seed), 0
    allowed, jobs = {name: {1} for name in "abc"}, {}
    for round_number in range(kills + 1):
        with Server(folder, "--max-attempts", "100") as service:
            for name, values in allowed.items():
                if round_number == 0:
                    service.put("/v1/arrays/" + name, npy(np.ones((64, 64), "f4"))).ok()
                assert is_among(service.get("/v1/arrays/" + name, format="npy").array(), values)
            while jobs:
                job, value = jobs.popitem()
                assert ended(service, job)["state"] == "done"
                assert is_among(service.get(job + "/result").array(), [value])
                service.delete(job).ok()
                checked += 1
            worker = threading.Thread(target=work, args=(service, allowed, jobs, draw))
            worker.start()
            worker.join(draw.uniform(0, 0.3))
            service.process.send_signal(signal.SIGKILL)
            service.process.wait()
            worker.join()
    return checked
