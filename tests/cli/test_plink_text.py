"""A .fam and a .bim as people save them: the clean result, or a message with the cause."""

import gzip

import numpy as np
import pytest
from genotypes import assert_relationships, plink, write_bed, write_rows
from long_jobs import striking

CALLS = np.random.default_rng(0).integers(0, 3, (7, 6))
FAM = [[f"fam{i // 2}", f"é{i}", "0", "0", str(1 + i % 2), "-9"] for i in range(7)]
BIM = [
    [chromosome, f"rs{j}é", "0.5", str(position), "A", "C"]
    for j, (chromosome, position) in enumerate(
        [("1", 100000), ("1", -2), ("2", 7), ("2", 1234567), ("2", 2000000), ("X", 9)]
    )
]
USED = [0, 2, 3, 4]
ROWS = {"fam": FAM, "bim": BIM}
HEADINGS = {"fam": "FID IID PAT MAT SEX PHENO", "bim": "CHR SNP CM BP A1 A2"}


def text(rows, separator="\t", ending="\n"):
    return "".join(separator.join(row) + ending for row in rows)


def quoted(rows):
    return [[f'"{field}"' for field in row] for row in rows]


def numbered(rows, first):
    return [[str(at), *row] for at, row in enumerate(rows, first)]


R_HEADER = [f"V{n}" for n in range(1, 7)]

# Each makes a file from its rows and its header.
HARMLESS = {
    "CRLF": lambda rows, _: text(rows, ending="\r\n"),
    "CR": lambda rows, _: text(rows, ending="\r"),
    "no last newline": lambda rows, _: text(rows).rstrip(),
    "aligned": lambda rows, _: text([[f"{field:>9}" for field in row] for row in rows], ""),
    "padded cells": lambda rows, _: text(rows, " \t "),
    "doubled tabs": lambda rows, _: text(rows, "\t\t"),
    "empty columns": lambda rows, _: text(rows, ending="\t\t\n"),
    "empty rows": lambda rows, _: "\n" + text(rows, ending="\n\t\t\t\t\t\n"),
    "a byte order mark": lambda rows, _: "\ufeff" + text(rows),
    "UTF-16": lambda rows, _: text(rows, ending="\r\n").encode("utf-16"),
    "gzip": lambda rows, _: gzip.compress(text(rows).encode()),
    "comments": lambda rows, _: "# made on a Monday in May\n" + text(rows) + "# the end\n",
    "a header": lambda rows, header: text([header, *rows]),
    "a header in lower case": lambda rows, header: text([header], " ").lower() + text(rows),
    "a header behind #": lambda rows, header: "#" + text([header, *rows]),
    "NumPy's header": lambda rows, header: "# " + text([header, *rows], " "),
    "R's header": lambda rows, _: text(quoted([R_HEADER, *rows]), " "),
    "pandas' header": lambda rows, _: text(["012345", *rows]),
    "headed row numbers": lambda rows, header: text([["n", *header], *numbered(rows, 1)]),
    "columns in another order": lambda rows, header: text(row[::-1] for row in [header, *rows]),
    "quotes": lambda rows, _: text(quoted(rows)),
    "more columns": lambda rows, _: text([*row, "1.5", "NA"] for row in rows),
    "pasted columns": lambda rows, _: text([" ".join(row), *"123456"] for row in rows),
}

REFUSED = {
    "commas": (lambda rows, _: text(rows, ","), "tabs or spaces"),
    "semicolons": (lambda rows, header: text([header, *rows], ";"), "tabs or spaces"),
    "commas and spaces": (lambda rows, _: text(rows, ", "), "tabs or spaces"),
    "bars": (lambda rows, _: text(rows, " | "), "tabs or spaces"),
    "no-break spaces": (lambda rows, _: text(rows, "\xa0"), "tabs or spaces"),
    "quoted lines": (lambda rows, _: text(quoted([" ".join(r)] for r in rows)), "has 1 field"),
    "a title": (lambda rows, _: "Our cohort\n" + text(rows), ":1: this line has 2 fields"),
    "a total": (lambda rows, _: text([*rows, ["Total", "7"]]), "this line has 2 fields"),
    "a total in cells": (lambda rows, _: text([*rows, ["Total", "", "", "7", "", ""]]), "a total"),
    "a second header": (lambda rows, header: text([header, *rows[:3], header, *rows[3:]]), ":5: "),
    "R's row names": (lambda rows, _: text([R_HEADER, *numbered(rows, 1)]), "row numbers"),
    "pandas' index": (lambda rows, _: text(numbered(rows, 0)), "row numbers"),
    "a space in a name": (
        lambda rows, _: text(rows, " ").replace(rows[2][1], "a b"),
        ":3: this line has 7 fields",
    ),
    "Windows-1252": (lambda rows, _: text(rows).encode("cp1252"), "--encoding"),
    "UTF-16 with no mark": (lambda rows, _: text(rows).encode("utf-16-le"), "--encoding"),
}


