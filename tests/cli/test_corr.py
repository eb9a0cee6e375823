"""corr on numbers: against pandas and exact arithmetic, under any plan, and across a kill."""

import csv
import re

import h5py
import numpy as np
import pytest
from correlations import (
    assert_close,
    assert_listed,
    band,
    by_pandas,
    exactly,
    related_rows,
    shared_counts,
    with_gaps,
)
from long_jobs import interrupt, leftovers
from parts import in_parts
from program import any_grid

# On the CPU, int8 runs the methods that a GPU chooses.
KERNELS = pytest.mark.parametrize("kernel", ["blas", "int8"])


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if "warning" in line]


def exported(rb, operand):
    return list(csv.reader(rb.run("export", operand, "-o", "-").stdout.splitlines()))


@KERNELS
@pytest.mark.parametrize("share", [0, 0.05, 0.5, 0.9])
def test_it_equals_pandas(rb, rng, share, kernel):
    x = related_rows(rng, 70, 90)
    x[3], x[40], x[41, :60] = 0.1, 7, 2.5
    x = with_gaps(rng, x, share)
    if share:
        x[42, 60:] = x[43] = np.nan  # so row 41 is constant where it meets row 42
    done = rb.compute("corr", x, "--kernel", kernel)
    assert_close(done.values, by_pandas(x))
    assert np.array_equal(rb.load("out.h5", "N"), shared_counts(x))
    assert rb.load("out.h5", "N").dtype == np.int32
    assert done.report["kernel"] == kernel
    assert np.array_equal(done.values, done.values.T, equal_nan=True)
    assert set(np.nan_to_num(np.diag(done.values), nan=1)) == {1}
    assert len(warnings_of(done)) == 1


@KERNELS
@pytest.mark.parametrize("shares", [(0, 0), (0.3, 0), (0, 0.3), (0.6, 0.6)], ids=str)
def test_covariances_of_two_operands(rb, rng, shares, kernel):
    a, b = related_rows(rng, 33, 50), related_rows(rng, 21, 50)
    a[5] = 0.3
    a, b = with_gaps(rng, a, shares[0]), with_gaps(rng, b, shares[1])
    options = ["--transpose-b", "--covariance", "--min-count", 8, "--kernel", kernel]
    got = rb.compute("corr", a, b.T.copy(), *options).values
    sizes = np.outer(np.nanstd(a, axis=1) + 1e-9, np.nanstd(b, axis=1))
    assert_close(got / sizes, by_pandas(a, b, covariance=True, min_count=8) / sizes)
    assert set(np.nan_to_num(got[5])) == {0}
    assert np.array_equal(rb.load("out.h5", "N"), shared_counts(a, b))


def hard_rows(rng, cols):
    """Each kind of row defeats some way of summing."""
    noise = rng.normal(size=(12, cols)) + rng.normal(size=cols)
    first_half = np.arange(cols) < cols // 2
    return np.array(
        [
            1e8 + noise[0],
            -3e15 + 4 * noise[1],
            1 + np.finfo(float).eps * (noise[2] > 0),
            noise[3] * 1e300,
            np.sign(noise[4]) * 1.7e308,
            noise[5] * 1e-300,
            np.round(noise[6] * 9) * 5e-324,
            noise[7] + 1e9 * first_half,  # and the next row meets only one of its halves
            np.where(first_half, noise[8], np.nan),
            np.where(first_half, noise[9] * 1e-200, (-1.0) ** np.arange(cols) * 1e200),
            np.where(first_half, 0.1, noise[10]),
            np.where(first_half, 1e6, np.round(noise[11] * 1e3)),
        ]
    )


@KERNELS
@pytest.mark.parametrize("share", [0, 0.2])
def test_it_equals_exact_arithmetic_far_from_the_origin(rb, rng, share, kernel):
    x = with_gaps(rng, hard_rows(rng, 60), share)
    want = exactly(x)
    assert np.isnan(want[8, 10:]).all()
    assert np.isfinite(want[8, :10]).all()
    assert_close(rb.compute("corr", x, "--kernel", kernel).values, want)


def test_integers_too_wide_for_a_double(rb, rng):
    x = rng.integers(-9, 9, (6, 40)) + 2**62
    assert_close(rb.compute("corr", x).values, exactly(x))


