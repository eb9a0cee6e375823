"""--clusters, against SciPy's connected components of the same job's /D."""

import h5py
import numpy as np
import pytest
from distances import components, options_for


def clusters(rb, *arguments, **launch):
    options = ["-o", "out.h5", "--force", "--no-sync", "--verify", "--backend", rb.backend]
    rb.run("pairwise", *arguments, "--clusters", *options, "--threads", 2, **launch)
    labels = rb.load("out.h5", "cluster")
    assert labels.dtype == np.int64
    return labels


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("memory", ["1G", "300K"])
@pytest.mark.on_gpu(ranks=[1, 3, 5])
def test_near_the_radius_at_which_all_join(rb, rng, ranks, memory):
    x = rb.save(rng.random((1500, 2)).astype("f4"))
    want = components(rb.compute("pairwise", x, verify=False).values <= np.float32(0.028))
    assert 20 < len(set(want)) < 500
    assert np.array_equal(clusters(rb, x, "--within", 0.028, "--memory", memory, ranks=ranks), want)


@pytest.mark.parametrize("kernel", ["direct", "filter"])
@pytest.mark.parametrize(("metric", "radius"), [("cosine", 0.01), ("sqeuclidean", 1), ("dot", 40)])
@pytest.mark.parametrize("largest", [3, 1400, 2900])
@pytest.mark.on_gpu(metric=["cosine", "dot"])
def test_copies_of_all_numbers(rb, rng, kernel, metric, radius, largest):
    originals = rng.normal(size=(700, 32))
    which = rng.permutation(np.r_[np.zeros(largest, int), rng.integers(0, 700, 3000 - largest)])
    values = (originals[which] + rng.normal(0, 0.01, (3000, 32))).astype("f4")
    values[17] = np.nan
    x = rb.save(values)
    matrix = rb.compute("pairwise", x, *options_for(metric), verify=False).values
    want = components(matrix >= radius if metric == "dot" else matrix <= np.float32(radius))
    got = clusters(rb, x, *options_for(metric), "--within", radius, "--kernel", kernel)
    assert np.array_equal(got, want)


def test_a_long_chain_in_any_order(rb, rng):
    places = rng.permutation(6000.0 + np.arange(6000))[:, None]
    assert not clusters(rb, places, "--within", 1, ranks=2).any()
    assert np.array_equal(clusters(rb, places, "--within", 0.99), np.arange(6000))


def test_equal_rows_leave_no_pairs_anywhere(rb):
    """Their 2e10 pairs would outlast the test's patience, and fill a disk."""
    labels = clusters(rb, np.ones((200000, 8), "f4"), "--within", 0, "--memory", "64M")
    assert labels.shape == (200000,)
    assert not labels.any()


@pytest.mark.parametrize("rows", [0, 1])
def test_hardly_any_rows(cpu, rows):
    assert clusters(cpu, np.ones((rows, 3)), "--within", 1, ranks=2).tolist() == [0] * rows


def test_the_labels_are_exported_with_the_names(cpu):
    (cpu.folder / "t.csv").write_text("id,x\nann,0\nbob,5\ncy,1\n")
    cpu.run("import", "t.csv", "-o", "t.h5")
    clusters(cpu, "t.h5", "--within", 1)
    with h5py.File(cpu.folder / "out.h5") as file:
        assert set(file) == {"cluster", "row_names"}
    assert cpu.run("export", "out.h5", "-o", "-").stdout == '"ann",0\n"bob",1\n"cy",0\n'


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([np.eye(3), "--within", 1], "one operand"),
        ([], "--within"),
        (["--within", 1, "--rows", "0:2"], "--rows"),
        (["--within", 1, "--count"], "exclude each other"),
        (["--where", "i < j"], "exclude each other"),
    ],
)
def test_a_bad_request_names_the_cause(cpu, words, cause):
    job = ["pairwise", np.eye(3), *words, "--clusters", "-o", "out.h5"]
    assert cause in cpu.refuse(*job, status=2)
