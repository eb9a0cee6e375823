"""What only a GPU can show: binding, NCCL, and shapes that fill the card."""

import re

import h5py
import numpy as np
import pytest
from program import BUILD
from reference import assert_product, assert_same_bits


def for_each_rank(assignment):
    return ["sh", "-c", f'{assignment} exec "$@"', "sh"]


@pytest.mark.parametrize(
    ("ranks", "options", "wrapper", "want"),
    [
        (1, [], [], [2]),
        (4, [], [], [2, 0, 1, 3]),
        (5, [], [], [2, 0, 1, 3, 2]),
        (3, ["--gpu", "3,1"], [], [3, 1, 3]),
        (2, [], for_each_rank("SHIM_VISIBLE_DEVICES=3,1"), [3, 1]),
        (3, [], for_each_rank("SHIM_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK"), [0, 1, 2]),
    ],
)
def test_every_thread_works_on_its_rank_s_card(gpu, rng, ranks, options, wrapper, want):
    x = rng.integers(0, 3, (300, 200))
    launch = {"ranks": ranks, "shim": "four_gpus", "wrapper": wrapper}
    result = gpu.compute("outer", x, "--weights", np.arange(200), *options, **launch)
    assert np.array_equal(result.values, (x * np.arange(200)) @ x.T)
    assert ("share one GPU" in result.stderr) == (len(set(want)) < ranks)
    log = gpu.shim_log()
    for rank, card in enumerate(want):
        calls = [call for call in log if call[0] == rank]
        assert {on for _, _, _, on, _ in calls} == {card}
        assert {"cudaMalloc", "launch", "cublasCreate"} <= {what for _, _, what, _, _ in calls}
        assert len({thread for _, thread, _, _, _ in calls}) >= 3
        assert result.report["per_rank"][rank]["device"].endswith(f"{card:02x}")


def test_a_device_that_is_not_there(gpu):
    message = gpu.refuse("outer", np.ones((2, 2)), "-o", "v.h5", "--gpu", "0,99", ranks=2)
    assert "device 99" in message


def test_only_some_ranks_see_a_gpu(gpu):
    hide = [
        "sh",
        "-c",
        '[ $OMPI_COMM_WORLD_RANK = 0 ] || export CUDA_VISIBLE_DEVICES=; exec "$@"',
        "sh",
    ]
    assert "only 1 of the 2" in gpu.refuse("devices", ranks=2, wrapper=hide)


# NCCL takes ranks with different host names for ranks on different GPUs.
AS_THREE_HOSTS = {
    "ranks": 3,
    "wrapper": for_each_rank("NCCL_HOSTID=host$OMPI_COMM_WORLD_RANK"),
    "env": {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1},
}


def need_nccl(gpu):
    if "no NCCL" in gpu.run("--version").stdout:
        pytest.skip("this build has no NCCL")


@pytest.mark.parametrize("case", ["matmul", "matmul-transposed", "outer-inner", "pairwise"])
def test_nccl_and_mpi_agree(gpu, rng, case):
    need_nccl(gpu)
    x = rng.integers(-50, 50, (500, 400)).astype("f4")
    arguments = {
        "matmul": ["matmul", x, x.T.copy(), "--memory", "4M"],
        "matmul-transposed": ["matmul", x, gpu.save(x, chunks=(500, 16)), "--transpose-b"],
        "outer-inner": ["outer", x, "--split", "inner", "--memory", "4M"],
        "pairwise": ["pairwise", x],
    }[case]
    over_nccl = gpu.compute(*arguments, "--transport", "nccl", **AS_THREE_HOSTS)
    over_mpi = gpu.compute(*arguments, "--transport", "mpi", ranks=3)
    assert (over_nccl.report["transport"], over_mpi.report["transport"]) == ("nccl", "mpi")
    assert over_nccl.report["bytes"] == over_mpi.report["bytes"]
    assert_same_bits(over_nccl.values, over_mpi.values)


def test_nccl_on_a_shared_gpu_is_a_clear_error(gpu):
    job = ["outer", np.ones((9, 9)), "-o", "v.h5", "--transport", "nccl", "--gpu", 0]
    assert "--transport mpi" in gpu.refuse(*job, ranks=2, env=AS_THREE_HOSTS["env"])


