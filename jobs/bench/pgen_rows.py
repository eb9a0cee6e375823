"""kinship from a .pgen, beside the .bed that PLINK 2 made it from."""

import os
import shutil
from collections.abc import Iterator

import h5py
import numpy as np
from cohorts import packed, write_bed
from harness import Bench, Matrix, demand, print_row, sampled_rows


def write_cohort(bench: Bench, samples: int, variants: int) -> None:
    """As on an array: frequencies from 1% to 50%, and 2% missing. Every fourth variant is in LD."""
    rng = np.random.default_rng(0)

    def each_variant() -> Iterator[Matrix]:
        calls = np.zeros((1, samples), "u1")
        for variant in range(variants):
            draws = rng.integers(0, 10000, (4, 1, samples), "u2")
            alleles = (draws[:2] < int(100 * 50 ** rng.random())).sum(axis=0, dtype="u1")
            fresh = np.where(draws[2] < 200, 3, alleles)
            calls = np.where(draws[3] < 200, fresh, calls) if variant % 4 == 3 else fresh
            yield packed(calls)

    write_bed(bench, each_variant(), samples)
    bench.call(["plink2", "--bfile", "g", "--make-pgen", "--out", "g", "--memory", 2048])
    os.sync()


def compare(bench: Bench, samples: int, variants: int, options: str) -> None:
    if not shutil.which("plink2"):
        print("    plink2 is not installed, so the row for .pgen is left out")
        return
    write_cohort(bench, samples, variants)
    results: list[Matrix] = []

    def check(file: h5py.File) -> None:
        results.append(file["V"][sampled_rows(len(file["V"]))])
        demand((np.abs(results[-1] - results[0]) <= 1e-12).all())

    def seconds(name: str) -> tuple[float, float]:
        """Of the whole process, and of its reading threads."""
        job = f"kinship {name} {options} -o out.h5 --report report.json --no-sync --quiet"
        wall = bench.call([bench.binary, *job.split()])
        bench.check(check)
        return wall, bench.report()["seconds"]["read"]

    pgen, bed = bench.in_turns(seconds, ["g.pgen", "g.bed"])
    print(f"    seconds.read: {pgen[1]:.3f}, and {bed[1]:.3f} for the .bed")
    print_row(f"kinship g.pgen {options}, {samples}x{variants}", pgen[0], ".bed", bed[0], 1 / 1.3)


def on_gpu(bench: Bench) -> None:
    compare(bench, 16384, 65536, "--backend cuda")


def on_cpu(bench: Bench) -> None:
    """A few rows of the matrix, so that reading counts for more."""
    compare(bench, 16384, 16384, "--backend cpu --rows 0:64")
    compare(bench, 400_000, 1024, "--backend cpu --rows 0:16 --memory 256M")
