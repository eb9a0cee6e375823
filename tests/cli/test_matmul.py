import numpy as np
import pytest
from reference import assert_all, assert_product

KERNELS = ["blas", "tiled", "naive"]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("m", "k", "n", "ranks"),
    [(3, 3, 3, 1), (3, 3, 3, 4), (17, 17, 17, 2), (257, 129, 131, 1), (257, 129, 131, 3)],
)
@pytest.mark.on_gpu(ranks=[1, 2, 4])
def test_ones_times_twos(rb, kernel, m, k, n, ranks):
    a, b = np.ones((m, k)), np.full((k, n), 2.0)
    result = rb.compute("matmul", a, b, "--kernel", kernel, ranks=ranks)
    assert_all(result.values, (m, n), 2 * k)
    assert result.report["kernel"] == kernel


@pytest.mark.parametrize(("m", "ranks"), [(4, 2), (4, 5), (260, 2)])
def test_rows_that_do_not_divide_evenly(rb, m, ranks):
    result = rb.compute("matmul", np.ones((m, 3)), np.ones((3, m)), ranks=ranks)
    assert_all(result.values, (m, m), 3)


@pytest.mark.parametrize(("side", "ranks"), [(256, 1), (256, 2), (256, 3), (1040, 1)])
def test_float32_is_not_rounded_to_tf32(rb, side, ranks):
    a, identity = np.full((side, side), 1024.5, "f4"), np.eye(side, dtype="f4")
    result = rb.compute("matmul", a, identity, ranks=ranks, env={"NVIDIA_TF32_OVERRIDE": 1})
    assert result.values.dtype == "f4"
    assert_all(result.values, (side, side), 1024.5)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("split", "ranks"), [("rows", 1), ("rows", 2), ("inner", 3)])
@pytest.mark.on_gpu(ranks=[1, 3])
def test_random_matrices(rb, rng, kernel, dtype, split, ranks):
    a, b = rng.normal(size=(300, 77)).astype(dtype), rng.normal(size=(77, 260)).astype(dtype)
    result = rb.compute("matmul", a, b, "--kernel", kernel, "--split", split, ranks=ranks)
    assert (result.values.dtype, result.report["split"]) == (dtype, split)
    assert_product(result.values, a, b)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("ranks", "memory"), [(3, "1G"), (4, "32M"), (3, "24M")])
def test_tiles_that_are_reduced_in_several_messages(rb, rng, dtype, ranks, memory):
    """From 32M up, a CPU's ranks have room to add up a slice each."""
    a, b = (rng.integers(-9, 10, shape).astype(dtype) for shape in [(901, 701), (701, 2903)])
    options = ["--split", "inner", "--transport", "mpi", "--memory", memory]
    assert (rb.compute("matmul", a, b, *options, ranks=ranks).values == a @ b).all()


@pytest.mark.parametrize("kernel", ["tiled", "naive"])
@pytest.mark.parametrize("block", ["1,1", "7,3", "32,32", "1024,1", "1,1024"])
def test_any_block_shape(rb, rng, kernel, block):
    a, b = rng.normal(size=(140, 600)), rng.normal(size=(600, 133))
    options = ["--kernel", kernel, "--block", block, "--memory", "1M"]
    assert_product(rb.compute("matmul", a, b, *options).values, a, b)


@pytest.mark.parametrize("turn_a", [False, True])
@pytest.mark.parametrize("turn_b", [False, True])
@pytest.mark.parametrize("turn_c", [False, True])
@pytest.mark.on_gpu(turn_c=[False])
def test_transposes_with_alpha_and_beta(rb, rng, turn_a, turn_b, turn_c):
    a, b, init = rng.normal(size=(45, 31)), rng.normal(size=(31, 70)), rng.normal(size=(45, 70))
    flags = {"--transpose-a": turn_a, "--transpose-b": turn_b, "--transpose-output": turn_c}
    result = rb.compute(
        "matmul",
        a.T if turn_a else a,
        b.T if turn_b else b,
        *(flag for flag, wanted in flags.items() if wanted),
        *["--alpha", -1.5, "--init", init, "--beta", 0.25],
        ranks=2,
    )
    assert_product(result.values.T if turn_c else result.values, a, b, -1.5, 0.25 * init)
    assert result.report["shape"] == {"m": 45, "n": 70, "k": 31}


