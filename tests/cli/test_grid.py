"""Every command and mode on grids of ranks, over MPI and NCCL."""

import json
import re
import signal
import subprocess

import numpy as np
import pytest
from distances import options_for
from long_jobs import CASES, KILLED, leftovers, make, splits_for, striking
from reference import assert_same_bits
from test_gpu import AS_THREE_HOSTS, need_nccl
from test_resume import calls_in

WITHOUT_SHARED_MEMORY = {"shim": "transfers", "env": {"APART": 1}}


def random_grid(rng, case, most):
    """Also gives a rank count, which may leave one idle."""
    while True:
        sides = rng.integers(1, 5, 3 if "inner" in splits_for(case) else 2)
        if 1 < sides.prod() <= most and sides[1:].prod() > 1:
            ranks = min(most, sides.prod() + (rng.random() < 0.3))
            return "x".join(map(str, sides)), int(ranks)


def report_of(rb):
    return json.loads((rb.folder / "report.json").read_text())


@pytest.mark.parametrize("seed", range(2 * len(CASES)))
@pytest.mark.on_gpu(seed=range(0, len(CASES), 4))
@pytest.mark.sweep
def test_any_job_on_any_grid(rb, seed):
    rng, case = np.random.default_rng(seed), CASES[seed % len(CASES)]
    job, (grid, ranks) = make(rb, rng, case), random_grid(rng, case, 12 if seed % 2 else 6)
    options = ["--grid", grid, *job.cap(rng.choice([500, 9000])), "--report", "report.json"]
    launch = {"ranks": ranks, **(WITHOUT_SHARED_MEMORY if seed % 3 == 0 else {})}
    job.check(rb.run(*job.arguments, *options, "--verify", "--no-sync", **launch).stdout)
    report = report_of(rb)
    assert "x".join(map(str, report["grid"])).startswith(grid)
    assert sum(rank["bytes_received"] for rank in report["per_rank"]) == report["bytes"]["sent"] > 0
    assert leftovers(rb) == []


@pytest.mark.parametrize("seed", range(len(CASES)))
@pytest.mark.on_gpu(seed=[1, 18])
@pytest.mark.sweep
def test_a_kill_and_a_stop_resume_on_other_grids(rb, seed):
    rng, case = np.random.default_rng(seed), CASES[seed]
    job = make(rb, rng, case)
    ends = [
        striking("journaled", rng.integers(2, 5), SLOW=1500),
        striking("any", rng.integers(5, 40), signal.SIGUSR1, SLOW=500),
        {},
    ]
    for launch in ends:
        grid, ranks = random_grid(rng, case, 6)
        options = ["--resume", "--checkpoint", 0, "--grid", grid, *job.cap(520), "--verify"]
        status = {0, 75, *KILLED} if launch else 0
        done = rb.run(*job.arguments, *options, status=status, ranks=ranks, **launch)
        if done.returncode == 0:
            break
    job.check(done.stdout)
    assert leftovers(rb) == []


