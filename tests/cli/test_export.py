"""export to text, .npy and pictures."""

import csv
import io
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from genotypes import write_bed
from PIL import Image
from reference import assert_same_bits

TYPES = [f"{kind}{bits}" for kind in "iuf" for bits in [8, 16, 32, 64] if (kind, bits) != ("f", 8)]
NAMES = ["=1+1", "-x", "@a", "+", "\tb", "'=c", "''-", "'d", "", " e ", '"f"', "g,h;i", "j\nk"]
NAMES += ["#l", "NA", "7", "größe", "m\r\nn", '=HYPERLINK("x")']


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("ending", ["csv", "tsv", "npy"])
def test_any_bits_come_back(cpu, rng, name, ending):
    dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
    values = np.frombuffer(rng.bytes(3000 * 7 * dtype.itemsize), dtype).reshape(3000, 7).copy()
    if dtype.kind == "f":
        values[np.isnan(values)] = np.nan
        values[1] = [-0.0, np.inf, -np.inf, np.nan, 2048, 1e4, np.finfo(dtype).smallest_subnormal]
    else:
        values[1, :2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    cpu.run("export", values, "-o", f"x.{ending}", "--no-sync")
    cpu.run("import", f"x.{ending}", "--dtype", name, "-o", "x.h5", "--no-sync")
    assert_same_bits(cpu.load("x.h5", "X"), values)
    if ending == "npy":
        assert_same_bits(np.load(cpu.folder / "x.npy"), values)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numbers_are_as_short_as_can_be(cpu, rng, dtype):
    values = (rng.standard_normal(2000) * 10.0 ** rng.integers(-30, 30, 2000)).astype(dtype)
    lines = cpu.run("export", values, "-o", "-").stdout.splitlines()
    assert_same_bits(np.array(lines, dtype), values)
    for line, value in zip(lines, values, strict=True):
        assert len(line) <= len(np.format_float_scientific(value, unique=True, trim="-"))
    assert cpu.run("export", np.array([[0.1, 2]], dtype), "-o", "-").stdout == "0.1,2\n"


@pytest.mark.parametrize("ending", ["csv", "tsv"])
@pytest.mark.parametrize("lists", [["row_names"], ["col_names"], ["row_names", "col_names"]])
def test_names_stay_text_and_come_back(cpu, rng, ending, lists):
    values = rng.standard_normal((len(NAMES), len(NAMES)))
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file.update({"X": values} | dict.fromkeys(lists, NAMES))
    cpu.run("export", "in.h5", "-o", f"x.{ending}")
    text = io.StringIO((cpu.folder / f"x.{ending}").read_bytes().decode(), newline="")
    table = list(csv.reader(text, delimiter="," if ending == "csv" else "\t"))
    shown = [row[0] for row in table] if "row_names" in lists else table[0]
    assert not any(name.startswith(tuple("=+-@\t\r")) for name in shown)
    assert {"'=1+1", "j\nk", '"f"', "'d"} <= set(shown)
    cpu.run("import", f"x.{ending}", "-o", "x.h5")
    assert_same_bits(cpu.load("x.h5", "X"), values)
    for dataset in ["row_names", "col_names"]:
        assert cpu.names("x.h5", dataset) == (NAMES if dataset in lists else None)


@pytest.mark.parametrize("shape", [(2, 1100000), (1500, 1500), (5,)])
@pytest.mark.parametrize("order", "CF")
def test_matrices_larger_than_a_band(cpu, rng, shape, order):
    values = rng.integers(0, 99, shape).astype("f8", order=order)
    np.save(cpu.folder / "in.npy", values)
    for ending in ["npy", "csv"]:
        cpu.run("export", "in.npy", "-o", f"x.{ending}", "--no-sync")
    assert np.array_equal(np.load(cpu.folder / "x.npy"), values)
    assert np.array_equal(np.loadtxt(cpu.folder / "x.csv", delimiter=","), values)


@pytest.mark.parametrize("ending", ["csv", "npy", "png"])
@pytest.mark.parametrize("fault", ["sync-error", "shrunk"])
def test_a_failed_export_leaves_the_old_file(cpu, ending, fault):
    (cpu.folder / f"x.{ending}").write_text("precious")
    launch = {"shim": "faults", "env": {"FAULT": fault}}
    assert cpu.refuse("export", np.ones((2, 2)), "-o", f"x.{ending}", "--force", **launch)


@pytest.mark.parametrize(
    "case",
    ["csv x.npy", "npy x.CSV", "tsv x.csv", "raw x.npy", "csv x.h5", "csv x.csv.gz", "png x.txt"],
)
def test_an_ending_that_contradicts_the_format(cpu, case):
    kind, name = case.split()
    message = cpu.refuse("export", np.ones((2, 2)), "--format", kind, "-o", name, status=2)
    assert f"ends in .{kind}" in message


@pytest.mark.parametrize("case", ["csv x.txt", "tsv x.tab", "csv x.dat", "tsv x", "csv x.CSV"])
def test_an_ending_that_leaves_the_format_open(cpu, case):
    kind, name = case.split()
    cpu.run("export", np.array([[1], [2]]), "--format", kind, "-o", name)
    assert (cpu.folder / name).read_text() == "1\n2\n"


def test_import_refuses_an_ending_of_another_format(cpu):
    assert "x.h5" in cpu.refuse("import", np.ones((2, 2)), "-o", "x.npy", status=2)


def test_the_names_of_a_bed_in_another_encoding(cpu):
    write_bed(cpu.folder, "g", np.array([[0.0], [2.0]]))
    fam = cpu.folder / "g.fam"
    fam.write_bytes(fam.read_bytes().decode().encode("cp1252"))
    printed = cpu.run("export", "g.bed", "--encoding", "cp1252", "-o", "-").stdout
    assert printed == '"","v0"\n"é0",0\n"é1",2\n'


@pytest.mark.skipif(not shutil.which("h5dump"), reason="needs h5dump")
def test_outputs_open_in_h5dump(cpu):
    (cpu.folder / "in.csv").write_text("id,a,b\nfirst,0,0\nsecond,3,4\n")
    cpu.run("import", "in.csv", "-o", "x.h5")
    cpu.compute("pairwise", "x.h5")
    for name, row in {"x.h5": "(1,0): 3, 4", "out.h5": "(1,0): 5, 0"}.items():
        shown = subprocess.check_output(["h5dump", name], cwd=cpu.folder, text=True)
        assert row in shown
        assert '"first", "second"' in shown


def drawn(cpu, values):
    """The colours inside the first frame: the map itself."""
    cpu.run("export", values, "-o", "x.png", "--force", "--no-sync")
    pixels = np.asarray(Image.open(cpu.folder / "x.png")).astype(float)
    ink = (pixels == 40).all(axis=2)
    top = np.argmax(np.lib.stride_tricks.sliding_window_view(ink, 100, 1).all(axis=2).any(axis=1))
    left = np.argmax(np.lib.stride_tricks.sliding_window_view(ink[top], 100).all(axis=1))
    width, height = np.argmin(ink[top, left:]), np.argmin(ink[top:, left])
    return pixels[top + 1 : top + height - 1, left + 1 : left + width - 1]


def cie_lightness(colours):
    linear = np.where(colours <= 10.31, colours / 3294.6, ((colours / 255 + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16


def test_the_colour_scales_are_even(cpu):
    ramp = np.linspace(0, 1, 600)
    lightness = cie_lightness(drawn(cpu, ramp[None] * 1e308)[0])
    assert (np.abs(lightness - np.polyval(np.polyfit(ramp, lightness, 1), ramp)) < 3).all()
    assert lightness[-1] - lightness[0] > 70
    colours = drawn(cpu, ramp[None] - 0.5)[0]
    assert (np.abs(cie_lightness(colours) - cie_lightness(colours[::-1])) < 4).all()
    assert colours[300].min() > 235
    assert (colours[0].argmax(), colours[-1].argmax()) == (2, 0)


def test_a_large_picture_shows_means_and_nan(cpu):
    values = np.zeros((2000, 3000), "f4")
    values[:1000, 1500:] = np.nan
    values[1000:, :1500] = [1, 0, 2] * 500
    values[1000:, 1500:] = 1
    pixels = drawn(cpu, values)
    assert pixels.shape == (1000, 1000, 3)
    assert (pixels[:500, 500:] == [255, 0, 255]).all()
    assert (pixels[500:] == pixels[-1, -1]).all()
    assert cie_lightness(pixels[0, 0]) < 20 < 80 < cie_lightness(pixels[-1, -1])


@pytest.mark.parametrize("value", [0, -3, np.nan, np.inf, 5e-324])
def test_a_picture_of_one_value(cpu, value):
    pixels = drawn(cpu, np.full((3, 3), value))
    assert (pixels == pixels[0, 0]).all()
    assert (pixels[0, 0].tolist() == [255, 0, 255]) == np.isnan(value)
