"""Floating-point products on int8, against exact arithmetic."""

import h5py
import numpy as np
import pytest
from reference import assert_outer, assert_product, assert_same_bits, roundoff

INT8 = ["--kernel", "int8"]


def as_whole(values):
    """Python's integers, and the power of two that they were multiplied by."""
    ratios = [value.as_integer_ratio() for value in values.astype("f8").ravel().tolist()]
    scale = max(below for _, below in ratios)
    whole = np.array([above * (scale // below) for above, below in ratios], object)
    return whole.reshape(values.shape), scale


def assert_exact_bound(got, a, b):
    assert np.isfinite(got).all()
    (a, a_scale), (b, b_scale), (c, c_scale) = map(as_whole, (a, b, got))
    depth, per_roundoff = a.shape[1], int(1 / roundoff(got))
    per_smallest = np.finfo(got.dtype).smallest_subnormal.item().as_integer_ratio()[1]
    error = abs(c * a_scale * b_scale - a @ b * c_scale) * per_roundoff * per_smallest
    allowed = (depth + 8) * (abs(a) @ abs(b)) * c_scale * per_smallest
    allowed += depth * a_scale * b_scale * c_scale * per_roundoff
    assert (error <= allowed).all()


def spread(bits):
    def make(rng, m, n, k):
        return (
            rng.normal(size=s) * 2.0 ** rng.integers(-bits, bits + 1, s) for s in [(m, k), (k, n)]
        )

    return make


def uniform(rng, m, n, k):
    return rng.random((m, k)), rng.random((k, n))


def normal(rng, m, n, k):
    return rng.normal(size=(m, k)), rng.normal(size=(k, n))


def rows_of_any_size(rng, m, n, k):
    a, b = normal(rng, m, n, k)
    return a * 2.0 ** rng.integers(-50, 50, (m, 1)), b * 2.0 ** rng.integers(-50, 50, n)


def huge_meets_zero(power):
    def make(rng, m, n, k):
        a, b = normal(rng, m, n, k)
        a[:, 0], b[0] = 2.0**power, 0
        return a, b

    return make


def cancelling(rng, m, n, k):
    a, b = normal(rng, m, n, k // 2 + 1)
    return np.hstack([a, a]), np.vstack([b, -b * (1 + 2.0**-20 * (rng.random(b.shape) < 0.01))])


def identity(rng, m, n, k):
    return np.eye(m, k), rng.normal(size=(k, n)) * 2.0 ** rng.integers(-8, 9, (k, n))


def triangular(rng, m, n, k):
    a, b = normal(rng, m, n, k)
    return np.triu(a, k - m), np.tril(b)


def mostly_zero(rng, m, n, k):
    return (x * (rng.random(x.shape) < 0.03) for x in normal(rng, m, n, k))


def genotypes_by_floats(rng, m, n, k):
    return rng.binomial(2, np.geomspace(1e-3, 0.5, m)[:, None], (m, k)), rng.normal(size=(k, n))


HARD = {
    "uniform": uniform,
    "normal": normal,
    "rows of any size": rows_of_any_size,
    "spread 10": spread(10),
    "spread 50": spread(50),
    "large meets zero": huge_meets_zero(9),
    "huge meets zero": huge_meets_zero(60),
    "cancelling": cancelling,
    "identity": identity,
    "triangular": triangular,
    "mostly zero": mostly_zero,
    "genotypes by floats": genotypes_by_floats,
}


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("depth", [1, 2, 19, 1025])
@pytest.mark.on_gpu(depth=[1025])
def test_every_entry_is_within_the_bound(rb, rng, kind, dtype, depth):
    a, b = (x.astype(dtype) for x in HARD[kind](rng, 17, 9, depth))
    result = rb.compute("matmul", a, b, *INT8)
    assert_exact_bound(result.values, a, b)
    if "spread 50" not in kind and "huge" not in kind:
        assert result.report["kernel"] == "int8"


@pytest.mark.parametrize(
    "kind", ["spread", "tiny rows", "subnormal", "some subnormal", "underflow"]
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_ends_of_the_range(rb, rng, kind, dtype):
    info, (a, b) = np.finfo(dtype), normal(rng, 9, 7, 130)
    a, b = {
        "spread": lambda: spread(400 if dtype == "f8" else 55)(rng, 9, 7, 130),
        "tiny rows": lambda: (a * info.tiny**0.45, b / info.tiny**0.45),
        "subnormal": lambda: (a * info.tiny / 64, b),
        "some subnormal": lambda: (np.where(a > 1, a * info.tiny / 64, a), b),
        "underflow": lambda: (a * info.tiny**0.46, b * info.tiny**0.56),
    }[kind]()
    a, b = a.astype(dtype), b.astype(dtype)
    assert_exact_bound(rb.compute("matmul", a, b, *INT8).values, a, b)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_and_infinity_fall_where_ieee_puts_them(rb, rng, dtype):
    a, b = (x.astype(dtype) for x in normal(rng, 9, 7, 300))
    a[1, 5], a[2, 6], b[6, 3], b[200, 4] = np.nan, np.inf, 0, -np.inf
    got = rb.compute("matmul", a, b, *INT8, "--memory", "300K").values
    with np.errstate(invalid="ignore"):
        want = (a[:, :, None].astype("f8") * b).sum(axis=1)
    assert np.allclose(got, want, 0, 1e-3, equal_nan=True)
    huge = np.full((2, 2), np.finfo(dtype).max ** 0.6, dtype)
    assert np.isposinf(rb.compute("matmul", huge, huge, *INT8, verify=False).values).all()


@pytest.mark.parametrize(
    ("a_type", "b_type", "low", "high", "most_products"),
    [
        ("i1", "i1", -128, 127, 1),
        ("f8", "u2", 0, 2, 1),
        ("u1", "u1", 0, 255, 4),
        ("i2", "f4", -(2**15), 2**15 - 1, 6),
        ("i4", "i8", -(2**21), 2**21, 7),
    ],
)
def test_whole_numbers_are_exact_and_need_few_products(
    rb, rng, a_type, b_type, low, high, most_products
):
    a, b = rng.integers(low, high + 1, (33, 1024)), rng.integers(low, high + 1, (1024, 18))
    result = rb.compute("matmul", a.astype(a_type), b.astype(b_type), *INT8)
    assert np.array_equal(result.values, a @ b)
    assert result.report["kernel"] == "int8"
    assert result.report["int8_products"] <= most_products


def test_whole_rows_stay_exact_among_others(rb, rng):
    a, b = normal(rng, 5, 4, 4096)
    a[0], b[:, 0] = 2**10 + rng.integers(0, 9, 4096), 1
    a[0, 0], b[0, 0] = 2**36, 0
    got = rb.compute("matmul", a.astype("f4"), b.astype("f4"), *INT8).values
    assert got[0, 0] == a[0, 1:].sum()


def test_the_widest_integers_stay_off_blas(rb, rng):
    a, b = (rng.integers(-(2**63), 2**63, shape) for shape in [(5, 1024), (1024, 3)])
    result = rb.compute("matmul", a, b, *INT8)
    assert_exact_bound(result.values, a, b)
    assert result.report["kernel"] == "int8"


@pytest.mark.parametrize("value", [np.int8(-128), np.float64(-128.3)])
def test_sums_that_would_overflow_an_int32(rb, value):
    a = np.full((2, 140_000), value)
    result = rb.compute("matmul", a, a, "--transpose-b", *INT8)
    assert_exact_bound(result.values, a, a.T)
    assert result.report["kernel"] == "int8"


@pytest.mark.parametrize(("dtype", "products"), [("f4", 4), ("f8", 7)])
@pytest.mark.parametrize("bytes_first", [False, True])
def test_bytes_by_floats_take_digits(rb, rng, dtype, products, bytes_first):
    a, b = rng.integers(0, 3, (20, 1024), "i1"), rng.normal(size=(1024, 20)).astype(dtype)
    a, b = (a, b) if bytes_first else (b.T, a.T)
    result = rb.compute("matmul", a, b, *INT8, "--dtype", f"f{8 * int(dtype[1])}")
    assert_exact_bound(result.values, a, b)
    assert result.report["int8_products"] <= products + 1


def assert_no_worse_than_twice_blas(rb, a, b, *options):
    left, right = a.astype("g").reshape(len(a), 128, -1), b.astype("g").reshape(128, -1, len(a))
    want = np.einsum("ipk,pkj->ijp", left, right).sum(axis=2)
    size, worst = np.abs(a).astype("f8") @ np.abs(b), {}
    for kernel in ["blas", "int8"]:
        result = rb.compute("matmul", a, b, "--kernel", kernel, *options)
        assert result.report["kernel"] == kernel
        worst[kernel] = np.max(np.abs(result.values - want) / size)
    assert worst["int8"] <= 2 * worst["blas"]


@pytest.mark.parametrize("make", [uniform, normal])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("depth", [1024, 16384])
def test_it_is_no_worse_than_twice_blas(rb, rng, make, dtype, depth):
    assert_no_worse_than_twice_blas(rb, *(x.astype(dtype) for x in make(rng, 48, 48, depth)))


def test_a_tight_cap_keeps_panels_deep_enough(cpu):
    a, b = (x.astype("f4") for x in uniform(np.random.default_rng(0), 32, 32, 32768))
    assert_no_worse_than_twice_blas(cpu, a, b, "--memory", "300K", "--threads", 1)


@pytest.mark.parametrize(("ranks", "split"), [(1, "rows"), (3, "rows"), (2, "inner")])
@pytest.mark.parametrize("memory", ["1M", "8M"])
@pytest.mark.on_gpu(memory=["1M"])
def test_under_a_cap_on_several_ranks(rb, rng, ranks, split, memory):
    a, b = normal(rng, 150, 70, 1100)
    options = [*INT8, "--split", split, "--memory", memory]
    result = rb.compute("matmul", a, b, "--alpha", 3, *options, ranks=ranks)
    assert_product(result.values, a, b, alpha=3)
    assert result.report["kernel"] == "int8"
    weights = rng.normal(size=1100)
    result = rb.compute("outer", a + 5, "--weights", weights, "--center", *options, ranks=ranks)
    assert_outer(result.values, a + 5, weights, center=True)
    assert_same_bits(result.values, result.values.T.copy())
    assert result.report["kernel"] == "int8"


def test_each_stripe_gets_its_own_cut_of_the_same_b(rb, rng):
    """Bytes, floats, a NaN and floats again, each for several stripes."""
    a, b = normal(rng, 2400, 20, 64)
    a[:600], a[1500, 0] = rng.integers(0, 3, (600, 64)), np.nan
    job = ["matmul", rb.save(a), rb.save(b), *INT8, "--memory", "1M", "--threads", 2]
    assert "x 20, in" in rb.run(*job, "--backend", rb.backend, "--dry-run").stdout
    result = rb.compute(*job)
    assert result.report["kernel"] == "blas+int8"
    assert np.isnan(result.values[1500]).all()
    assert_product(np.delete(result.values, 1500, 0), np.delete(a, 1500, 0), b)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.on_gpu(seed=range(4))
def test_rows_of_mixed_kinds(rb, seed):
    rng = np.random.default_rng(seed)
    dtype, depth = rng.choice(["f4", "f8"]), int(rng.choice([3, 40, 700]))

    def rows(count):
        x = rng.normal(size=(count, depth)) * 2.0 ** rng.integers(
            0, rng.integers(1, 30), (count, depth)
        )
        x *= rng.random(x.shape) < rng.choice([0.05, 0.55, 1, 1])
        return np.where(rng.random((count, 1)) < rng.choice([0, 0.5, 1]), np.rint(x), x).astype(
            dtype
        )

    a, b = rows(6), rows(5).T
    assert_exact_bound(rb.compute("matmul", a, b, *INT8).values, a, b)


@pytest.mark.parametrize(("m", "n"), [(2100, 20), (20, 8300)])
def test_a_side_just_past_one_block(cpu, rng, m, n):
    a, b = rng.integers(-999, 999, (m, 9)), rng.integers(-999, 999, (9, n))
    result = cpu.compute("matmul", a, b, *INT8)
    assert result.report["kernel"] == "int8"
    assert np.array_equal(result.values, a @ b)


def test_many_strips_and_blocks(gpu, rng):
    a, b = normal(rng, 4300, 8300, 1030)
    result = gpu.compute("matmul", a, b, *INT8)
    assert result.report["kernel"] == "int8"
    assert np.allclose(result.values, a @ b, 0, 1e-11)
    assert np.allclose(gpu.compute("outer", b.T, *INT8).values, b.T @ b, 0, 1e-10)


@pytest.mark.parametrize(
    ("m", "n", "k", "want"),
    [(16384, 16384, 16384, "int8"), (256, 256, 256, "blas"), (10**6, 16, 4096, "blas")],
)
def test_auto_plans_for_int8_only_where_it_pays(rb, m, n, k, want):
    with h5py.File(rb.folder / "x.h5", "w") as file:
        file.create_dataset("A", (m, k), "f8")
        file.create_dataset("B", (k, n), "f8")
    plan = rb.run("matmul", "x.h5:A", "x.h5:B", "--dry-run", "--backend", rb.backend).stdout
    assert f"kernel      {want if rb.backend == 'cuda' else 'blas'}" in plan
