"""export of results that list pairs or neighbours, and the names that each axis gets."""

import csv
import io

import h5py
import numpy as np
import pytest
from genotypes import cohort, relationships, write_bed
from parts import in_parts
from scipy.spatial.distance import cdist

A = np.array([[0, 0], [3, 4], [6, 8], [40, 9]])
B = np.array([[0, 1], [3, 3], [7, 8], [6, 6]])
NAMES = {"a": ["a0", "a,1", 'a"2', "ä3"], "b": ["b0", "b1", "b2", "b3"]}


@pytest.fixture
def files(cpu):
    for name, values in {"a": A, "b": B}.items():
        with h5py.File(cpu.folder / f"{name}.h5", "w") as file:
            file["X"], file["row_names"] = values, NAMES[name]
    np.save(cpu.folder / "b.npy", B)
    return cpu


def table(rb, operand):
    return list(csv.reader(io.StringIO(rb.run("export", operand, "-o", "-").stdout)))


def exported(rb, *job):
    rb.run(*job, "-o", "out.h5", "--no-sync")
    return table(rb, "out.h5")


def assert_lines(got, header, lines):
    """The last cell of a line is a number."""
    assert got[0] == header.split(",")
    assert [line[:-1] for line in got[1:]] == [list(map(str, line[:-1])) for line in lines]
    assert np.allclose([float(line[-1]) for line in got[1:]], [x[-1] for x in lines], 0, 1e-12)


def pairs_of(mode, matrix, has_one_operand):
    if mode == "--within":
        is_kept = matrix <= 6
        return np.argwhere(np.triu(is_kept, 1) if has_one_operand else is_kept)
    order = np.argsort(matrix, kind="stable")[:, has_one_operand:]  # six places are too many
    return [(i, j) for i, nearest in enumerate(order) for j in nearest]


@pytest.mark.parametrize("mode", ["--within", "--top"])
@pytest.mark.parametrize("second", ["", "b.h5", "b.npy"])
@pytest.mark.parametrize("rows", [range(4), range(2), range(1, 3)], ids=str)
def test_a_list_has_a_line_for_each_pair(files, mode, second, rows):
    options = ["--rows", f"{rows.start}:{rows.stop}"] if len(rows) < 4 else []
    got = exported(files, "pairwise", "a.h5", mode, 6, *second.split(), *options)
    matrix, names = cdist(A, B if second else A), {"": NAMES["a"], "b.h5": NAMES["b"]}.get(second)
    lines = [
        [i, j, NAMES["a"][i], *([names[j]] if names else []), matrix[i, j]]
        for i, j in pairs_of(mode, matrix, not second)
        if i in rows
    ]
    assert_lines(got, "i,j,name_i,name_j,distance" if names else "i,j,name_i,distance", lines)


def test_lists_without_names_or_without_pairs(files):
    assert exported(files, "pairwise", "b.npy", "--within", -1) == [["i", "j", "distance"]]
    got = exported(files, "pairwise", "b.npy", "a.h5", "--within", 1, "--force")
    lines = [[0, 0, "a0", 1], [1, 1, "a,1", 1], [2, 2, 'a"2', 1]]
    assert_lines(got, "i,j,name_j,distance", lines)


@pytest.mark.parametrize(
    "arguments",
    [["--where", "a[0] == b[0] + 3"], ["--where=a[0] == b[0] + 3"], ["--rule", "it's a\nrule"]],
)
def test_the_value_of_an_option_is_no_second_operand(files, arguments):
    (files.folder / "it's a\nrule").write_text("keep a[0] == b[0] + 3\n")
    files.run("pairwise", "--quiet", *arguments, "--output", "out.h5", "--", "a.h5")
    lines = [["i", "j", "name_i", "name_j"], ["1", "0", "a,1", "a0"], ["2", "1", 'a"2', "a,1"]]
    assert table(files, "out.h5") == lines


def test_the_records_of_a_rule_keep_every_digit(cpu):
    x = np.array([[2**60 + 1, 7], [5, 7], [1, 0]])
    (cpu.folder / "r.rule").write_text("keep a[1] == b[1] && a[0] > b[0]\nemit a[0], b[:]\n")
    cpu.run("pairwise", x, "--rule", "r.rule", "-o", "out.h5")
    cpu.run("export", "out.h5", "-o", "out.tsv")
    want = f"i j record_0 record_1 record_2\n0 1 {2**60 + 1} 5 7\n"
    assert (cpu.folder / "out.tsv").read_text() == want.replace(" ", "\t")


