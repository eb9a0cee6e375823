"""cosine and correlation keep their digits between rows that are nearly parallel."""

import numpy as np
import pytest
from distances import assert_pairs, assert_top
from reference import roundoff, wide

pytestmark = pytest.mark.parametrize("metric", ["cosine", "correlation"])


def exact(x, metric):
    x = wide(x)
    if metric == "correlation":
        x = x - x[:, :1]
        x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt((x * x).sum(axis=1, keepdims=True))
    return np.array([((x - row) ** 2).sum(axis=1) / 2 for row in x])


def near_duplicates(rng, groups, rows, cols, gap):
    """Rows of a group differ by `gap` of their length."""
    centres = rng.normal(size=(groups, cols))
    return centres[np.arange(rows) % groups] + gap / 2**0.5 * rng.normal(size=(rows, cols))


def test_the_nearer_of_two_nearly_parallel_rows(rb, metric):
    x = np.array([[1, 0], [1, 2e-4], [1, 1e-4]], "f4")
    if metric == "correlation":
        x = np.hstack([x, -x])
    result = rb.compute("pairwise", x, "--metric", metric, "--top", 1)
    assert result.indices[0, 0] == 2
    assert result.values[0, 0] == pytest.approx(5e-9, rel=1e-6, abs=0)


@pytest.mark.parametrize("groups", [1, 50])
def test_float32_finds_the_neighbours_of_float64(rb, rng, metric, groups):
    x = near_duplicates(rng, groups, 1000, 128, 1e-4).astype("f4")
    want = exact(x, metric) + np.diag([np.inf] * len(x))
    job = [rb.save(x), "--metric", metric]
    top = rb.compute("pairwise", *job, "--top", 5, "--kernel", "filter")
    assert top.report["kernel"] == "filter"
    agrees = np.sort(top.indices) == np.sort(np.argsort(want)[:, :5])
    assert agrees.all(axis=1).mean() >= 0.99

    matrix = rb.compute("pairwise", *job).values
    assert_top(top, matrix, 5, one_operand=True)
    near = rb.compute("pairwise", *job, "--within", 4.5e-9, "--kernel", "filter")
    assert len(near.values) > 1000
    assert_pairs(near, matrix, 4.5e-9, one_operand=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_error_shrinks_with_the_distance(rb, rng, metric, dtype):
    cols = 200
    x = rng.normal(size=cols) + np.logspace(-9, 1, 60)[:, None] * rng.normal(size=(60, cols))
    x[::3] *= rng.uniform(-1e6, 1e6, (20, 1))
    x[1::6] += 1e4
    x[2::6, 0] = 1e7  # the first entry holds nearly all of the spread
    x = x.astype(dtype)
    got, want = rb.compute("pairwise", x, "--metric", metric).values, exact(x, metric)
    u = roundoff(got)
    allowed = (2 * cols + 16) * u * want + 8 * u * np.sqrt(want) + (cols * u) ** 2
    assert (np.abs(got - want) <= allowed).all()
    assert got.max() <= 2
