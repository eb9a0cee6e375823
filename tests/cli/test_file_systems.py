"""Outputs on file systems that several hosts share, or that lack features."""

import numpy as np
import pytest
from reference import assert_outer

PAGE = 4096
JOBS = ["outer", "outer --split inner", "pairwise --condensed", "pairwise --top 7"]


def faulty(fault, ranks=3, **settings):
    return {"ranks": ranks, "shim": "faults", "env": {"FAULT": fault, **settings}}


@pytest.mark.parametrize("job", JOBS)
def test_hosts_lock_the_pages_that_they_write(cpu, rng, job):
    command, *options = job.split()
    x = rng.normal(size=(301, 70))
    result = cpu.compute(command, x, *options, "--memory", "400K", **faulty("hosts"))
    assert [rank["host"] for rank in result.report["per_rank"]] == ["host0", "host1", "host2"]
    held, writers = {}, set()
    for rank, _, what, first, count in cpu.shim_log():
        if what in {"lock", "unlock"}:
            held[rank] = (first, first + count) if what == "lock" else None
        if what == "write":
            assert held[rank][0] <= first // PAGE * PAGE
            assert held[rank][1] >= -(-(first + count) // PAGE) * PAGE
            writers.add(rank)
    assert len(writers) > 1
    assert not any(held.values())


def test_one_host_needs_no_locks(cpu):
    cpu.run("outer", np.ones((50, 3)), "-o", "v.h5", "--backend", "cpu", **faulty("none"))
    calls = {what for _, _, what, _, _ in cpu.shim_log()}
    assert "fsync" in calls  # so the shim was listening
    assert "lock" not in calls


def test_only_nfs_cannot_do_without_locks(cpu, rng):
    x = rng.normal(size=(50, 3))
    assert_outer(cpu.compute("outer", x, **faulty("hosts", NO_RANGE_LOCKS=1)).values, x)
    launch = faulty("hosts", NO_RANGE_LOCKS=1, ON_NFS=1)
    assert "on NFS" in cpu.refuse("outer", x, "-o", "out.h5", "--force", **launch)


@pytest.mark.parametrize("mode", ["--top 1", "--within 1"])
@pytest.mark.parametrize("has_leftover", [False, True])
def test_a_folder_that_one_rank_cannot_see(cpu, mode, has_leftover):
    (cpu.folder / "local").mkdir()
    if has_leftover:
        (cpu.folder / "local/d.h5.partial").write_text("of an older job")
    wrapper = ["sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 0 ] || cd local; exec "$@"', "sh"]
    job = ["pairwise", cpu.folder / cpu.save(np.ones((9, 2))), *mode.split(), "-o", "d.h5"]
    message = cpu.refuse(*job, ranks=2, wrapper=wrapper)
    assert "rank 1 on" in message
    assert "a folder that all hosts share" in message


def test_a_file_system_without_fallocate(cpu):
    x = np.zeros((300, 1))
    assert (cpu.compute("pairwise", x, **faulty("no-fallocate")).values == 0).all()
    pairs = cpu.compute("pairwise", x, "--within", 0, "--memory", "300K", **faulty("no-fallocate"))
    assert np.array_equal(pairs.indices, np.transpose(np.triu_indices(300, 1)))
