"""Each metric's values, and its rules for NaN, zero rows and extreme data."""

import h5py
import numpy as np
import pytest
from distances import ANY_DATA, expected, options_for
from reference import assert_same_bits, roundoff, wide

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
SCALE_FREE = ["cosine", "correlation", "canberra", "braycurtis", "jensenshannon"]


def sample(rng, shape, dtype, metric):
    """A third of the entries are zeros, and many others are equal."""
    has_sign = dtype[0] != "u" and metric != "jensenshannon"
    values = rng.integers(-9 * has_sign, 10, shape) * (rng.random(shape) < 0.7)
    if dtype[0] == "f":
        return (values * rng.choice([1, rng.random()], shape)).astype(dtype)
    return values.astype(dtype)


def assert_close(got, want, metric, depth):
    size = 1 if metric in ("cosine", "correlation", "jensenshannon") else np.abs(want)
    if metric == "dot":
        size = 81 * depth
    allowed = (4 * depth + 16) * roundoff(got) * size
    assert got.shape == want.shape
    assert (np.abs(got - want) <= allowed).all()


@pytest.mark.parametrize("metric", ANY_DATA)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.on_gpu(dtype=["f4", "i2"])
def test_against_scipy(rb, rng, metric, dtype):
    a, b = sample(rng, (150, 37), dtype, metric), sample(rng, (135, 37), dtype, metric)
    result = rb.compute("pairwise", a, b, *options_for(metric))
    assert result.values.dtype == ("f4" if dtype in ("f2", "f4") else "f8")
    assert_close(result.values, expected(a, b, metric), metric, 37)
    assert "warning" not in result.stderr


@pytest.mark.parametrize("metric", ANY_DATA)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.on_gpu(dtype=["f4"])
@pytest.mark.sweep
def test_bits_do_not_depend_on_the_plan(rb, rng, metric, dtype):
    x = sample(rng, (70, 3001), dtype, metric) * np.linspace(1, 9, 3001, dtype=dtype)
    x[69] = x[0]
    whole = rb.compute("pairwise", x, x, *options_for(metric)).values
    options = [*options_for(metric), "--transpose-a", "--memory", "250K"]
    assert_same_bits(rb.compute("pairwise", x.T, *options, ranks=2).values, whole)
    assert_same_bits(whole, whole.T)
    assert metric == "dot" or whole[0, 69] == whole[5, 5] == 0


