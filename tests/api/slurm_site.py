"""A real Slurm site: munged, slurmctld and two slurmd, each node with one pretended GPU.

They run in network and process namespaces of their own, so they can reach nothing else, and all
end when the test does. `environment` holds a PATH whose Slurm commands enter that network."""
import contextlib
import os
import shlex
import socket
import subprocess
from pathlib import Path

from service_support import until

PACKAGES = ["slurmctld", "slurmd", "slurm-client", "munge", "iproute2"]
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
COMMANDS = ["sbatch", "squeue", "scancel", "scontrol", "sinfo"]

CONFIGURATION = """ClusterName=radond
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1024
GresTypes=gpu
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=5
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
NodeName=DEFAULT CPUs=2 RealMemory=4096 Gres=gpu:1
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port=6821
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port=6822
PartitionName=closed Nodes=one,two Default=YES State=DOWN
PartitionName=gpus Nodes=one,two State=UP
"""

# Slurm resolves no address on a machine that has only loopback. The shell lives until its input
# closes, and takes the rest with it.
BOOT = """set -e
ip link set lo up
ip link add here type veth peer name there
ip address add 192.0.2.1/24 dev here
ip link set here up
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
    --pid-file="$PWD/munge.pid" --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
while :; do [ -e controller-down ] || slurmctld -D; sleep 0.2; done &
slurmd -D -N one &
slurmd -D -N two &
read -r _
"""


def descendants(pid):
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield int(child)
                yield from descendants(child)


class Site:
    def __init__(self, folder):
        self.folder = folder
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
        self.environment = {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{path}"}
        with open(folder / "site.log", "wb") as log:
            self.process = subprocess.Popen(
                [*UNSHARE, "sh", "-c", BOOT], cwd=folder, stdin=subprocess.PIPE, stdout=log,
                stderr=log, env={**os.environ, **self.environment, "PATH": path})

    def __enter__(self):
        until(lambda: (self.folder / "munge.socket").exists() or self.process.poll() is not None)
        (self.folder / "bin").mkdir()
        for name in COMMANDS:
            command = self.folder / "bin" / name
            command.write_text(f"#!/bin/sh\nexec nsenter --target {self.process.pid} --net "
                               f'{shlex.quote("/usr/bin/" + name)} "$@"\n')
            command.chmod(0o755)
        until(self.is_ready)
        return self

    def __exit__(self, *exception):
        self.process.stdin.close()
        self.process.wait(30)

    def is_ready(self):
        log = (self.folder / "site.log").read_text()
        assert self.process.poll() is None and "fatal:" not in log, log
        return self.run("sinfo", "-h", "-N", "-p", "gpus", "-o", "%t", check=False) == ["idle"] * 2

    def run(self, *words, check=True):
        """The lines that a Slurm command prints."""
        done = subprocess.run(words, env={**os.environ, **self.environment}, capture_output=True,
                              text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.splitlines()

    def tasks(self, fields="%K", states="PD,R,CG"):
        return self.run("squeue", "--array", "-h", "-t", states, "-o", fields)

    def find(self, *words):
        """The process of this site whose command line has these words, or None."""
        for pid in descendants(self.process.pid):
            with contextlib.suppress(OSError):
                if set(words) <= set(Path(f"/proc/{pid}/cmdline").read_text().split("\0")):
                    return pid
        return None

    def set_partition(self, state):
        """While it is DOWN, it takes jobs and starts none."""
        self.run("scontrol", "update", "PartitionName=gpus", f"State={state}")

    @contextlib.contextmanager
    def controller_down(self):
        (self.folder / "controller-down").touch()
        self.run("scontrol", "shutdown", "slurmctld")
        until(lambda: not self.find("slurmctld"))
        try:
            yield
        finally:
            (self.folder / "controller-down").unlink()
