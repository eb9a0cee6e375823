"""What --rule and --where keep and emit."""

import math
import os
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import BINARY, ENVIRONMENT
from random_rules import RuleMaker
from reference import assert_same_bits

JOBS = Path(__file__).parents[2] / "jobs"
KINDS = {(4, 0): 0, (6, 1): 1, (2, 6): 2, (3, 4): 3, (4, 4): 4, (8, 5): 5, (6, 6): 6, (7, 8): 7}
KINDS |= {(8, 8): 8, (9, 8): 9, (10, 8): 10, (8, 11): 11, (8, 12): 12, (8, 13): 13}


def write_rule(rb, text):
    (rb.folder / "test.rule").write_bytes(text.encode())
    return ["--rule", "test.rule"]


@pytest.fixture(scope="module")
def puzzle():
    """The records, and what a double loop makes of them. NumPy runs the inner loop's first test."""
    blocks = np.random.default_rng(5).integers(0, 22, (40090, 11)).astype("u1")
    rows, (ninth, tenth), joined = blocks.tolist(), blocks.T[9:].copy(), []
    for a in rows:
        for j in np.flatnonzero((ninth == a[7]) & (tenth == a[6])).tolist():
            b = rows[j]
            if (a[4], b[4]) in KINDS and not {a[0], a[2]} & {b[0], b[2]}:
                joined += [*a[:4], *b[:4], KINDS[a[4], b[4]], a[5], *b[5:9], a[8], a[9], a[10]]
    return blocks, bytes(joined)


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_puzzle_from_raw_file_to_raw_file(rb, puzzle, ranks):
    blocks, joined = puzzle
    blocks.tofile(rb.folder / "two piece.bin")
    launcher = f"mpirun --oversubscribe --bind-to none -n {ranks}" if ranks > 1 else ""
    settings = {"ROWBLOCK": str(BINARY), "LAUNCHER": launcher, "TMPDIR": str(rb.folder)}
    done = subprocess.run(
        [JOBS / "blocks.sh", "two piece.bin", "four.bin", "--backend", rb.backend, "--verify"],
        cwd=rb.folder,
        env={**os.environ, **ENVIRONMENT, **settings},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert len(joined) > 17 * 70000
    assert (rb.folder / "four.bin").read_bytes() == joined
    assert "join key: a[7] == b[9], a[6] == b[10], the table kind" in done.stderr


def test_the_puzzle_without_the_join(rb, puzzle):
    blocks, joined = puzzle
    options = ["--rule", JOBS / "blocks.rule", "--kernel", "direct", "--rows", ":3000"]
    result = rb.compute("pairwise", blocks, *options)
    whole = rb.compute("pairwise", blocks, *options[:2])
    assert result.values.tobytes() == joined[: 17 * (whole.indices[:, 0] < 3000).sum()]
    assert result.report["kernel"] == "direct"


@pytest.mark.parametrize(("rows", "ranks"), [(2, 1), (2, 2), (2, 3), (600, 1)])
@pytest.mark.on_gpu(ranks=[1, 3])
def test_where_keeps_ordered_pairs(rb, rows, ranks):
    x = np.arange(1, rows + 1).astype("u1" if rows == 2 else "u2")[:, None]
    result = rb.compute("pairwise", x, "--where", "a[0] > b[0]", ranks=ranks)
    assert np.array_equal(result.indices, np.transpose(np.tril_indices(rows, -1)))
    assert result.values is None


def random_operand(rng, dtype, rows):
    shape = (rows, int(rng.integers(1, 5)))
    if dtype[0] == "f":
        extremes = [np.nan, np.inf, -0.0, 0.1, 6e4]
    else:
        extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1, 64, 33]
    pool = np.array([0, 1, 2, 3] * 4 + [-1 if dtype[0] != "u" else 1] * 2 + extremes, dtype)
    return rng.choice(pool, shape)


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.on_gpu(seed=range(40))
def test_random_rules(rb, seed):
    rng = np.random.default_rng(seed)
    types = ["u1", "u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    a, b = (random_operand(rng, rng.choice(types), rows) for rows in (37, 70))
    b = a if seed % 3 == 0 else b
    first = int(rng.integers(0, 20)) if seed % 4 == 0 else 0
    pairs = [
        {"a": x, "b": y, "i": i, "j": j}
        for i, x in enumerate(a.tolist())
        for j, y in enumerate(b.tolist())
        if i >= first
    ]
    source, kept = random.Random(seed), []
    while not kept:
        text, conditions, emitted = RuleMaker(source, a, b).rule()
        kept = [pair for pair in pairs if all(term.value(pair) for term in conditions)]
    dtype = "f8" if emitted and emitted[0].is_float else "i8"
    records = np.array([[term.value(pair) for term in emitted] for pair in kept], dtype)

    def job_for(x, y):
        operands = [rb.save(x)] if b is a else [rb.save(x), rb.save(y.T.copy()), "--transpose-b"]
        return [*operands, *write_rule(rb, text), "--rows", f"{first}:", "--dtype", f"{dtype[0]}64"]

    job = job_for(a, b)
    if np.dtype("u8") in (a.dtype, b.dtype):
        tried = rb.run("pairwise", *job, "--count", "--backend", "cpu", status={0, 1})
        if tried.returncode:  # so the same bits go in as the signed values that the rule would see
            assert "depends on its sign" in tried.stderr
            job = job_for(*(x.view("i8") if x.dtype == "u8" else x for x in (a, b)))
    for kernel, ranks in [("auto", 1), ("direct", 2 if seed % 10 == 0 else 1)]:
        result = rb.compute("pairwise", *job, "--kernel", kernel, ranks=ranks)
        assert result.indices.tolist() == [[pair["i"], pair["j"]] for pair in kept], text
        if emitted:
            want = records.reshape(len(kept), len(emitted))
            assert_same_bits(
                result.values,
                np.where(want == want, want, np.nan).astype(dtype) if dtype == "f8" else want,
            )


CORNERS = {
    "big + 1": -(2**63),
    "big * 2": -2,
    "least / minus": -(2**63),
    "least % minus": 0,
    "-least": -(2**63),
    "abs(least)": -(2**63),
    "big / zero": 0,
    "big % zero": 0,
    "-7 / (2 + zero)": -3,
    "-7 % (2 + zero)": -1,
    "1 << 64 + zero": 1,
    "1 << minus": -(2**63),
    "least >> 63": -1,
    "least >> 65": -(2**62),
    "popcount(minus)": 64,
    "1 + zero & 3 == 3": 1,
    "zero ? 1 : zero ? 2 : 3": 3,
    "010 + 0x10 + 0b10 + 'A' + '\\n' + '\\x01' + 1u + zero": 103,
    "(big + 0.0 == big - 1) + (1 / 2.0 > zero) + (.5e1f == 0x1.4p2)": 3,
}


@pytest.mark.parametrize("values", ["a[0] a[1] a[2] a[3]", "0x7fffffffffffffff 1<<63 -1 0"])
def test_integer_corners_in_the_kernels_and_folded(rb, values):
    names = ["big", "least", "minus", "zero"]
    lines = [f"let {name} = {value}" for name, value in zip(names, values.split(), strict=True)]
    rule = write_rule(rb, "\n".join(lines + [f"emit {text}" for text in CORNERS]))
    result = rb.compute("pairwise", np.array([[2**63 - 1, -(2**63), -1, 0]]), *rule)
    assert dict(zip(CORNERS, result.values[0].tolist(), strict=True)) == CORNERS


@pytest.mark.parametrize("ranks", [1, 3])
def test_one_huge_group_spreads_and_fits(rb, ranks):
    x = np.zeros((9000, 30), "u1")
    options = ["--where", "a[0] == b[1] && (i + j) % 100 == 0", "--memory", "200K"]
    result = rb.compute("pairwise", x[:1200], x, *options, ranks=ranks)
    assert np.array_equal(
        result.indices, np.argwhere(np.add.outer(range(1200), range(9000)) % 100 == 0)
    )
    assert result.report["kernel"] == "join"
    for rank in result.report["per_rank"]:
        assert max(rank["peak_host_bytes"], rank["peak_device_bytes"]) <= 200 * 1024
        assert rank["rows"] >= 0.9 * 1200 / ranks
    assert rb.count(x[:1200], x, *options, ranks=ranks) == 108000


def tiles_of_join(cpu, *arguments, where="a[0] == b[1]"):
    job = ["pairwise", *arguments, "--where", where, "-o", "out.h5", "--threads", 1]
    plan = cpu.run(*job, "--dry-run").stdout
    return [int(side) for side in re.search(r"tiles +up to (\d+) x (\d+)", plan).groups()]


def test_a_join_inside_one_huge_group_can_be_stopped(cpu):
    """To finish it would take hours."""
    keys = np.zeros((4_000_000, 1), "i4")
    keys[:1000, 0] = range(1000)
    job = ["pairwise", keys, "--where", "a[0] == b[0] && i * j % 7 == 1", "--count"]
    assert "stopped by --time-limit" in cpu.run(*job, "--time-limit", "00:00:01", status=75).stderr


def test_a_stopped_dry_run_offers_nothing_to_continue(cpu):
    job = ["pairwise", np.zeros((100_000, 1), "i4"), "--where", "a[0] == b[0]", "-o", "out.h5"]
    stopped = cpu.run(*job, "--dry-run", "--time-limit", "00:00:00.001", status=75)
    assert stopped.stderr.endswith("; no plan was made\n")


@pytest.mark.parametrize("dtype", ["u4", "i8", "f4"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_coarse_key_gets_steps_that_a_checkpoint_can_follow(cpu, rng, dtype, is_sorted):
    def pairs_in_tile(groups):
        keys = rng.integers(groups, size=400_000)
        keys = np.sort(keys) if is_sorted else keys
        return math.prod(tiles_of_join(cpu, np.stack([keys, keys], 1).astype(dtype)))

    assert pairs_in_tile(groups=4) <= 400_000**2 / 16
    assert pairs_in_tile(groups=4) * 4 <= pairs_in_tile(groups=5000)


@pytest.mark.parametrize(("groups", "chunks"), [(40, None), (4, (131072, 2)), (4, (2_000_000, 2))])
def test_sorted_groups_get_steps_that_a_checkpoint_can_follow(cpu, groups, chunks):
    group = 2_000_000 // groups
    keys = np.repeat(np.arange(groups, dtype="i4"), 2 * group).reshape(-1, 2)
    keys[0] = -1
    rows, cols = tiles_of_join(cpu, cpu.save(keys, chunks=chunks), "--checkpoint", 10)
    assert rows * min(cols, group) <= 5e9


@pytest.mark.parametrize("period", [2049, 4096, 4099])
def test_a_periodic_key_is_not_taken_for_a_sorted_one(cpu, period):
    def tiles(period):
        keys = np.arange(2**22, dtype="i4").repeat(2).reshape(-1, 2) % period
        return tiles_of_join(cpu, keys, "--checkpoint", 5)

    periodic = tiles(period)
    assert math.prod(periodic) >= 1e10
    assert periodic == tiles(2**22)


def test_groups_that_mingle_in_one_part_of_a_chunked_file_get_small_steps(cpu, rng):
    rows, day = 2**21, 2**17
    keys = (np.arange(rows) // day * 4 + rng.integers(4, size=rows)).repeat(8).reshape(-1, 8)
    height, width = tiles_of_join(cpu, cpu.save(keys, chunks=(day, 8)), "--checkpoint", 5)
    assert height * min(width, day // 4) <= 2.5e9 / 8


def test_a_common_key_that_only_b_has_keeps_the_steps_large(cpu, rng):
    a = 1 + rng.permutation(2**21).astype("i4").repeat(2).reshape(-1, 2)
    b = a * rng.integers(2, size=a.shape, dtype="i4")
    in_b, in_both = (tiles_of_join(cpu, left, b, "--checkpoint", 5) for left in (a, b))
    assert math.prod(in_b) >= 16 * math.prod(in_both)


@pytest.mark.parametrize("layout", ["rows", "columns", "chunks"])
def test_the_sample_finds_a_key_among_other_columns(cpu, rng, layout):
    def pairs_in_tile(groups):
        x = rng.integers(2**15, size=(100_000, 5), dtype="i2")
        x[:, [1, 4]] %= groups
        np.save(cpu.folder / "x.npy", np.asfortranarray(x))
        stored = "x.npy" if layout == "columns" else cpu.save(x, chunks=layout == "chunks" or None)
        where = "a[4] == b[1] && a[1] == b[4]"
        return math.prod(tiles_of_join(cpu, stored, "--checkpoint", 1, where=where))

    assert pairs_in_tile(groups=2) * 4 <= pairs_in_tile(groups=1000)


@pytest.mark.parametrize("cap", ["3M", "3800K", "4M", "5M", "16M"])
def test_a_capped_join_keeps_its_tiles_large(cpu, rng, cap):
    """Rows are looked up once for each tile. The middle caps could just hold the input."""
    keys = rng.integers(400_000, size=(400_000, 2), dtype="i4")
    assert math.prod(tiles_of_join(cpu, keys, "--memory", cap)) >= 10_000**2


def test_a_join_of_many_rows(rb, rng):
    keys = rng.permutation(300000).astype("i4")[:, None]
    result = rb.compute("pairwise", keys, *write_rule(rb, "keep a[0] + 1 == b[0]\nemit b[0], i"))
    rows = np.flatnonzero(keys[:, 0] < 299999)
    assert np.array_equal(
        result.indices, np.stack([rows, np.argsort(keys[:, 0])[keys[rows, 0] + 1]], 1)
    )
    assert np.array_equal(result.values, np.stack([keys[rows, 0] + 1, rows], 1))


@pytest.mark.parametrize(
    ("condition", "key"),
    [
        ("b[1] * 2 == a[0] + i && a[1] < b[1]", "b[1] * 2 == a[0] + i"),
        ("!(a[0] != b[0] || a[1] > 3)", "!(a[0] != b[0])"),
        ("(a[0] == b[0]) & (i < j)", "a[0] == b[0]"),
        ("a[0] == b[0] || a[1] == b[1]", "none"),
        ("!(a[0] == b[0] && i == j)", "none"),
        ("a[0] == a[1] && a[0] + b[0] == b[1]", "none"),
    ],
)
def test_the_key_is_named(cpu, condition, key):
    x = cpu.save(np.ones((3, 2), "i4"))
    assert f"join key    {key}" in cpu.run("pairwise", x, "--where", condition, "--dry-run").stdout
    assert f"join key: {key}" in cpu.compute("pairwise", x, "--where", condition).stderr


@pytest.mark.parametrize("dtype", ["i1", "u2", "u4", "u8", "f2", "f4", "f8"])
@pytest.mark.on_gpu(dtype=["f2"])
def test_records_have_the_type_of_a(rb, rng, dtype):
    x = np.frombuffer(rng.bytes(3 * 600 * int(dtype[1])), dtype).reshape(3, 600)
    x = np.where(x == x, x, 1).astype(dtype)
    result = rb.compute("pairwise", x, *write_rule(rb, "keep i < j\nemit a[:], b[598:]"))
    assert_same_bits(result.values, np.hstack([x[[0, 0, 1]], x[[1, 2, 2], 598:]]))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        ("256", "u8"),
        ("-1", "u16"),
        ("0.5", "i64"),
        ("1e19", "i64"),
        ("16777217", "f32"),
        ("1e39", "f32"),
    ],
)
def test_a_value_that_does_not_fit(cpu, value, dtype):
    rule = write_rule(cpu, f"emit 1, i == 2 && j == 1 ? {value} : 0")
    options = [*rule, "--dtype", dtype, "-o", "out.h5"]
    message = cpu.refuse("pairwise", np.ones((3, 1), "u1"), *options, ranks=2)
    assert "(2, 1) emits" in message
    assert f"column 1 of its record, and {dtype} cannot" in message


def test_a_large_u64_keeps_its_sign(cpu):
    options = [*write_rule(cpu, "emit a[0]"), "--dtype", "f64", "-o", "out.h5"]
    assert "emits 18446744073709551615" in cpu.refuse(
        "pairwise", np.array([[2**64 - 1]], "u8"), *options
    )


def test_the_widest_records(rb, rng):
    x = rng.integers(0, 3, (40, 2048)).astype("u1")
    differences = " + ".join(f"(a[{at}] != b[{at}])" for at in range(1000))
    result = rb.compute(
        "pairwise", x, *write_rule(rb, f"keep {differences} < 660\nemit a[:], b[:]")
    )
    pairs = np.argwhere((x[:, None, :1000] != x[:, :1000]).sum(axis=2) < 660)
    assert np.array_equal(result.indices, pairs)
    assert_same_bits(result.values, x[pairs].reshape(len(pairs), 4096))


def test_a_rule_as_editors_save_it(cpu):
    text = (
        "\ufeff# größer\r\n\r\ntable t default 1 # 1 → 2.5\r\n\t-1 -> 2.5\r\nend\r\nemit t(i - 1)"
    )
    result = cpu.compute("pairwise", np.ones((2, 0)), np.ones((1, 0)), *write_rule(cpu, text))
    assert result.values.tolist() == [[2.5], [1]]


def test_the_largest_rules_run(rb):
    table = [f"{key * key} -> {key}" for key in range(200000)]
    sums = " + ".join(f"(a[0] > b[0] + {step})" for step in range(300))
    text = "\n".join(["table root default -1", *table, "end", f"emit root(a[0] * b[0]), {sums}"])
    result = rb.compute("pairwise", np.array([[199999], [199990], [4]]), *write_rule(rb, text))
    assert result.values[:3].tolist() == [[199999, 0], [-1, 9], [-1, 300]]


@pytest.mark.parametrize("fault", ["zeros", "shifted", "misread"])
def test_verify_notices_a_wrong_list(cpu, rng, fault):
    a, b = np.zeros((50, 8)), rng.random((50, 8)) + 1
    b[0] = 0
    options = [*write_rule(cpu, "keep b[0] < 9\nemit b[1]"), "--verify", "-o", "out.h5"]
    launch = {"shim": "faults", "env": {"FAULT": fault}}
    message = cpu.refuse("pairwise", a, b, *options, "--backend", "cpu", status=3, **launch)
    assert "--verify failed" in message
