"""import and export of raw files."""

import numpy as np
import pytest
from reference import assert_same_bits

TYPES = {
    "f64": "f8",
    "f32": "f4",
    "i8": "i1",
    "u8": "u1",
    "i16": "i2",
    "u16": "u2",
    "i32": "i4",
    "i64": "i8",
}


@pytest.mark.parametrize(
    ("name", "rows", "ranks"),
    [*((name, 50, 1) for name in TYPES), ("u8", 0, 2), ("i64", 400000, 3)],
)
def test_there_and_back(cpu, rng, name, rows, ranks):
    data = rng.bytes(rows * 7 * int(TYPES[name][1])) if rows else b""
    (cpu.folder / "in.bin").write_bytes(data)
    options = ["--format", "raw", "--cols", 7, "--dtype", name, "--no-sync"]
    cpu.run("import", "in.bin", *options, "-o", "x.h5", ranks=ranks)
    assert_same_bits(cpu.load("x.h5", "X"), np.frombuffer(data, TYPES[name]).reshape(rows, 7))
    cpu.run("export", "x.h5", "-o", "out.raw", "--no-sync", ranks=ranks)
    assert (cpu.folder / "out.raw").read_bytes() == data


def test_export_is_row_major_and_little_endian(cpu, rng):
    x = rng.integers(0, 9999, (90, 70))
    operand = cpu.save(x.astype(">u4"), chunks=(16, 16), compression="gzip")
    cpu.run("export", operand, "--format", "raw", "-o", "x.bin")
    assert (cpu.folder / "x.bin").read_bytes() == x.astype("<u4").tobytes()


def test_import_takes_a_name(cpu):
    (cpu.folder / "in.bin").write_bytes(b"\1\2")
    cpu.run(
        "import", "in.bin", "--format=raw", "--cols=1", "--dtype=u16", "--name=a/b", "-o", "x.h5"
    )
    assert cpu.load("x.h5", "a/b").tolist() == [[513]]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (
            "import in.bin --format raw --cols 3 --dtype i16 -o x.h5",
            1,
            "3 records of 6 bytes and 5 bytes left over",
        ),
        ("import in.bin --format raw --dtype u8 -o x.h5", 2, "--cols"),
        ("import in.bin --format raw --cols 0 --dtype u8 -o x.h5", 2, "above 0"),
        ("import in.bin --format raw --cols 1 --dtype u8", 2, "-o"),
        ("import none.bin --format raw --cols 1 --dtype u8 -o x.h5", 1, "cannot open"),
        (
            "import in.bin --format raw --cols 1 --dtype u8 -o link.h5 --force",
            1,
            "replace the input",
        ),
        ("export in1.h5 -o x.bin", 2, "--format"),
        ("export in1.h5 --format raw -o in.bin", 1, "--force"),
        ("export in1.h5 --format raw -o link.bin --force", 1, "replace the input"),
    ],
)
def test_refusals(cpu, arguments, status, words):
    (cpu.folder / "in.bin").write_bytes(bytes(23))
    cpu.save(np.ones((2, 2)))
    (cpu.folder / "link.h5").symlink_to("in.bin")
    (cpu.folder / "link.bin").symlink_to("in1.h5")
    assert words in cpu.refuse(*arguments.split(), status=status)
