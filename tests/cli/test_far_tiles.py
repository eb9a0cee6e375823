"""On several ranks, a search among rows in a spatial order leaves out tiles that are far apart."""

import numpy as np
import pytest
from distances import PRUNED, options_for
from long_jobs import KILLED, striking
from reference import assert_same_bits
from scipy.spatial import KDTree

ROWS = 40000
SLOW_LINKS = ["--rates", "link=1M"]


def in_order(x):
    """As a simulation stores its particles: domain by domain."""
    return x[KDTree(np.nan_to_num(x, posinf=9, neginf=-9)).indices]


def points(rng, metric="euclidean"):
    if metric == "haversine":
        return in_order(rng.uniform(-1, 1, (ROWS, 2)) * [np.pi / 2, np.pi])
    x = rng.normal(size=(ROWS, 3 if metric in ("cosine", "correlation") else 2))
    if metric == "correlation":
        x -= x.mean(axis=1, keepdims=True)
    if x.shape[1] == 3:
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    return in_order(x)


def assert_skipped(result):
    assert result.report["bytes"]["sent"] == 0


def assert_alike(result, want):
    assert_same_bits(result.indices, want.indices)
    assert_same_bits(result.values, want.values)


@pytest.mark.on_gpu(metric=["euclidean"])
@pytest.mark.parametrize("metric", PRUNED)
@pytest.mark.sweep
def test_lists_are_those_of_one_rank(rb, metric):
    rng = np.random.default_rng(PRUNED.index(metric))
    x = points(rng, metric).astype(rng.choice(["f4", "f8"]))
    x[rng.integers(0, ROWS, 3)] = np.nan
    x[1000:1300] = x[1000]
    operands = [x] if PRUNED.index(metric) % 2 == 0 else [x[::3], x]
    job = ["pairwise", *map(rb.save, operands), *options_for(metric)]
    if metric in ("sqeuclidean", "chebyshev"):
        job[2:3] = rb.save(x.T, chunks=(1, 500)), "--transpose-b"
    top = rb.compute(*job, "--top", 4)
    radius = float(np.median(top.values[:, 3]))
    near = rb.compute(*job, "--within", radius)
    for mode, want in (("--top", 4), top), (("--within", radius), near):
        result = rb.compute(*job, *mode, *SLOW_LINKS, ranks=int(rng.integers(3, 6)))
        assert_alike(result, want)
        assert_skipped(result)
        warnings = [[n for n in r.stderr.splitlines() if "NaN" in n] for r in (result, want)]
        assert warnings[0] == warnings[1] != []


def test_pairs_at_exactly_the_radius_and_a_part_of_the_rows(cpu):
    x = np.indices((200, 200), "i2").reshape(2, -1).T
    result = cpu.compute("pairwise", x, "--within", 1, "--rows", "9000:", *SLOW_LINKS, ranks=4)
    want = sorted(pair for pair in KDTree(x).query_pairs(1) if pair[0] >= 9000)
    assert result.indices.tolist() == list(map(list, want))
    assert_skipped(result)
    # Each operand is read for its boxes and for the search, and B's borders again.
    assert result.report["bytes"]["read"] < 6 * x.nbytes


def test_clusters_and_bins(cpu, rng):
    job = ["pairwise", cpu.save(points(rng)), "--backend", "cpu", "--force", "--verify"]
    for mode, dataset in ("--within 0.02 --clusters", "cluster"), ("--bins 0:0.05:9", "counts"):
        cpu.run(*job, *mode.split(), "-o", "one.h5")
        cpu.run(*job, *mode.split(), "-o", "all.h5", *SLOW_LINKS, ranks=3)
        assert np.array_equal(cpu.load("all.h5", dataset), cpu.load("one.h5", dataset))


@pytest.mark.parametrize("trouble", ["groups", "outliers", "long lists", "no order"])
def test_where_far_rows_do_matter(cpu, rng, trouble):
    x, options = points(rng), ["--top", 300 if trouble == "long lists" else 2]
    if trouble == "groups":
        options += ["--exclude-same", cpu.save(np.arange(ROWS) // 9000)]
    if trouble == "outliers":
        x[[5, 20000, 30000, 39000]] = [[50, 0], [51, 0], [np.inf, 0], [1e300, 0]]
    job = ["pairwise", cpu.save(rng.permutation(x) if trouble == "no order" else x), *options]
    assert_alike(cpu.compute(*job, *SLOW_LINKS, ranks=4), cpu.compute(*job))


@pytest.mark.parametrize("mode", [("--top", 3), ("--within", 0.02)])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_killed_search_resumes(cpu, rng, mode, ranks):
    job = ["pairwise", cpu.save(points(rng)), *mode]
    want = cpu.compute(*job)
    job += ["--backend", "cpu", "-o", "far.h5", "--resume", "--memory", "3M", *SLOW_LINKS]
    cpu.run(*job, "--checkpoint", 0, status=KILLED, ranks=4, **striking("journaled", 2, SLOW=5000))
    assert "continuing" in cpu.run(*job, ranks=ranks).stderr
    assert np.array_equal(cpu.load("far.h5", "distance"), want.values)


@pytest.mark.parametrize(("rows", "height"), [("0:", ROWS // 2), ("5:6", 100)])
def test_too_few_zones_are_not_looked_over(cpu, rng, rows, height):
    x = points(rng)
    job = [cpu.save(x, chunks=(height, 2), compression="gzip"), "--top", 1, "--rows", rows]
    assert cpu.compute("pairwise", *job, ranks=2).report["bytes"]["read"] < 1.1 * x.nbytes
