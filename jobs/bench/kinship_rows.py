"""kinship beside cuBLAS and PLINK 2, and on a cohort whose matrix is too large to store."""

import json
import os
import shutil
from collections.abc import Iterator

import cupy
import h5py
import numpy as np
from cohorts import packed, write_bed
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows
from kernel_rows import syrk_seconds

BAND = 4096  # variants at a time
PLANTED = [(7, 99_001), (50_000, 50_001), (123, 456)]


def write_cohort(
    bench: Bench, samples: int, variants: int, missing: float, planted: list[tuple[int, int]]
) -> tuple[Matrix, Matrix]:
    """Writes g.bed, and gives the sampled rows of V and N. Planted pairs share half the calls."""
    random, rows = cupy.random.default_rng(0), sampled_rows(samples)
    sums, counts = cupy.zeros((2, len(rows), samples))

    def bands() -> Iterator[Matrix]:
        for first in range(0, variants, BAND):
            shape = (min(BAND, variants - first), samples)
            frequency = 0.01 + 0.98 * random.random((shape[0], 1), "f4")
            calls = sum((random.random(shape, "f4") < frequency).astype("u1") for _ in "ab")
            calls = cupy.asarray(calls)
            for one, other in planted:
                calls[::2, other] = calls[::2, one]
            called = random.random(shape, "f4") >= missing
            yield packed(cupy.where(called, calls, 3).astype("u1"))
            mean = (calls * called).sum(axis=1, keepdims=True) / called.sum(axis=1, keepdims=True)
            z = (calls - mean) * called / cupy.sqrt(mean * (1 - mean / 2))
            sums[:] += z[:, rows].T @ z
            counts[:] += called[:, rows].T.astype("f4") @ called.astype("f4")

    write_bed(bench, bands(), samples)
    want = (sums / counts).get(), counts.get()
    cupy.get_default_memory_pool().free_all_blocks()
    os.sync()
    return want


def dense_check(values: Matrix, counts: Matrix) -> Check:
    def check(file: h5py.File) -> None:
        rows = sampled_rows(len(file["V"]))
        demand((np.abs(file["V"][rows] - values) <= 1e-12).all())
        demand(np.array_equal(file["N"][rows], counts))

    return check


def compute(bench: Bench) -> None:
    peer = syrk_seconds(bench.generate("X=16384x65536:i8:0..2")["X"])
    for missing, reach in [(0, 3.5), (0.02, 2)]:
        ours = bench.rowblock(
            "kinship g.bed", dense_check(*write_cohort(bench, 16384, 65536, missing, []))
        )
        work = f"kinship, 16384x65536, {missing:.0%} missing"
        print_row(work, ours.seconds["compute"], "cublasDsyrk", peer, reach)


def plink(bench: Bench) -> None:
    if not shutil.which("plink2"):
        print("    plink2 is not installed, so its row is left out")
        return
    values, counts = write_cohort(bench, 16384, 32768, 0.02, [])
    ours = bench.rowblock("kinship g.bed", dense_check(values, counts))
    command = [
        "env",
        "-u",
        "OPENBLAS_CORETYPE",
        "plink2",
        "--bfile",
        "g",
        "--make-rel",
        "bin",
        "triangle",
    ]
    peer = bench.call(command)
    last_row = np.memmap(bench.path("plink2.rel.bin"), "f8", "r")[-16384:]
    demand((np.abs(last_row - values[-1]) <= 1e-12).all())
    print_row("kinship, 16384x32768, 2% missing, whole process", ours.wall, "PLINK 2", peer, 20)


def above(bench: Bench) -> None:
    values, _ = write_cohort(bench, 100_000, 100_000, 0.02, PLANTED)
    rows = sampled_rows(100_000)

    def check(file: h5py.File) -> None:
        demand(file["pairs"][...].tolist() == sorted(map(list, PLANTED)))
        demand((np.abs(file["value"][...] - 0.5) < 0.05).all())
        demand((np.abs(file["diagonal"][rows] - values[range(len(rows)), rows]) <= 1e-12).all())

    wall = bench.rowblock("kinship g.bed --above 0.05 --memory 16G", check).wall
    (rank,) = json.loads(bench.path("report.json").read_text())["per_rank"]
    peak = max(rank["peak_host_bytes"], rank["peak_device_bytes"]) / 2**30
    demand(peak <= 16)
    print(f"| kinship --above 0.05, 100000x100000 | {wall:.1f} s in {peak:.1f} GiB |")