@pytest.mark.parametrize("dtype", TYPES[:8])
@pytest.mark.on_gpu(dtype=["i1", "u8"])
def test_bits(rb, rng, dtype):
    info = np.iinfo(dtype)
    a, b = (rng.integers(info.min, info.max, (n, 2003), dtype, True) for n in (70, 45))
    options = ["--metric", "bits", "--transpose-b", "--memory", "300K"]
    values = rb.compute("pairwise", a, b.T.copy(), *options).values
    assert np.array_equal(values, expected(a, b, "bits"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_haversine(rb, rng, dtype):
    places = rng.uniform([-1.5, -3.14], [1.5, 3.14], (200, 2))
    places[1] = places[0] + 1e-6
    places[2:5] = [[0, 0], [0, np.pi], [1e-30, 0]]
    places = places.astype(dtype)
    values = rb.compute("pairwise", places, "--metric", "haversine").values
    want = expected(places, places, "haversine")
    np.testing.assert_allclose(values, want, rtol=max(2 * roundoff(values), 1e-13), equal_nan=False)


def test_degrees(rb, rng):
    cities = np.array([[48.86, 2.35], [51.51, -0.13], [-90, 400]])
    job = ["--metric", "haversine", "--degrees"]
    assert rb.compute("pairwise", cities, *job).values[0, 1] == pytest.approx(0.0539, abs=1e-4)
    a, b = cities.astype("f4"), rng.integers(-90, 91, (2, 9000), dtype="i2")
    values = rb.compute("pairwise", a, b, "--transpose-b", *job, ranks=2).values
    want = expected(np.radians(a.astype(float)), np.radians(b.T.astype(float)), "haversine")
    np.testing.assert_allclose(values, want, rtol=0, atol=1e-7, equal_nan=False)
    assert rb.compute("pairwise", a, *job).values.dtype == "f4"


@pytest.mark.parametrize(
    ("place", "options", "words"),
    [
        ([48.86, 2.35], [], ["row 20000", "latitude 48.86", "beyond a pole", "--degrees"]),
        ([1.35, 103.8], [], ["row 20000", "longitude 103.8", "--degrees"]),
        ([103.8, 1.35], ["--degrees"], ["latitude 103.8", "latitude first"]),
    ],
)
def test_places_that_are_not_on_the_sphere(cpu, place, options, words):
    places = np.vstack([np.zeros((20000, 2)), [place]])
    job = ["pairwise", places[:1], places, "--metric", "haversine", *options, "-o", "d.h5"]
    message = cpu.refuse(*job, ranks=2)
    assert all(word in message for word in words), message


def test_a_longitude_that_comes_first(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["X"], file["col_names"] = np.eye(2), ["Longitude", "Latitude"]
    job = ["pairwise", "in.h5", "--metric", "haversine", "--degrees"]
    assert "latitude first" in cpu.refuse(*job, "-o", "d.h5")
    assert cpu.compute(*job, "--by-position").values[0, 1] > 0


@pytest.mark.parametrize(
    ("p", "same"), [(1, "cityblock"), (2, "euclidean"), ("inf", "chebyshev"), (1e12, "chebyshev")]
)
def test_minkowski_meets_its_neighbours(cpu, rng, p, same):
    x = rng.normal(size=(30, 9)).astype("f4")
    values = cpu.compute("pairwise", x, "--metric", "minkowski", "--p", p).values
    assert_same_bits(values, cpu.compute("pairwise", x, "--metric", same).values)


@pytest.mark.parametrize("metric", ANY_DATA)
@pytest.mark.on_gpu(metric=["chebyshev", "correlation", "jensenshannon", "hamming", "jaccard"])
def test_rows_that_give_nan(rb, metric):
    x = np.array([[1, 2, 4], [0, np.nan, 1], [0, 0, 0], [0, 0, 0], [0.1] * 3, [3, -1, 2]])
    void = {
        "cosine": {2: "2 rows of zeros (the first is row 2)", 3: ""},
        "correlation": {2: "3 rows whose values are all equal", 3: "", 4: ""},
        "jensenshannon": {2: "2 rows of zeros", 3: "", 5: "1 row with a negative value (row 5)"},
    }.get(metric, {}) | {1: "1 row with NaN (row 1)"}
    result = rb.compute("pairwise", x, *options_for(metric), ranks=2)
    is_void = np.isin(np.arange(6), list(void))
    assert np.array_equal(np.isnan(result.values), is_void[:, None] | is_void)
    assert 2 in void or result.values[2, 3] == 0
    assert all(result.stderr.count(words) == 1 for words in void.values() if words)


@pytest.mark.parametrize(("rows", "ranks"), [(4, 1), (4, 2), (4, 3), (4, 5), (140, 1)])
@pytest.mark.on_gpu(ranks=[1])
def test_jaccard_of_zero_rows(rb, rows, ranks):
    x = np.zeros((rows, 3))
    x[2:4] = [[1, 0, 1], [1, 1, 0]]
    values = rb.compute("pairwise", x, "--metric", "jaccard", ranks=ranks).values
    assert (values[0, 1], values[2, 3]) == (0, 2 / 3)


@pytest.mark.parametrize("metric", [*SCALE_FREE, "minkowski --p 3", "minkowski --p 300"])
@pytest.mark.parametrize(
    ("dtype", "exponent"), [("f4", 120), ("f4", -110), ("f8", 1016), ("f8", -1000)]
)
@pytest.mark.on_gpu(exponent=[120], metric=["correlation", "braycurtis", "minkowski --p 300"])
def test_the_ends_of_the_range(rb, rng, metric, dtype, exponent):
    x = rng.uniform(0.01, 1, (20, 300)).astype(dtype)
    headroom = 7 if metric in SCALE_FREE else 0  # up to where a sum of two entries overflows
    values = rb.compute(
        "pairwise", np.ldexp(x, exponent + headroom + 1), *options_for(metric)
    ).values
    if metric not in SCALE_FREE:
        values = np.ldexp(values, -exponent - 1)
    assert_close(values, expected(x, x, metric), metric, 300)


def test_correlation_far_from_the_origin(rb, rng):
    x = rng.integers(0, 99, (20, 50))
    values = rb.compute("pairwise", x + 1e15, "--metric", "correlation").values
    assert_close(values, expected(x, x, "correlation"), "correlation", 50)


def test_jensenshannon_of_close_rows_does_not_cancel(rb, rng):
    x = rng.uniform(1, 2, 64) * rng.uniform(1, 1.0001, (20, 64))
    x = x.astype("f4")
    values = rb.compute("pairwise", x, "--metric", "jensenshannon").values
    assert (np.abs(values - wide(expected(x, x, "jensenshannon"))) <= 2e-7).all()


def test_a_long_count_does_not_stall_in_float32(cpu):
    a = np.ones((1, 2**24 + 64), "f2")
    assert cpu.compute("pairwise", a, 0 * a, "--metric", "hamming", verify=False).values == 1


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--metric cosin", 2, ["euclidean|sqeuclidean", "|dot", "did you mean cosine?"]),
        ("--metric Manhattan", 2, ["did you mean cityblock?"]),
        ("--top 0", 2, ["--top", "at least 1"]),
        ("--top 2.5", 2, ["whole number"]),
        ("--top 99999999999999999", 1, ["no disk holds"]),
        ("--within nan", 2, ["--within", "NaN"]),
        ("--metric minkowski --p 0", 2, ["above 0"]),
        ("--metric minkowski --p nan", 2, ["above 0"]),
        ("--degrees", 2, ["haversine"]),
        ("--p 3", 2, ["minkowski"]),
        ("--metric bits", 1, ["integers", "f64"]),
        ("--metric haversine", 1, ["two columns", "has 3"]),
        ("--count", 2, ["--within"]),
        ("--condensed --rows 0:1", 2, ["--rows"]),
        ("--condensed in1.h5", 2, ["one operand"]),
        ("--top 1 --metric canberra --kernel filter", 2, ["euclidean"]),
    ],
)
def test_bad_input_names_its_cause(cpu, arguments, status, words):
    message = cpu.refuse(
        "pairwise", np.ones((4, 3)), *arguments.split(), "-o", "d.h5", status=status
    )
    assert all(word in message for word in words), message


def test_operands_that_do_not_suit_the_metric(cpu):
    a, b = np.ones((2, 3), "u1"), np.ones((2, 3), "u2")
    assert "stored width" in cpu.refuse("pairwise", a, b, "--metric", "bits", "-o", "d.h5")
    assert "no columns" in cpu.refuse("pairwise", a[:, :0], "--metric", "cosine", "-o", "d.h5")
