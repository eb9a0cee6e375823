"""The scripts in jobs/slurm, on a cluster that these tests start and stop."""

import csv
import json
import os
import re
import shlex
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import pytest
from cluster import Cluster, why_it_cannot_start
from scipy.spatial.distance import cdist

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from genotypes import write_bed

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROWBLOCK_BUILD", SOURCE / "build")).resolve()
SCRIPTS = SOURCE / "jobs" / "slurm"
AWKWARD = "my $data; 'x' *.npy"
X = np.random.default_rng(9).integers(-9, 10, (300, 200)).astype("f8")

# Logs each rank's grant. With SLOW_AT_FIRST, a job crawls until it has been requeued.
# With DIES, the last task dies before MPI starts. With LINGERS, it is slow to leave.
WRAPPER = """#!/bin/bash
echo "$SLURM_JOB_ID $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES" >>{folder}/grants
if [[ $SLOW_AT_FIRST && ! $SLURM_RESTART_COUNT ]]; then
    export LD_PRELOAD={build}/tests/libstrike.so SLOW=$SLOW_AT_FIRST
fi
if ((SLURM_PROCID == SLURM_NTASKS - 1)); then
    if [[ $DIES ]]; then exit 9; fi
    if [[ $LINGERS ]]; then
        trap '' TERM # as rowblock does not die of it
        trap 'sleep 2' EXIT
        {build}/rowblock "$@"
        exit
    fi
fi
exec {build}/rowblock "$@"
"""


@pytest.fixture(scope="module")
def cluster():
    if reason := why_it_cannot_start():
        pytest.skip(f"no Slurm cluster: {reason}")
    if SOURCE.is_relative_to("/tmp") or BUILD.is_relative_to("/tmp"):
        pytest.skip("no Slurm cluster: its nodes would not see a checkout in /tmp")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        started = Cluster(Path(home))
        try:
            started.start()
            yield started
        finally:
            started.stop()


class User:
    def __init__(self, cluster, launcher="srun", gpus="--gpus-per-task=1", backend="cpu"):
        self.cluster = cluster
        self.folder = Path(tempfile.mkdtemp(prefix="a user ", dir=cluster.home))
        np.save(self.folder / AWKWARD, X)
        wrapper = self.folder / "rowblock"
        paths = {"folder": shlex.quote(str(self.folder)), "build": shlex.quote(str(BUILD))}
        wrapper.write_text(WRAPPER.format(**paths))
        wrapper.chmod(0o755)
        site = f"ranks_per_node=2 cores_per_rank=1 gpu_option={gpus} backend={backend}\n"
        site += f"launcher=({launcher}) rowblock={shlex.quote(str(wrapper))}\n"
        (self.folder / "site.sh").write_text(site)

    def run(self, *words, status=0, **env):
        env["ROWBLOCK_SITE"] = str(self.folder / "site.sh")
        done = self.cluster.run(*words, cwd=self.folder, env=env, status=None)
        assert done.returncode == status, done.stderr + self.logs()
        return done

    def submit(self, *words, **env):
        """Not with --wait, which looks only every few seconds."""
        self.run(SCRIPTS / "submit", *words, **env)
        self.cluster.drain()

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.rglob("slurm-*.out")))

    def result(self, name, dataset):
        assert (self.folder / name).exists(), self.logs()
        with h5py.File(self.folder / name) as file:
            return file[dataset][...]

    def grants(self):
        """For each node of each job, its ranks' lists of GPUs."""
        found = defaultdict(list)
        for job, node, *gpus in map(str.split, (self.folder / "grants").read_text().splitlines()):
            found[job, node] += gpus
        return [sorted(gpus) for gpus in found.values()]


@pytest.mark.parametrize("gpus", ["--gpus-per-task=1", "--gpus-per-node=2"])
@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
@pytest.mark.parametrize(("script", "nodes"), [("one-node", 1), ("nodes", 2)])
def test_a_job_on_all_gpus(cluster, script, nodes, launcher, gpus):
    user = User(cluster, launcher, gpus)
    user.submit(script, "outer", AWKWARD, "-o", "the result.h5", "--report", "r.json")
    assert np.array_equal(user.result("the result.h5", "V"), X @ X.T)
    assert json.loads((user.folder / "r.json").read_text())["ranks"] == 2 * nodes
    assert user.grants() == [["0,1", "0,1"]] * nodes  # NCCL needs to reach the neighbour's GPU