@pytest.mark.parametrize(("grid", "ranks"), [("2x1", 3), ("1x2x2", 5), ("2x2", 4)])
def test_a_stop_keeps_the_work_of_a_grid_with_or_without_idle_ranks(cpu, rng, grid, ranks):
    job = make(cpu, rng, "matmul-tall")
    options = ["--grid", grid, *job.cap()]
    calls = calls_in(cpu, job, options, ranks)
    launch = striking("any", calls // 2, signal.SIGUSR1, SLOW=2000)
    cpu.run(*job.arguments, *options, status=75, ranks=ranks, **launch)
    done = cpu.run(*job.arguments, "--resume")
    assert int(re.search(r"of which (\d+)% is done", done.stderr)[1]) > 0
    job.check(done.stdout)


def test_lists_among_no_rows_are_padded_on_any_grid(cpu):
    job = ["pairwise", np.ones((3, 4)), np.ones((0, 4)), "--top", 2, "--grid", "2x2"]
    result = cpu.compute(*job, ranks=4)
    assert result.indices.tolist() == [[-1, -1]] * 3
    assert result.values.tolist() == [[np.inf, np.inf]] * 3


@pytest.mark.parametrize(
    "case", ["matmul-tall", "centre-deep", "kinship-tall", "top-wide", "within-tall"]
)
def test_grids_over_nccl(gpu, rng, case):
    need_nccl(gpu)
    job, grid = make(gpu, rng, case), "2x2"
    if case in ("centre-deep", "kinship-tall"):
        grid = "2x1x2"
    options = ["--grid", grid, *job.cap(900), "--transport", "nccl", "--report", "report.json"]
    job.check(gpu.run(*job.arguments, *options, "--verify", **AS_THREE_HOSTS | {"ranks": 4}).stdout)
    assert report_of(gpu)["transport"] == "nccl"


@pytest.mark.parametrize("case", ["matmul-tall", "centre-deep", "top-wide"])
def test_grids_over_a_cuda_aware_mpi(gpu, rng, case):
    settings = subprocess.run(["ompi_info", "--all", "--parsable"], capture_output=True, check=True)
    if b"opal_cuda_support:value:true" not in settings.stdout:
        pytest.skip("this MPI is not CUDA-aware")
    job, grid = make(gpu, rng, case), "2x1x2" if case == "centre-deep" else "2x2"
    options = ["--grid", grid, *job.cap(900), "--transport", "cuda-mpi", "--report", "report.json"]
    launch = {"ranks": 4, "env": {"OMPI_MCA_btl": "self,smcuda"}}
    job.check(gpu.run(*job.arguments, *options, "--verify", **launch).stdout)
    assert report_of(gpu)["transport"] == "cuda-mpi"


@pytest.mark.parametrize("grid", ["2x2", "1x1x4"])
@pytest.mark.parametrize("apart", [-1, 2])
def test_ranks_of_one_host_copy_through_mpi_only_if_they_must(rb, rng, grid, apart):
    a, b = rng.integers(-9, 9, (2, 600, 600)).astype("f8")
    launch = {"ranks": 4, "shim": "transfers", "env": {"APART": apart}}
    result = rb.compute("matmul", a, b, "--grid", grid, "--memory", "64M", **launch)
    assert np.array_equal(result.values, a @ b)
    by_mpi = sum(size for _, _, _, size, _ in rb.shim_log())
    sent = result.report["bytes"]["sent"]
    assert by_mpi == sent if apart >= 0 else 0 < by_mpi < sent / 1000


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "braycurtis"])
@pytest.mark.parametrize("has_b", [False, True])
@pytest.mark.on_gpu(metric=["correlation"], has_b=[False])
def test_distances_have_the_same_bits_on_every_grid(rb, rng, metric, has_b):
    operands = [rb.save(rng.random((rows, 777)).astype("f4")) for rows in (131, 97)[: 1 + has_b]]
    job = ["pairwise", *operands, *options_for(metric)]
    alone = rb.compute(*job).values
    for grid, ranks, memory in ("1x3", 3, "1G"), ("3x2", 6, "400K"), ("2x2", 5, "600K"):
        on_grid = rb.compute(*job, "--grid", grid, "--memory", memory, ranks=ranks)
        assert_same_bits(on_grid.values, alone)


@pytest.mark.parametrize("grid", ["2x2", "1x2", "2x3", "3x3", "2x2x2"])
@pytest.mark.on_gpu(grid=["2x2"])
def test_a_triangle_of_one_tile_for_each_rank(rb, rng, grid):
    x = rng.integers(-9, 9, (90, 300)).astype("f8")
    ranks = int(np.prod([int(side) for side in grid.split("x")]))
    assert np.array_equal(rb.compute("outer", x, "--grid", grid, ranks=ranks).values, x @ x.T)


