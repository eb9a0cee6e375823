"""import of what other programs write, and of clean tables, which must never need an option."""

import csv
import io
import itertools
import re
import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest
from test_import import imported, write

VALUES = np.array([[1.5, -2, 1300.25], [4, 12000, 0.006], [7.25, 8, 0.125], [2500, 1, 3]])
ROWS, COLS, IDS = ["Zoë", "r2", "r3", "r4"], ["alpha", "beta", "gamma"], ["71", "9", "305", "12"]


def assert_table(got, values, rows, cols):
    np.testing.assert_array_equal(got[0], np.asarray(values, float), strict=True)
    assert got[1:] == (rows, cols)


def as_text(values, separator=","):
    """Whole numbers have no point, which makes them look the most like a header."""
    return "".join(separator.join(f"{value:.17g}" for value in row) + "\n" for row in values)


DRAWS = {
    "genotypes": lambda rng, shape: rng.integers(0, 3, shape),
    "digits": lambda rng, shape: rng.integers(0, 10, shape),
    "thousands": lambda rng, shape: rng.integers(0, 10000, shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(1, 2, shape[1]), shape),
    "tenths": lambda rng, shape: rng.integers(-50, 100, shape) / 10,
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "sparse": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.5),
    "mixed": lambda rng, shape: rng.integers(0, 99, shape) / rng.choice([1, 8], shape[1]),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_clean_random_tables_need_no_option(cpu, rng, kind):
    for _ in range(25):
        values = DRAWS[kind](rng, (rng.choice([1, 2, 3, 5, 20, 200]), rng.choice([1, 2, 3, 4, 20])))
        if rng.random() < 0.3:
            values = values[np.lexsort(values.T[::-1])]
        assert_table(imported(cpu, as_text(values, rng.choice([*",;\t "]))), values, None, None)


STEPS, TIME = np.arange(60), np.linspace(0, 6, 61)
PATTERNS = {
    "range": np.arange(60).reshape(10, 6),
    "short range": np.arange(12).reshape(2, 6),
    "products": np.outer(STEPS + 1, STEPS + 1),
    "distances on a line": abs(STEPS[:, None] - STEPS),
    "distances in tenths": abs(STEPS[:, None] - STEPS) / 10 + 0.5,
    "products of fractions": np.outer(TIME + 1, TIME + 1),
    "identity": np.eye(2),
    "pairs": list(itertools.combinations(range(40), 2)),
    "subsets": list(itertools.combinations(range(10), 5)),
    "permutations": list(itertools.permutations(range(5))),
    "a curve": np.c_[TIME, np.cos(TIME)],
    "an orbit": np.c_[TIME, np.cos(TIME), 5 * np.exp(-TIME)],
    "an axis": (TIME**2 / 7)[:, None],
    "numbered rows": np.c_[STEPS + 1, np.sqrt(STEPS + 2)],
    "years": np.c_[STEPS + 1960, STEPS + 1961],
    "typed": [[1, 2, 3], [4.5, 5, 6], [7, 8, 9.5]],
}


@pytest.mark.parametrize("name", PATTERNS)
def test_tables_that_begin_like_a_header_need_no_option(cpu, name):
    assert_table(imported(cpu, as_text(PATTERNS[name])), PATTERNS[name], None, None)


@pytest.mark.parametrize(
    ("kind", "cols"), [("normal", 1), ("normal", 2), ("thousands", 3), ("genotypes", 30)]
)
def test_the_numbers_that_pandas_gives_columns_never_pass_for_values(cpu, rng, kind, cols):
    frame = pd.DataFrame(DRAWS[kind](rng, (10, cols)))
    text = frame.to_csv(index=False)
    assert "--header yes" in cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    names = [str(col) for col in range(cols)]
    assert_table(imported(cpu, text, "--header", "yes"), frame, None, names)
    assert_table(imported(cpu, frame.to_csv()), frame, [str(row) for row in range(10)], names)


@pytest.mark.parametrize("names", [[0, 6, 24], range(400, 700, 10), [2010, 2015]], ids=str)
def test_other_numbers_that_head_columns(cpu, rng, names):
    frame = pd.DataFrame(rng.random((30, len(names))), columns=names)
    text = frame.to_csv(index=False)
    assert "--header yes" in cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    got = imported(cpu, frame.to_csv(index_label="sample"))
    assert_table(got, frame, [str(row) for row in range(30)], [str(name) for name in names])