def saved(cpu, kind, contents):
    write_bed(cpu.folder, "g", CALLS)
    for each, rows in ROWS.items():
        write_rows(cpu.folder / f"g.{each}", rows)
    data = contents if isinstance(contents, bytes) else contents.encode()
    (cpu.folder / f"g.{kind}").write_bytes(data)
    return "g.bed"


def assert_clean(cpu, *options, samples=FAM, has_families=True):
    assert_relationships(cpu.compute("kinship", "g.bed", *options).values, CALLS[:, USED])
    assert cpu.names("out.h5", "row_names") == [row[1] for row in samples]
    families = [row[0] for row in samples] if has_families else None
    assert cpu.names("out.h5", "family_ids") == families


def assert_same_variants(cpu):
    """Against the clean .bim, on every field that is compared."""
    write_bed(cpu.folder, "clean", CALLS)
    write_rows(cpu.folder / "clean.bim", BIM)
    assert not cpu.compute("pairwise", "clean.bed", "g.bed").values.diagonal().any()
    cpu.compute("outer", "g.bed", "--transpose")
    assert cpu.names("out.h5", "row_names") == [row[1] for row in BIM]


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("way", HARMLESS)
def test_the_clean_result(cpu, kind, way):
    saved(cpu, kind, HARMLESS[way](ROWS[kind], HEADINGS[kind].split()))
    assert_clean(cpu)
    if kind == "bim":
        assert_same_variants(cpu)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("way", REFUSED)
def test_a_message_with_the_cause(cpu, kind, way):
    save, words = REFUSED[way]
    bed = saved(cpu, kind, save(ROWS[kind], HEADINGS[kind].split()))
    message = cpu.refuse("kinship", bed, "-o", "out.h5")
    assert f"g.{kind}" in message
    assert words in message


def test_another_encoding(cpu):
    saved(cpu, "fam", text(FAM).encode("cp1252"))
    (cpu.folder / "g.bim").write_bytes(text(BIM).encode("cp1252"))
    assert_clean(cpu, "--encoding", "cp1252")


@pytest.mark.parametrize(
    ("header", "columns", "has_families"),
    [
        ("", [1, 2, 3, 4, 5], False),
        ("", [0, 1, 2, 3, 4], True),
        ("#IID SEX", [1, 4], False),
        ("#FID IID", [0, 1], True),
        ("IID PAT MAT SEX BMI AGE", [1, 2, 3, 4, 5, 5], False),
        ("Family Animal Sire Dam Gender Weight", range(6), True),
    ],
)
def test_a_fam_with_other_columns(cpu, header, columns, has_families):
    saved(cpu, "fam", header + "\n" + text([row[at] for at in columns] for row in FAM))
    assert_clean(cpu, has_families=has_families)


@pytest.mark.parametrize("rest", [["sire", "0", "0", "1"], ["0", "0", "1", "-9", "-9"]], ids=str)
def test_a_fam_whose_ids_may_be_first_or_second(cpu, rest):
    bed = saved(cpu, "fam", text([row[1], *rest] for row in FAM))
    assert "add a header" in cpu.refuse("kinship", bed, "-o", "out.h5")


@pytest.mark.parametrize("rest", ["9 1", "-1 case", "other 1.75", "? case"])
def test_an_unknown_sex_does_not_make_a_header(cpu, rest):
    saved(cpu, "fam", text([[*FAM[0][:2], "sire", "dam", *rest.split()], *FAM[1:]]))
    assert_clean(cpu)


def test_cells_from_a_spreadsheet(cpu):
    samples = [["Hap Map", f'Ann "{i}" Lee'] for i in range(6)] + [["0", "5'UTR"]]
    rows = [[family, '"' + name.replace('"', '""') + '"', *[""] * 4] for family, name in samples]
    rows[-1][:2] = ["", "5'UTR"]
    saved(cpu, "fam", text(rows))
    assert_clean(cpu, samples=samples)


def test_families_that_count_the_lines(cpu):
    samples = [[str(at), *row[1:], "0.5"] for at, row in enumerate(FAM, 1)]
    saved(cpu, "fam", text(samples))
    assert_clean(cpu, samples=samples)


@pytest.mark.parametrize(
    "contents",
    [
        text([*row[:2], *row[3:]] for row in BIM),
        text([*row[:3], f"{int(row[3]):.6e}", *row[4:]] for row in BIM),
        text([*row[:2], "0,5", row[3] + ".0", *row[4:]] for row in BIM),
        "##fileformat=PVARv1.0\n#CHROM POS ID REF ALT\n"
        + text([row[at] for at in (0, 3, 1, 5, 4)] for row in BIM),
    ],
    ids=["no centimorgans", "exponents", "decimals", "PLINK 2's header"],
)
def test_a_bim_with_other_columns(cpu, contents):
    saved(cpu, "bim", contents)
    assert_clean(cpu)
    assert_same_variants(cpu)


