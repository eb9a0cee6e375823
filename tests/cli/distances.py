"""Each metric from SciPy or NumPy, and the lists that a matrix of distances implies."""

import numpy as np
from reference import assert_same_bits
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

# As the words that follow --metric.
ANY_DATA = [
    *["euclidean", "sqeuclidean", "cityblock", "chebyshev", "minkowski --p 3", "minkowski --p 0.5"],
    *["cosine", "correlation", "canberra", "braycurtis", "jensenshannon"],
    *["hamming", "jaccard", "dice", "dot"],
]
FILTERED = ["euclidean", "sqeuclidean", "cosine", "correlation", "dot"]
CODED = ["euclidean", "sqeuclidean", "dot", "cityblock", "hamming", "jaccard", "dice", "bits"]
PRUNED = [*FILTERED[:4], "cityblock", "chebyshev", "minkowski --p 3", "haversine"]


def options_for(metric):
    return ["--metric", *metric.split()]


def haversine(a, b):
    (lat_a, lon_a), (lat_b, lon_b) = a.T[:, :, None], b.T[:, None, :]
    along = np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    return 2 * np.arcsin(np.sqrt(np.sin((lat_a - lat_b) / 2) ** 2 + along))


def expected(a, b, metric):
    name, *power = metric.split()
    if name == "bits":
        return np.unpackbits((a[:, None] ^ b.astype(a.dtype)).view("u1"), axis=2).sum(axis=2)
    a, b = a.astype(float), b.astype(float)
    if name in ("jaccard", "dice"):
        a, b = a != 0, b != 0
    if name == "haversine":
        return haversine(a, b)
    if name == "dot":
        return a @ b.T
    return cdist(a, b, name, **({"p": float(power[1])} if power else {}))


def assert_top(result, matrix, top, metric="euclidean", *, one_operand=False, first_row=0):
    sign = -1 if metric == "dot" else 1
    keys = sign * matrix
    if one_operand:
        keys[np.arange(len(keys)), first_row + np.arange(len(keys))] = np.nan
    keys = np.pad(keys, [(0, 0), (0, top)], constant_values=np.nan)
    index = np.argsort(keys, axis=1, kind="stable")[:, :top]
    keys = np.take_along_axis(keys, index, axis=1)
    assert_same_bits(result.indices, np.where(np.isnan(keys), -1, index))
    assert_same_bits(result.values, sign * np.where(np.isnan(keys), np.inf, keys))


def pairs_within(matrix, radius, metric="euclidean", *, one_operand=False, first_row=0):
    with np.errstate(over="ignore"):
        radius = matrix.dtype.type(radius)
    kept = matrix >= radius if metric == "dot" else matrix <= radius
    if one_operand:
        kept = np.triu(kept, 1 + first_row)
    return np.argwhere(kept) + np.array([first_row, 0]), matrix[kept]


def assert_pairs(result, *job, **options):
    pairs, values = pairs_within(*job, **options)
    assert_same_bits(result.indices, pairs)
    assert_same_bits(result.values, values)


def components(is_linked):
    """For each row, the lowest row of its connected component."""
    labels = connected_components(np.triu(is_linked, 1), directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]
