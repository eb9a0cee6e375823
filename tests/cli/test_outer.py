import numpy as np
import pytest
from reference import assert_all, assert_outer, assert_same_bits, wide

KERNELS = ["blas", "int8"]


def padded(x, rows=140):
    """The same case past the edge of a tile, with rows of zeros below it."""
    return np.vstack([x, np.zeros((rows - len(x), x.shape[1]), x.dtype)])


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_manual_s_example_equals_the_triple_loop(rb, ranks):
    rb.run("gen", "x.h5", "X=600x100:i32:1..10", "w=100:f64:0.5")
    result = rb.compute("outer", "x.h5:/X", "--weights", "x.h5:/w", "--shift", 0.1, ranks=ranks)
    x = rb.load("x.h5", "X")
    want = np.zeros((600, 600))
    for j in range(100):
        want += x[:, j, None] * x[None, :, j] * (0.5 - 0.1)
    np.testing.assert_allclose(result.values, want, rtol=1e-14, equal_nan=False)
    assert result.report["kernel"] == {"cpu": "blas", "cuda": "int8"}[rb.backend]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("rows", "ranks"), [(2, 1), (2, 2), (2, 3), (140, 2)])
@pytest.mark.on_gpu(kernel=["int8"])
def test_shifted_weights_and_accumulating_in_place(rb, kernel, rows, ranks):
    x = rb.save(padded(np.array([[1, 2, 3], [4, 5, 6]]), rows))
    options = ["--weights", rb.save([0.0, 1, 3]), "--shift", 1, "--kernel", kernel]
    want = np.zeros((rows, rows))
    want[:2, :2] = [[17, 32], [32, 56]]
    assert np.array_equal(rb.compute("outer", x, *options, ranks=ranks).values, want)
    again = rb.compute("outer", x, *options, "--init", "out.h5", ranks=ranks)
    assert np.array_equal(again.values, 2 * want)


@pytest.mark.parametrize(("rows", "ranks"), [(1, 1), (1, 2), (1, 3), (140, 1)])
def test_sums_do_not_wrap_in_int8(rb, rows, ranks):
    result = rb.compute("outer", np.full((rows, 200), 2, "i1"), "--kernel", "int8", ranks=ranks)
    assert_all(result.values, (rows, rows), 800)


def test_sums_do_not_wrap_in_int32(rb):
    weights = np.tile([-1.0, 255], 150_000)
    x = np.full((2, 300_000), -128, "i1")
    for options, want in [([], 300_000), (["--weights", weights], weights.sum())]:
        result = rb.compute("outer", x, "--kernel", "int8", *options)
        assert_all(result.values, (2, 2), 128 * 128 * want)
        assert result.report["kernel"] == "int8"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("split", ["rows", "inner"])
@pytest.mark.parametrize("shape", [(10, 20), (700, 90)])
@pytest.mark.on_gpu(split=["rows"])
def test_symmetric_bit_for_bit(rb, rng, kernel, split, shape):
    x = rng.integers(-128, 128, shape) if kernel == "int8" else rng.normal(size=shape)
    weights = rng.normal(size=shape[1])
    options = ["--weights", weights, "--kernel", kernel, "--split", split]
    result = rb.compute("outer", x, *options, ranks=3)
    assert result.report["kernel"] == kernel
    assert_same_bits(result.values, result.values.T)
    assert_outer(result.values, x, weights)


@pytest.mark.parametrize(("rows", "ranks"), [(2, 1), (2, 2), (2, 3), (140, 1)])
def test_center_does_not_cancel(rb, rows, ranks):
    x = padded(np.array([[10001, 10000], [10000, 10001]], "f4"), rows)
    values = rb.compute("outer", x, "--center", ranks=ranks).values
    assert values[:2, :2].tolist() == [[0.5, -0.5], [-0.5, 0.5]]
    assert not values[2:].any()


@pytest.mark.parametrize(("split", "memory"), [("rows", "1G"), ("rows", "400K"), ("inner", "400K")])
def test_center_gives_the_covariance(rb, rng, split, memory):
    x = rng.normal(size=(70, 3001)) + 1e9
    x[5] = 0.1
    options = ["--center", "--weights", 1 / 3000, "--split", split, "--memory", memory]
    values = rb.compute("outer", x.T, "--transpose", *options, ranks=2).values
    assert_outer(values, x, 1 / 3000, center=True)
    np.testing.assert_allclose(values, np.cov(x - x[:, :1]), atol=1e-12, equal_nan=False)
    assert not values[5].any()