def test_r_never_passes_one(rb, rng):
    x = rng.normal(size=(60, 1)) * rng.normal(size=333) + rng.normal(size=(60, 1))
    sizes = np.abs(rb.compute("corr", with_gaps(rng, x, 0.1)).values)
    assert ((sizes <= 1) & (sizes > 1 - 1e-14)).all()


@pytest.mark.parametrize(("reach", "cols"), [(2, 5000), (11, 300), (12, 300), (11, 140000)])
def test_small_integers_are_exact_by_any_method(rb, rng, reach, cols):
    """Squares fit int8 up to 11, and their sums f32 up to 138,654 columns."""
    x = rng.choice([-reach, reach], (5, cols)) * 1.0
    x[:, : cols // 2] = -x[:, cols // 2 :]
    x[4, :8] = np.nan
    got = [rb.compute("corr", x + 100, "--kernel", kernel).values for kernel in ("blas", "int8")]
    assert_close(got[0], by_pandas(x), 1e-13)
    assert np.array_equal(*got)


@pytest.mark.parametrize("shape", [(9, 17000), (2100, 12)], ids=str)
def test_int8_in_several_slabs_and_blocks(rb, rng, shape):
    x = with_gaps(rng, related_rows(rng, *shape), 0.05)
    assert_close(rb.compute("corr", x, "--kernel", "int8").values, by_pandas(x))


@pytest.mark.parametrize("cols", [2, 3, 64, 65, 777])
def test_spearman_gives_ties_their_mean_rank(rb, rng, cols):
    x = related_rows(rng, 30, cols)
    x[::2] = np.round(x[::2] / x[::2].std(axis=1, keepdims=True))
    got = rb.compute("corr", x.T.copy(), "--transpose-a", "--method", "spearman").values
    assert_close(got, by_pandas(x, method="spearman"))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.on_gpu(seed=range(8))
def test_any_shape_type_and_plan(rb, seed):
    rng = np.random.default_rng([7, seed])
    ranks, mode = 1 + seed % 6, ["one", "two", "list", "window"][seed // 6]
    m, n, k = (int(rng.integers(1, rng.choice([9, 300, 300]))) for _ in range(3))
    dtype = rng.choice(["f8", "f4", "f2", "i2", "u1"])
    is_float, ranked = dtype[0] == "f", rng.random() < 0.25

    def operand(rows):
        values = rng.normal(60, rng.choice([1, 9]), (rows, k)) + 3 * rng.normal(size=k)
        share = rng.choice([0, 0.002, 0.4]) if is_float and not ranked else 0
        return with_gaps(rng, values, share).astype(dtype)

    a, b = operand(m), operand(n) if mode == "two" or (mode == "list" and seed % 2) else None
    method, window = "spearman" if ranked else "pearson", int(rng.integers(1, m + 2))
    options = ["--method", method, "--kernel", rng.choice(["auto", "int8"])]
    options += ["--memory", rng.choice(["2M", "1G"]), *any_grid(rng, ranks, has_layers=False)]
    rows = slice(*sorted(rng.integers(0, m + 1, 2))) if rng.random() < 0.3 else slice(0, m)
    options += ["--rows", f"{rows.start}:{rows.stop}"]
    options += ["--above", 0.3] * (mode in {"list", "window"})
    options += ["--window", window] * (mode == "window")
    first = [a.T.copy(), "--transpose-a"] if rng.random() < 0.5 else [a]
    done = rb.compute("corr", *first, *([] if b is None else [b]), *options, ranks=ranks)
    want = by_pandas(a, b, method=method)
    if done.indices is None:
        assert_close(done.values, want[rows])
        assert np.array_equal(rb.load("out.h5", "N"), shared_counts(a, b)[rows])
        return
    may_pair = np.zeros(want.shape, bool)
    may_pair[rows] = band(m, window if mode == "window" else m)[rows] if b is None else True
    assert_listed(done.indices, done.values, want, 0.3, may_pair)


def test_f32_is_rounded_once_and_then_compared(rb, rng):
    x = with_gaps(rng, related_rows(rng, 50, 40), 0.1)
    matrix = rb.compute("corr", x, "--dtype", "f32").values
    assert matrix.dtype == np.float32
    assert_close(matrix, by_pandas(x), 2.0**-25 + 1e-10)
    least = np.sort(np.abs(matrix[0]))[25]
    done = rb.compute("corr", x, "--dtype", "f32", "--above", least)
    assert_listed(done.indices, done.values, matrix, least, band(50, 50), 0)


@pytest.mark.parametrize(
    "mode", ["", "--above 0.2", "--above 0.2 --window 9", "--above 0.2 --window 250"]
)
@pytest.mark.parametrize(("before", "after"), [(1, 3), (4, 2)])
@pytest.mark.on_gpu(before=[1])
def test_a_killed_run_goes_on_with_other_ranks(rb, rng, mode, before, after):
    rows = 2000 if mode.endswith("9") else 500
    x = related_rows(rng, rows, 60)
    job = ["corr", rb.save(x), *mode.split(), "-o", "out.h5", "--backend", rb.backend]
    interrupt(rb, *job, "--threads", 1, after=2, ranks=before)
    done = rb.run(*job, "--resume", "--verify", "--memory", "1M", "--threads", 1, ranks=after)
    percent = int(re.search(r"of which (\d+)% is done", done.stderr)[1])
    # On busy cores, several ranks may finish while the first checkpoint is being synced.
    assert 0 < percent < 100 or (percent == 100 and before > 1)
    assert leftovers(rb) == []
    if mode:
        may_pair = band(rows, int(mode.split()[-1]) if "window" in mode else rows)
        listed = rb.load("out.h5", "pairs"), rb.load("out.h5", "value")
        assert_listed(*listed, np.corrcoef(x), 0.2, may_pair)
    else:
        assert_close(rb.load("out.h5", "R"), np.corrcoef(x))
        assert (rb.load("out.h5", "N") == 60).all()


def test_a_window_costs_in_step_with_the_rows(cpu):
    def plan_for(rows):
        job = ["corr", f"shape:{rows}x2000", "--above", 0.5, "--window", 1000, "--memory", "1G"]
        shown = cpu.run(*job, "--dry-run", "--backend", "cpu").stdout
        assert "a band of 1000 diagonals" in shown
        return int(re.search(r"^read +(\d+) bytes", shown, re.MULTILINE)[1])

    for rows in 10**5, 10**8:
        assert 1 <= plan_for(rows) / (rows * 2000 * 8) <= 8


@pytest.mark.parametrize("mode", ["", "--above 0.3 --window 20"])
def test_parts_are_stitched_and_exported_with_their_names(cpu, rng, mode):
    x = np.round(with_gaps(rng, rng.normal(size=(40, 30)), 0.1))
    with h5py.File(cpu.folder / "x.h5", "w") as file:
        file.update(X=x, row_names=[f"gene{i}" for i in range(40)])
    cpu.run("stitch", *in_parts(cpu, f"corr x.h5 {mode}", 3), "-o", "joined.h5")
    cpu.compute("corr", "x.h5", *mode.split())
    joined, whole = (exported(cpu, name + ":/R" * (not mode)) for name in ("joined.h5", "out.h5"))
    assert joined == whole
    header, first, *_ = whole
    if mode:
        assert header == ["i", "j", "name_i", "name_j", "value"]
        assert first[2:4] == [f"gene{first[0]}", f"gene{first[1]}"]
    else:
        assert (header[1:3], first[:2]) == (["gene0", "gene1"], ["gene0", "1"])


def test_a_list_of_two_operands_names_each_side_by_its_own(cpu, rng):
    for name in "ab":
        with h5py.File(cpu.folder / f"{name}.h5", "w") as file:
            file.update(X=rng.normal(size=(2, 9)), row_names=[f"{name}0", f"{name}1"])
    cpu.compute("corr", "a.h5", "b.h5", "--above", 0)
    assert exported(cpu, "out.h5")[2][:4] == ["0", "1", "a0", "b1"]


def test_the_warning_names_both_causes(rb, rng):
    x = rng.normal(size=(9, 20))
    x[2, :11] = x[6, 10:] = np.nan
    x[4] = 0.1
    (warning,) = warnings_of(rb.compute("corr", x))
    assert re.search(r"row 2 of \S+ and row 6 of \S+ have fewer than 2 values in common", warning)
    assert re.search(r"row 4 of \S+ does not vary", warning)
    assert not warnings_of(rb.compute("corr", x[:4]))
    assert not warnings_of(rb.compute("corr", x[[2, 0, 1, 6]], "--above", 0, "--window", 2))


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        (np.inf, [], "an infinite value"),
        (-np.inf, ["--transpose-a", "--above", 0.5], "an infinite value"),
        (np.nan, ["--method", "spearman"], "a gap"),
    ],
)
@pytest.mark.parametrize("ranks", [1, 3])
def test_bad_entries_are_refused_by_row_and_column(rb, rng, value, options, words, ranks):
    x = rng.normal(size=(80, 50))
    x[61, 17] = value
    message = rb.refuse("corr", x, *options, "-o", "r.h5", "--backend", rb.backend, ranks=ranks)
    assert f"holds {words} in row 61, column 17" in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--window 5", "add --above"),
        ("--above 0.5 --window 0", "a whole number above 0"),
        ("x.npy --above 0.5 --window 5", "for one operand"),
        ("--above -0.5", "from 0 up"),
        ("--method kendall", "pearson|spearman"),
        ("--method spearman --covariance", "exclude each other"),
        ("--transpose-b", "needs a second operand"),
        ("--split inner", "whole rows"),
        ("--maf 0.1", "--maf is for a .bed or a .pgen"),
        ("--dtype c128", "real numbers"),
    ],
)
def test_options_that_do_not_fit_are_refused(cpu, options, words):
    np.save(cpu.folder / "x.npy", np.eye(3))
    assert words in cpu.refuse("corr", "x.npy", *options.split(), "-o", "r.h5", status=2)