@pytest.mark.parametrize("names", [[400.5, 402.5, 407.25], np.arange(1, 9) / 10], ids=str)
@pytest.mark.parametrize(
    "options",
    [{}, {"index": False}, {"index_label": "time"}, {"quoting": csv.QUOTE_NONNUMERIC}],
    ids=str,
)
def test_fractions_that_head_columns(cpu, rng, names, options):
    frame = pd.DataFrame(rng.random((9, len(names))), np.arange(9) / 2, names)
    text, has_index = frame.to_csv(**options), options.get("index", True)
    assert "--header yes" in cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    got = imported(cpu, text, "--header=yes", "--names=yes" if has_index else "--names=no")
    rows = list(map(str, frame.index)) if has_index else None
    assert_table(got, frame, rows, list(map(str, names)))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("cols", [COLS, [0, 1, 2], [2019, 2020, 2021]], ids=str)
@pytest.mark.parametrize(("rows", "label"), [([0, 1, 2, 3], None), (ROWS, None), (ROWS, "id")])
def test_a_pandas_frame_with_its_index(cpu, quoting, cols, rows, label):
    text = pd.DataFrame(VALUES, rows, cols).to_csv(quoting=quoting, index_label=label)
    assert_table(imported(cpu, text), VALUES, list(map(str, rows)), list(map(str, cols)))


@pytest.mark.parametrize(
    ("tops", "levels", "rows", "label"),
    [
        (["gdp", "gdp", "pop"], [None, "year"], ROWS, "country"),
        (["gdp", "gdp", "pop"], [None, "year"], ROWS, None),
        (["gdp", "gdp", "pop"], [None, None], None, None),
        (COLS, [None, None], ROWS, None),
        (COLS, ["kind", "year"], ROWS, "land"),
        (COLS, [None, "year"], IDS, "site"),
    ],
    ids=str,
)
def test_a_pandas_header_of_two_levels(cpu, tops, levels, rows, label):
    cols = pd.MultiIndex.from_arrays([tops, [2019, 2020, 2019]], names=levels)
    text = pd.DataFrame(VALUES, rows, cols).rename_axis(label).to_csv(index=bool(rows))
    message = cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    options = re.search("add (.*) to leave that header out", message)[1].split()
    assert_table(imported(cpu, text, *options), VALUES, rows, None)


@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("label", [None, "id"])
def test_a_named_row_of_nan_is_no_header(cpu, row, label):
    frame = pd.DataFrame(VALUES, ROWS, COLS, copy=True)
    frame.iloc[row] = np.nan
    assert_table(imported(cpu, frame.to_csv(index_label=label)), frame, ROWS, COLS)


def test_replicates_may_share_a_name(cpu):
    got = imported(cpu, "gene,wt,wt,ko\ng1,0,0,0\ng2,1.5,2,3")
    assert_table(got, [[0, 0, 0], [1.5, 2, 3]], ["g1", "g2"], ["wt", "wt", "ko"])


@pytest.mark.parametrize("index", [True, False])
def test_a_pandas_frame_with_ids(cpu, index):
    frame = pd.DataFrame(VALUES, columns=COLS).assign(flag=[True, False, None, True])
    want = frame.astype(float)
    frame.insert(0, "subject_id", IDS)
    assert_table(imported(cpu, frame.to_csv(index=index)), want, IDS, [*COLS, "flag"])


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_numpy_savetxt(cpu, separator):
    text = io.StringIO()
    np.savetxt(text, VALUES, delimiter=separator, header="made: today\n" + separator.join(COLS))
    assert_table(imported(cpu, text.getvalue()), VALUES, None, COLS)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_what_r_writes(cpu):
    numbers = ["1", "2", "3", "4"]
    calls = {
        "write.csv(x, f)": numbers,
        "write.csv2(x, f)": numbers,
        "write.table(x, f)": numbers,
        "write.table(x, f, quote=FALSE, sep='\t')": numbers,
        "write.csv(x, f, row.names=FALSE)": None,
        "write.csv(cbind(IID, x), f)": IDS,
        "write.csv(cbind(IID, x), f, row.names=FALSE)": IDS,
        "write.table(cbind(FID=1, IID, x), f, row.names=FALSE)": IDS,
    }
    script = f"x <- read.csv(text='{','.join(COLS)}\n{as_text(VALUES)}'); IID <- c({','.join(IDS)})"
    script += "".join(f"; f <- '{at}.txt'; {call}" for at, call in enumerate(calls))
    (cpu.folder / "write.R").write_text(script)
    subprocess.run(["Rscript", "write.R"], cwd=cpu.folder, check=True)
    for at, rows in enumerate(calls.values()):
        assert_table(imported(cpu, (cpu.folder / f"{at}.txt").read_bytes()), VALUES, rows, COLS)


