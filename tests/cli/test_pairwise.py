"""The matrix of distances, whole and condensed. test_metrics.py has each metric's values."""

import h5py
import numpy as np
import pytest
from reference import assert_distances, assert_same_bits, assert_within, wide
from scipy.spatial.distance import cdist, pdist, squareform

METRICS = ["euclidean", "cityblock"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.on_gpu(ranks=[1, 3])
def test_against_scipy(rb, rng, metric, dtype, ranks):
    a, b = rng.normal(size=(300, 37)).astype(dtype), rng.normal(size=(260, 37)).astype(dtype)
    values = rb.compute("pairwise", a, b, "--metric", metric, ranks=ranks).values
    assert values.dtype == dtype
    assert_distances(values, a, b, metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("rows", "ranks"), [(2, 3), (401, 1), (401, 3)])
def test_one_operand_has_the_bits_of_two(rb, rng, metric, rows, ranks):
    a = rng.normal(size=(rows, 19)).astype("f4")
    one = rb.compute("pairwise", a.T, "--transpose-a", "--metric", metric, ranks=ranks).values
    two = rb.compute("pairwise", a, a.T, "--transpose-b", "--metric", metric).values
    assert_distances(one, a, a, metric)
    assert_same_bits(one, two)
    assert_same_bits(one, one.T)


@pytest.mark.parametrize(("rows", "ranks"), [(3, 1), (3, 2), (3, 3), (3, 4), (140, 1)])
def test_far_from_the_origin(rb, rows, ranks):
    x = np.zeros((rows, 1), "f4")
    x[:3, 0] = [-10000, 10000, 10001]
    assert rb.compute("pairwise", x, ranks=ranks).values[1, 2] == 1


@pytest.mark.parametrize(("dtype", "far"), [("u1", 255), ("f2", 300)])
@pytest.mark.parametrize(("rows", "ranks"), [(1, 1), (1, 2), (1, 3), (140, 1)])
def test_narrow_types_do_not_wrap(rb, dtype, far, rows, ranks):
    a, b = np.zeros((rows, 1), dtype), np.full((rows, 1), far, dtype)
    assert rb.compute("pairwise", a, b, ranks=ranks).values.tolist() == [[far] * rows] * rows


def test_wide_data_is_not_rounded_before_subtracting(rb, rng):
    a = 1e9 + rng.random((40, 3000))
    values = rb.compute("pairwise", a, "--dtype", "f32", "--memory", "300K").values
    assert values.dtype == "f4"
    np.testing.assert_allclose(values, cdist(a, a), rtol=1e-7, equal_nan=False)


@pytest.mark.parametrize("metric", METRICS)
def test_bits_do_not_depend_on_the_other_rows_the_ranks_or_the_cap(rb, rng, metric):
    x = rng.normal(size=(140, 10000)).astype("f4")
    first = rb.compute("pairwise", x[:4], "--metric", metric).values
    for rows, ranks, memory in [(9, 1, "1G"), (9, 2, "1G"), (9, 3, "300K"), (140, 1, "1M")]:
        options = ["--metric", metric, "--memory", memory]
        values = rb.compute("pairwise", x[:rows], *options, ranks=ranks).values
        assert_same_bits(values[:4, :4], first)


@pytest.mark.parametrize(("dtype", "huge", "tiny"), [("f4", 1e36, 1e-36), ("f8", 1e305, 1e-305)])
def test_huge_and_tiny_distances_survive(rb, rng, dtype, huge, tiny):
    scales = np.repeat([huge, np.sqrt(huge) * 10, 1, np.sqrt(tiny), tiny], 30)[:, None]
    x = rng.normal(size=(150, 700)) * scales
    x[1] = x[0]
    x[0, 350], x[1, 350] = 1, 4  # huge rows, an ordinary distance
    x[61] = x[60]
    x[60, 9], x[61, 9] = tiny, 3 * tiny  # ordinary rows, a tiny distance
    x[62, 699] = huge  # overflows only in the last panel
    x = x.astype(dtype)
    want = np.array([np.sqrt(((wide(x) - row) ** 2).sum(axis=1)) for row in wide(x)])
    whole = rb.compute("pairwise", x).values
    assert_within(whole, want, want, 700)
    assert_same_bits(rb.compute("pairwise", x, x, "--memory", "300K", ranks=2).values, whole)


@pytest.mark.parametrize("metric", METRICS)
def test_nan_and_infinity(rb, metric):
    x = np.array([[0, 0], [np.nan, 1e300], [np.inf, 0], [-1.5e308, 0], [1.5e308, 0]])
    nan, inf = np.nan, np.inf
    want = [
        [0, nan, inf, 1.5e308, 1.5e308],
        [nan] * 5,
        [inf, nan, nan, inf, inf],
        [1.5e308, nan, inf, 0, inf],
        [1.5e308, nan, inf, inf, 0],
    ]
    np.testing.assert_array_equal(rb.compute("pairwise", x, "--metric", metric).values, want)


@pytest.mark.parametrize("metric", [*METRICS, "cosine"])
@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.on_gpu(metric=["euclidean", "cosine"], ranks=[1, 3])
def test_published_iris_distances(rb, public_data, metric, ranks):
    with h5py.File(public_data / "hdf5/heat_iris.h5") as file:
        iris = file["data"][...]
    original = f"{public_data}/hdf5/heat_iris.h5:/data"
    values = rb.compute("pairwise", original, iris, "--metric", metric, ranks=ranks).values
    published = np.loadtxt(public_data / f"answers/pdist-{metric}-ml-iris.txt")
    np.testing.assert_allclose(values, squareform(published), atol=1e-6, equal_nan=False)
    assert (values[(iris[:, None] == iris).all(axis=2)] == 0).all()
    condensed = rb.compute("pairwise", original, "--metric", metric, "--condensed", ranks=ranks)
    assert_same_bits(condensed.values, squareform(values))


@pytest.mark.parametrize(
    ("rows", "ranks", "memory"),
    [(0, 1, "1G"), (1, 2, "1G"), (2, 3, "1G"), (5, 6, "1G"), (700, 1, "1G"), (700, 3, "300K")],
)
@pytest.mark.on_gpu(rows=[700])
def test_condensed_is_pdist(rb, rng, rows, ranks, memory):
    x = rng.integers(-99, 99, size=(rows, 90)).astype("i1")
    options = ["--condensed", "--metric", "cityblock", "--memory", memory]
    result = rb.compute("pairwise", x, *options, ranks=ranks)
    assert_same_bits(result.values, pdist(x, "cityblock") if rows else np.zeros(0))
    assert result.report["bytes"]["written"] == result.values.nbytes


@pytest.mark.parametrize("ranks", [1, 3])
def test_published_sift_neighbours(rb, public_data, ranks):
    path = public_data / "answers/flann_sift10K_byte.h5"
    values = rb.compute("pairwise", f"{path}:/query", f"{path}:/dataset", ranks=ranks).values
    with h5py.File(path) as file:
        assert np.array_equal(values, cdist(file["query"][...], file["dataset"][...]))
        published = np.take_along_axis(values, file["match"][:, :10].astype(int), axis=1)
    assert np.array_equal(np.sort(values, axis=1)[:, :10], published)