def test_shapes_that_do_not_fit_are_refused(cpu):
    assert "must match" in cpu.refuse("corr", np.eye(3), np.eye(4), "-o", "r.h5")
    assert "has 0 columns" in cpu.refuse("corr", np.ones((3, 0)), "-o", "r.h5")
    assert cpu.compute("corr", np.ones((0, 3))).values.shape == (0, 0)


def spoilt(cpu, fault, *job):
    options = ["--backend", "cpu", "--verify", "--threads", 1, "-o", "r.h5"]
    return cpu.refuse("corr", *job, *options, status=3, shim="faults", env={"FAULT": fault})


@pytest.mark.parametrize("mode", ["", "--above 0", "--above 0 --window 30"])
@pytest.mark.parametrize("fault", ["zeros", "shifted"])
def test_verify_notices_a_spoilt_file(cpu, rng, mode, fault):
    assert "--verify failed" in spoilt(cpu, fault, related_rows(rng, 200, 50), *mode.split())


@pytest.mark.parametrize(("mode", "words"), [("", "should be"), ("--above 0.9", "is missing")])
def test_verify_notices_a_misread_entry(cpu, rng, mode, words):
    """The entry is B's first, whose row every row of A resembles."""
    b = np.vstack([np.arange(50.0), rng.normal(size=50)])
    assert words in spoilt(cpu, "misread", b[0] + rng.normal(size=(20, 50)), b, *mode.split())


