"""Many small searches and counts, which the package runs far sooner than the program could."""

import os
from decimal import Decimal, localcontext
from types import SimpleNamespace

import numpy as np
import pytest
from distances import CODED, FILTERED, PRUNED, assert_pairs, assert_top, expected
from families import KINDS, places

import rowblock

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SEEDS = range(int(os.environ.get("ROWBLOCK_SEARCH_SEEDS", "2")))


def check_searches(rng, x, metric, kernel, on):
    name, *power = metric.split()
    x = x.astype(rng.choice(["f4", "f8"])) if x.dtype == "f8" else x
    a, b = (x, None) if rng.random() < 0.5 else (x[:: rng.integers(1, 9)], x[rng.integers(99) :])
    options = on | {"metric": name, "p": float(power[1]) if power else None}
    options["dtype"] = rng.choice([None, None, "f32", "f64"])
    matrix = rowblock.cdist(a, a if b is None else b, **options)
    options |= {"kernel": kernel, "memory": rng.choice(["1G", "1G", "1M"])}
    if rng.random() < 0.2:
        groups = [rng.integers(0, 4, side) for side in matrix.shape]
        matrix[groups[0][:, None] == groups[b is not None]] = np.nan
        options |= {"exclude_same": groups[0], "exclude_same_b": None if b is None else groups[1]}

    top = int(rng.choice([1, 7, 70]))
    distance, index = rowblock.knn(a, b, top, **options)
    found = SimpleNamespace(indices=index, values=distance)
    assert_top(found, matrix, top, name, one_operand=b is None)
    values = np.sort(matrix[~np.isnan(matrix)])[:: -1 if name == "dot" else 1]
    radius = float(values[int(len(values) * rng.choice([0.001, 0.02, 0.1]))]) if len(values) else 1
    pairs, distance = rowblock.within(a, b, radius, **options)
    found = SimpleNamespace(indices=pairs, values=distance)
    assert_pairs(found, matrix, radius, name, one_operand=b is None)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("metric", PRUNED)
def test_the_tree_finds_what_the_matrix_implies(on, metric, seed):
    rng = np.random.default_rng([seed, PRUNED.index(metric)])
    for make in KINDS.values():
        shape = rng.integers(120, 700), rng.choice([1, 2, 3, 3, 5, 16])
        x = places(rng, shape[0]) if metric == "haversine" else make(rng, shape)
        check_searches(rng, x, metric, "tree", on)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("metric", FILTERED)
def test_the_filter_finds_it_wherever_the_data_lies(on, metric, seed):
    rng = np.random.default_rng([seed, FILTERED.index(metric)])
    for make in KINDS.values():
        x = make(rng, (rng.integers(300, 700), rng.choice([3, 21, 70])))
        if x.dtype == "f8":
            x += np.nanmedian(abs(x)) * rng.choice([3, 100, 1e5])
        check_searches(rng, x, metric, "filter", on)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("depth", [1, 63, 64, 65, 1025, 2500])
def test_fingerprints(on, rng, dtype, depth):
    x = (rng.random((210, depth)) < rng.choice([0.03, 0.5, 1], (210, 1))).astype(dtype)
    if depth > 1000:
        x[5, -1] = 3  # so that only some panels are binary
    a, b = x[:141], np.asfortranarray(x[141:])
    metrics = ["jaccard", "dice", "hamming"] + ["bits"] * (x.dtype.kind in "iu")
    for metric, memory in zip(2 * metrics, len(metrics) * ["1G"] + 4 * ["500K"], strict=False):
        want = np.nan_to_num(expected(a, np.ascontiguousarray(b), metric))
        assert np.allclose(rowblock.cdist(a, b, metric, memory=memory, **on), want, 2e-7, 0)
    if x.dtype.kind == "f":
        a[7, depth // 2] = np.nan
        for metric in metrics:
            is_nan = np.isnan(rowblock.cdist(a, b, metric, **on))
            assert is_nan[7].all()
            assert is_nan.sum() == len(b)


WHOLE_NUMBERS = {
    "binary": [0, 1],
    "constant": [7],
    "genotypes": [0, 1, 2],
    "bases": list(b"ACGT-"),
    "levels": range(-3, 30),
    "signed": [-128, -1, 0, 127],
    "unsigned": [0, 1, 254, 255],
    "shifted": range(30000, 30256),
    "wide": [-129, 0, 128],
}


@pytest.mark.parametrize("values", WHOLE_NUMBERS)
@pytest.mark.parametrize("metric", CODED)
def test_small_whole_numbers(on, metric, values):
    """The CPU sums term by term, so its bits show that a product's are the same."""
    rng = np.random.default_rng([CODED.index(metric), list(WHOLE_NUMBERS).index(values)])
    for depth in 33, 256, 1100:
        x = rng.choice(WHOLE_NUMBERS[values], (rng.integers(130, 400), depth))
        types = ["i1", "u1", "i2", "i8"] + ["f4", "f8"] * (metric != "bits")
        x = x.astype(rng.choice([each for each in types if (x.astype(each) == x).all()]))
        x[rng.integers(0, len(x), 9)] = x[0] * (values in ("binary", "genotypes"))
        x = np.asfortranarray(x) if rng.random() < 0.3 else x
        a, b = x[:101], x[60:]
        want = np.nan_to_num(expected(*map(np.ascontiguousarray, (a, b)), metric))
        if x.dtype.kind == "f":
            x[5, -1] = want[5] = np.nan
        for dtype, memory in ("f64", "1G"), ("f32", "1G"), (rng.choice(["f32", "f64"]), "900K"):
            found = rowblock.cdist(a, b, metric, dtype=dtype, memory=memory, **on)
            summed = rowblock.cdist(a, b, metric, dtype=dtype, backend="cpu", threads=2)
            assert np.array_equal(found, summed, equal_nan=True)
            assert dtype == "f32" or np.allclose(found, want, 1e-15, 0, equal_nan=True)
        check_searches(rng, x, metric, "filter", on)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "dot"])
