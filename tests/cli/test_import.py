"""import of text as people save it."""

import gzip

import numpy as np
import pytest
from reference import assert_same_bits

NAN = np.nan
YEARS = ["2019", "2020"]
CLEAN = "id,a,b c,d\nr1,1.5,-2,300.25\nr2,4,NA,6e-3\nr 3,-inf,8,0.125\n"
VALUES = [[1.5, -2, 300.25], [4, NAN, 6e-3], [-np.inf, 8, 0.125]]
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SPACED = '"a" "b c" "d"\n"r1"  1.5\t-2 300.25 \n"r2" 4 NA 6e-3\n  "r 3" -inf 8 0.125\n'
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces, as R writes": SPACED,
    "spaces after commas": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "quotes": QUOTED,
    "BOM": "\ufeff" + QUOTED,
    "UTF-16LE": ("\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "title": "Results, 2024\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN,
    "title over spaces": 'Run 7 of the 5" disks, day 2\n' + SPACED,
    "Excel's hint": "sep=;\n" + GERMAN,
    "comments": '# made by "me\n' + CLEAN.replace("r2", "# 1,2,3,4\nr2") + "#end",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows alone": CLEAN.replace("\n", ",\n").replace("d,\n", "d\n"),
    "empty columns": CLEAN.replace("\n", ",,,\n"),
    "short header": CLEAN[3:],
    "empty corner": CLEAN[2:],
    "words in any case": CLEAN.replace("NA", "nAn").replace("inf", "INFINITY"),
    "empty cell": CLEAN.replace("NA", ""),
    "other spellings": CLEAN.replace("-2", "\u22122").replace(",4", ",+4.").replace("e-", "D-"),
    "gzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "gzip of UTF-16": gzip.compress(GERMAN.encode("utf-16")),
}


GERMAN_NAMES = "id;größe\nZoë €;1,5\n"