WEIGHTS = {
    "uniform": lambda rng, k: rng.random(k),
    "normal": lambda rng, k: rng.normal(size=k),
    "mostly zero": lambda rng, k: rng.normal(size=k) * (rng.random(k) < 0.05),
    "all zero": lambda rng, k: np.zeros(k),
    "two limbs": lambda rng, k: (1 + rng.random(k)) * 2.0 ** rng.integers(-14, 14, k),
    "tiny": lambda rng, k: rng.random(k) * 1e-100,
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_int8_keeps_the_bound(rb, rng, kind, dtype):
    # In sparse rows no large term hides the error of a small one.
    x = (rng.integers(-128, 128, (150, 500)) * (rng.random((150, 500)) < 0.03)).astype("i1")
    weights = WEIGHTS[kind](rng, 500) * (1e90 if (kind, dtype) == ("tiny", "f32") else 1)
    result = rb.compute("outer", x, "--weights", weights, "--kernel", "int8", "--dtype", dtype)
    assert result.report["kernel"] == "int8"
    assert_outer(result.values, x, weights)


@pytest.mark.parametrize("kind", ["uniform", "normal"])
@pytest.mark.parametrize("depth", [64, 20000])
def test_int8_is_no_worse_than_twice_blas(rb, rng, kind, depth):
    x, weights = rng.integers(-2, 3, (48, depth), "i1"), WEIGHTS[kind](rng, depth)
    exact = (wide(x) * weights) @ wide(x).T
    size = (np.abs(x) * np.abs(weights)) @ np.abs(x).T
    worst = {}
    for kernel in KERNELS:
        values = rb.compute("outer", x, "--weights", weights, "--kernel", kernel).values
        worst[kernel] = (np.abs(values - exact) / size).max()
    assert worst["int8"] <= 2 * worst["blas"]


def test_int8_is_exact_for_whole_weights(rb, rng):
    x, weights = np.eye(40, 70000, dtype="i1"), rng.integers(2**51, 2**52, 70000)
    result = rb.compute("outer", x, "--weights", weights, "--kernel", "int8")
    assert result.report["kernel"] == "int8"
    assert np.array_equal(result.values, np.diag(weights[:40]))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u8", "f2", "f8"])
@pytest.mark.parametrize("shape", [(64, 160), (67, 45)], ids=["aligned", "odd"])
def test_small_integers_of_any_type_use_int8(rb, rng, dtype, shape):
    x, weights = rng.integers(0, 128, shape).astype(dtype), rng.normal(size=shape[1])
    stored = [x] if dtype != "i2" else [x.T, "--transpose"]
    result = rb.compute("outer", *stored, "--weights", weights[None, :], "--kernel", "int8")
    assert result.report["kernel"] == "int8"
    assert_outer(result.values, x, weights)


@pytest.mark.parametrize(
    ("dtype", "entry", "weight", "kernel"),
    [
        ("u1", 128, 1, "int8"),
        ("i4", -129, 1, "int8"),
        ("f4", 0.5, 1, "int8"),
        ("i1", 1, 1e-40, "blas"),
        ("i1", 1, 1e300, "blas"),
    ],
)
def test_what_does_not_fit_the_digits(rb, rng, dtype, entry, weight, kernel):
    x, weights = rng.integers(0, 3, (48, 64)).astype(dtype), rng.random(64)
    x[47, 63], weights[3] = entry, weight
    result = rb.compute("outer", x, "--weights", weights, "--kernel", "int8")
    assert result.report["kernel"] == kernel
    assert ("stepped aside" in result.stderr) == (kernel == "blas")
    assert_outer(result.values, x, weights)


def test_panels_may_use_different_kernels(rb, rng):
    x = rng.integers(0, 3, (600, 900)).astype("f8")
    x[300, 450], x[301, 850] = 2.0**200, 0.3
    result = rb.compute("outer", x, "--kernel", "int8", "--memory", "2M")
    assert result.report["kernel"] == "blas+int8"
    assert_outer(result.values, x)


@pytest.mark.parametrize("kernel", KERNELS)
def test_nan_and_infinity_spread(rb, kernel):
    x = np.array([[1.0, 0, 2], [1, 1, 1], [0, 3, 1]])
    spoilt = x.copy()
    spoilt[1, 1] = np.nan
    for matrix, weights in [
        (spoilt, np.ones(3)),
        (x, np.array([np.inf, 1, 2])),
        (x, np.full(3, np.inf)),
    ]:
        with np.errstate(invalid="ignore"):
            want = (matrix[:, None, :] * matrix[None, :, :] * weights).sum(axis=2)
        result = rb.compute("outer", matrix, "--weights", weights, "--kernel", kernel)
        np.testing.assert_array_equal(result.values, want)


@pytest.mark.parametrize("split", ["rows", "inner"])
def test_init_need_not_be_symmetric(rb, rng, split):
    x, init = rng.normal(size=(150, 9)), rng.normal(size=(150, 150))
    result = rb.compute("outer", x, "--weights", -2, "--init", init, "--split", split, ranks=3)
    assert_outer(result.values, x, -2, init=init)


def test_float32_data_gives_float64_by_default(rb, rng):
    x = rng.normal(size=(20, 30)).astype("f4")
    values = rb.compute("outer", x).values
    assert values.dtype == "f8"
    assert_outer(values, x)


def test_no_columns_leaves_the_init(rb, rng):
    init = rng.normal(size=(4, 4))
    result = rb.compute("outer", np.zeros((4, 0)), "--init", init, "--center", ranks=2)
    assert np.array_equal(result.values, init)


@pytest.mark.parametrize(("k", "want"), [(100, "rows"), (500, "inner")])
def test_auto_split_sends_the_smaller_of_input_and_result(cpu, k, want):
    result = cpu.compute("outer", np.ones((200, k)), "--rates", "link=1M", ranks=3)
    assert result.report["split"] == want
    assert np.array_equal(result.values, np.full((200, 200), k))
