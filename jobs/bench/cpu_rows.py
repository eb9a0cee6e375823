"""What needs no GPU: the CPU back end beside its peers on the same cores, and the planner."""

import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from harness import (
    Bench,
    Check,
    Matrix,
    demand,
    matrix_check,
    print_row,
    product_check,
    sampled_rows,
)
from neighbours import time_families, time_points, time_stepping_aside, top_check
from puzzle import KINDS, RULE, count_fits
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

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
    check, once = product_check(data["A"], data["B"]), replace(bench, repeats=1)
    ours, theirs = [], []
    for _ in range(3 * bench.repeats):  # by turns, since a CPU's speed drifts
        ours.append(once.rowblock("matmul in.h5:A in.h5:B", check, "cpu").seconds["compute"])
        seconds, library = numpy_seconds()
        theirs.append(seconds)
    work, peer = "matmul on the CPU, f64 4096^3", f"NumPy on {library}"
    print_row(work, statistics.median(ours), peer, statistics.median(theirs), 1)


def by_turns(
    bench: Bench, arguments: str, check: Check, peer: Callable[[], object]
) -> tuple[float, float]:
    """Median times of rowblock's compute phase, and of the peer."""
    ours, theirs, once = [], [], replace(bench, repeats=1)
    for _ in range(bench.repeats):
        ours.append(once.rowblock(arguments, check, "cpu").seconds["compute"])
        started = time.perf_counter()
        peer()
        theirs.append(time.perf_counter() - started)
    return statistics.median(ours), statistics.median(theirs)


def cityblock(bench: Bench) -> None:
    a, b = bench.generate("A=8192x128:f64:normal", "B=8192x128:f64:normal").values()

    def reference(rows: Matrix) -> tuple[Matrix, Matrix]:
        want = cdist(a[rows], b, "cityblock")
        return want, 2 * (128 + 8) * 2.0**-53 * want

    job = "pairwise in.h5:A in.h5:B --metric cityblock --threads 1"
    ours, theirs = by_turns(bench, job, matrix_check(reference), lambda: cdist(a, b, "cityblock"))
    print_row("cityblock on one CPU thread, two f64 8192x128", ours, "SciPy cdist", theirs, 3)


def top(bench: Bench) -> None:
    a, b = bench.generate("A=32768x128:f32:normal", "B=32768x128:f32:normal").values()
    peer = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(b)
    job = "pairwise in.h5:A in.h5:B --top 10"
    ours, theirs = by_turns(bench, job, top_check(a, b, "euclidean"), lambda: peer.kneighbors(a))
    print_row("--top 10 on the CPU, two f32 32768x128", ours, "scikit-learn", theirs, 1.2)


def points(bench: Bench) -> None:
    time_points(bench, 1000000, "cpu", 1)


def fingerprints(bench: Bench) -> None:
    a, b = bench.generate("A=65536x128:u8:0..255", "B=65536x128:u8:0..255").values()
    flat, rows = importlib.import_module("faiss").IndexBinaryFlat(1024), sampled_rows(len(a))
    flat.add(b)

    def check(file: h5py.File) -> None:
        counts = np.array([np.unpackbits(row ^ b, axis=1).sum(axis=1) for row in a[rows]])
        demand(np.array_equal(file["index"][rows], np.argsort(counts, kind="stable")[:, :10]))

    job = "pairwise in.h5:A in.h5:B --top 10 --metric bits"
    ours, theirs = by_turns(bench, job, check, lambda: flat.search(a, 10))
    print_row("--top 10 of bits on the CPU, two 65536x128 bytes", ours, "FAISS", theirs, 1)


def families(bench: Bench) -> None:
    time_families(bench, 32768, "cpu")


def unfiltered(bench: Bench) -> None:
    time_stepping_aside(bench, 16384, "cpu")


def join(bench: Bench) -> None:
    duckdb = importlib.import_module("duckdb")  # only this group needs it
    blocks = bench.generate("X=400000x11:u8:0..21")["X"]
    want = count_fits(blocks, blocks)
    database = duckdb.connect(config={"threads": len(os.sched_getaffinity(0))})
    database.register("columns", {f"c{at}": column.copy() for at, column in enumerate(blocks.T)})
    database.execute("CREATE TABLE blocks AS FROM columns")
    database.execute("CREATE TABLE kinds (x UTINYINT, y UTINYINT)")
    database.executemany("INSERT INTO kinds VALUES (?, ?)", KINDS)
    query = """
        SELECT count(*) FROM blocks a JOIN blocks b ON a.c7 = b.c9 AND a.c6 = b.c10
        JOIN kinds ON a.c4 = x AND b.c4 = y
        WHERE a.c0 <> b.c0 AND a.c0 <> b.c2 AND a.c2 <> b.c0 AND a.c2 <> b.c2
    """
    ours, theirs, once = [], [], replace(bench, repeats=1)
    for _ in range(3 * bench.repeats):
        ours.append(once.count(f"pairwise in.h5 --rule {RULE}", want, "cpu"))
        started = time.perf_counter()
        demand(database.execute(query).fetchone() == (want,))
        theirs.append(time.perf_counter() - started)
    work = "blocks.rule --count on the CPU, 400,000 records"
    print_row(work, statistics.median(ours), "DuckDB", statistics.median(theirs), 2)


def plan(bench: Bench) -> None:
    with h5py.File(bench.path("in.h5"), "w") as file:
        file.create_dataset("X", (10**6, 10**5), "i1")
    command = [bench.binary, "outer", "in.h5", "--dry-run", "--ranks", 512, "--quiet"]
    seconds = statistics.median(bench.call(command) for _ in range(bench.repeats))
    print_row("--dry-run, a million rows on 512 ranks", seconds, "one second", 1, 1)
