"""--bins, against numpy.histogram of the same job's /D."""

import h5py
import numpy as np
import pytest
from distances import options_for


def histogram(rb, *arguments, **launch):
    options = ["-o", "out.h5", "--force", "--no-sync", "--verify", "--backend", rb.backend]
    rb.run("pairwise", *arguments, *options, "--threads", 2, **launch)
    with h5py.File(rb.folder / "out.h5") as file:
        assert set(file) == {"counts", "edges"}
        assert (file["counts"].dtype, file["edges"].dtype) == (np.int64, np.float64)
        return file["counts"][...], file["edges"][...]


def assert_histogram(got, values, low, high, bins):
    edges = np.linspace(low, high, bins + 1, dtype=values.dtype)
    assert np.array_equal(got[1], edges)
    assert np.array_equal(got[0], np.histogram(values, edges)[0])
    assert got[0].any()


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("memory", ["1G", "300K"])
@pytest.mark.on_gpu(ranks=[1, 3, 5])
def test_one_operand_counts_each_pair_once(rb, rng, ranks, memory):
    x = rb.save(rng.normal(size=(700, 40)).astype("f4"))
    values = rb.compute("pairwise", x, "--condensed", verify=False).values
    got = histogram(rb, x, "--bins", "7:11.1:37", "--memory", memory, ranks=ranks)
    assert_histogram(got, values, 7, 11.1, 37)


@pytest.mark.parametrize("kernel", ["direct", "filter"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("metric", "low", "high"), [("cosine", 0, 0.3), ("dot", 9, 40), ("dot", -9, 9)]
)
def test_two_operands(rb, rng, kernel, dtype, metric, low, high):
    a, b = (rb.save(rng.normal(size=(rows, 16)).astype(dtype)) for rows in (300, 2100))
    values = rb.compute("pairwise", a, b, *options_for(metric), verify=False).values
    options = [*options_for(metric), "--kernel", kernel, "--bins", f"{low}:{high}:20"]
    assert_histogram(histogram(rb, a, b, *options), values, low, high, 20)


@pytest.mark.parametrize(
    ("low", "high", "bins"),
    [(0, 12, 12), (2, 7, 1), (0, 1, 10), (0.1, 0.7, 6), (0, 13, 20000), (1, 1.000001, 9000)],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.on_gpu(dtype=["f4"])
def test_values_on_the_edges(rb, rng, low, high, bins, dtype):
    tenths = np.concatenate([np.arange(121) / 10, [1.0000001, 1.0000005, np.nan, np.inf]])
    a, b = np.zeros((5, 1), dtype), rng.permutation(np.tile(tenths, 3)).astype(dtype)[:, None]
    got = histogram(rb, a, b, "--metric", "cityblock", "--bins", f"{low}:{high}:{bins}")
    assert_histogram(got, np.tile(b[np.isfinite(b)], 5), low, high, bins)


@pytest.mark.parametrize(("high", "bins"), [(1, 10), (0.3, 3)])
def test_an_edge_admits_what_the_same_radius_does(rb, rng, high, bins):
    job = [rb.save(rng.integers(0, 2, (200, 10)).astype("f4")), "--metric", "hamming"]
    values = rb.compute("pairwise", *job, "--condensed").values
    counts, edges = histogram(rb, *job, "--bins", f"0:{high}:{bins}")
    want = np.histogram(values, bins, (0, high))
    assert np.array_equal(counts, want[0])
    assert np.array_equal(edges, want[1])
    assert counts.sum() == rb.count(*job, "--within", high)


@pytest.mark.parametrize("rows", [0, 1])
def test_no_pairs_give_zeros(cpu, rows):
    counts, edges = histogram(cpu, np.ones((rows, 3)), "--bins", "0:1:2", ranks=2)
    assert (counts.tolist(), edges.tolist()) == ([0, 0], [0, 0.5, 1])


def test_a_dry_run_predicts(rb, rng):
    job = ["pairwise", rng.random((500, 9)), "--bins", "0:1:9", "--backend", rb.backend]
    done = rb.run(*job, "-o", "out.h5", "--dry-run")
    assert "by a model" in done.stdout
    assert "warning" not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("100", "LO:HI:N"),
        ("0:1", "LO:HI:N"),
        ("0,1,10", "LO:HI:N"),
        (":1:10", "LO:HI:N"),
        ("0:1:0", "N must be"),
        ("0:1:0.1", "N must be"),
        ("0:1:1000001", "1000000"),
        ("1:1:10", "less than HI"),
        ("2:1:10", "less than HI"),
        ("0:inf:10", "finite"),
        ("nan:1:10", "finite"),
        ("1:1.000000000000001:100", "narrow"),
        ("0:1:10 --rows 0:2", "--rows"),
        ("0:1:10 --within 1", "exclude each other"),
        ("0:1:10 --top 1", "exclude each other"),
        ("0:1:10 --where i<j", "exclude each other"),
    ],
)
def test_a_bad_request_names_the_cause(cpu, words, cause):
    job = ["pairwise", np.eye(3), "-o", "out.h5", "--bins", *words.split()]
    assert cause in cpu.refuse(*job, status=2)
