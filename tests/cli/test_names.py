"""Names beside a matrix travel to the result, and are compared wherever two inputs meet."""

import h5py
import numpy as np
import pytest
from genotypes import plink, read_rows, write_bed, write_rows
from scipy.spatial.distance import cdist

ROWS = [f"größe {row}" for row in range(1500)]
COLS = ["x", "y", "z"]


@pytest.fixture
def named(cpu, rng):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["g/a"] = rng.integers(0, 3, (1500, 3))
        file["g/row_names"] = ROWS
        file["g/col_names"] = np.array(COLS, "S")
        file["b"] = np.ones((4, 3))
        file["row_names"] = [7, 8, 9, 10]
        file["col_names"] = ["too", "few"]
    return cpu


@pytest.mark.parametrize(
    ("job", "rows", "cols"),
    [
        ("outer in.h5:g/a", ROWS, None),
        ("outer in.h5:g/a --transpose", COLS, None),
        ("outer in.h5:b --transpose", None, None),
        ("kinship in.h5:g/a --rows 1000:1300", ROWS[1000:1300], ROWS),
        ("pairwise in.h5:g/a in.h5:b --top 2", ROWS, ["7", "8", "9", "10"]),
        ("matmul in.h5:b in.h5:g/a --transpose-b --transpose-output", ROWS, ["7", "8", "9", "10"]),
        ("pairwise in.h5:g/a --top 2", ROWS, None),
        ("pairwise in.h5:g/a in.h5:g/a --top 2", ROWS, ROWS),
        ("pairwise in.h5:g/a in.h5:g/a --transpose-a --transpose-b", COLS, COLS),
        ("pairwise in.h5:g/a in.h5:g/a --where i==j", ROWS, ROWS),
        ("matmul in.h5:g/a in.h5:g/a --transpose-a", COLS, COLS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_follow_their_axis(named, job, rows, cols):
    named.compute(*job.split(), ranks=2)
    assert named.names("out.h5", "row_names") == rows
    assert named.names("out.h5", "col_names") == cols


def test_kinship_compares_the_names(cpu, rng):
    for name, samples in {"a.h5": ["p", "q"], "b.h5": ["q", "p"]}.items():
        with h5py.File(cpu.folder / name, "w") as file:
            file["G"], file["row_names"] = rng.integers(0, 3, (2, 9)), samples
    assert "sample 0 is 'q' in b.h5" in cpu.refuse("kinship", "a.h5", "b.h5", "-o", "v.h5")
    assert cpu.compute("kinship", "a.h5", "b.h5", "--by-position").values.shape == (2, 2)


def test_a_name_past_the_limit(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["X"], file["row_names"] = np.ones((1, 1)), ["x" * 16001]
    assert "16000 bytes" in cpu.refuse("outer", "in.h5", "-o", "v.h5")


def save_named(cpu, name, values, rows=None, cols=None):
    with h5py.File(cpu.folder / name, "w") as file:
        file["X"] = values
        for dataset, names in {"row_names": rows, "col_names": cols}.items():
            if names:
                file[dataset] = list(names)


# x.h5 has the rows p, q, r and the columns a, b, c; y.h5 has the rows a, b, c and the columns s, t,
# u. With each job come the names that the rows and the columns of o.h5 must have.
MEETINGS = [
    ("pairwise x.h5 o.h5", None, "abc"),
    ("pairwise x.h5 o.h5 --top 1", None, "abc"),
    ("pairwise x.h5 o.h5 --transpose-a", None, "pqr"),
    ("pairwise x.h5 o.h5 --transpose-b", "abc", None),
    ("pairwise x.h5 o.h5 --where a[1]<=abs(b[1])", None, "abc"),
    ("matmul x.h5 o.h5", "abc", None),
    ("matmul x.h5 o.h5 --transpose-a --transpose-b", None, "pqr"),
    ("matmul x.h5 o.h5 --transpose-output", "abc", None),
    ("matmul x.h5 y.h5 --init o.h5", "pqr", "stu"),
    ("matmul x.h5 y.h5 --init o.h5 --transpose-output", "pqr", "stu"),
    ("outer x.h5 --init o.h5", "pqr", "pqr"),
    ("outer x.h5 --transpose --init o.h5", "abc", "abc"),
]


@pytest.mark.parametrize(("job", "rows", "cols"), MEETINGS)
def test_names_are_compared_where_inputs_meet(cpu, rng, job, rows, cols):
    values = rng.random((3, 3))
    save_named(cpu, "x.h5", values, "pqr", "abc")
    save_named(cpu, "y.h5", values, "abc", "stu")
    save_named(cpu, "o.h5", values, rows or "klm", cols or "klm")
    clean = cpu.compute(*job.split())
    assert "by position" not in clean.stderr
    for axis, noun in enumerate(["row", "column"]):
        names = [rows, cols]
        if names[axis]:
            first, second, third = names[axis]
            names[axis] = first + third + second
            save_named(cpu, "o.h5", values, *names)
            message = cpu.refuse(*job.split(), "-o", "other.h5")
            assert f"is '{second}', but {noun} 1 of o.h5:/X is '{third}'" in message
            assert "--by-position" in message
    assert np.array_equal(cpu.compute(*job.split(), "--by-position").values, clean.values)


@pytest.mark.parametrize("shape", [(2,), (2, 1), (1, 2)], ids=str)
def test_the_names_of_weights(cpu, shape):
    save_named(cpu, "x.h5", [[1, 2]], None, "ab")
    axis = "cols" if shape[0] == 1 else "rows"
    save_named(cpu, "w.h5", np.reshape([10, 1], shape), **{axis: "ab"})
    assert cpu.compute("outer", "x.h5", "--weights", "w.h5:X").values.tolist() == [[14]]
    save_named(cpu, "w.h5", np.reshape([1, 10], shape), **{axis: "ba"})
    assert "'b'" in cpu.refuse("outer", "x.h5", "--weights", "w.h5:X", "-o", "v.h5")


def test_an_init_that_is_ignored_may_have_any_names(cpu):
    save_named(cpu, "x.h5", np.eye(2), "ab", "ab")
    save_named(cpu, "c.h5", np.ones((2, 2)), "ba", "ba")
    result = cpu.compute("matmul", "x.h5", "x.h5", "--init", "c.h5", "--beta", 0)
    assert np.array_equal(result.values, np.eye(2))


def test_one_shared_name_among_many_is_found(cpu):
    values, others = np.ones((1, len(ROWS))), [f"other {row}" for row in range(len(ROWS))]
    save_named(cpu, "a.h5", values, None, ROWS)
    save_named(cpu, "b.h5", values, None, others)
    said = cpu.compute("pairwise", "a.h5", "b.h5", ranks=2).stderr
    assert said.count("no name in common") == 1
    save_named(cpu, "b.h5", values, None, [*others[1:], ROWS[700]])
    assert "column 0" in cpu.refuse("pairwise", "a.h5", "b.h5", "-o", "d.h5", ranks=2)


def test_a_wrong_shape_keeps_its_own_message(cpu):
    save_named(cpu, "a.h5", [[1, 2]], None, "ab")
    save_named(cpu, "b.h5", [[1, 2, 3]], None, "bac")
    assert "the counts must match" in cpu.refuse("pairwise", "a.h5", "b.h5", "-o", "d.h5")


@pytest.mark.parametrize(
    ("cols", "rule", "is_refused"),
    [
        ("ba", "a[0]==b[1]", False),
        ("kb", "a[0]==b[0]", False),
        ("axy", "a[0]==b[0]&&a[1]<b[1]", False),
        ("xya", "a[0]==b[0]", True),
        ("axb", "a[0]==b[0]&&a[1]<b[1]", True),
    ],
)
def test_a_rule_may_join_two_kinds_of_table(cpu, cols, rule, is_refused):
    save_named(cpu, "a.h5", [[1, 0]], None, "ab")
    save_named(cpu, "b.h5", np.ones((1, len(cols))), None, cols)
    if is_refused:
        assert "--by-position" in cpu.refuse("pairwise", "a.h5", "b.h5", "--where", rule, "--count")
    else:
        assert cpu.count("a.h5", "b.h5", "--where", rule) == 1


def swapped_bed(cpu, stem, calls, swapped):
    bed = write_bed(cpu.folder, stem, np.where(swapped, 2 - calls, calls))
    rows = read_rows(cpu.folder / f"{stem}.bim")
    for at in np.flatnonzero(swapped):
        rows[at][4:] = rows[at][:3:-1]
    write_rows(cpu.folder / f"{stem}.bim", rows)
    return bed


@pytest.mark.parametrize(("ranks", "memory"), [(1, "1G"), (3, "300K")])
def test_swapped_alleles_are_recoded(rb, rng, ranks, memory):
    a, b = rng.integers(0, 3, (37, 150)), rng.integers(0, 3, (203, 150)).astype(float)
    swapped = rng.random(150) < 0.5
    swapped[9] = True
    b[5, 9] = np.nan
    beds, cap = (
        [write_bed(rb.folder, "a", a), swapped_bed(rb, "b", b, swapped)],
        ["--memory", memory],
    )
    result = rb.compute("pairwise", *beds, "--metric", "cityblock", *cap, ranks=ranks)
    np.testing.assert_array_equal(result.values, cdist(a, b, "cityblock"))
    assert result.stderr.count(f"b.bed has A1 and A2 swapped at {swapped.sum()} variants") == 1
    result = rb.compute("matmul", *beds, "--transpose-b", "--transpose-output", *cap, ranks=ranks)
    np.testing.assert_array_equal(result.values, b @ a.T)
    for first in (a, a[:, :10]):
        beds[0] = write_bed(rb.folder, "a", first)
        assert rb.count(*beds, "--where", "a[9] == b[9]") == (a[:, 9, None] == b[:, 9]).sum()


def test_a_bed_that_was_imported_has_no_alleles(cpu):
    bed = write_bed(cpu.folder, "g", np.eye(2))
    cpu.run("import", bed, "-o", "g.h5")
    said = cpu.compute("pairwise", bed, "g.h5", ranks=2).stderr
    assert said.count("g.h5:/X does not say which alleles it counts") == 1


def imported_raw(cpu, stem, calls, headings):
    rows = [[*row, *own] for row, own in zip(read_rows(cpu.folder / "g.fam"), calls, strict=True)]
    labels = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
    write_rows(cpu.folder / f"{stem}.raw", [[*labels, *headings.split()], *rows])
    cpu.run("import", f"{stem}.raw", "-o", f"{stem}.h5")
    return f"{stem}.h5"


def test_the_headings_of_a_raw_file_name_a_variant_and_its_allele(cpu):
    calls = np.array([[0, 2], [2, 1], [1, 0], [0, 0]])
    bed = write_bed(cpu.folder, "g", calls)
    raw = imported_raw(cpu, "r", abs([0, 2] - calls), "v0_A v1_C")
    for operands in [bed, raw], [raw, bed]:
        result = cpu.compute("pairwise", *operands, "--metric", "cityblock")
        assert np.array_equal(result.values, cdist(calls, calls, "cityblock"))
        assert "g.bed has A1 and A2 swapped at 1 variant" in result.stderr
    for first, headings in [(bed, "v0_A v1_G"), (bed, "v1_A v0_A"), (raw, "v0_C v1_A")]:
        other = imported_raw(cpu, headings.replace(" ", ""), 2 - calls, headings)
        assert "do not match" in cpu.refuse("pairwise", first, other, "-o", "d.h5")
        assert "count twice" in cpu.refuse("kinship", first, other, "-o", "v.h5")
    coded = imported_raw(cpu, "coded", 2 - calls, "v0_2 v1_1")
    assert "count twice" in cpu.refuse("kinship", coded, bed, "-o", "v.h5")
    cpu.compute("kinship", bed, imported_raw(cpu, "more", 2 - calls, "v2_A v3_A"))


def test_alleles_as_plink_reorders_them(cpu, rng):
    """PLINK 1.9 makes A1 the minor allele of each set of samples that it writes."""
    calls = rng.integers(0, 3, (12, 60))
    bed = write_bed(cpu.folder, "g", calls)
    write_rows(cpu.folder / "some", read_rows(cpu.folder / "g.fam")[:3])
    plink(cpu.folder, "--bfile", "g", "--keep", "some", "--recode", program="plink1.9")
    plink(cpu.folder, "--file", "plink", "--make-bed", "--out", "some", program="plink1.9")
    alleles = {tuple(row[4:]) for row in read_rows(cpu.folder / "some.bim")}
    assert alleles == {("A", "C"), ("C", "A"), ("0", "A"), ("0", "C")}
    want = cdist(calls, calls[:3], "cityblock")
    for beds, distances in [([bed, "some.bed"], want), (["some.bed", bed], want.T)]:
        result = cpu.compute("pairwise", *beds, "--metric", "cityblock")
        assert np.array_equal(result.values, distances)


@pytest.mark.parametrize(
    ("ours", "theirs", "distance"),
    [
        ("1 rs1 0 5 A C", "chr1 rs1 0.1 5 a c", 0),
        ("23 . 0 5 A C", "chrX rs1 0 5 C A", 2),
        ("1 rs1 0 5 A C", "1 AX-7 0 5 C A", 2),
        ("1 1:5:A:C 0 5 A C", "1 1:5:C:A 0 5 C A", 2),
        ("1 rs1 0 5 A C", "0 rs1 0 0 C A", 2),
        ("1 . 0 5 0 A", "1 . 0 5 0 A", 0),
        ("1 . 0 5 0 A", "1 . 0 5 0 C", 2),
        ("1 . 0 5 0 A", "1 . 0 5 A 0", 2),
        ("1 . 0 5 0 1", "1 . 0 5 1 0", 2),
        ("1 rs1 0 5 A C", "1 rs1 0 6 A C", None),
        ("1 rs1 0 5 A C", "2 rs1 0 5 A C", None),
        ("1 . 0 5 A C", "1 . 0 5 T G", None),
        ("1 . 0 5 A C", "1 . 0 5 0 G", None),
    ],
)
def test_when_two_variants_are_one(cpu, ours, theirs, distance):
    for stem, line in {"a": ours, "b": theirs}.items():
        write_bed(cpu.folder, stem, np.zeros((1, 1)))
        (cpu.folder / f"{stem}.bim").write_text(line)
    job = ["pairwise", "a.bed", "b.bed", "--metric", "cityblock"]
    if distance is None:
        assert "--by-position" in cpu.refuse(*job, "-o", "d.h5")
    else:
        assert cpu.compute(*job).values.tolist() == [[distance]]
    assert cpu.compute(*job, "--by-position").values.tolist() == [[0]]


@pytest.mark.parametrize(("column", "blank"), [(1, 3), (3, 1)], ids=["IDs", "positions"])
def test_variants_in_another_order(cpu, column, blank):
    beds = [write_bed(cpu.folder, stem, np.ones((4, 3))) for stem in "ab"]
    rows = read_rows(cpu.folder / "b.bim")
    rows[1][column], rows[2][column] = rows[2][column], rows[1][column]
    write_rows(cpu.folder / "b.bim", [[*row[:blank], ".", *row[blank + 1 :]] for row in rows])
    assert "column 1 of a.bed is 'v1' (1:2 A/C)" in cpu.refuse("pairwise", *beds, "-o", "d.h5")


def test_samples_that_only_their_families_tell_apart(cpu):
    beds = [write_bed(cpu.folder, stem, np.ones((2, 3))) for stem in "ab"]
    for stem, families in {"a": "fg", "b": "gf"}.items():
        write_rows(cpu.folder / f"{stem}.fam", [[each, 1, 0, 0, 1, -9] for each in families])
    message = cpu.refuse("matmul", *beds, "--transpose-a", "-o", "c.h5")
    assert "the family of sample 0 of a.bed is 'f'" in message
