"""A search through many shards, beside the same rows in one file. All are whole processes."""

import os
import shutil
from collections.abc import Callable, Sequence

import h5py
import numpy as np
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows

ROWS, COLS, TOP = 4_000_000, 128, 10  # 2 GB of f32
QUERIES = 16  # so few that the arithmetic hides little of the reading
COUNTS = 1, 2000, 20000
MOST_ADDED_SECONDS, MOST_ADDED_MB = 1, 50


def top_check(queries: Matrix, x: Matrix) -> Check:
    rows = sampled_rows(len(queries))
    asked = queries[rows].astype(np.float64)
    parts = (part.astype(np.float64) for part in np.array_split(x, 64))
    squares = np.hstack([(part**2).sum(axis=1) - 2 * asked @ part.T for part in parts])
    want = np.sqrt(np.sort(squares)[:, :TOP] + (asked**2).sum(axis=1, keepdims=True))

    def check(file: h5py.File) -> None:
        found = np.linalg.norm(x[file["index"][rows]] - asked[:, None], axis=2)
        demand(
            np.allclose(found, want, 1e-5, 0) and np.allclose(file["distance"][rows], want, 1e-5, 0)
        )

    return check


def compare(bench: Bench, backend: str) -> None:
    rng = np.random.default_rng(0)
    x, queries = (rng.standard_normal((rows, COLS), np.float32) for rows in (ROWS, QUERIES))
    check = top_check(queries, x)
    np.save(bench.path("q.npy"), queries)
    for count in COUNTS:
        bench.path(str(count)).mkdir()
        for number, part in enumerate(np.array_split(x, count)):
            np.save(bench.path(f"{count}/part-{number}.npy"), part)
    os.sync()  # or writing them back would slow the first runs

    def measure(how: Callable[[Sequence[object]], float], count: int) -> float:
        operand = f"{count}/part-{'*' if count > 1 else 0}.npy"
        options = f"--top {TOP} --backend {backend} -o out.h5 --no-sync --quiet"
        figure = how([bench.binary, "pairwise", "q.npy", operand, *options.split()])
        bench.check(check)
        return figure

    whole, some, many = bench.in_turns(lambda count: measure(bench.call, count), COUNTS)
    work = f"--top {TOP} of {QUERIES} rows among f32 {ROWS}x{COLS}"
    print_row(f"{work}, in {COUNTS[1]} shards", some, "one file", whole, 1 / 1.15)
    seconds = many - whole
    megabytes = measure(bench.peak, COUNTS[2]) - measure(bench.peak, COUNTS[0])
    verdict = "met" if seconds < MOST_ADDED_SECONDS and megabytes < MOST_ADDED_MB else "MISSED"
    print(f"    {COUNTS[2]} shards add {seconds:.2f} s and {megabytes:.1f} MB: {verdict}")
    for count in COUNTS:
        shutil.rmtree(bench.path(str(count)))


def on_cpu(bench: Bench) -> None:
    compare(bench, "cpu")


def on_gpu(bench: Bench) -> None:
    compare(bench, "cuda")
