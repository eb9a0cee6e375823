"""--top and --within equal what /D implies, bit for bit, whatever the data and the plan."""

import numpy as np
import pytest
from distances import FILTERED, assert_pairs, assert_top, pairs_within
from families import KINDS
from program import any_grid


def random_job(rng, kind):
    rows, split = int(rng.integers(900, 1500)), int(rng.integers(1, 400))
    x = KINDS[kind](rng, (rows, int(rng.choice([1, 3, 20, 65, 130]))))
    if x.dtype == "f8":
        x = x.astype(rng.choice(["f4", "f8"]))
    order = rng.permutation(rows)
    operands = [x] if rng.random() < 0.5 else [x[order[:split]], x[np.sort(order[split:])]]
    first = int(rng.integers(0, len(operands[0]))) if rng.random() < 0.3 else 0
    return operands, first


@pytest.mark.parametrize("metric", FILTERED)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.on_gpu(metric=["euclidean", "dot"])
@pytest.mark.sweep
def test_lists_are_what_the_matrix_implies(rb, metric, kind):
    rng = np.random.default_rng([FILTERED.index(metric), list(KINDS).index(kind)])
    operands, first = random_job(rng, kind)
    job = [*map(rb.save, operands), "--metric", metric, "--rows", f"{first}:"]
    job += ["--dtype", rng.choice(["f32", "f64"])] if rng.random() < 0.3 else []
    matrix = rb.compute("pairwise", *job).values
    about = {"one_operand": len(operands) == 1, "first_row": first}

    def search(*mode):
        kernel = rng.choice(["filter", "filter", "filter", "direct"])
        plan = ["--kernel", kernel, "--memory", rng.choice(["1G", "1G", "3M", "600K"])]
        ranks = int(rng.choice([1, 1, 1, 2, 3, 4]))
        return [*job, *mode, *plan, *any_grid(rng, ranks, has_layers=False)], {"ranks": ranks}

    top = int(rng.choice([1, 5, 40]))
    words, launch = search("--top", top)
    assert_top(rb.compute("pairwise", *words, **launch), matrix, top, metric, **about)

    values = np.sort(matrix[~np.isnan(matrix)])[:: -1 if metric == "dot" else 1]
    radius = float(values[int(len(values) * rng.choice([0.002, 0.02, 0.2]))]) if len(values) else 1
    words, launch = search("--within", radius)
    assert_pairs(rb.compute("pairwise", *words, **launch), matrix, radius, metric, **about)
    if rb.backend == "cpu":
        assert rb.count(*words, **launch) == len(pairs_within(matrix, radius, metric, **about)[1])


@pytest.mark.parametrize(
    ("kind", "metric", "kernel"),
    [
        ("normal", "sqeuclidean", "filter"),
        ("normal", "correlation", "filter"),
        ("clustered", "euclidean", "filter"),
        ("spoilt", "cosine", "filter"),
        ("u1", "dot", "filter"),
        ("spoilt", "euclidean", "direct+filter"),
        ("duplicated", "cosine", "direct+filter"),
        ("far", "euclidean", "filter"),
        ("far", "cosine", "filter"),
    ],
)
@pytest.mark.sweep
def test_the_filter_runs_where_it_helps(rb, rng, kind, metric, kernel):
    x = KINDS[kind](rng, (6000, 200))
    x = x.astype("f4") if x.dtype == "f8" else x
    job = [rb.save(x[::6]), rb.save(x), "--metric", metric]
    result = rb.compute("pairwise", *job, "--top", 10, "--kernel", "filter")
    assert_top(result, rb.compute("pairwise", *job).values, 10, metric)
    assert result.report["kernel"] == kernel


@pytest.mark.parametrize(("metric", "noise"), [("euclidean", 0), ("cosine", 0), ("cosine", 1e-7)])
def test_a_centre_among_copies_does_not_cost_other_rows_the_filter(rb, rng, metric, noise):
    a, b = rng.normal(size=(2, 6000, 100)).astype("f4")
    b[rng.random(6000) < 0.9] = 3 * b[0] + noise * rng.normal(size=100).astype("f4")
    b[::2] *= 1 + noise
    job = [rb.save(a[:500]), rb.save(b), "--metric", metric]
    result = rb.compute("pairwise", *job, "--top", 3, "--kernel", "filter")
    assert_top(result, rb.compute("pairwise", *job).values, 3, metric)
    assert "filter" in result.report["kernel"]


@pytest.mark.parametrize("places", [2, 5])
def test_far_places_get_centres_of_their_own(rb, rng, places):
    x = (rng.normal(size=(6000, 200)) + 1e4 * rng.integers(0, places, (6000, 1))).astype("f4")
    job = [rb.save(x[::6]), rb.save(x)]
    result = rb.compute("pairwise", *job, "--top", 10, "--kernel", "filter")
    assert_top(result, rb.compute("pairwise", *job).values, 10)
    assert result.report["kernel"] == "filter"


def test_rows_with_many_ties_get_longer_lines(rb, rng):
    a, b = rng.normal(size=(1500, 24)), rng.normal(size=(100000, 24))
    a[:99], b[rng.permutation(100000)[:700]] = b[0], b[0]
    job = ["pairwise", rb.save(a), rb.save(b), "--top", 3, "--kernel"]
    result = rb.compute(*job, "filter")
    assert np.array_equal(result.indices, rb.compute(*job, "direct").indices)
    assert result.report["kernel"] == "filter"


def test_the_filter_tells_close_points_apart(rb, rng):
    x = (rng.random((20000, 2)) + 1).astype("f4")
    job = [rb.save(x[::50]), rb.save(x)]
    result = rb.compute("pairwise", *job, "--top", 3, "--kernel", "filter")
    assert_top(result, rb.compute("pairwise", *job).values, 3)
    assert result.report["kernel"] == "filter"


def test_the_filter_with_many_blocks_of_rows_for_one_thread(cpu, rng):
    job = [cpu.save(rng.normal(size=(rows, 24))) for rows in (2049, 2563)]
    matrix = cpu.compute("pairwise", *job).values
    job += ["--kernel", "filter", "--threads", 1]
    top, near = (cpu.compute("pairwise", *job, *mode) for mode in [("--top", 5), ("--within", 4)])
    assert_top(top, matrix, 5)
    assert_pairs(near, matrix, 4, "euclidean")
    assert top.report["kernel"] == near.report["kernel"] == "filter"
