"""Searches among few columns, by the k-d tree."""

import re

import numpy as np
import pytest
from distances import PRUNED, assert_pairs, assert_top, components, options_for
from families import KINDS, places
from long_jobs import KILLED, striking
from program import any_grid
from scipy.spatial import KDTree


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sweep
@pytest.mark.on_gpu(kind=["duplicated", "spoilt", "halfway"])
def test_lists_are_what_the_matrix_implies(rb, kind):
    number = list(KINDS).index(kind)
    rng, metric = np.random.default_rng(number), PRUNED[number % len(PRUNED)]
    x = places(rng, 1400) if metric == "haversine" else KINDS[kind](rng, (1400, rng.integers(2, 6)))
    x = x.astype(rng.choice(["f4", "f8"])) if x.dtype == "f8" else x
    operands = [x] if rng.random() < 0.5 else [x[::3], x[100:]]
    job = [*map(rb.save, operands), *options_for(metric)]
    matrix = rb.compute("pairwise", *job, verify=False).values
    radius = float(np.sort(matrix[~np.isnan(matrix)])[20 * len(matrix)])

    def search(*mode):
        ranks = int(rng.choice([1, 2, 4]))
        plan = ["--kernel", "tree", "--memory", rng.choice(["1G", "2M", "600K"])]
        plan += any_grid(rng, ranks, has_layers=False)
        return rb.compute("pairwise", *job, *mode, *plan, ranks=ranks)

    assert_top(search("--top", 6), matrix, 6, one_operand=len(operands) == 1)
    assert_pairs(search("--within", radius), matrix, radius, one_operand=len(operands) == 1)


def test_auto_takes_it_and_agrees_with_scipy(rb, rng):
    x = rng.random((60000 if rb.backend == "cpu" else 400000, 3))
    theirs, saved = KDTree(x), rb.save(x)
    top = rb.compute("pairwise", saved, "--top", 4)
    assert np.array_equal(top.indices, theirs.query(x, 5)[1][:, 1:])
    near = rb.compute("pairwise", saved, "--within", 0.01, "--checkpoint", 1)
    assert near.indices.tolist() == sorted(map(list, theirs.query_pairs(0.01)))
    assert top.report["kernel"] == near.report["kernel"] == "tree"


def test_longitudes_of_very_many_turns(rb, rng):
    """Their differences are rounded, so the formula strays from the places on the sphere."""
    x = rng.normal(size=(900, 2)) * [1e-4, 0.1] + [0, 360] * rng.integers(-(2**38), 2**38, (900, 1))
    job = ["pairwise", rb.save(x), "--metric", "haversine", "--degrees"]
    found = rb.compute(*job, "--top", 3, "--kernel", "tree", verify=False)
    assert_top(found, rb.compute(*job, verify=False).values, 3, one_operand=True)


def test_opposite_rows_are_no_farther_than_2(rb, rng):
    a = rng.normal(size=(300, 7)).astype("f4")
    job = ["pairwise", rb.save(a), rb.save(-a), "--metric", "cosine"]
    matrix = rb.compute(*job).values
    assert_pairs(rb.compute(*job, "--within", 2, "--kernel", "tree"), matrix, 2)


@pytest.mark.parametrize("mode", [["--top", 5], ["--within", 1, "--clusters"]])
def test_a_large_tree_is_built_once(cpu, mode):
    job = ["pairwise", "shape:40000000x3:f32", *mode, "--dry-run", "--backend", "cpu"]
    plan = cpu.run(*job, "--threads", 2, "--memory", "3G").stdout
    assert re.search(r"kernel +tree\ntiles +up to \d{4,} x 40000000,", plan)


@pytest.mark.parametrize("top", [33, 4096])
def test_long_lists(rb, rng, top):
    x = rng.random((40000, 2))
    found = rb.compute("pairwise", x[:99], x, "--top", top, "--kernel", "tree")
    assert np.array_equal(found.indices, KDTree(x).query(x[:99], top)[1])
    assert found.report["kernel"] == "tree"


def test_equal_rows_are_told_apart_by_their_numbers_alone(rb):
    result = rb.compute("pairwise", np.ones((50000, 2), "f4"), "--top", 2, "--kernel", "tree")
    assert result.indices.tolist() == [[1, 2], [0, 2]] + [[0, 1]] * 49998
    assert result.report["kernel"] == "tree"


def test_rows_with_few_many_and_too_many_neighbours(rb, rng):
    spreads = np.repeat([1, 0.01, 0], [2500, 200, 900])[:, None]
    x = rb.save(rng.permutation(rng.normal(size=(3600, 2)) * spreads + 9 * (spreads == 0)))
    matrix, job = rb.compute("pairwise", x, verify=False).values, ["pairwise", x]
    job += ["--kernel", "tree"]
    near = rb.compute(*job, "--within", 0.05)
    assert_pairs(near, matrix, 0.05, one_operand=True)
    assert near.report["kernel"] == "direct+tree"
    assert "the tree stepped aside" in near.stderr

    job += ["--backend", rb.backend, "--force", "--verify", "-o", "out.h5"]
    rb.run(*job, "--within", 0.05, "--clusters")
    assert np.array_equal(rb.load("out.h5", "cluster"), components(matrix <= 0.05))
    for high in 0.05, 30:
        rb.run(*job, "--bins", f"0:{high}:7")
        want = np.histogram(matrix[np.triu_indices(3600, 1)], 7, (0, high))[0]
        assert np.array_equal(rb.load("out.h5", "counts"), want)


@pytest.mark.parametrize("mode", [("--top", 3), ("--within", 0.03)])
def test_a_killed_search_resumes(cpu, rng, mode):
    job = ["pairwise", cpu.save(rng.random((5000, 2))), *mode]
    want = cpu.compute(*job, "--kernel", "direct")
    job += ["--kernel", "tree", "--backend", "cpu", "-o", "tree.h5", "--resume", "--memory", "1M"]
    cpu.run(*job, "--checkpoint", 0, status=KILLED, **striking("journaled", 2, SLOW=5000))
    assert "continuing" in cpu.run(*job, ranks=2).stderr
    assert np.array_equal(cpu.load("tree.h5", "distance"), want.values)


@pytest.mark.parametrize(
    "words", [[], ["--top", 1, "--metric", "dot"], ["--where", "a[0] < b[0]", "--count"]]
)
def test_where_it_cannot_be_asked_for(cpu, words):
    job = ["pairwise", np.ones((3, 2)), "-o", "out.h5", "--kernel", "tree", *words]
    assert "--kernel tree" in cpu.run(*job, status=2).stderr