@pytest.mark.parametrize(("rows", "layers"), [(3, 4), (333, 2), (401, 3), (650, 5)])
@pytest.mark.parametrize("route", ["shared", "mpi", "nccl"])
@pytest.mark.on_gpu(rows=[401])
def test_each_layer_completes_a_band_of_a_single_tile(rb, rng, rows, layers, route):
    launch = {"shared": {}, "mpi": WITHOUT_SHARED_MEMORY, "nccl": AS_THREE_HOSTS}[route]
    options = ["--grid", f"1x1x{layers}", "--transport", "nccl" if route == "nccl" else "mpi"]
    if route == "nccl" and rb.backend == "cpu":
        pytest.skip("NCCL needs a GPU")
    if route == "nccl":
        need_nccl(rb)
    launch = launch | {"ranks": layers}
    x = rng.normal(size=(rows, 6000))
    product = rb.compute("matmul", x.astype("f4"), x[:90].T.astype("f4"), *options, **launch)
    assert np.allclose(product.values, x @ x[:90].T, 1e-5, 1e-2)
    received = [rank["bytes_received"] for rank in product.report["per_rank"]]
    assert sum(received) == (layers - 1) * product.values.nbytes
    assert max(received) <= product.values[rows // layers :].nbytes

    triangle = rb.compute("outer", x, *options, **launch)
    assert np.allclose(triangle.values, x @ x.T, 1e-12, 1e-9)
    assert_same_bits(triangle.values, triangle.values.T)
    assert rows < 10 or triangle.report["bytes"]["sent"] < 0.55 * (layers - 1) * 8 * rows**2


def test_a_row_with_nan_is_counted_once(cpu, rng):
    a, b = rng.random((40, 3)), rng.random((50, 3))
    a[7, 0] = b[45, 1] = np.nan
    stderr = cpu.compute("pairwise", a, b, "--grid", "2x2", ranks=4).stderr
    assert "1 row with NaN (row 7)" in stderr
    assert "1 row with NaN (row 45)" in stderr


def test_a_count_in_parts_is_still_verified(cpu, rng):
    a, b = np.zeros((50, 8)), rng.random((50, 8)) + 1
    b[0] = 0
    job = ["pairwise", a, b, "--within", 1, "--count", "--grid", "1x2", "--backend", "cpu"]
    launch = {"ranks": 2, "shim": "faults", "env": {"FAULT": "misread"}}
    assert "counted" in cpu.refuse(*job, "--verify", "--threads", 1, status=3, **launch)


def test_few_queries_travel_and_the_database_stays(cpu, rng):
    queries, database = rng.random((64, 32), "f4"), rng.random((200000, 32), "f4")
    result = cpu.compute("pairwise", queries, database, "--top", 10, ranks=8)
    assert result.report["bytes"]["sent"] < 0.05 * database.nbytes
    assert result.report["bytes"]["read"] == queries.nbytes + database.nbytes


def test_a_square_product_takes_a_square_grid_and_reads_once(cpu, rng):
    a, b = rng.integers(-9, 9, (2, 700, 700)).astype("f8")
    result = cpu.compute("matmul", a, b, "--rates", "link=10M,compute=0.53G", ranks=4)
    assert np.array_equal(result.values, a @ b)
    assert (result.report["grid"], result.report["bytes"]["read"]) == ([2, 2, 1], 2 * a.nbytes)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("matmul --grid 2x2", "takes 4 ranks, but there are 2"),
        ("pairwise --grid 1x1x2", "splits the summed dimension"),
        ("matmul --grid 2", "RxC"),
        ("matmul --grid 0x2", "RxC"),
        ("matmul --grid 1x1x1x2", "RxC"),
        ("matmul --grid 99999x99999", "RxC"),
        ("matmul --rates compute=fast", "FLOP/s"),
        ("matmul --transport cuda-mpi --backend cpu", "needs GPUs"),
    ],
)
def test_a_bad_grid_names_the_cause(cpu, words, cause):
    command, *options = words.split()
    job = [command, np.eye(3), np.eye(3), *options, "-o", "out.h5"]
    assert cause in cpu.refuse(*job, status=2, ranks=2)