def test_one_fraction_among_whole_numbers(on, rng, metric):
    x = rng.integers(0, 3, (300, 3000)).astype("f8")
    x[299, 2] = 0.1
    for memory in "1G", "1M":
        found = rowblock.cdist(x[:50], x, metric, memory=memory, **on)
        assert np.array_equal(found, rowblock.cdist(x[:50], x, metric, backend="cpu"))
        assert np.allclose(found, expected(x[:50], x, metric), 1e-12, 0)


def test_bytes_whose_product_passes_32_bits(on):
    x = np.array([[0], [255], [255]], "u1").repeat(140000, axis=1)
    for metric in "sqeuclidean", "dot":
        assert np.array_equal(rowblock.cdist(x, x, metric, **on), expected(x, x, metric))


def exact_angles(a, b, metric):
    """To fifty digits."""
    a, b = a.astype(object), b.astype(object)
    if metric == "correlation":
        a, b = (x * x.shape[1] - x.sum(axis=1, keepdims=True) for x in (a, b))
    squares = np.outer((a * a).sum(axis=1), (b * b).sum(axis=1))
    angle = np.vectorize(lambda p, s: float(1 - p / Decimal(s).sqrt()) if s else np.nan)
    with localcontext(prec=50):
        return angle(a @ b.T, squares)


@pytest.mark.parametrize("types", ["i1 i1", "u1 u1", "u1 i1"])
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angles_between_bytes_are_exact(on, rng, metric, types):
    for depth in 32, 300, 5000:
        x = rng.integers(0, 256, (400, depth))
        x[:9] = x[0]
        x[np.arange(3, 9), np.arange(6)] ^= 1
        x[9:13] = [[0], [7], [255], [255]]
        x[12, 0], x[13] = 254, -x[0]
        a, b = (x.astype(each) for each in types.split())
        want = exact_angles(a[:20], b[:30], metric)
        for memory in "1G", "900K":
            found = rowblock.cdist(a, b, metric, memory=memory, **on)[:20, :30]
            assert np.allclose(found, want, 2e-15, 0, equal_nan=True)
        check_searches(rng, a, metric, "filter", on)
    with pytest.warns(RuntimeWarning, match="of zeros .row 9" if metric == "cosine" else "3 rows"):
        rowblock.cdist(a, a[:1], metric, **on)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("metric", FILTERED)
def test_second_passes(on, metric, seed):
    """Tight clusters of every size, masses of copies, and ordinary rows."""
    rng = np.random.default_rng([seed, FILTERED.index(metric)])
    sizes = np.array([6000, 3000, 900, 300, 300, 300, 300, 20] + 3000 * [1])
    spreads = rng.choice([1e-3, 1e-4], len(sizes))
    spreads[[3 + seed % 2, 1 + seed % 2 * 4]] = 0
    which = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(sizes), 24))[which]
    x = (x + rng.normal(size=x.shape) * spreads[which, None]).astype(rng.choice(["f4", "f8"]))
    a, b = (x, None) if seed % 2 else (x[:2500], x)
    options = on | {"metric": metric, "memory": rng.choice(["1G", "60M"])}
    if seed % 2:
        options["exclude_same"] = rng.integers(0, 9, len(x))
    want = rowblock.knn(a, b, 3, kernel="direct", **options)
    for found, right in zip(rowblock.knn(a, b, 3, kernel="filter", **options), want, strict=True):
        assert np.array_equal(found, right)
    if metric != "dot":
        radius = float(np.median(want[0][which[: len(a)] == 0, 2]))
        found = rowblock.within(a, b, radius, kernel="filter", **options)
        want = rowblock.within(a, b, radius, kernel="direct", **options)
        assert all(map(np.array_equal, found, want))
