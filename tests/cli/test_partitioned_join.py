"""A join whose B is many times larger than --memory."""

import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from long_jobs import leftovers, striking
from reference import assert_same_bits

CAP = ["--memory", "200K", "--threads", 1]


def equal_pairs(a_keys, b_keys):
    """In the order of /pairs."""
    order = np.argsort(b_keys, kind="stable")
    first, end = (np.searchsorted(b_keys[order], a_keys, side) for side in ["left", "right"])
    rows = np.repeat(np.arange(len(a_keys)), end - first)
    within = np.arange(len(rows)) - np.searchsorted(rows, rows)
    return np.transpose([rows, order[first[rows] + within]])


def assert_partitioned(report, a, b):
    """A is read for its keys and for its stripes, and B once by each rank."""
    assert report["bytes"]["read"] == 2 * a.nbytes + report["ranks"] * b.nbytes


def write_rule(rb, text):
    (rb.folder / "test.rule").write_text(text)
    return ["--rule", "test.rule"]


counts_reads = pytest.mark.skipif(
    not Path("/proc/self/io").exists(), reason="Linux does not count reads here"
)


def bytes_read(cpu, pairs, *job):
    """By a join that must find these pairs. Linux counts the reads of the scratch files too."""
    counting = ["sh", "-c", '"$@" && cat /proc/$$/io >&2', "sh"]
    result = cpu.compute("pairwise", *job, *CAP, verify=False, wrapper=counting)
    assert np.array_equal(result.indices, pairs)
    assert result.report["per_rank"][0]["peak_host_bytes"] <= 200 * 1024
    return int(re.search(r"rchar: (\d+)", result.stderr)[1])


