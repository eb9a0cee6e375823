"""What needs no GPU: the CPU back end beside NumPy on the same cores, and the planner."""

import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
from harness import Bench, print_row, product_reference

PEER = Path(__file__).with_name("peer_numpy.py")

# The distribution's NumPy uses the system's OpenBLAS, as rowblock does. A wheel brings its own.
SYSTEM_PYTHON = "/usr/bin/python3"


def numpy_seconds() -> tuple[float, str]:
    probe = subprocess.run([SYSTEM_PYTHON, "-c", "import numpy"], capture_output=True, check=False)
    python = SYSTEM_PYTHON if probe.returncode == 0 else sys.executable
    seconds, library = subprocess.check_output([python, PEER], text=True).strip().split(" ", 1)
    return float(seconds), library


def matmul(bench: Bench) -> None:
    data = bench.generate("A=4096x4096", "B=4096x4096")
    reference, once = product_reference(data["A"], data["B"]), replace(bench, repeats=1)
    ours, theirs = [], []
    for _ in range(3 * bench.repeats):  # by turns, since a CPU's speed drifts
        ours.append(once.rowblock("matmul in.h5:A in.h5:B", reference, "cpu").seconds["compute"])
        seconds, library = numpy_seconds()
        theirs.append(seconds)
    work, peer = "matmul on the CPU, f64 4096^3", f"NumPy on {library}"
    print_row(work, statistics.median(ours), peer, statistics.median(theirs), 1)


def plan(bench: Bench) -> None:
    with h5py.File(bench.path("in.h5"), "w") as file:
        file.create_dataset("X", (10**6, 10**5), "i1")
    command = [bench.binary, "outer", "in.h5", "--dry-run", "--ranks", 512, "--quiet"]
    seconds = statistics.median(bench.call(command) for _ in range(bench.repeats))
    print_row("--dry-run, a million rows on 512 ranks", seconds, "one second", 1, 1)