def write(cpu, text):
    (cpu.folder / "in.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "in.txt"


def imported(cpu, text, *options, **launch):
    cpu.run("import", write(cpu, text), *options, "-o", "x.h5", "--force", "--no-sync", **launch)
    return cpu.load("x.h5", "X"), cpu.names("x.h5", "row_names"), cpu.names("x.h5", "col_names")


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_gives_the_same_table(cpu, variant):
    values, rows, cols = imported(cpu, VARIANTS[variant])
    np.testing.assert_array_equal(values, np.array(VALUES), strict=True)
    assert (rows, cols) == (["r1", "r2", "r 3"], ["a", "b c", "d"])


@pytest.mark.parametrize(
    ("text", "options", "values", "rows", "cols"),
    [
        ("7", "", [[7]], None, None),
        ("1,2,3\n4,5,6", "", [[1, 2, 3], [4, 5, 6]], None, None),
        ("1,5\n2,5", "", [[1, 5], [2, 5]], None, None),
        ("1,5\n2,5", "--decimal comma", [[1.5], [2.5]], None, None),
        ("1,5 2,5\n3 4", "", [[1.5, 2.5], [3, 4]], None, None),
        ("1 2\t3\n4 5\t6", "", [[1, 2, 3], [4, 5, 6]], None, None),
        ("plot 1\t2\t3\nplot 2\t5\t6", "", [[2, 3], [5, 6]], ["plot 1", "plot 2"], None),
        ("a;1,5\nb;2,5", "", [[1.5], [2.5]], ["a", "b"], None),
        ("1,234;2,345\n3;4", "", [[1.234, 2.345], [3, 4]], None, None),
        ("1,234\t5\n0,5\t6", "", [[1.234, 5], [0.5, 6]], None, None),
        ('my value\n1\n""\n3', "", [[1], [NAN], [3]], None, ["my value"]),
        ("x,y\n1,\n2,", "", [[1, NAN], [2, NAN]], None, ["x", "y"]),
        ("1,\n2,", "--cols 2", [[1, NAN], [2, NAN]], None, None),
        ("Title\n1,2,3", "", [[1, 2, 3]], None, None),
        ("Title,,\nof mine,,\n,,\n1,2,3", "", [[1, 2, 3]], None, None),
        ("a,b\nx,\n1,2", "--names yes", [[NAN], [2]], ["x", "1"], ["b"]),
        ("#OTU ID\ts1\no1\t1\no2\t3", "--header yes", [[1], [3]], ["o1", "o2"], ["s1"]),
        ("# a b\n1 2\n4 5", "--header yes", [[1, 2], [4, 5]], None, ["a", "b"]),
        ('"x"\n"1" 0,266\n"2" 0,5', "", [[0.266], [0.5]], ["1", "2"], ["x"]),
        ('"","a"\n1,2\n3,4', "", [[1, 2], [3, 4]], None, ["", "a"]),
        ('"",1,2\n"a",3,4', "", [[1, 2], [3, 4]], ["", "a"], None),
        ('"a",1\n"1",3', "", [[1], [3]], ["a", "1"], None),
        ('"NA"\n1\n3', "", [[1], [3]], None, ["NA"]),
        ("1 2\n1 2 3", "--skip 1", [[1, 2, 3]], None, None),
        (",0,1\n0,5,6\n1,7,8", "", [[5, 6], [7, 8]], ["0", "1"], ["0", "1"]),
        ('"1","2"\n5,6\n7,8', "", [[5, 6], [7, 8]], None, ["1", "2"]),
        ("a b\n1 5 6\n2 7 8", "", [[5, 6], [7, 8]], ["1", "2"], ["a", "b"]),
        ("a,b\n9,5,6\n4,7,8", "--names yes", [[5, 6], [7, 8]], ["9", "4"], ["a", "b"]),
        ("1,2\n3,4", "--header yes --names yes", [[4]], ["3"], ["2"]),
        (",1\n3,4", "--header no", [[NAN, 1], [3, 4]], None, None),
        ("x,1\nNA,2\nInf,3", "--header no", [[1], [2], [3]], ["x", "NA", "Inf"], None),
        ("1,?\n?,4", "--missing ? --header no", [[1, NAN], [NAN, 4]], None, None),
        ("1,-9.0\n-9.5,4", "--missing=-9", [[1, NAN], [-9.5, 4]], None, None),
        ('"a\n""b""",c\n1,2', "", [[1, 2]], None, ['a\n"b"', "c"]),
        ("3.0,1e2,-128,12700e-2,0e999", "--dtype i8", [[3, 100, -128, 127, 0]], None, None),
        ("9007199254740993.0", "--dtype i64", [[2**53 + 1]], None, None),
        (
            "country,2019,2020\nPeru,1.5,2\nChad,3,4",
            "",
            [[1.5, 2], [3, 4]],
            ["Peru", "Chad"],
            YEARS,
        ),
        ("land,2019,2020\nfi,2,3", "", [[2, 3]], ["fi"], YEARS),
        (",2019,2020\n0,2,3", "", [[2, 3]], ["0"], YEARS),
        ("id,0,1\nx,2,2\ny,1,0", "", [[2, 2], [1, 0]], ["x", "y"], ["0", "1"]),
        ("a,0,1\nb,1,0", "", [[0, 1], [1, 0]], ["a", "b"], None),
        ("sample,1.5\ncontrol,2.5", "", [[1.5], [2.5]], ["sample", "control"], None),
        (",1.5\n2.5,3\n,4", "", [[NAN, 1.5], [2.5, 3], [NAN, 4]], None, None),
        (",IID,a\n0,1001,0.5\n1,1002,2", "", [[0.5], [2]], ["1001", "1002"], ["a"]),
        (",sample,a\n0,0.5,2", "", [[0.5, 2]], ["0"], ["sample", "a"]),
        (",patient,control\ng,5,2", "", [[5, 2]], ["g"], ["patient", "control"]),
        (",id,a\n,x,1\n,y,2", "", [[1], [2]], ["x", "y"], ["a"]),
        ("#,a\n1,5\n2,6", "", [[5], [6]], ["1", "2"], ["a"]),
        ("IID,a\n007,1\n007,2", "", [[1], [2]], ["007", "007"], ["a"]),
        ("IID,a\n7,1", "--names no", [[7, 1]], None, ["IID", "a"]),
        ("# a b\n1 2\n3 4", "", [[1, 2], [3, 4]], None, ["a", "b"]),
        ("# a b\n1 2", "--header no", [[1, 2]], None, None),
        ("#OTU ID\ts1\n44\t1\n9\t3", "", [[1], [3]], ["44", "9"], ["s1"]),
        ("# time (s),x\n1,2", "", [[1, 2]], None, ["time (s)", "x"]),
        ("# Run 7, by me\n1,2", "", [[1, 2]], None, None),
        ("# source: me\n1 2", "", [[1, 2]], None, None),
        ("# made by me\n1\n2", "", [[1], [2]], None, None),
        ("# a b\n1 2 3", "", [[1, 2, 3]], None, None),
        ("#1,2\n3,4\n#5,6\n7,8", "", [[3, 4], [7, 8]], None, None),
        ("a,b\nTRUE,FALSE\nFalse,True", "", [[1, 0], [0, 1]], None, ["a", "b"]),
        ("true,false\nfalse,false", "--dtype u8", [[1, 0], [0, 0]], None, None),
        ("null,a\n1,2", "", [[1, 2]], None, ["null", "a"]),
        ("None,1\nlow,2\nhigh,3", "", [[1], [2], [3]], ["None", "low", "high"], None),
        (",\n1,2\n\n3,4\n,\n,", "", [[1, 2], [3, 4]], None, None),
        ("1 2\n\n    \n3 4", "", [[1, 2], [3, 4]], None, None),
        ("1\n2\n\n\n", "", [[1], [2]], None, None),
        ("2020,01,05\n2021,12,31", "", [[2020, 1, 5], [2021, 12, 31]], None, None),
        ("01,05\n12,31", "", [[1, 5], [12, 31]], None, None),
        ("year,month\n2020,05", "", [[2020, 5]], None, ["year", "month"]),
        ("sep=;\n1,5\n2,5", "", [[1.5], [2.5]], None, None),
        ("-0,5\n1,-2", "", [[0, 5], [1, -2]], None, None),
        ("price,n,Total\n2,3,6", "", [[2, 3, 6]], None, ["price", "n", "Total"]),
        ("price,n,Total\n2,3,6", "--totals skip", [[2, 3, 6]], None, ["price", "n", "Total"]),
        (
            "id,a,b,Total\nx,1,2,3\ny,3,4,7\nTotal,4,6,10",
            "--totals skip",
            [[1, 2], [3, 4]],
            ["x", "y"],
            ["a", "b"],
        ),
        ("mean,3\ntotal,8", "", [[3], [8]], ["mean", "total"], None),
        ("1e-999,9007199254740992", "", [[0, 2**53]], None, None),
    ],
)
def test_small_tables(cpu, text, options, values, rows, cols):
    got = imported(cpu, text, *options.split())
    np.testing.assert_array_equal(got[0], np.array(values, got[0].dtype), strict=True)
    assert got[1:] == (rows, cols)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("1,2\n3,x\n5,6", "", "in.txt:2: 'x' in column 2 is no number; --missing"),
        ("1,x,3\n4,5,6", "", "in.txt:1: 'x' in column 2 is no number; --header yes"),
        ("a,b\n1,2\nX,3\n4,5", "", "in.txt:3: 'X' in column 1 is no number; --names yes"),
        ("1,2\n#DIV/0!,3", "", "in.txt:2: '#DIV/0!' in column 1"),
        ("a,b\n####,2\n3,4", "", "in.txt:2: '####' in column 1 is no number"),
        ("a;b\n#NV;2\n3;4", "", "in.txt:2: '#NV' in column 1 could be a cell"),
        ("1,2\n,\n3,4", "--empty-rows keep --dtype i8", "in.txt:2: this row is missing values"),
        ("a,b\n1,2", "--header no", "in.txt:1: 'a' in column 1"),
        ("a,b\nc,d\ne,f", "", "in.txt:2: 'd' in column 2"),
        ("1,2,3\r\n\r\n4,5\r\n6,7,8", "", "in.txt:3: this row has 2 cells and the table has 3"),
        ("1,2\n3,4,5\n6,7", "", "column 3 is one too many"),
        ("1,2\n3,4,5\n6,7,8", "", "in.txt:1: this row has 2 cells"),
        ("a,1\nb,4,5\nc,7,8", "", "in.txt:1: this row has 2 cells"),
        ("a,b\n?,?\n1,2", "", "--skip 1"),
        ("a,b\n9,5,6\n4,7,8", "", "--names yes"),
        ("id,3,9\n1,2,3\n4,5,6", "", "--header yes"),
        ("id,a,b\nNew York, NY,1,2\nLA,7,8\nRome,1,2", "", "in.txt:2: this row has 4 cells"),
        ("New York 1 2\nBoston 4 5\nLA 7 8", "", "in.txt:1: this row has 4 cells"),
        ("a,b,c\n1,2,x,y\n4,5,6\n7,8,9", "", "in.txt:2: this row has 4 cells"),
        ("x\n1,5\n2,5\n3,5", "", "--decimal comma"),
        ("x\nND\n1.5\n2.5", "", "could each be the header"),
        (",1\n3,4", "", "--header no"),
        ("Title,,\nx,1,2", "", "could be a title"),
        ("a,b,kind\n1,2,big\n3,4,small", "", "'big' in column 3"),
        ("a,1,2\n#b,3,4\nc,5,6", "", "in.txt:2: '#b' in column 1 could be a name"),
        ("1\t1,234\n2\t12,345", "", "in.txt:1: '1,234' in column 2 may have a decimal comma"),
        ("1;1.234\n2;12.345", "", "--decimal point"),
        ("1,5;2\n3;1.234", "", "in.txt:2: '1.234' in column 2 has a point"),
        ("1;2\n3;1.234,5", "", "thousands separators"),
        ('1,2\n3,"4\n5,6', "", "in.txt:2: the quote in column 2 is never closed"),
        ("1,2\n" * 500 + "3,4\0", "", "in.txt:501: this line holds a zero byte"),
        ('"",""', "", "only empty rows"),
        ("# nothing\n", "", "no rows of numbers"),
        ("a,b\n", "", "no rows of numbers"),
        ("1,128", "--dtype i8", "'128' in column 2 is a value that i8 cannot hold"),
        ("-1", "--dtype u8", "cannot hold"),
        ("1.00000000000000000000001", "--dtype i64", "cannot hold"),
        ("1,NA", "--dtype i32", "cannot hold"),
        ("16777217", "--dtype f32", "cannot hold"),
        ("9007199254740993", "", "such as i64"),
        ("1e39", "--dtype f32", "cannot hold"),
        (gzip.compress(b"1,2\n" * 9999, mtime=0)[:-9], "", "truncated gzip"),
        ("1,2\n3,4".encode("utf-16")[:-1], "", "not valid UTF-16"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_unclear_or_wrong_is_refused(cpu, text, options, words):
    assert words in cpu.refuse("import", write(cpu, text), *options.split(), "-o", "x.h5")


@pytest.mark.parametrize(
    ("part", "times", "words"),
    [("1", 2**26 + 1, "at most 64"), ("1,", 2**22 + 9, "4194304 columns"), ("x", 16001, "16000")],
)
def test_limits(cpu, part, times, words):
    text = gzip.compress((part * times + ",1\ny,2").encode(), 1)
    assert words in cpu.refuse("import", write(cpu, text), "--separator=comma", "-o", "x.h5")


@pytest.mark.parametrize("word", [".", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>", "na"])
def test_words_for_a_missing_value(cpu, word):
    values, rows, cols = imported(cpu, f"{word},{word}\n1,2\n{word},4\n5,{word}")
    np.testing.assert_array_equal(values, [[NAN, NAN], [1, 2], [NAN, 4], [5, NAN]])
    assert rows is cols is None


@pytest.mark.parametrize(
    "heading",
    [
        "IID",
        "id",
        "GeneID",
        "GENEID",
        "geneid",
        "plot_id",
        "Plot ID",
        "PlotId",
        "Sample",
        "index",
        "Sample No.",
        "ID number",
        "sample_number",
        "Patient Number",
        "Subject No",
        "SAMPLENO",
    ],
)
def test_a_heading_tells_that_numbers_are_names(cpu, heading):
    values, rows, cols = imported(cpu, f"{heading},s1,s2\n7157,10,20\n672,30,40")
    assert (values.tolist(), rows, cols) == ([[10, 20], [30, 40]], ["7157", "672"], ["s1", "s2"])


@pytest.mark.parametrize(
    "heading", ["x", "year", "lipid", "LIPID", "acid", "valid", "ID1", "amino"]
)
def test_other_headings_leave_them_values(cpu, heading):
    want = [[2001 + row, 0.5] for row in range(9)]
    values, rows, cols = imported(cpu, f"{heading},y\n" + "".join(f"{x},{y}\n" for x, y in want))
    assert (values.tolist(), rows, cols) == (want, None, [heading, "y"])


@pytest.mark.parametrize(
    "header",
    ["#FID IID s1", "Scores\n#FID IID s1", "FID\tIID\ts1", "# fid iid s1", "FID IID s1\n# in mm"],
)
@pytest.mark.parametrize("prefix", ["", "x"])
def test_family_ids_come_before_the_names(cpu, header, prefix):
    values, rows, cols = imported(cpu, f"{header}\n7 {prefix}71 0.5\n8 {prefix}81 1.5")
    assert (values.tolist(), rows, cols) == ([[0.5], [1.5]], [f"{prefix}71", f"{prefix}81"], ["s1"])
    assert cpu.names("x.h5", "family_ids") == ["7", "8"]


HEADER, NAMES = ["--header yes", "--header no"], ["--names yes", "--names no"]
EMPTY_ROWS = ["--empty-rows skip", "--empty-rows keep"]
SERIAL = "".join(f"\n{1001 + row},1" for row in range(5))


@pytest.mark.parametrize(
    ("text", "line", "options", "readings"),
    [
        ("2019,2020\n1.5,2.5", 1, HEADER, [[[1.5, 2.5]], [[2019, 2020], [1.5, 2.5]]]),
        ("2019,2020\n15,25", 1, HEADER, [[[15, 25]], [[2019, 2020], [15, 25]]]),
        ("# my data\n2019 2020\n15 25", 2, HEADER, [[[15, 25]], [[2019, 2020], [15, 25]]]),
        ("0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5", 1, HEADER[:1], [[[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]]]),
        ("1,2,3\n0.5,1.5,2.5\n3.5,4.5,5.5", 1, HEADER[:1], [[[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]]]),
        ("0,1,2\n10,20,30\n40,50,60", 1, HEADER[:1], [[[10, 20, 30], [40, 50, 60]]]),
        ("0,1,2\n0,1,2\n3,4,5", 1, HEADER[:1], [[[0, 1, 2], [3, 4, 5]]]),
        ("701,905,803\n0,1,2\n2,1,0", 1, HEADER[:1], [[[0, 1, 2], [2, 1, 0]]]),
        ("gene,0,6\na,.5,.1", 1, HEADER, [[[0.5, 0.1]], [[0, 6], [0.5, 0.1]]]),
        (",1.5\n2.5,3", 1, HEADER, [[[3]], [[NAN, 1.5], [2.5, 3]]]),
        ("sample,4.5,2.5\na,.5,.1", 1, HEADER, [[[0.5, 0.1]], [[4.5, 2.5], [0.5, 0.1]]]),
        ("sample,4.5\ns0,.5", 1, HEADER, [[[0.5]], [[4.5], [0.5]]]),
        ("   a b\nsite\n7 .5 .1", 2, ["--skip 2 --names yes"], [[[0.5, 0.1]]]),
        ("well,0,1\nA1,1,0", 1, HEADER, [[[1, 0]], [[0, 1], [1, 0]]]),
        ("True,False\n5,3", 1, HEADER, [[[5, 3]], [[1, 0], [5, 3]]]),
        ("?,?\n1,2", 1, ["--header yes"], [[[1, 2]]]),
        ("ND,ND,3\n1,2,3", 1, ["--header yes"], [[[1, 2, 3]]]),
        ('"1,300.5"\n4', 1, ["--header yes"], [[[4]]]),
        ("a,b\n1,2\n,\n3,4", 3, EMPTY_ROWS, [[[1, 2], [3, 4]], [[1, 2], [NAN, NAN], [3, 4]]]),
        ("a,b\n,\n,\n3,4", 2, EMPTY_ROWS, [[[3, 4]], [[NAN, NAN], [NAN, NAN], [3, 4]]]),
        ('"1","2"\n"",""\n"3","4"', 2, EMPTY_ROWS[:1], [[[1, 2], [3, 4]]]),
        ("0,1\n0.5,1.5\n1.0,2.0", 1, HEADER[:1], [[[0.5, 1.5], [1, 2]]]),
        ("a b\n1 2\n \n3 4", 3, EMPTY_ROWS, [[[1, 2], [3, 4]], [[1, 2], [NAN, NAN], [3, 4]]]),
        ("1\n\n2", 2, EMPTY_ROWS, [[[1], [2]], [[1], [NAN], [2]]]),
        (
            "1,5\n3,05",
            2,
            ["--decimal comma", "--separator comma"],
            [[[1.5], [3.05]], [[1, 5], [3, 5]]],
        ),
        ("1,5\n-0,5", 2, ["--decimal comma"], [[[1.5], [-0.5]]]),
        ("1,200.5\n3,050.5", 2, ["--separator comma"], [[[1, 200.5], [3, 50.5]]]),
        ("1 200\n3 050", 2, ["--separator space"], [[[1, 200], [3, 50]]]),
        ('a,b\n"1,5",5\n"2,25",6', 2, NAMES, [[[5], [6]], [[1.5, 5], [2.25, 6]]]),
        ("a,b\n$5,5\n$7,6", 2, NAMES[:1], [[[5], [6]]]),
        ("a,b\nND,5\nND,6\n0.5,7", 2, NAMES[:1], [[[5], [6], [7]]]),
        ("code,a\n7,1\n4,2", 2, NAMES, [[[1], [2]], [[7, 1], [4, 2]]]),
        *(
            (f"{heading},a\n7,1\n4,2", 2, NAMES, [[[1], [2]], [[7, 1], [4, 2]]])
            for heading in ["ID_1", "Gene ID (NCBI)", "Plot No.", "gene_number", "ZipCode"]
        ),
        ("id,a\n0.5,1", 2, NAMES, [[[1]], [[0.5, 1]]]),
        ("007,1\n012,2", 1, NAMES, [[[1], [2]], [[7, 1], [12, 2]]]),
        ("tree,a" + SERIAL, 2, NAMES[:1], [[[1]] * 5]),
        (",sample,a\n0,1001,0.5\n1,1002,1.5", 1, NAMES[:1], [[[1001, 0.5], [1002, 1.5]]]),
        ('"","gene","a"\n"1",7157,0.5\n"2",672,1.5', 1, NAMES[:1], [[[7157, 0.5], [672, 1.5]]]),
        ('"gene" "a"\n"1" 7157 0.5\n"2" 672 1.5', 1, NAMES[:1], [[[7157, 0.5], [672, 1.5]]]),
        ("Unnamed: 0,code,a\n0,7,0.5\n1,4,1.5", 1, NAMES[:1], [[[7, 0.5], [4, 1.5]]]),
        ("a,id\n0.5,1001", 1, NAMES[1:], [[[0.5, 1001]]]),
        ('"IID" "a"\n"1" 1001 0.5', 1, NAMES[:1], [[[1001, 0.5]]]),
        ("a,b,Sum\n1,2,3", 1, ["--totals skip", "--totals keep"], [[[1, 2]], [[1, 2, 3]]]),
        (",a,b,All\nx,1,3,2\ny,3,5,4\nAll,2,4,3", 4, ["--totals skip"], [[[1, 3], [3, 5]]]),
        ("a,1\nb,2\nTotal,3", 3, ["--totals skip", "--totals keep"], [[[1], [2]], [[1], [2], [3]]]),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else "",
)
def test_two_readings_stop_until_an_option_chooses(cpu, text, line, options, readings):
    message = cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    assert f"in.txt:{line}: " in message
    for option, want in zip(options, readings, strict=True):
        assert option in message
        values, rows, _ = imported(cpu, text, *option.split())
        np.testing.assert_array_equal(values, np.array(want, float), strict=True)
        assert rows is None or len(rows) == len(values)


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize(("text", "row"), [("a,b\n1,2\n3,4\n,\n", 2), (",\n1,2\n3,4\n", 0)])
def test_an_empty_row_at_either_end_is_left_out_with_a_note(cpu, text, row, separator):
    text, values = text.replace(",", separator), [[1.0, 2], [3, 4]]
    assert "left out 1 empty row" in cpu.run("import", write(cpu, text), "-o", "x.h5").stderr
    assert cpu.load("x.h5", "X").tolist() == values
    kept = imported(cpu, text, "--empty-rows", "keep")[0]
    np.testing.assert_array_equal(kept, np.insert(values, row, NAN, axis=0))


@pytest.mark.parametrize("first", ['"1,234"', '"1,234.5"', '"1,234,567"', "1'234", "1\u00a0234"])
def test_thousands_in_the_first_column_are_no_names(cpu, first):
    text = f"a,b\n{first},5\n{first.replace('234', '000')},6"
    assert "thousands separator" in cpu.refuse("import", write(cpu, text), "-o", "x.h5")


@pytest.mark.parametrize("encoding", ["cp1252", "iso-8859-15", "gb18030", "utf-32", "utf-16le"])
def test_another_encoding_has_to_be_named(cpu, encoding):
    text = GERMAN_NAMES.encode(encoding)
    assert "--encoding" in cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    values, rows, cols = imported(cpu, text, "--encoding", encoding)
    assert (values.tolist(), rows, cols) == ([[1.5]], ["Zoë €"], ["größe"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_overrules_the_option(cpu, encoding):
    assert imported(cpu, GERMAN_NAMES.encode(encoding), "--encoding", "cp1252")[1] == ["Zoë €"]


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize(
    "flaw", [b"\xe9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82"]
)
def test_what_python_cannot_decode_is_refused_at_its_line(cpu, ending, flaw):
    text = ("é,1".encode() + ending) * 9000 + flaw + b",2"
    message = cpu.refuse("import", write(cpu, text), "-o", "x.h5")
    assert "in.txt:9001: this line is not valid UTF-8" in message


@pytest.mark.parametrize("name", ["klingon", "", "utf-8//IGNORE"])
def test_an_unknown_encoding_is_refused(cpu, name):
    arguments = "import", write(cpu, "1"), "--encoding", name, "-o", "x.h5"
    assert "iconv -l" in cpu.refuse(*arguments, status=2)


def test_it_says_what_it_guessed(cpu):
    text = "Title\n" + GERMAN.replace("r2", ";;;\nr2")
    said = cpu.run("import", write(cpu, text), "-o", "x.h5", ranks=2).stderr
    guess = "semicolons between cells, decimal commas, a header, and names in column 1, from line 2"
    assert said.count(guess) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lines_and_letters_that_straddle_buffers(cpu, rng, encoding):
    want = rng.standard_normal((30000, 2)) * 10.0 ** rng.integers(-300, 300, (30000, 2))
    names = ["𝄞é" * (1 + row % 5) for row in range(len(want))]
    text = "".join(f"{n},{a!r},{b!r}\r\n" for n, (a, b) in zip(names, want.tolist(), strict=True))
    values, rows, _ = imported(cpu, text.encode(encoding))
    assert_same_bits(values, want)
    assert rows == names
    message = cpu.refuse("import", write(cpu, (text + "x").encode(encoding)), "-o", "y.h5")
    assert "in.txt:30001:" in message


def test_a_binary_source_changes_type_only_without_loss(cpu):
    np.save(cpu.folder / "x.npy", np.array([[1.0, 2], [3, 300]], order="F"))
    cpu.run("import", "x.npy", "--dtype", "i16", "-o", "x.h5")
    assert_same_bits(cpu.load("x.h5", "X"), np.array([[1, 2], [3, 300]], "i2"))
    message = cpu.refuse("import", "x.npy", "--dtype", "u8", "-o", "y.h5")
    assert "holds 300 in row 1, column 1" in message
    assert "do not apply" in cpu.refuse("import", "x.npy", "--header=yes", "-o", "y.h5", status=2)


def test_the_input_and_an_old_output_survive(cpu):
    (cpu.folder / "x.h5").write_text("precious")
    assert "no number" in cpu.refuse("import", write(cpu, "1\n2\nx"), "-o", "x.h5", "--force")
    (cpu.folder / "in.txt").rename(cpu.folder / "table")
    assert "replace the input" in cpu.refuse("import", "table", "-o", "table", "--force")
