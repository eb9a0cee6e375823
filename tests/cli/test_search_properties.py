"""--top and --within equal what /D implies, bit for bit, whatever the data and the plan."""

import numpy as np
import pytest
from distances import FILTERED, assert_pairs, assert_top, pairs_within
from program import any_grid


def clustered(rng, shape):
    centres = rng.normal(size=(7, shape[1]))
    return centres[np.sort(rng.integers(0, 7, shape[0]))] + rng.normal(size=shape) / 2


def duplicated(rng, shape):
    x = rng.normal(size=shape)
    x[rng.random(shape[0]) < 0.3] = x[0]
    return x[rng.integers(0, shape[0], shape[0])]


def spoilt(rng, shape):
    x = rng.normal(size=shape)
    for factor in [0, 1e-25, 1e4, 1e6, 1e25, np.inf, np.nan]:
        x[rng.integers(0, shape[0], 2)] *= factor
    return x


def halfway(rng, shape):
    """Entries that float16 rounds by as much as it can, and often all one way."""
    ways = rng.choice([0.999, 1.001], (shape[0], 1))
    return rng.choice([-1, 1], shape, p=[0.02, 0.98]) * (
        1 + 2.0**-11 * ways + 2.0**-10 * rng.integers(0, 2, shape)
    )


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "clustered": clustered,
    "duplicated": duplicated,
    "offset": lambda rng, shape: rng.normal(size=shape) + rng.choice([10, 1000]),
    "tiny": lambda rng, shape: rng.normal(size=shape) * rng.choice([1e-11, 1e-22, 1e-42]),
    "huge": lambda rng, shape: rng.normal(size=shape) * rng.choice([1e10, 1e19, 1e37]),
    "uneven": lambda rng, shape: (
        rng.normal(size=shape) * np.exp(4 * rng.normal(size=(shape[0], 1)))
    ),
    "sorted": lambda rng, shape: np.cumsum(rng.random(shape), axis=0),
    "spoilt": spoilt,
    "halfway": halfway,
    "i1": lambda rng, shape: rng.integers(-128, 128, shape).astype("i1"),
    "u1": lambda rng, shape: rng.choice([0, 1, 254, 255], shape).astype("u1"),
}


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
        ("far", "euclidean", "direct"),
    ],
)
@pytest.mark.sweep
def test_the_filter_runs_where_it_helps(rb, rng, kind, metric, kernel):
    x = (rng.normal(size=(6000, 200)) + 1e4) if kind == "far" else KINDS[kind](rng, (6000, 200))
    x = x.astype("f4") if x.dtype == "f8" else x
    job = [rb.save(x[::6]), rb.save(x), "--metric", metric]
    result = rb.compute("pairwise", *job, "--top", 10, "--kernel", "filter")
    assert_top(result, rb.compute("pairwise", *job).values, 10, metric)
    assert result.report["kernel"] == kernel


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