@pytest.mark.parametrize(
    ("words", "grants"),
    [
        ("one-node --ntasks-per-node=1", [["0"]]),
        ("nodes --ntasks=3", [["0"], ["0,1", "0,1"]]),
        ("one-node --gpu-bind=map_gpu:1,0", [["0", "1"]]),
    ],
)
def test_a_job_gets_a_gpu_for_each_rank_and_no_more(cluster, words, grants):
    user = User(cluster)
    user.submit(*words.split(), "devices")
    assert sorted(user.grants()) == grants


@pytest.mark.parametrize("script", ["nodes", "long"])
def test_a_task_that_dies_ends_the_job(cluster, script):
    """The others would wait for it in MPI until the time limit, and the queue would not drain."""
    user = User(cluster, "srun --mpi=pmix")
    user.submit(script, "outer", AWKWARD, "-o", "v.h5", DIES="yes")
    assert "Exited with exit code 9" in user.logs()
    assert not (user.folder / "v.h5").exists()
    assert len(user.grants()[0]) == 2  # so it was not requeued


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_plain_sbatch(cluster, launcher):
    user = User(cluster, launcher)
    job = ["pairwise", AWKWARD, "--where", "a[0] == b[1] && i < j", "-o", "p.h5"]
    user.run("sbatch", "--ntasks=2", "--gpus-per-task=1", SCRIPTS / "one-node.sbatch", *job)
    cluster.drain()
    assert user.grants() == [["0,1", "0,1"]]
    assert np.array_equal(
        user.result("p.h5", "pairs"), np.argwhere(np.triu(X[:, :1] == X[:, 1], 1))
    )


@pytest.mark.parametrize(
    ("launcher", "gpus", "virtual"),
    [("srun", "--gpus-per-node=2", []), ("mpirun", "--gpus-per-task=1", ["--virtual"])],
)
def test_an_array_opens_as_one_and_redoes_only_what_is_missing(cluster, launcher, gpus, virtual):
    user = User(cluster, launcher, gpus)
    job = ["array", "--array=1-3", "pairwise", AWKWARD, "-o", "all pairs.h5", *virtual]
    user.submit(*job)
    assert np.array_equal(user.result("all pairs.h5", "D"), cdist(X, X))
    assert [gpus for gpus in user.grants() if gpus] == [["0,1", "0,1"]] * 3
    (user.folder / "all pairs.h5.parts" / "1-of-3.h5").unlink()
    if virtual:
        assert np.isnan(user.result("all pairs.h5", "D")[100:200]).all()
    else:
        assert np.array_equal(user.result("all pairs.h5", "D"), cdist(X, X))
        (user.folder / "all pairs.h5").unlink()
    user.submit(*job)
    assert np.array_equal(user.result("all pairs.h5", "D"), cdist(X, X))
    assert user.logs().count("nothing to do") == 2
    assert "error" not in user.logs()


def test_an_array_never_changes_the_parts_of_a_result(cluster):
    user = User(cluster)
    with h5py.File(user.folder / "sum.h5", "w") as file:
        file["V"] = np.ones((300, 300))
    for _ in range(2):
        user.submit(
            "array", "--array=0-1", "outer", AWKWARD, "--init", "sum.h5", "-o", "sum.h5", "--force"
        )
        assert np.array_equal(user.result("sum.h5", "V"), 1 + X @ X.T)