@pytest.mark.parametrize("how", ["whole", "part", "stitched", "virtual"])
def test_relatives_have_their_families(cpu, rng, how):
    calls = cohort(rng, 9, 200)
    job = f"kinship {write_bed(cpu.folder, 'g', calls)} --above -0.1"
    if how in {"whole", "part"}:
        got = exported(cpu, *job.split(), *["--rows", "3:"] * (how == "part"))
    else:
        got = exported(cpu, "stitch", *in_parts(cpu, job, 2), *["--virtual"] * (how == "virtual"))
    matrix = relationships(calls)[0].astype(float)
    lines = [
        [i, j, f"é{i}", f"é{j}", f"fam{i // 2}", f"fam{j // 2}", matrix[i, j]]
        for i, j in np.argwhere(np.triu(matrix >= -0.1, 1))
    ]
    if how == "part":  # which lacks the other rows' families
        lines = [[*line[:5], line[6]] for line in lines if line[0] >= 3]
    assert lines
    assert_lines(got, f"i,j,name_i,name_j,fid_i,{'fid_j,' * (how != 'part')}value", lines)


@pytest.mark.parametrize("top", [3, 70000])
def test_lists_longer_than_a_piece(cpu, rng, top):
    a, b = rng.permutation(99000)[: 140000 // top, None], rng.permutation(99000)[:top, None]
    with h5py.File(cpu.folder / "b.h5", "w") as file:
        file["X"], file["row_names"] = b, b[:, 0]
    cpu.run("pairwise", a, "b.h5", "--top", top, "-o", "out.h5", "--no-sync")
    cpu.run("export", "out.h5", "-o", "out.csv", "--no-sync")
    i, j, name, distance = np.loadtxt(
        cpu.folder / "out.csv", int, delimiter=",", skiprows=1, quotechar='"', unpack=True
    )
    assert np.array_equal(i, np.arange(len(a)).repeat(top))
    assert np.array_equal(j, np.argsort(abs(a - b.T), kind="stable").ravel())
    assert np.array_equal(name, b[j, 0])
    assert np.array_equal(distance, abs(a[i, 0] - b[j, 0]))


def test_a_row_that_has_no_name(files):
    files.run("pairwise", "a.h5", "--top", 1, "-o", "out.h5")
    with h5py.File(files.folder / "out.h5", "r+") as file:
        file["index"][2] = 4
    assert "row 4" in files.refuse("export", "out.h5", "-o", "out.csv")


@pytest.mark.parametrize(
    ("job", "dataset", "rows", "cols"),
    [
        ("a.h5 b.h5", "D", "a", "b"),
        ("a.h5 b.h5 --top 4", "index", "a", None),
        ("a.h5 b.h5 --top 4", "distance", "a", None),
        ("a.h5 --top 4", "index", "a", None),
        ("a.h5 b.h5 --within 2", "pairs", None, None),
        ("a.h5 b.h5 --within 2", "distance", None, None),
        ("a.h5 b.h5 --rule r.rule", "records", None, None),
    ],
)
def test_names_never_go_to_an_axis_that_is_as_long_by_chance(files, job, dataset, rows, cols):
    (files.folder / "r.rule").write_text("keep b[0] == 7\nemit a[:], b[:]\n")
    files.run("pairwise", *job.split(), "-o", "out.h5")
    assert len(files.load("out.h5", dataset)) == 4
    files.run("import", f"out.h5:/{dataset}", "-o", "copy.h5")
    assert files.names("copy.h5", "row_names") == NAMES.get(rows)
    assert files.names("copy.h5", "col_names") == NAMES.get(cols)
    assert table(files, f"out.h5:{dataset}") == table(files, "copy.h5:/X")
    files.run("outer", f"out.h5:/{dataset}", "-o", "v.h5")
    assert files.names("v.h5", "row_names") == NAMES.get(rows)


def test_a_condensed_matrix_of_three_rows_has_no_names(cpu):
    (cpu.folder / "x.csv").write_text("name,v\np,0\nq,1\nr,3\n")
    cpu.run("import", "x.csv", "-o", "x.h5")
    cpu.run("pairwise", "x.h5", "--condensed", "-o", "d.h5")
    assert table(cpu, "d.h5:/D") == [["1"], ["3"], ["2"]]


def test_a_diagonal_has_the_names_of_its_samples(cpu, rng):
    job = ["kinship", write_bed(cpu.folder, "g", cohort(rng, 3, 99)), "--above", -9]
    cpu.run(*job, "-o", "out.h5")
    assert [line[0] for line in table(cpu, "out.h5:/diagonal")] == ["é0", "é1", "é2"]
    assert [len(line) for line in table(cpu, "out.h5:/value")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("job", "has_header"),
    [
        ("pairwise a.h5", True),
        ("outer a.h5", True),
        ("pairwise a.h5 b.npy", False),
        ("matmul a.h5 b.npy --transpose-b", False),
    ],
)
def test_a_square_result_of_one_operand_is_named_both_ways(files, job, has_header):
    got = exported(files, *job.split())
    assert [line[0] for line in got] == [""] * has_header + NAMES["a"]
    assert (got[0] == ["", *NAMES["a"]]) == has_header


def test_a_table_that_is_only_called_pairs_stays_a_table(files):
    files.run("import", "a.h5", "--name", "pairs", "-o", "out.h5")
    assert table(files, "out.h5") == table(files, "a.h5")
