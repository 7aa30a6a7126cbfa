"""What the tests of the service itself share: data with known answers, and waiting."""
import socket
import time
from pathlib import Path

import numpy as np
from radond_driver import run_radond

LONG = "method=sirt&iterations=100000&tolerance=0"


def disc(views=90, bins=64, value=1.0):
    """The exact sinogram of a centred disc whose radius is 5/16 of the detector."""
    offset = np.arange(bins) - (bins - 1) / 2
    chords = 2 * value * np.sqrt(np.maximum((5 * bins / 16) ** 2 - offset**2, 0))
    return np.tile(chords.astype(np.float32), (views, 1))


def core(image):
    """The mean of the middle of a reconstruction, which for disc() is its value."""
    middle, half = image.shape[-1] // 2, image.shape[-1] // 10
    return image[..., middle - half:middle + half, middle - half:middle + half].mean()


def until(condition, seconds=60):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def refusal(answer, status, *words):
    problem = answer.problem(status)
    assert problem["status"] == status
    for word in words:
        assert word in problem["detail"]
    return problem


def submit(service, query="", data=None, headers=None):
    """Starts a reconstruction as a job, and gives its address."""
    body = None if "input=" in query else disc() if data is None else data
    answer = service.post(f"/v1/reconstruct?async=true&{query}", body, headers)
    assert answer.status == 202, answer.body
    return answer.headers["Location"]


def look(service, path):
    return service.get(path).ok().json()


def ended(service, job):
    until(lambda: "finished" in look(service, job))
    return look(service, job)


def start_long(service, query=""):
    """A job that runs until it is told to stop, once it is under way."""
    job = submit(service, f"{LONG}&{query}", disc(180, 128))
    until(lambda: look(service, job).get("iteration", 0) > 2)
    return job


def metric(service, name):
    lines = service.get("/metrics").body.decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines
               if line.startswith((f"radond_{name} ", f"radond_{name}{{")))


def memory_figure(service, field):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return 1024 * int(status.split(f"{field}:")[1].split()[0])


def peak_memory(service):
    return memory_figure(service, "VmHWM")


def connect(service):
    return socket.create_connection(("127.0.0.1", service.port), timeout=30)


def refused_start(*flags):
    """What a service says when it will not start."""
    done = run_radond("serve", "--port", "0", *flags, check=False, timeout=60)
    assert done.returncode == 1 and not done.stdout
    return done.stderr


def send_head(service, method, path, length):
    """A socket on which a request's headers have gone, and none of its body."""
    link = connect(service)
    link.sendall(f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n"
                 f"Content-Length: {length}\r\n\r\n".encode())
    return link


def is_closed(link):
    """Waits for the service to hang up."""
    try:
        while link.recv(65536):
            pass
    except ConnectionError:
        pass
    return True