@counts_reads
@pytest.mark.parametrize("partners", [1, 4])
def test_the_work_grows_in_step_with_the_rows(cpu, rng, partners):
    """Four times the rows may add a level of merging, but all of B for each stripe would be
    sixteen times the bytes."""

    def work(rows):
        x = rng.integers(rows // partners, size=(rows, 2), dtype="i4")
        return bytes_read(cpu, equal_pairs(x[:, 0], x[:, 1]), x, "--where", "a[0] == b[1]")

    assert work(240_000) <= 6 * work(60_000)


MISSING_KEYS = [
    (-1, "a[0] == b[1] && a[0] != -1"),
    (-1, "b[1] >= 0 && a[0] == b[1]"),
    (-1, "!(a[0] != b[1] || b[1] < 0)"),
    (-1, "(a[0] == b[1]) & (1000000 / (a[0] + 1) != 0)"),
    (np.nan, "a[0] == b[1]"),
    (np.nan, "!(a[0] != b[1]) && a[0] * 0 == b[1] * 0"),
]


def with_missing_keys(rng, rows, missing):
    """A table in which a fifth of the keys are missing, and the pairs of the other keys."""
    x = rng.integers(rows, size=(rows, 2)).astype(type(missing))
    is_missing = rng.random(x.shape) < 0.2
    x[is_missing] = missing
    a, b = (pd.DataFrame({"key": x[:, at]})[~is_missing[:, at]].reset_index() for at in (0, 1))
    pairs = a.merge(b, on="key")[["index_x", "index_y"]]
    return x, pairs.sort_values(["index_x", "index_y"]).to_numpy()


@counts_reads
@pytest.mark.parametrize(("missing", "where"), MISSING_KEYS)
def test_rows_with_a_missing_key_add_no_work(cpu, rng, missing, where):
    x, pairs = with_missing_keys(rng, 60_000, missing)
    full = rng.integers(len(x), size=x.shape).astype(x.dtype)
    usual = bytes_read(cpu, equal_pairs(*full.T), full, "--where", where)
    assert bytes_read(cpu, pairs, x, "--where", where) <= 1.1 * usual


@pytest.mark.parametrize(("missing", "where"), MISSING_KEYS)
def test_missing_keys_in_a_join_in_memory(rb, rng, missing, where):
    x, pairs = with_missing_keys(rng, 5000, missing)
    assert np.array_equal(rb.compute("pairwise", x, "--where", where).indices, pairs)


def test_a_condition_on_one_row_under_an_or_excludes_no_row(rb, rng):
    x = rng.integers(-1, 30, size=(500, 2)).astype("f8")
    x[::7, 1] = np.nan
    where = "a[0] == b[0] && (a[1] > 9 || a[1] == b[1] || b[0] < 0) && !(b[1] < 3)"
    a, b = x.T[:, :, None], x.T[:, None, :]
    kept = (a[0] == b[0]) & ((a[1] > 9) | (a[1] == b[1]) | (b[0] < 0)) & ~(b[1] < 3)
    assert np.array_equal(rb.compute("pairwise", x, "--where", where).indices, np.argwhere(kept))


def test_the_most_keys_and_thousands_of_conditions_on_one_row(cpu, rng):
    x = rng.integers(2000, size=(300, 1)).astype("f8")
    keys = [f"keep a[0] + {n} == b[0] + {n}" for n in range(16)]
    filters = [f"keep {'xy'[n % 2]} - {n}" for n in range(1900)]
    rule = write_rule(cpu, "\n".join(["let x = a[0]", "let y = b[0]", *keys, *filters]))
    kept = (x == x.T) & (x >= 1900)
    assert np.array_equal(cpu.compute("pairwise", x, *rule).indices, np.argwhere(kept))


def test_large_gzip_chunks_are_partitioned_or_refused(cpu, rng):
    """3M is enough to stream B, which would decode each of its chunks thousands of times."""
    x = rng.integers(3_000_000, size=(3_000_000, 2), dtype="i4")
    stored = cpu.save(x, chunks=(65536, 2), compression="gzip", compression_opts=1)
    job = ["pairwise", stored, "--where", "a[0] == b[1]", "--threads", 1]
    message = cpu.refuse(*job, "-o", "out.h5", "--backend", "cpu", "--memory", "3M")
    least = int(re.search(r"--memory (\d+)K", message)[1])
    assert least < 6 * 1024
    result = cpu.compute(*job, "--memory", f"{least}K", verify=False)
    assert np.array_equal(result.indices, equal_pairs(x[:, 0], x[:, 1]))
    assert result.report["per_rank"][0]["peak_host_bytes"] <= least * 1024
    assert_partitioned(result.report, x, x)


@pytest.mark.parametrize(
    ("dtype", "layout", "ranks"),
    [
        ("i4", "rows", 1),
        ("u8", "chunks", 3),
        ("f8", "columns", 2),
        ("f4", "chunks", 1),
        ("f2", "rows", 1),
        ("i1", "columns", 1),
        ("u2", "rows", 1),
    ],
)
@pytest.mark.on_gpu(dtype=["i4", "u8", "i1"])
def test_pairs_and_records_are_those_of_a_join_in_memory(rb, rng, dtype, layout, ranks):
    """One key is in all of A's stripes, some are in several, and most are in one or none."""
    a = rng.integers(100, size=(80_000 * ranks, 4)).astype(dtype)
    b = rng.integers(100, size=(120_000, 5)).astype(dtype)
    b[:, 4] = np.frombuffer(rng.bytes(b[:, 4].nbytes), dtype)
    b[b != b] = np.inf if dtype[0] == "f" else 0
    a[::50, :3], b[::5000, :3] = 101, 101
    a[5::3000, :3], b[::7000, :3] = 102, 102
    keep = "a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && (i + j) % 5 && a[3] != b[3]"
    stored = [rb.save(b, chunks=(300, 2) if layout == "chunks" else None)]
    if layout == "columns":
        stored = [rb.save(b.T.copy()), "--transpose-b"]
    rule = write_rule(rb, f"keep {keep}\nemit b[4], a[3], j % 100")
    result = rb.compute("pairwise", a, *stored, *rule, *CAP, ranks=ranks)

    pairs = equal_pairs(*(x[:, :3].astype("i8") @ [1, 128, 128**2] for x in (a, b)))
    i, j = pairs[(pairs.sum(axis=1) % 5 != 0) & (a[pairs[:, 0], 3] != b[pairs[:, 1], 3])].T
    assert np.array_equal(result.indices, np.transpose([i, j]))
    assert_same_bits(result.values, np.stack([b[j, 4], a[i, 3], (j % 100).astype(dtype)], 1))
    assert_partitioned(result.report, a, b)


def test_a_key_of_row_numbers_and_a_table(rb, rng):
    x = rng.integers(160_000, size=(160_000, 1), dtype="i4")
    rule = write_rule(rb, "table odd\n1 -> 1\nend\nkeep a[0] == j && odd(a[0] + b[0] & 1)")
    result = rb.compute("pairwise", x, *rule, "--rows", "7:", *CAP)
    i = 7 + np.flatnonzero((x[7:, 0] + x[x[7:, 0], 0]) % 2)
    assert np.array_equal(result.indices, np.transpose([i, x[i, 0]]))
    assert_partitioned(result.report, x[7:], x)
    assert rb.count(x, *rule, "--rows", "7:", *CAP) == len(i)


def test_stripes_without_partners(cpu):
    a = np.arange(100_000, dtype="i4")[:, None]
    result = cpu.compute("pairwise", a, a + 99_990, "--where", "a[0] == b[0]", *CAP)
    assert result.indices.tolist() == [[99_990 + row, row] for row in range(10)]
    assert_partitioned(result.report, a, a)
    assert cpu.count(a, a - 100_000, "--where", "a[0] == b[0]", *CAP) == 0


@pytest.mark.parametrize(("before", "after"), [("200K", "250K"), ("200K", "1G"), ("1M", "200K")])
def test_a_killed_join_goes_on_under_another_cap(cpu, rng, before, after):
    """Under 1M it is not partitioned, and so leaves a stripe that has met only a part of B."""
    x = rng.integers(100_000, size=(100_000, 2), dtype="i4")
    job = ["pairwise", cpu.save(x), "--where", "a[0] == b[1] && i != j", "-o", "out.h5"]
    job += ["--threads", 1, "--backend", "cpu", "--checkpoint", 0]
    cpu.run(*job, "--memory", before, status=-signal.SIGKILL, **striking("journaled", 2))
    assert "continuing" in cpu.run(*job, "--memory", after, "--resume", "--verify").stderr
    pairs = equal_pairs(x[:, 0], x[:, 1])
    assert np.array_equal(cpu.load("out.h5", "pairs"), pairs[pairs[:, 0] != pairs[:, 1]])
    assert leftovers(cpu) == []


def test_a_scratch_file_that_cannot_be_made(cpu):
    x = np.arange(100_000, dtype="i4")[:, None]
    job = ["pairwise", x, "--where", "a[0] == b[0]", "--count", "--backend", "cpu", *CAP]
    stderr = cpu.run(*job, status=1, env={"TMPDIR": "absent"}).stderr
    assert "cannot write absent/" in stderr
    assert "a larger --memory" in stderr
