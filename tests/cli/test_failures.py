"""A failure on one rank ends the job with one message, and loses nothing."""

import re
import subprocess

import numpy as np
import pytest
from long_jobs import OFTEN, leftovers, make
from test_gpu import AS_THREE_HOSTS

CAUSES = {
    "read-error": "cannot read .*: Input/output error",
    "shrunk": "truncated, or it changed during the run",
    "full-disk": "No space left on device",
    "quota": "Disk quota exceeded",
    "sync-error": "cannot write .*: Input/output error",
    "close-error": "cannot write .*: Input/output error",
}


def fail(rb, job, *options, rank, cause, ranks=3, **launch):
    """Gives all that the failed run said."""
    old = (rb.folder / "out.h5").read_bytes()
    stderr = rb.run(*job.arguments, *options, status=1, ranks=ranks, **launch).stderr
    (error,) = re.findall("^rowblock: error: .*", stderr, re.M)
    assert re.search(rf"rank {rank} on \S+: .*{cause}", error), error
    assert (rb.folder / "out.h5").read_bytes() == old
    return stderr


def go_on(rb, job):
    stderr = rb.run(*job.arguments, "--resume", ranks=2).stderr
    job.check("")
    assert leftovers(rb) == []
    return stderr


def faulty(fault, rank, **settings):
    return {"shim": "faults", "env": {"FAULT": fault, "FAULT_RANK": rank, **settings}}


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("fault", CAUSES)
@pytest.mark.parametrize("case", ["accumulate-tall", "within-tall"])
def test_a_failure_partway(cpu, rng, case, fault, rank):
    job = make(cpu, rng, case)
    launch = faulty(fault, rank, FAULT_LATE="out.h5.partial.journal")
    assert "add --resume" in fail(cpu, job, *OFTEN, rank=rank, cause=CAUSES[fault], **launch)
    assert "continuing" in go_on(cpu, job)


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("fault", ["no-memory", "quota"])
def test_a_failure_at_the_start_leaves_nothing(cpu, rng, fault, rank):
    job = make(cpu, rng, "matmul-tall")
    cause = CAUSES.get(fault, "cannot allocate .* of host memory")
    fail(cpu, job, rank=rank, cause=cause, **faulty(fault, rank))
    assert leftovers(cpu) == []


def test_a_failed_rename_loses_no_work(cpu, rng):
    job = make(cpu, rng, "accumulate-tall")
    fail(cpu, job, rank=0, cause="Input/output error", **faulty("rename-error", 0))
    assert "100% is done" in go_on(cpu, job)


def test_a_result_that_fails_verify_is_not_kept(cpu, rng):
    job = make(cpu, rng, "distances-tall")
    cpu.run(*job.arguments, "--verify", status=3, **faulty("zeroed-stripe", 0))
    assert leftovers(cpu) == []


@pytest.mark.parametrize("rank", [0, 2])
def test_a_limit_on_the_size_of_files(cpu, rng, rank):
    """MPI's shared memory is a file too, so the ranks talk over loopback."""
    job = make(cpu, rng, "within-tall")
    wrapper = [
        "sh",
        "-c",
        f'[ "$OMPI_COMM_WORLD_RANK" != {rank} ] || ulimit -f 60; exec "$@"',
        "sh",
    ]
    env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "PMIX_MCA_gds": "hash"}
    fail(cpu, job, *OFTEN, rank=rank, cause="File too large", wrapper=wrapper, env=env)
    go_on(cpu, job)


def test_a_disk_that_really_fills_and_then_grows(cpu):
    if subprocess.run(["unshare", "-m", "true"], capture_output=True, check=False).returncode:
        pytest.skip("this user cannot mount a file system")
    (cpu.folder / "small").mkdir()
    job = ["pairwise", np.zeros((700, 1)), "--within", 0, "-o", "small/out.h5", *OFTEN]
    script = """mount -t tmpfs -o size=4m tmpfs small || exit 9
        "$@" && exit 8
        mount -o remount,size=64m small && "$@" --resume && cp small/* ."""
    done = cpu.run(*job, "--backend", "cpu", wrapper=["unshare", "-m", "sh", "-c", script, "sh"])
    assert "No space left on device" in done.stderr
    assert "continuing" in done.stderr
    assert np.array_equal(cpu.load("out.h5", "pairs"), np.transpose(np.triu_indices(700, 1)))


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize(
    ("call", "at", "cause"),
    [
        ("cudaMalloc", 1, "memory"),
        ("cudaHostRegister", 1, "memory"),
        ("cudaStreamSynchronize", 200, "ECC"),
        ("ncclCommInitRankConfig", 1, "NCCL error"),
        ("ncclSend", 1, "NCCL error"),
        ("ncclSend", 20, "NCCL error"),
        ("ncclRecv", 5, "NCCL error"),
    ],
)
def test_a_failure_on_the_gpu(gpu, rng, call, at, cause, rank):
    job = make(gpu, rng, "matmul-tall")
    options = [*OFTEN, "--split", "inner" if call == "ncclRecv" else "rows"]
    launch = {"shim": "gpu_faults", "env": {"FAULT": call, "FAULT_AT": at, "FAULT_RANK": rank}}
    if call.startswith("nccl"):
        if "no NCCL" in gpu.run("--version").stdout:
            pytest.skip("this build has no NCCL")
        options += ["--transport", "nccl"]
        launch |= {
            "wrapper": AS_THREE_HOSTS["wrapper"],
            "env": launch["env"] | AS_THREE_HOSTS["env"],
        }
    fail(gpu, job, *options, rank=rank, cause=cause, **launch)
    job.arguments += ["--backend", "cpu"]
    go_on(gpu, job)
