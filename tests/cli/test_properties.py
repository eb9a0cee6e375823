"""Seeded random jobs: any shape, type, layout, rank count, split, cap and range of rows."""

import numpy as np
import pytest
from program import any_grid
from reference import assert_distances, assert_outer, assert_product

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8", ">i2"]


def random_matrix(rng, shape):
    dtype = np.dtype(rng.choice(TYPES))
    if dtype.kind == "f":
        return (rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape)).astype(dtype)
    return rng.integers(0 if dtype.kind == "u" else -100, 100, shape).astype(dtype)


def stored(rb, rng, values, flag=None):
    """The operand in a random layout, and turned if there is a flag to turn it back."""
    turns = flag and rng.random() < 0.5
    values = values.T if turns else values
    layout = {}
    if rng.random() < 0.5:
        layout["chunks"] = tuple(int(rng.integers(1, min(side, 48) + 1)) for side in values.shape)
        layout["compression"] = "gzip" if rng.random() < 0.6 else None
        layout["shuffle"] = rng.random() < 0.5
    return [rb.save(values, **layout), *([flag] if turns else [])]


def random_run(rng):
    m, n, k = (int(rng.integers(1, rng.choice([8, 300, 300]))) for _ in range(3))
    rows = slice(0, m)
    options = ["--memory", rng.choice(["500K", "1M", "1G"]), "--dtype", rng.choice(["f32", "f64"])]
    if rng.random() < 0.3:
        rows = slice(*sorted(rng.integers(0, m + 1, 2)))
        options += ["--rows", f"{rows.start}:{rows.stop}"]
    return (m, n, k * int(rng.choice([1, 4]))), rows, options, int(rng.choice([1, 2, 3, 4, 4, 6]))


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.on_gpu(seed=range(7))
def test_matmul(rb, seed):
    rng = np.random.default_rng([1, seed])
    (m, n, k), rows, options, ranks = random_run(rng)
    a, b, init = (random_matrix(rng, shape) for shape in [(m, k), (k, n), (m, n)])
    options += [*any_grid(rng, ranks, has_layers=True), "--alpha", 3, "--beta", -2]
    options += [
        "--kernel",
        rng.choice(["auto", "tiled", "naive"]),
        "--init",
        *stored(rb, rng, init),
    ]
    operands = stored(rb, rng, a, "--transpose-a") + stored(rb, rng, b, "--transpose-b")
    values = rb.compute("matmul", *operands, *options, ranks=ranks).values
    assert_product(values, a[rows], b, 3, -2 * init[rows].astype(float))


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.on_gpu(seed=range(12))
def test_outer(rb, seed):
    rng = np.random.default_rng([2, seed])
    (m, _, k), rows, options, ranks = random_run(rng)
    x, weights, init = (random_matrix(rng, shape) for shape in [(m, k), (k,), (m, m)])
    center = rng.random() < 0.3
    options += [*any_grid(rng, ranks, has_layers=True), "--kernel", rng.choice(["blas", "int8"])]
    options += ["--weights", *stored(rb, rng, weights), "--shift", 0.3]
    options += ["--init", *stored(rb, rng, init), *(["--center"] if center else [])]
    values = rb.compute("outer", *stored(rb, rng, x, "--transpose"), *options, ranks=ranks).values
    assert_outer(values, x, weights, 0.3, init.astype(float), center, rows)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.on_gpu(seed=range(7))
def test_pairwise(rb, seed):
    rng = np.random.default_rng([3, seed])
    (m, n, k), rows, options, ranks = random_run(rng)
    a = b = random_matrix(rng, (m, k))
    operands = stored(rb, rng, a, "--transpose-a")
    if rng.random() < 0.5:
        b = random_matrix(rng, (n, k))
        operands += stored(rb, rng, b, "--transpose-b")
    metric = rng.choice(["euclidean", "cityblock"])
    values = rb.compute("pairwise", *operands, *options, "--metric", metric, ranks=ranks).values
    assert_distances(values, a[rows], b, metric)
