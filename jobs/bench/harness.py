"""Runs rowblock for a benchmark, checks what it wrote, and prints the table."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]
Case = TypeVar("Case")

# Gives the exact rows of the result that are asked for, and the error that each entry may have.
Reference = Callable[[Matrix], tuple[Matrix, Matrix]]

# Ends the benchmarks unless the open result is right.
Check = Callable[[h5py.File], None]

# A child's peak starts at its parent's size, so the parent has to be small.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Timing:
    """Medians over the repeats."""

    wall: float
    seconds: dict[str, float]

    def floor(self) -> float:
        """Start-up plus the longest phase: what perfect overlap would take."""
        phases = ("read", "compute", "exchange", "write")
        return self.seconds["startup"] + max(self.seconds[phase] for phase in phases)


@dataclass
class Bench:
    binary: Path
    folder: Path
    repeats: int
    mpi_settings: Sequence[str] = ()

    def path(self, name: str) -> Path:
        return self.folder / name

    def generate(self, *datasets: str) -> dict[str, Matrix]:
        """Writes in.h5 afresh, and gives its datasets."""
        self.path("in.h5").unlink(missing_ok=True)
        self.call([self.binary, "gen", "in.h5", *datasets, "--quiet"])
        with h5py.File(self.path("in.h5")) as file:
            return {name: file[name][...] for name in file}

    def save(self, **datasets: Matrix) -> None:
        """Writes in.h5 afresh."""
        with h5py.File(self.path("in.h5"), "w") as file:
            file.update(datasets)

    def call(self, command: Sequence[object]) -> float:
        """Runs a whole process, with no old output in its way, and gives its time."""
        self.path("out.h5").unlink(missing_ok=True)
        started = time.perf_counter()
        words = [str(word) for word in command]
        subprocess.run(words, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    def peak(self, command: Sequence[object]) -> float:
        """The same, but gives the peak of its resident memory, in megabytes."""
        self.path("out.h5").unlink(missing_ok=True)
        words = [sys.executable, "-c", PEAK, *map(str, command)]
        return int(subprocess.check_output(words, cwd=self.folder)) * 1024 / 1e6

    def in_turns(
        self, measure: Callable[[Case], Any], cases: Sequence[Case], least_rounds: int = 5
    ) -> Matrix:
        """Each case's median. They take turns, so that a busy spell of the host slows all alike."""
        figures: dict[Case, list[Any]] = {case: [] for case in cases}
        for turn in range(max(self.repeats, least_rounds)):
            for case in reversed(cases) if turn % 2 else cases:
                figures[case].append(measure(case))
        return np.asarray(np.median(list(figures.values()), axis=1))

    def check(self, check: Check) -> None:
        with h5py.File(self.path("out.h5")) as file:
            check(file)

    def report(self) -> Any:
        return json.loads(self.path("report.json").read_text())

    def launcher(self, ranks: int) -> list[str]:
        mpirun = ["env", *self.mpi_settings, "mpirun", "--oversubscribe", "--bind-to", "none"]
        return [*mpirun, "-n", str(ranks)] if ranks > 1 else []

    def rowblock(
        self, arguments: str, check: Check, backend: str = "cuda", ranks: int = 1
    ) -> Timing:
        command = [*self.launcher(ranks), str(self.binary), *arguments.split()]
        command += ["--backend", backend, "-o", "out.h5"]
        command += ["--no-sync", "--quiet", "--report", "report.json"]
        walls, reports = [], []
        for _ in range(self.repeats):
            walls.append(self.call(command))
            self.check(check)
            reports.append(self.report()["seconds"])
        seconds = {key: statistics.median(each[key] for each in reports) for key in reports[0]}
        phases = ", ".join(f"{key} {value:.3f}" for key, value in seconds.items())
        print(f"    {arguments}: process {statistics.median(walls):.3f}, {phases}", flush=True)
        return Timing(statistics.median(walls), seconds)

    def count(self, arguments: str, want: int, backend: str = "cuda") -> float:
        """The compute time under --count. A rule's compile time is shown apart."""
        command = [str(self.binary), *arguments.split(), "--count", "--backend", backend]
        command += ["--quiet", "--report", "report.json"]
        times = []
        for _ in range(self.repeats):
            demand(int(subprocess.check_output(command, cwd=self.folder)) == want)
            report = self.report()
            seconds = report["seconds"]
            rule = report.get("rule") or {"compile_seconds": 0}
            times.append((seconds["compute"], rule["compile_seconds"], seconds["total"]))
        compute, compiling, total = map(statistics.median, zip(*times, strict=True))
        print(f"    {report['kernel']}, {want} pairs: compile {compiling:.3f}, total {total:.3f}")
        return float(compute)


def print_row(work: str, ours: float, peer: str, theirs: float, reach: float) -> None:
    """`reach` is the speed-up to reach; below 1 it allows a slowdown."""
    verdict = "met" if theirs / ours >= reach else "MISSED"
    print(
        f"| {work} | {ours * 1e3:.1f} ms | {peer} | {theirs * 1e3:.1f} ms "
        f"| {theirs / ours:.2f}x | {reach:.3g}x {verdict} |",
        flush=True,
    )


def demand(is_right: bool | np.bool_) -> None:
    if not is_right:
        raise SystemExit("the result is wrong, so it has no time")


def sampled_rows(count: int) -> Matrix:
    """Sixteen, the first and the last among them."""
    return np.linspace(0, count - 1, 16).astype(int)


def matrix_check(reference: Reference) -> Check:
    def check(file: h5py.File) -> None:
        (result,) = file.values()
        rows = sampled_rows(len(result))
        want, allowed = reference(rows)
        demand((np.abs(result[rows] - want) <= allowed).all())

    return check


def product_check(a: Matrix, b: Matrix, weights: Matrix | float = 1.0) -> Check:
    """For a * diag(weights) * b, with no negative entries. NumPy's own error counts too."""
    roundoff = np.finfo(a.dtype if a.dtype == np.float32 else np.float64).eps / 2
    known: list[Matrix] = []

    def reference(rows: Matrix) -> tuple[Matrix, Matrix]:
        if not known:
            left = a[rows].astype(np.float64) * weights
            parts = np.array_split(b, 32, axis=1)
            known.append(np.hstack([left @ part.astype(np.float64) for part in parts]))
        return known[0], 2 * (a.shape[1] + 8) * roundoff * known[0]

    return matrix_check(reference)
