"""--memory, --dry-run, and sizes past 32 bits."""

import json
import re
import sys

import h5py
import numpy as np
import pytest
from reference import assert_all

# Starts a rank from a small process, so that its peak is its own, and logs that peak.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss * 1024, file=open("peaks.txt", "a"))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measured(rb, *arguments, how="compute", **launch):
    """The result, and the largest resident size of any rank."""
    result = getattr(rb, how)(*arguments, wrapper=[sys.executable, "-S", "-c", MEASURE], **launch)
    peaks = rb.folder / "peaks.txt"
    peak = max(map(int, peaks.read_text().split()))
    peaks.unlink()
    return result, peak


def assert_same_peak(one, other):
    """CUDA's libraries hold 400 MB, and their resident part varies a little from run to run."""
    assert abs(one - other) <= max(2 * 2**20, 0.03 * one)


def job(command, file):
    return {
        "matmul": ["matmul", f"{file}:A", f"{file}:B", "--transpose-b"],
        "outer": ["outer", f"{file}:A", "--weights", f"{file}:w", "--center"],
        "pairwise": ["pairwise", f"{file}:A", f"{file}:B"],
    }[command]


@pytest.mark.parametrize("command", ["matmul", "outer", "pairwise"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_cap_of_a_tenth_of_the_operands_holds(rb, command, ranks):
    rb.run("gen", "tiny.h5", "A=9x9", "B=9x9", "w=9")
    rb.run("gen", "big.h5", "A=1500x14000", "B=700x14000", "w=14000", "--no-sync")
    cap = 16 * 2**20
    options = ["--memory", cap, "--threads", 2]
    _, baseline = measured(rb, *job(command, "tiny.h5"), *options, ranks=ranks)
    result, peak = measured(rb, *job(command, "big.h5"), *options, ranks=ranks)
    (rb.folder / "big.h5").unlink()
    assert "verified" in result.stderr
    assert peak - baseline <= 1.1 * cap
    for rank in result.report["per_rank"]:
        assert max(rank["peak_host_bytes"], rank["peak_device_bytes"]) <= cap


@pytest.mark.parametrize("solver", ["dense", "krylov"])
def test_components_keep_to_a_tenth_of_the_data(rb, solver):
    rb.run("gen", "x.h5", "tiny=40x40", "big=70000x300", "--no-sync")
    cap = 16 * 2**20
    options = ["--components", 2, "--tolerance", 0.1, "--solver", solver, "--memory", cap]
    options += ["--threads", 2, "--backend", rb.backend, "--verify", "-o", "out.h5", "--force"]
    options += ["--report", "report.json"]
    baseline, peak = (
        measured(rb, "pca", f"x.h5:{x}", *options, how="run")[1] for x in ("tiny", "big")
    )
    # cuBLAS loads other kernels for other shapes, which count as resident too.
    assert peak - baseline <= 1.1 * cap + (0.03 * baseline if rb.backend == "cuda" else 0)
    (rank,) = json.loads((rb.folder / "report.json").read_text())["per_rank"]
    assert 0 < max(rank["peak_host_bytes"], rank["peak_device_bytes"]) <= cap


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_hundred_times_the_depth_takes_the_same_memory(rb, ranks):
    peaks = []
    for depth in [10**4, 10**6]:
        rb.run("gen", "in.h5", f"A=100x{depth}:i8:1", f"B={depth}x100:i8:1", "--force", "--no-sync")
        options = ["--memory", "2M", "--threads", 1]
        result, peak = measured(rb, "matmul", "in.h5:A", "in.h5:B", *options, ranks=ranks)
        assert_all(result.values, (100, 100), depth)
        peaks.append(peak)
    (rb.folder / "in.h5").unlink()
    assert_same_peak(*peaks)


@pytest.mark.parametrize("layout", [{}, {"fletcher32": True}], ids=str)
def test_the_cap_holds_for_a_great_many_chunks(cpu, layout):
    peaks = []
    for rows in [10, 100_000]:
        x = cpu.save(np.ones((rows, 8), "i1"), chunks=(1, 8), **layout)
        result, peak = measured(cpu, "matmul", x, np.ones(8), "--memory", "1M")
        assert_all(result.values, (rows, 1), 8)
        peaks.append(peak)
    assert peaks[1] - peaks[0] <= 3 * 2**20  # HDF5's own caches stop growing below 2 MiB


def test_the_chunks_behind_a_virtual_dataset_count(cpu):
    cpu.save(np.ones((1000, 1000)), chunks=(1000, 1000), compression="gzip")
    virtual = h5py.VirtualLayout((1000, 1000), "f8")
    virtual[:] = h5py.VirtualSource("in1.h5", "data", (1000, 1000))
    with h5py.File(cpu.folder / "v.h5", "w") as file:
        file.create_virtual_dataset("x", virtual)
    assert "too little" in cpu.refuse("outer", "v.h5", "-o", "out.h5", "--memory", "8M")
    assert_all(cpu.compute("outer", "v.h5", "--memory", "64M").values, (1000, 1000), 1000)


def test_a_join_is_refused_before_it_decodes_a_chunk_beyond_the_cap(cpu):
    peaks = []
    for shape in [(1000, 1000), (100_000, 400)]:
        x = cpu.save(np.ones(shape, "i1"), chunks=shape, compression="lzf")
        job = ["pairwise", x, "--where", "a[0] == b[0]", "--count", "--memory", "1M"]
        result, peak = measured(cpu, *job, how="run", status=1)
        assert "too little" in result.stderr
        peaks.append(peak)
    assert_same_peak(*peaks)


def test_a_dry_run_shares_this_host_among_a_few_ranks(cpu):
    with h5py.File(cpu.folder / "x.h5", "w") as file:
        file.create_dataset("X", (40000, 40000), "f8")
    arguments = ["outer", "x.h5", "--dry-run", "--backend", "cpu"]
    grant = {"SLURM_MEM_PER_NODE": 2000}  # so that the free memory does not drift
    plans = [cpu.run(*arguments, "--ranks", 4, env=grant), cpu.run(*arguments, ranks=4, env=grant)]
    assert len({re.sub(r"\n(time|phases|bottleneck) .*", "", plan.stdout) for plan in plans}) == 1


def test_ten_times_the_rows_take_the_same_memory(rb):
    peaks = []
    for rows in [10_000, 100_000]:
        rb.run("gen", "in.h5", f"A={rows}x100", "B=100x100", "--force", "--no-sync")
        peaks.append(measured(rb, *job("pairwise", "in.h5"), "--memory", "4M", "--threads", 1)[1])
    assert_same_peak(*peaks)


@pytest.mark.parametrize("command", ["matmul", "outer", "pairwise"])
@pytest.mark.on_gpu(command=["outer"])
def test_the_least_cap_that_is_named_works_though_one_row_is_larger(rb, command):
    rb.run("gen", "in.h5", "A=40x50000", "B=35x50000", "w=50000")
    arguments = [*job(command, "in.h5"), "--backend", rb.backend]
    message = rb.refuse(*arguments, "-o", "out.h5", "--memory", "1K")
    least = int(re.search(r"--memory (\d+)K", message)[1])
    assert least * 1024 < 50000 * 8
    assert "verified" in rb.compute(*arguments, "--memory", f"{least}K").stderr
    assert f"{least}K" in rb.refuse(*arguments, "-o", "other.h5", "--memory", f"{least - 1}K")


@pytest.mark.parametrize("command", ["outer", "kinship"])
def test_ranks_with_different_caps_keep_to_the_least(cpu, rng, command):
    job = [command, cpu.save(rng.integers(0, 3, (400, 4000)).astype("i1")), "--split", "inner"]
    script = 'exec "$@" --memory $([ $OMPI_COMM_WORLD_RANK = 0 ] && echo 1G || echo 600K)'
    values = cpu.compute(*job, ranks=2, wrapper=["sh", "-c", script, "sh"], timeout=60).values
    assert (values == cpu.compute(*job, "--memory", "600K", ranks=2).values).all()


def test_the_default_cap_keeps_to_slurm_s_grant(cpu):
    cpu.run("gen", "in.h5", "A=1500x1500", "B=1500x1500")
    report = cpu.compute(*job("matmul", "in.h5"), ranks=2, env={"SLURM_MEM_PER_NODE": 40}).report
    assert sum(rank["peak_host_bytes"] for rank in report["per_rank"]) <= 40 * 2**20


@pytest.mark.parametrize("command", ["matmul", "outer", "pairwise"])
@pytest.mark.parametrize(("memory", "split"), [("1G", "rows"), ("500K", "rows"), ("500K", "auto")])
@pytest.mark.on_gpu(memory=["500K"], split=["rows"])
def test_the_dry_run_foresees_the_bytes(rb, command, memory, split):
    rb.run("gen", "in.h5", "A=300x900", "B=200x900:f32", "w=900")
    arguments = [*job(command, "in.h5"), "--memory", memory, "--split", split, "--threads", 1]
    plan = rb.run(
        *arguments, "--backend", rb.backend, "--dry-run", "--ranks", 3, "-o", "out.h5"
    ).stdout
    assert list(rb.contents()) == ["in.h5"]
    report = rb.compute(*arguments, ranks=3).report
    foreseen = re.findall(r"^(read|sent|written) +(\d+) bytes", plan, re.MULTILINE)
    foreseen = {what: int(count) for what, count in foreseen}
    if command == "outer" and report["grid"][2] > 1:  # the layers also merge the rows' sums
        assert foreseen["sent"] < report["bytes"]["sent"] < 1.2 * foreseen["sent"]
        foreseen["sent"] = report["bytes"]["sent"]
    assert foreseen == report["bytes"]
    rows = [rank["rows"] for rank in report["per_rank"]]
    assert rows_of_a_rank(plan) == (min(rows), max(rows))


def rows_of_a_rank(plan):
    return tuple(map(int, re.search(r"(\d+) to (\d+) rows a rank", plan).groups()))


def test_a_dry_run_for_512_ranks_and_a_million_rows(cpu):
    with h5py.File(cpu.folder / "x.h5", "w") as file:
        file.create_dataset("X", (10**6, 10**5), "i1")
    plan = cpu.run("outer", "x.h5", "--dry-run", "--ranks", 512, "--memory", "8G").stdout
    least, most = rows_of_a_rank(plan)
    assert most <= 1.1 * least
    assert len(plan.splitlines()) < 25


def test_a_result_just_over_two_gibibytes(rb):
    rb.run(
        "pairwise", np.arange(16385.0)[:, None], "-o", "d.h5", "--no-sync", "--backend", rb.backend
    )
    with h5py.File(rb.folder / "d.h5") as file:
        for row in [0, 8000, 16384]:
            assert np.array_equal(file["D"][row], np.abs(np.arange(16385) - row))
    (rb.folder / "d.h5").unlink()


def test_an_input_of_more_than_two_billion_entries(rb):
    """The file is sparse, so only its last rows take room."""
    rows, early = 2**21 + 5, h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with h5py.File(rb.folder / "x.h5", "w") as file:
        file.create_dataset("X", (rows, 1024), "i1", dcpl=early, fill_time="never")[-3:] = 2
    values = rb.compute("matmul", "x.h5", np.ones(1024), verify=False, ranks=2).values
    (rb.folder / "x.h5").unlink()
    assert values[-3:, 0].tolist() == [2048] * 3
    assert not values[:-3].any()