@KERNELS
def test_above_one_finds_every_equal_row(rb, rng, kernel):
    x = with_gaps(rng, np.repeat(rng.normal(size=(200, 37)), 2, axis=0), 0.05)
    got = rb.compute("corr", x, "--above", 1, "--kernel", kernel)
    assert got.indices.tolist() == np.arange(400).reshape(200, 2).tolist()
    assert "above 1" in rb.refuse("corr", x, "--above", 45, "-o", "new.h5", status=2)


def test_integers_too_far_apart_to_rank_or_to_meet_gaps_are_refused(cpu, rng):
    x = rng.integers(0, 100, (4, 30))
    want = by_pandas(x.astype(float), method="spearman")
    assert_close(cpu.compute("corr", x + 2**62, "--method", "spearman").values, want)
    x[2, 0] = -(2**63)
    for others in ["--method", "spearman"], [with_gaps(rng, rng.normal(size=(3, 30)), 0.2)]:
        said = cpu.refuse("corr", x, *others, "-o", "new.h5")
        assert re.search(r"row 2 of \S+ lie more than 2\^53 apart", said)


def test_a_covariance_that_overflows_is_named(cpu, rng):
    x = rng.normal(size=(3, 9)) * [[1], [1e30], [1]]
    (warning,) = warnings_of(cpu.compute("corr", x, "--covariance", "--dtype", "f32"))
    assert re.search(r"covariance of row 1 of \S+ overflows f32", warning)
