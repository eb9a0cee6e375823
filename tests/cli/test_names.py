"""Names beside a matrix travel to the result."""

import h5py
import numpy as np
import pytest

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


def test_a_name_past_the_limit(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["X"], file["row_names"] = np.ones((1, 1)), ["x" * 16001]
    assert "16000 bytes" in cpu.refuse("outer", "in.h5", "-o", "v.h5")