def test_beta_zero_ignores_even_nan(rb):
    options = ["--init", np.full((2, 2), np.nan), "--beta", 0]
    assert_all(rb.compute("matmul", np.ones((2, 3)), np.ones((3, 2)), *options).values, (2, 2), 3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_nan_and_infinity_spread(rb, kernel):
    a, b = np.ones((5, 4)), np.ones((4, 6))
    a[1, 2], a[3, 0], b[0, 4], b[1, 5] = np.nan, np.inf, 0, -np.inf
    with np.errstate(invalid="ignore"):
        want = (a[:, :, None] * b).sum(axis=1)
    np.testing.assert_array_equal(rb.compute("matmul", a, b, "--kernel", kernel).values, want)


@pytest.mark.parametrize(("m", "k", "n"), [(5, 0, 3), (0, 4, 3), (3, 4, 0), (1, 1, 1), (1, 999, 1)])
@pytest.mark.parametrize(("split", "ranks"), [("rows", 1), ("inner", 2)])
@pytest.mark.on_gpu(ranks=[1])
def test_empty_and_thin_shapes(rb, m, k, n, split, ranks):
    result = rb.compute("matmul", np.ones((m, k)), np.ones((k, n)), "--split", split, ranks=ranks)
    assert_all(result.values, (m, n), k)


def test_a_vector_is_one_column(rb, rng):
    a, x = rng.normal(size=(9, 5)), rng.normal(size=5)
    assert_product(rb.compute("matmul", a, x).values, a, x[:, None])


def test_one_dataset_as_both_operands_is_read_once(rb, rng):
    a = rng.normal(size=(90, 40))
    operand = rb.save(a)
    result = rb.compute("matmul", operand, operand, "--transpose-a", "--split", "rows", ranks=2)
    assert_product(result.values, a.T, a)
    assert result.report["bytes"]["read"] == a.nbytes


def test_whole_numbers_are_exact(rb, rng):
    a, b = (rng.integers(-(2**22), 2**22, shape) for shape in [(33, 200), (200, 35)])
    assert np.array_equal(rb.compute("matmul", a, b).values, a @ b)


@pytest.mark.parametrize(
    ("a", "b", "options", "want"),
    [
        ("f2", "f4", [], "f4"),
        ("f4", "f8", [], "f8"),
        ("f4", "i1", [], "f8"),
        ("f4", "f4", ["--init", np.zeros((2, 2))], "f8"),
        ("f4", "f4", ["--dtype", "f64"], "f8"),
        ("f8", "i4", ["--dtype", "f32"], "f4"),
    ],
)
def test_result_type(rb, a, b, options, want):
    values = rb.compute("matmul", np.ones((2, 3), a), np.ones((3, 2), b), *options).values
    assert values.dtype == want
    assert_all(values, (2, 2), 3)


@pytest.mark.parametrize(("m", "k", "want"), [(200, 200, "rows"), (6, 5000, "inner")])
def test_auto_split_goes_by_shape(cpu, m, k, want):
    result = cpu.compute("matmul", np.ones((m, k)), np.ones((k, m)), "--rates", "link=1M", ranks=3)
    assert result.report["split"] == want
    assert_all(result.values, (m, m), k)


@pytest.mark.parametrize(
    "env",
    [
        {"OMP_THREAD_LIMIT": 1},
        {"OMP_NUM_THREADS": 1},
        {"OMP_DYNAMIC": "true"},
        {"OMP_MAX_ACTIVE_LEVELS": 0},
    ],
)
def test_fewer_threads_than_were_asked_for(cpu, env):
    result = cpu.compute("matmul", *[np.ones((600, 600))] * 2, "--threads", 8, env=env)
    assert (result.values == 600).all()
