"""corr beside PyTorch, PLINK 1.9 and pandas."""

import importlib
import os

import h5py
import numpy as np
import pandas as pd
from cohorts import BAND, packed, write_bed
from cpu_rows import by_turns
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows

LEAST, WINDOW = 0.45, 1000


def correlations(row: Matrix, others: Matrix) -> tuple[Matrix, Matrix]:
    """r and N, by two passes over the columns that each pair shares."""
    is_shared = ~np.isnan(row + others)
    x, y = (np.where(is_shared, each, np.nan) for each in (row, others))
    x, y = (np.nan_to_num(each - np.nanmean(each, axis=1, keepdims=True)) for each in (x, y))
    r = (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
    return r, is_shared.sum(axis=1)


def write_gaps(bench: Bench, rows: int, cols: int) -> tuple[Matrix, Check]:
    """Writes in.h5 with 5% gaps. Sampled rows are checked in every seventh column."""
    rng = np.random.default_rng(0)
    x = rng.normal(10, 1, (rows, cols)) + rng.normal(size=(rows, 1)) * rng.normal(size=cols)
    x[rng.random(x.shape) < 0.05] = np.nan
    bench.save(X=x)
    want = {row: correlations(x[row], x[::7]) for row in sampled_rows(rows)}

    def check(file: h5py.File) -> None:
        for row, (r, counts) in want.items():
            demand((np.abs(file["R"][row, ::7] - r) <= 1e-10).all())
            demand(np.array_equal(file["N"][row, ::7], counts))

    return x, check


def torch_seconds(values: Matrix) -> float:
    torch = importlib.import_module("torch")
    stored = torch.from_numpy(values).cuda()

    def work() -> object:
        mask, x = (~stored.isnan()).double(), stored.nan_to_num()
        counts, sums = mask @ mask.T, x @ mask.T
        spreads = counts * ((x * x) @ mask.T) - sums * sums
        return (counts * (x @ x.T) - sums * sums.T) / (spreads * spreads.T).sqrt()

    return float(importlib.import_module("kernel_rows").gpu_seconds(work))


def gaps(bench: Bench) -> None:
    x, check = write_gaps(bench, 8192, 16384)
    ours = bench.rowblock("corr in.h5", check).seconds["compute"]
    peer = "PyTorch, four masked products"
    print_row("corr, f64 8192x16384, 5% gaps", ours, peer, torch_seconds(x), 2.5)


def linked_calls(rng: np.random.Generator, samples: int) -> Matrix:
    """A band's packed calls, 2% of them missing. Each variant redraws a tenth of the alleles of the
    one before, so about seven neighbours are listed."""
    alleles, calls = rng.random((2, samples)) < 0.3, np.empty((BAND, samples), "u1")
    for variant in calls:
        alleles = np.where(
            rng.random(alleles.shape) < 0.1, rng.random(alleles.shape) < 0.3, alleles
        )
        variant[:] = np.where(rng.random(samples) < 0.02, 3, alleles.sum(axis=0))
    return packed(calls)


def write_cohort(bench: Bench, samples: int, variants: int) -> Check:
    """Writes g.bed. Past four bands, a band is an earlier one with its samples shifted."""
    rng = np.random.default_rng(0)
    drawn = [linked_calls(rng, samples) for _ in range(4)]
    stored = np.vstack([np.roll(drawn[at % 4], at // 4, axis=1) for at in range(variants // BAND)])
    write_bed(bench, [stored], samples)
    want = {}
    for row in sampled_rows(variants - 1):
        codes = stored[row : row + WINDOW + 1, :, None] >> np.array([0, 2, 4, 6], "u1") & 3
        calls = np.array([2, np.nan, 1, 0])[codes.reshape(-1, samples)]
        want[row] = correlations(calls[0], calls[1:])[0]

    def check(file: h5py.File) -> None:
        pairs, values = file["pairs"][...], file["value"][...]
        demand(len(pairs) > variants)
        for row, r in want.items():
            linked, is_own = np.flatnonzero(np.abs(r) >= LEAST), pairs[:, 0] == row
            demand(np.array_equal(pairs[is_own, 1], row + 1 + linked))
            demand((np.abs(values[is_own] - r[linked]) <= 1e-10).all())

    return check


def time_linkage(bench: Bench, samples: int, variants: int, backend: str) -> tuple[float, float]:
    """Whole processes: ours, and PLINK's. Its window counts the variant itself."""
    job = f"corr g.bed --transpose-a --above {LEAST} --window {WINDOW}"
    ours = bench.rowblock(job, write_cohort(bench, samples, variants), backend)
    peer = [
        "plink1.9",
        "--bfile",
        "g",
        "--r",
        "--ld-window",
        WINDOW + 1,
        "--ld-window-r2",
        LEAST**2,
    ]
    return ours.wall, bench.call([*peer, "--threads", len(os.sched_getaffinity(0))])


def linkage(bench: Bench) -> None:
    ours, theirs = time_linkage(bench, 16384, 262144, "cuda")
    work = f"LD, 16384x262144, --window {WINDOW}, whole process"
    print_row(work, ours, "PLINK 1.9", theirs, 10)


def on_cpu(bench: Bench) -> None:
    x, check = write_gaps(bench, 2000, 1000)
    ours, theirs = by_turns(bench, "corr in.h5", check, pd.DataFrame(x.T).corr)
    print_row("corr on the CPU, f64 2000x1000, 5% gaps", ours, "pandas", theirs, 20)
