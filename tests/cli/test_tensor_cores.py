"""The products by wgmma and by mma.sync, on matrices that give each block a run of tiles."""

import numpy as np
import pytest
from distances import expected, options_for
from reference import assert_product, assert_same_bits

CARDS = pytest.mark.parametrize("shim", [None, "older_gpu"])


def rows_of(rng, kind, shape):
    if kind == "ones":
        return (rng.random(shape) < 0.05).astype("u1")
    if kind[0] == "f":
        return rng.normal(size=shape).astype(kind)
    return rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, endpoint=True)


def compute(gpu, shim, *job):
    result = gpu.compute(*job, shim=shim)
    assert not shim or any(call[2] == "older" for call in gpu.shim_log())
    return result


@CARDS
@pytest.mark.parametrize(
    ("kind", "depth", "metric"),
    [
        ("f4", 9, "euclidean"),
        ("f4", 128, "dot"),
        ("f4", 150, "cosine"),
        ("f4", 400, "euclidean"),
        ("i1", 500, "sqeuclidean"),
        ("u1", 100, "euclidean"),
        ("ones", 2048, "jaccard"),
        ("u1", 700, "bits"),
    ],
)
def test_the_filter(gpu, rng, shim, kind, depth, metric):
    x = rows_of(rng, kind, (33001, depth))
    job = ["pairwise", gpu.save(x), *options_for(metric), "--kernel", "filter"]
    top = compute(gpu, shim, *job, "--top", 5)
    direct = gpu.compute(*job[:-1], "direct", "--top", 5, verify=False)
    assert top.report["kernel"] == "filter"
    assert_same_bits(top.indices, direct.indices)
    assert_same_bits(top.values, direct.values)

    radius = float(np.sort(top.values[:, 4])[-1 if metric == "dot" else 0])
    kept = top.values >= radius if metric == "dot" else top.values <= radius
    pairs = np.column_stack([np.nonzero(kept)[0], top.indices[kept]])
    near = compute(gpu, shim, *job, "--within", radius).indices
    assert set(map(tuple, np.sort(pairs))) <= set(map(tuple, near))
    assert len(near) <= len(pairs) + 99  # for ties with the fifth


@CARDS
@pytest.mark.parametrize(
    ("kind", "depth", "metric"),
    [("i1", 777, "euclidean"), ("u1", 100, "dot"), ("ones", 9000, "dice"), ("u1", 40, "bits")],
)
def test_coded_distances(gpu, rng, shim, kind, depth, metric):
    x = rows_of(rng, kind, (1111, depth))
    want = expected(x[::37], x, metric).astype("f8")
    assert_same_bits(compute(gpu, shim, "pairwise", x, *options_for(metric)).values[::37], want)


@CARDS
@pytest.mark.parametrize(("kind", "depth"), [("f4", 300), ("f8", 1100)])
def test_residues(gpu, rng, shim, kind, depth):
    a, b = rows_of(rng, kind, (2300, depth)), rows_of(rng, kind, (depth, 333))
    result = compute(gpu, shim, "matmul", a, b, "--kernel", "int8")
    assert result.report["kernel"] == "int8"
    assert_product(result.values, a, b)