@pytest.mark.parametrize(
    ("plink", "options", "file", "labels"),
    [
        ("plink2", "--pca 2", "eigenvec", 2),
        ("plink2", "--export A", "raw", 6),
        ("plink1.9", "--het", "het", 2),
        ("plink1.9", "--recode A", "raw", 6),
    ],
)
def test_what_plink_writes(cpu, rng, plink, options, file, labels):
    if not shutil.which(plink):
        pytest.skip(f"needs {plink}")
    calls = rng.choice(["A", "C"], (60, 16))
    lines = (f"{row // 2 + 1} {100 + row} 0 0 1 -9 {' '.join(calls[row])}\n" for row in range(60))
    (cpu.folder / "g.ped").write_text("".join(lines))
    (cpu.folder / "g.map").write_text("".join(f"1 v{at} 0 {at + 1}\n" for at in range(8)))
    command = f"{plink} --ped g.ped --map g.map {options} --memory 640 --threads 1 --out g"
    subprocess.run(command.split(), cwd=cpu.folder, check=True, capture_output=True)
    want = pd.read_csv(cpu.folder / f"g.{file}", sep=r"\s+", float_precision="round_trip")
    got = imported(cpu, (cpu.folder / f"g.{file}").read_bytes())
    assert_table(got, want.iloc[:, labels:], list(map(str, want.IID)), list(want.columns[labels:]))
    assert cpu.names("x.h5", "family_ids") == list(map(str, want.iloc[:, 0]))


@pytest.mark.parametrize("rows", [None, ROWS, IDS, ["NA", "None", "true", "."]], ids=str)
@pytest.mark.parametrize("cols", [None, COLS, ["0", "1", "2"], ["?", "-", "null"]], ids=str)
def test_what_export_writes(cpu, rows, cols):
    lists = {"X": VALUES, "row_names": rows, "col_names": cols}
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file.update({name: data for name, data in lists.items() if data is not None})
    assert_table(imported(cpu, cpu.run("export", "in.h5", "-o", "-").stdout), VALUES, rows, cols)


def german(text):
    return text.replace(",", ";").replace(".", ",")


def each_cell(change):
    return lambda text: re.sub(r"[^,\n]+", lambda cell: change(cell[0]), text)


SAME = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "Python's csv on Windows": lambda text: text.replace("\n", "\r\r\n"),
    "no last newline": str.rstrip,
    "Excel's UTF-8": lambda text: text.encode("utf-8-sig"),
    "Excel's Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "Excel's hint": lambda text: "sep=;\n" + german(text),
    "decimal commas": german,
    "quotes": each_cell('"{}"'.format),
    "quoted decimal commas": each_cell(lambda c: f'"{c}"'.replace(".", ",") if "." in c else c),
    "aligned": lambda text: each_cell("{:>12}".format)(text).replace(",", ""),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "typographic minus": lambda text: text.replace("-", "\u2212"),
    "empty last columns": lambda text: text.replace("\n", ",,\n"),
    "a title, and empty rows around": lambda text: f"Results,,\n,,\n{text},,\n,,\n",
    "a comment": lambda text: "# Made on Monday, by me, by hand\n" + text,
}
SAME_OR_REFUSED = {
    "Windows-1252": (lambda text: text.encode("cp1252"), "--encoding"),
    "Mac Roman": (lambda text: text.encode("mac-roman"), "--encoding"),
    "UTF-16 without its mark": (lambda text: text.encode("utf-16-le"), "--encoding"),
    "an empty row": (lambda text: text.replace("0.006\n", "0.006\n,,\n"), "--empty-rows"),
    "totals": (lambda text: text + "Total,2512.75,12007,1303.381\n", "--totals|4 cells"),
    "thousands commas": (
        each_cell(lambda cell: f'"{float(cell):,}"' if re.match(r"\d{4}", cell) else cell),
        "thousands",
    ),
    "thousands points": (
        lambda text: re.sub(r"(?<![,\d])(\d+)(\d{3})", r"\1.\2", german(text)),
        "thousands",
    ),
}


@pytest.mark.parametrize(("rows", "cols"), [(ROWS, COLS), (None, COLS), (None, None)], ids=str)
@pytest.mark.parametrize("way", [*SAME, *SAME_OR_REFUSED])
def test_a_table_saved_again_is_the_same_or_refused(cpu, rows, cols, way):
    frame = pd.DataFrame(VALUES, index=rows, columns=cols)
    text = frame.to_csv(header=bool(cols), index=bool(rows), index_label="id", float_format="%g")
    save, cause = SAME_OR_REFUSED.get(way) or (SAME[way], None)
    done = cpu.run("import", write(cpu, save(text)), "-o", "x.h5", status={0, 1} if cause else 0)
    if done.returncode:
        assert re.search(cause, done.stderr)
    else:
        names = cpu.names("x.h5", "row_names"), cpu.names("x.h5", "col_names")
        assert_table((cpu.load("x.h5", "X"), *names), VALUES, rows, cols)