def test_long_jobs_requeue_themselves_and_resume(cluster):
    """Slurm itself sends the signal. It looks every 30 s, so that is 5 to 35 s into the job."""
    users = [User(cluster), User(cluster, "mpirun", "--gpus-per-node=2")]
    options = ["--time=10", "--signal=B:USR1@565"]
    job = ["outer", "tall.npy", "-o", "v 1.h5", "--memory", "200K", "--report", "r.json"]
    tall = np.tile(X, (4, 1))  # for over a minute of steps, each quick enough to wait for
    for user in users:
        np.save(user.folder / "tall.npy", tall)
        user.run(SCRIPTS / "submit", "long", *options, *job, SLOW_AT_FIRST="4000")
    cluster.drain()
    for user in users:
        assert np.array_equal(user.result("v 1.h5", "V"), tall @ tall.T)
        assert "stopped by SIGUSR1" in user.logs()
        assert int(re.search(r"of which (\d+)% is done", user.logs())[1]) > 0


def test_a_stop_is_not_taken_for_a_task_s_death(cluster):
    """srun signals the tasks that are still leaving when the first ends with status 75."""
    user = User(cluster)
    job = ["outer", "tall.npy", "-o", "v.h5", "--memory", "200K", "--time-limit", "00:00:04"]
    np.save(user.folder / "tall.npy", np.tile(X, (4, 1)))
    with (user.folder / "site.sh").open("a") as site:
        site.write("most_requeues=0\n")
    user.submit("long", *job, SLOW_AT_FIRST="4000", LINGERS="yes")
    assert "v.h5 is unfinished after 0 requeues" in user.logs()


def test_a_long_job_that_fails_is_not_requeued(cluster):
    user = User(cluster)
    user.submit("long", "outer", "absent.npy", "-o", "v.h5")
    assert user.logs().count("rowblock: error") == 1


def test_auto_refuses_a_gpu_that_was_granted_and_does_not_work(cluster):
    if (
        Path("/dev/nvidiactl").exists()
        or "no CUDA" in cluster.run(BUILD / "rowblock", "--version").stdout
    ):
        pytest.skip("this needs a build with CUDA, on a host with no GPU")
    user = User(cluster, backend="auto")
    user.submit("one-node", "outer", AWKWARD, "-o", "v.h5")
    assert user.logs().count("rowblock: error: cannot use a GPU") == 1
    assert not (user.folder / "v.h5").exists()


def test_ranks_that_srun_leaves_alone_say_how_to_mend_it(cluster):
    user = User(cluster)
    job = [BUILD / "rowblock", "outer", AWKWARD, "-o", "v.h5", "--backend", "cpu"]
    stderr = user.run("srun", "--mpi=none", "-n", 3, *job, status=1).stderr
    assert re.findall(r"rowblock: error: srun started 3 tasks.*(--mpi=pmix)", stderr) == [
        "--mpi=pmix"
    ]
    assert not (user.folder / "v.h5").exists()
    user.run("srun", "--mpi=none", "-n", 1, *job)


def test_the_manual_s_commands(cluster):
    user = User(cluster)
    user.run(BUILD / "rowblock", "gen", "in.h5", "A=60x40", "B=40x30")
    write_bed(user.folder, "cohort", np.random.default_rng(0).integers(0, 3, (9, 40)))
    programs = {
        "rowblock-submit": [SCRIPTS / "submit"],
        "rowblock-scaling": [sys.executable, SOURCE / "jobs" / "scaling"],
    }
    text = (SOURCE / "docs" / "cluster.md").read_text()
    for name, *words in map(shlex.split, re.findall(r"^rowblock-.*", text, re.M)):
        short = ["--repeats", 1] * (name == "rowblock-scaling")
        if short and "--slurm" not in words:
            short += ["--rowblock", BUILD / "rowblock"]
        user.run(*programs[name], words[0], *short, *words[1:])
    cluster.drain()
    for name in ["c.h5", "grm.h5", "near.h5", "v.h5", "study1/scaling.png"]:
        assert (user.folder / name).exists(), user.logs()
    with (user.folder / "study2" / "scaling.csv").open() as file:
        assert [row["ranks"] for row in csv.DictReader(file)] == ["1", "2", "4"]
    report = json.loads((user.folder / "study2" / "runs" / "4-ranks-0.json").read_text())
    assert (report["ranks"], report["shape"]["m"]) == (4, 800)
