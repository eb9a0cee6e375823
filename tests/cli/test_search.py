"""--top, --within and --count, on small cases whose answers are known."""

import h5py
import numpy as np
import pytest
from distances import ANY_DATA, assert_pairs, assert_top, options_for
from scipy.spatial.distance import cdist

# Each case runs as it is, and once more among so many far rows that the filter has work to do.
SMALL = [(0, 1), (0, 2), (0, 3), (0, 6), (600, 1)]
small_and_padded = pytest.mark.parametrize(("padding", "ranks"), SMALL)


def padded(rows, padding, dtype="f8"):
    rows = np.array(rows, dtype).reshape(len(rows), -1)
    far = np.repeat(1e5 + 100 * np.arange(padding), rows.shape[1]).reshape(padding, rows.shape[1])
    return np.vstack([rows, far.astype(dtype)])


def kernel_for(padding):
    return ["--kernel", "filter" if padding else "auto"]


@small_and_padded
@pytest.mark.on_gpu(ranks=[1, 3])
def test_top_with_duplicates(rb, padding, ranks):
    x = padded([[1, 5], [1, 5], [7, 3], [9, 6], [10, 1]], padding)
    result = rb.compute("pairwise", x, "--top", 2, *kernel_for(padding), ranks=ranks)
    assert result.indices[:5].tolist() == [[1, 2], [0, 2], [3, 4], [2, 4], [2, 3]]


@small_and_padded
@pytest.mark.on_gpu(ranks=[1])
def test_ties_go_to_the_lowest_index(rb, padding, ranks):
    b = padded([1, -1, 1, -1], padding)
    result = rb.compute(
        "pairwise", np.zeros((1, 1)), b, "--top", 3, *kernel_for(padding), ranks=ranks
    )
    assert result.indices.tolist() == [[0, 1, 2]]


@small_and_padded
@pytest.mark.on_gpu(ranks=[1])
def test_far_from_the_origin_in_every_mode(rb, padding, ranks):
    x, kernel = padded([-10000, 10000, 10001], padding, "f4"), kernel_for(padding)
    top = rb.compute("pairwise", x, "--top", 1, *kernel, ranks=ranks)
    assert (top.indices[1, 0], top.values[1, 0]) == (2, 1)
    near = rb.compute("pairwise", x, "--within", 1, *kernel, ranks=ranks)
    assert (near.indices.tolist(), near.values.tolist()) == ([[1, 2]], [1])
    assert rb.compute("pairwise", x, "--condensed", ranks=ranks).values[len(x) - 1] == 1


@small_and_padded
@pytest.mark.on_gpu(ranks=[1])
def test_the_radius_is_inclusive(rb, padding, ranks):
    x, kernel = padded([[0, 0], [3, 4]], padding), kernel_for(padding)
    near = rb.compute("pairwise", x, "--within", 5, *kernel, ranks=ranks)
    assert (near.indices.tolist(), near.values.tolist()) == ([[0, 1]], [5])
    none = rb.compute("pairwise", x, "--within", 4.999, *kernel, ranks=ranks)
    assert (none.indices.shape, none.values.shape) == ((0, 2), (0,))


def test_ranks_without_pairs_do_not_hang(rb):
    x = np.array([[0.0], [0], [10], [20]])
    assert rb.compute("pairwise", x, "--within", 0, ranks=4).indices.tolist() == [[0, 1]]
    assert rb.count(x, "--within", 0, ranks=4) == 1


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.on_gpu(ranks=[1])
def test_any_k(rb, ranks):
    b = np.arange(5000.0)[:, None]
    result = rb.compute("pairwise", np.zeros((1, 1)), b, "--top", 4097, ranks=ranks)
    assert result.indices.tolist() == result.values.tolist() == [list(range(4097))]


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.on_gpu(ranks=[2])
def test_a_list_far_larger_than_memory(rb, ranks):
    result = rb.compute(
        "pairwise", np.ones((3000, 2)), "--within", 0, "--memory", "1M", ranks=ranks
    )
    assert np.array_equal(result.indices, np.transpose(np.triu_indices(3000, 1)))
    assert result.values.shape == (4498500,)
    assert not result.values.any()
    assert all(rank["peak_host_bytes"] <= 2**20 for rank in result.report["per_rank"])
    assert {path.name for path in rb.folder.iterdir()} == {"in1.h5", "out.h5", "report.json"}


def test_a_stripe_of_many_runs_is_merged(cpu, rng):
    a, b = rng.random((40, 3)), rng.random((60000, 3))
    matrix = cpu.compute("pairwise", a, b).values
    assert_pairs(cpu.compute("pairwise", a, b, "--within", 0.5, "--memory", "120K"), matrix, 0.5)