@pytest.mark.parametrize("fault", ["start", "first-transfer"])
def test_auto_falls_back_to_mpi(gpu, rng, fault):
    """The ranks seem to have a card each. At its start NCCL finds that they share one, as it does
    with MIG slices. Ranks that pose as hosts get past that, and fail to connect, as under Slurm's
    device cgroups."""
    need_nccl(gpu)
    a, last = rng.integers(-9, 9, (3, 32768)).astype("f8"), rng.integers(-9, 9, (2, 12300))
    with h5py.File(gpu.folder / "b.h5", "w") as file:  # over 3 GiB, but nearly all of it a hole
        file.create_dataset("B", (32768, 12300), "f8")[-2:] = last
    shims = " ".join(str(BUILD / "tests" / f"lib{name}.so") for name in ["four_gpus", "gpu_faults"])
    launch = {"ranks": 3, "timeout": 60, "env": AS_THREE_HOSTS["env"] | {"LD_PRELOAD": shims}}
    if fault == "first-transfer":
        launch["wrapper"] = AS_THREE_HOSTS["wrapper"]
        launch["env"] |= {"FAULT": "ncclSend", "FAULT_AT": 1, "FAULT_RANK": 1}
    options = ["--split", "rows", "--memory", "1G"]
    result = gpu.compute("matmul", a, "b.h5:/B", *options, verify=False, **launch)
    (gpu.folder / "b.h5").unlink()
    assert np.array_equal(result.values, a[:, -2:] @ last)
    assert result.stderr.count("using MPI, since NCCL cannot start") == 1
    assert result.report["transport"] == "mpi"


@pytest.mark.parametrize("rank", [0, 2])
def test_a_gpu_that_faults_inside_nccl_ends_the_job(gpu, rng, rank):
    need_nccl(gpu)
    x = rng.normal(size=(500, 400))
    job = ["matmul", x, x.T.copy(), "-o", "c.h5", "--split", "rows", "--memory", "4M"]
    fault = {"FAULT": "dead-gpu", "FAULT_AT": 5, "FAULT_RANK": rank}
    launch = AS_THREE_HOSTS | {"shim": "gpu_faults", "env": AS_THREE_HOSTS["env"] | fault}
    stderr = gpu.run(*job, "--transport", "nccl", status=1, timeout=60, **launch).stderr
    (error,) = re.findall("^rowblock: error: .*", stderr, re.M)
    assert re.search(rf"rank {rank} on \S+: CUDA error .*ECC", error)
    assert not (gpu.folder / "c.h5").exists()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_site_s_settings_do_not_change_the_arithmetic(gpu, rng, dtype):
    site = {
        "NVIDIA_TF32_OVERRIDE": 1,
        "CUBLAS_EMULATE_SINGLE_PRECISION": 1,
        "CUBLAS_EMULATE_DOUBLE_PRECISION": 1,
        "CUBLAS_EMULATION_STRATEGY": "eager",
        "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT": 16,
    }
    x = gpu.save(rng.normal(size=(1024, 1024)).astype(dtype))
    job = ["matmul", x, x, "--kernel", "blas"]
    assert_same_bits(gpu.compute(*job, env=site).values, gpu.compute(*job).values)


@pytest.mark.parametrize("shape", [(4608, 4096), (4501, 3001)], ids=["aligned", "odd"])
@pytest.mark.parametrize("weighted", [False, True])
def test_int8_in_many_strips(gpu, rng, shape, weighted):
    x = rng.integers(-128, 128, shape, "i1")
    weights = rng.integers(-(2**26), 2**26, shape[1]) if weighted else np.ones(shape[1])
    result = gpu.compute("outer", x, "--weights", weights)
    assert result.report["kernel"] == "int8"
    assert np.array_equal(result.values, (x * weights.astype(float)) @ x.T.astype(float))


@pytest.mark.parametrize("kernel", ["blas", "tiled", "naive"])
def test_more_rows_than_a_grid_is_high(gpu, rng, kernel):
    a, b = rng.normal(size=(2_200_000, 2)), rng.normal(size=(2, 3)).astype("f4")
    assert_product(gpu.compute("matmul", a, b, "--kernel", kernel).values, a, b)


def test_a_result_of_more_than_two_billion_entries(gpu):
    x = np.arange(46400, dtype="f4")
    gpu.run("pairwise", x, "-o", "d.h5", "--no-sync", "--backend", "cuda")
    with h5py.File(gpu.folder / "d.h5") as file:
        assert file["D"].size > 2**31
        for row in [*range(0, 46400, 97), 46399]:
            assert np.array_equal(file["D"][row], np.abs(x - row))
    (gpu.folder / "d.h5").unlink()


def test_a_held_block_of_more_than_two_billion_entries(gpu):
    gpu.run("gen", "x.h5", "X=17000x130000:i8:0..2", "w=130000:f64:-999..999", "--no-sync")
    job = ["outer", "x.h5:X", "--weights", "x.h5:w", "--rows", "16900:", "--backend", "cuda"]
    assert "x.h5:/X: held whole" in gpu.run(*job, "--dry-run").stdout
    gpu.run(*job, "-o", "v.h5", "--no-sync", "--verify")
    with h5py.File(gpu.folder / "x.h5") as file, h5py.File(gpu.folder / "v.h5") as result:
        last = file["X"][-50:].astype(float)
        assert np.array_equal(result["V"][-50:, -50:], (last * file["w"][...]) @ last.T)
    for name in ["x.h5", "v.h5"]:
        (gpu.folder / name).unlink()
