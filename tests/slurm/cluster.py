"""A real Slurm cluster of two nodes on loopback, each with two stand-in GPUs."""

import contextlib
import os
import secrets
import shutil
import socket
import stat
import subprocess
import time

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "srun", "unshare", "mpirun"]
NODES = ["n1", "n2"]
CONFIGURATION = """\
ClusterName=test
SlurmUser=root
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
AuthInfo=socket={home}/munge.sock,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmdPidFile={home}/%n.pid
SlurmctldPidFile={home}/ctld.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=5
MpiDefault=pmix
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 Gres=gpu:2
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4 Gres=gpu:2
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""
MPI_ON_LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMP_WAIT_POLICY": "passive",
}


def why_it_cannot_start():
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        return f"it needs {', '.join(missing)}"
    if os.geteuid() != 0:
        return "its daemons need root"
    if subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode:
        return "its nodes cannot have mounts of their own here"
    return None


def free_ports(count):
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def wait_until(holds, seconds, what):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)


class Cluster:
    """`home` must lie outside /tmp, which each node has to itself."""

    def __init__(self, home):
        self.home = home
        self.daemons = []
        outside = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
        self.environment = outside | MPI_ON_LOOPBACK | {"SLURM_CONF": str(home / "slurm.conf")}
        self.environment.pop("TMPDIR", None)

    def run(self, *words, cwd=None, env=None, status=0):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=cwd or self.home,
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def configure(self):
        home, host = self.home, socket.gethostname().split(".")[0]
        text = CONFIGURATION.format(home=home, host=host, ports=free_ports(3))
        (home / "slurm.conf").write_text(text)
        (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-1] Flags=nvidia_gpu_env\n")
        for name in ["gpu0", "gpu1"]:
            os.mknod(home / name, stat.S_IFCHR | 0o666, os.makedev(1, 3))
        for name in ["state", *NODES]:
            (home / name).mkdir()
        (home / "munge.key").write_bytes(secrets.token_bytes(128))
        (home / "munge.key").chmod(0o600)

    def start_daemon(self, name, *words):
        with (self.home / f"{name}.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.daemons.append(
                subprocess.Popen(words, cwd=self.home, env=self.environment, **streams)
            )

    def start(self):
        self.configure()
        files = [f"--{kind}-file={self.home}/munge.{kind}" for kind in ["key", "pid", "seed"]]
        self.start_daemon("munge", "munged", "-F", "-f", f"--socket={self.home}/munge.sock", *files)
        wait_until((self.home / "munge.sock").exists, 20, "munged")
        self.start_daemon("controller", "slurmctld", "-D")
        for node in NODES:
            script = 'mount -t tmpfs tmpfs /tmp && exec slurmd -D -N "$0"'
            self.start_daemon(node, "unshare", "-m", "sh", "-c", script, node)
        states = ["sinfo", "-hN", "-o", "%t"]
        wait_until(
            lambda: self.run(*states, status=None).stdout.split() == ["idle"] * 2, 60, "nodes"
        )

    def drain(self, seconds=120):
        wait_until(lambda: not self.run("squeue", "-h").stdout, seconds, "the queue to empty")

    def stop(self):
        try:
            if len(self.daemons) > 1:
                self.run("scancel", "--partition=gpu", status=None)
                self.drain(60)
        finally:
            for daemon in reversed(self.daemons):
                daemon.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    daemon.wait(20)
                daemon.kill()
                daemon.wait()