@pytest.mark.parametrize("position", ["1,234,567", "1.234.567", "\u22122"])
def test_a_position_that_is_no_number(cpu, position):
    bed = saved(cpu, "bim", text(BIM).replace("1234567", position))
    assert f"g.bim:4: the position '{position}'" in cpu.refuse("outer", bed, "-o", "out.h5")


def test_plink_2_s_own_lists_beside_a_bed(cpu, rng):
    calls = rng.integers(0, 3, (7, 20))
    bed = write_bed(cpu.folder, "g", calls)
    plink(cpu.folder, "--bfile", "g", "--make-pgen", "--out", "p")
    for ours, theirs in {"bim": "pvar", "fam": "psam"}.items():
        (cpu.folder / f"p.{theirs}").replace(cpu.folder / f"g.{ours}")
    result = cpu.compute("pairwise", write_bed(cpu.folder, "clean", calls), bed)
    assert not result.values.diagonal().any()
    assert cpu.names("out.h5", "col_names") == [f"é{i}" for i in range(7)]


def with_lines(cpu, calls, lines):
    write_bed(cpu.folder, "g", calls)
    write_rows(cpu.folder / "g.fam", [["f", f"s{i}", 0, 0, 1, -9] for i in range(lines)])
    return "g.bed"


@pytest.mark.parametrize("command", ["kinship", "outer", "pairwise", "import", "export"])
def test_a_fam_without_its_last_line(cpu, command):
    bed = with_lines(cpu, np.array([[0, 2], [2, 1], [1, 0]]), 2)
    output = "out.npy" if command == "export" else "out.h5"
    assert "padding bits" in cpu.refuse(command, bed, "-o", output)


@pytest.mark.parametrize(("samples", "lines"), [(8, 5), (8, 7), (71, 70)])
def test_a_lost_sample_that_has_one_rare_allele(cpu, samples, lines):
    calls = np.zeros((samples, 5000))
    calls[-1, 4321] = 1
    assert "has lost a line" in cpu.refuse("outer", with_lines(cpu, calls, lines), "-o", "out.h5")


@pytest.mark.parametrize("call", [0, 1, np.nan])
def test_padding_with_another_constant(cpu, call):
    calls = np.vstack([CALLS[:5], np.full((3, 6), call)])
    assert_relationships(cpu.compute("kinship", with_lines(cpu, calls, 5)).values, CALLS[:5])


@pytest.mark.parametrize("lines", [70, 72])
def test_a_fam_with_lines_too_many(cpu, rng, lines):
    bed = with_lines(cpu, rng.binomial(2, 0.2, (69, 100)), lines)
    assert "a line too many" in cpu.refuse("kinship", bed, "-o", "out.h5")


def test_the_parent_of_a_cross_is_no_padding(cpu, rng):
    calls = np.vstack([2 * rng.integers(0, 2, (68, 100)), np.zeros(100), np.full(100, 2)])
    assert_relationships(cpu.compute("kinship", write_bed(cpu.folder, "g", calls)).values, calls)


@pytest.mark.parametrize(
    ("job", "kind", "contents", "formula"),
    [
        ("kinship g.bed", "bim", text(BIM).replace("-2", "2"), None),
        ("kinship g.bed", "bim", text(BIM).replace("-2", "2").replace("\t9", "\t-9"), None),
        ("kinship g.bed", "bim", text(BIM), "'s count of variants"),
        ("kinship g.bed", "bim", text(BIM).replace("-2", "2").replace("X", "Z"), "'s count of"),
        ("kinship g.bed", "bim", text(quoted(BIM)).replace("-2", "2"), "'s count of variants"),
        ("outer g.bed", "bim", text(quoted(BIM)), None),
        ("outer g.bed", "fam", text([R_HEADER, *FAM]), " for the samples of X"),
        ("pairwise clean.bed g.bed", "bim", text(BIM), None),
        ("pairwise clean.bed g.bed", "bim", text(BIM).replace("A\tC", "C\tA"), " for swapped"),
    ],
    ids=range(9),
)
def test_saved_work_says_how_the_lists_were_read(cpu, job, kind, contents, formula):
    """--resume starts afresh where these facts differ, and a plain job must have none."""
    write_bed(cpu.folder, "clean", CALLS)
    write_rows(cpu.folder / "clean.bim", BIM)
    saved(cpu, kind, contents)
    cpu.run(*job.split(), "-o", "out.h5", "--backend", "cpu", status=-9, **striking("rename", 1))
    journal = (cpu.folder / "out.h5.partial.journal").read_text()
    assert journal.count("job the formula") == (formula is not None)
    assert formula is None or f"job the formula{formula}" in journal