@pytest.mark.parametrize(("metric", "worst"), [("euclidean", np.inf), ("dot", -np.inf)])
def test_missing_places_and_nan(rb, metric, worst):
    x = np.array([[1], [np.nan], [3], [worst]])
    result = rb.compute("pairwise", x, "--top", 300, "--metric", metric)
    assert result.indices[:, :3].tolist() == [[2, 3, -1], [-1] * 3, [0, 3, -1], [0, 2, -1]]
    assert (result.indices[:, 3:] == -1).all()
    assert (result.values[:, 1:] == worst).all()
    assert "1 row with NaN (row 1)" in result.stderr
    assert "1 row with an infinite value (row 3)" in result.stderr
    assert rb.count(x, "--within", worst, "--metric", metric) == 3


def test_the_radius_is_rounded_to_the_result(cpu):
    x = np.array([[0], [0.1]], "f4")  # which is a little more than 0.1
    assert cpu.count(x, "--within", 0.1) == 1
    assert cpu.count(x, "--within", 0.1, "--dtype", "f64") == 0


def test_naming_an_operand_twice_makes_it_two(cpu):
    x = cpu.save(np.array([[0.0], [1]]))
    assert cpu.compute("pairwise", x, x, "--top", 1).indices.tolist() == [[0], [1]]
    assert cpu.count(x, x, "--within", 1) == 4


@pytest.mark.parametrize("shapes", [[(0, 2), (3, 2)], [(3, 2), (0, 2)], [(3, 0), (2, 0)]], ids=str)
def test_empty_operands(rb, shapes):
    a, b = map(np.ones, shapes)
    matrix = np.zeros((len(a), len(b)))
    assert_top(rb.compute("pairwise", a, b, "--top", 3), matrix, 3)
    assert_pairs(rb.compute("pairwise", a, b, "--within", 0), matrix, 0)


@pytest.mark.parametrize("metric", [*ANY_DATA, "bits", "haversine"])
@pytest.mark.on_gpu(metric=["minkowski --p 3", "braycurtis", "bits", "haversine"])
def test_every_metric_searches(rb, rng, metric):
    x = rng.integers(0, 4, (300, 2 if metric == "haversine" else 400)).astype("u1")
    options = [*options_for(metric), "--dtype", "f32", *["--degrees"] * (metric == "haversine")]
    matrix = rb.compute("pairwise", x, *options).values
    radius = np.quantile(matrix, 0.9 if metric == "dot" else 0.1)
    top = rb.compute("pairwise", x, *options, "--top", 7)
    assert_top(top, matrix, 7, metric, one_operand=True)
    near = rb.compute("pairwise", x, *options, "--within", float(radius), "--memory", "150K")
    assert_pairs(near, matrix, radius, metric, one_operand=True)


def test_one_operand_uses_the_symmetry(rb, rng):
    """A GPU's patches are larger, and it takes more rows to have several."""
    x = rng.integers(0, 9, (900 if rb.backend == "cpu" else 4500, 70)).astype("u1")
    result = rb.compute("pairwise", x, "--metric", "cityblock", "--top", 40)
    assert_top(result, cdist(x, x, "cityblock"), 40, one_operand=True)


@pytest.mark.parametrize(("ranks", "kernel"), [(1, "filter"), (1, "direct"), (3, "auto")])
def test_published_sift_neighbours(rb, public_data, ranks, kernel):
    path = public_data / "answers/flann_sift10K_byte.h5"
    options = ["--top", 10, "--kernel", kernel]
    result = rb.compute("pairwise", f"{path}:/query", f"{path}:/dataset", *options, ranks=ranks)
    with h5py.File(path) as file:
        matrix, published = cdist(file["query"][...], file["dataset"][...]), file["match"][:, :10]
    assert np.array_equal(result.values, np.take_along_axis(matrix, published.astype(int), axis=1))
    assert_top(result, matrix, 10)
    assert kernel in ("auto", result.report["kernel"])


def test_count_writes_nothing_even_with_an_output(cpu):
    done = cpu.run("pairwise", np.ones((3, 1)), "--within", 0, "--count", "-o", "d.h5")
    assert done.stdout == "3\n"
    assert "d.h5 is not written" in done.stderr
    assert not (cpu.folder / "d.h5").exists()


def test_a_full_disk_leaves_nothing_of_a_list(cpu):
    launch = {"ranks": 2, "shim": "faults", "env": {"FAULT": "full-disk", "FAULT_RANK": 1}}
    message = cpu.refuse("pairwise", np.ones((300, 1)), "--within", 0, "-o", "d.h5", **launch)
    assert "No space left" in message
