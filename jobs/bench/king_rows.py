"""kinship --method king, beside cuBLAS and PLINK 2."""

import importlib
import os
from collections.abc import Iterator
from dataclasses import replace

import h5py
import numpy as np
from cohorts import BAND, KINDS, arrays_on, draw_bands, draw_calls, on_host, packed, write_bed
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows

LEAST = 0.0442
JOB = f"kinship g.bed --method king --above {LEAST}"


def write_cohort(bench: Bench, samples: int, variants: int, backend: str) -> Check:
    """Each sampled row shares half its calls with the next sample."""
    rows, arrays = sampled_rows(samples - 1), arrays_on(backend)
    drawn = draw_bands(
        lambda rng: draw_calls(rng, rng.integers(13, 243, (BAND, 1), "u1"), samples), backend
    )
    sums = arrays.zeros((3, len(rows), samples))

    def bands() -> Iterator[Matrix]:
        squares, own_hets, other_hets = sums
        for band in range(-(-variants // BAND)):
            calls = arrays.roll(drawn[band % KINDS], band // KINDS, 1)[: variants - band * BAND]
            calls[::2, rows + 1] = calls[::2, rows]
            own = calls[:, rows].T.astype("f4")
            for call in range(3):
                others = (calls == call).astype("f4")
                squares += ((own < 3) * (own - call) ** 2) @ others
                own_hets += (own == 1).astype("f4") @ others
                other_hets += (own < 3).astype("f4") @ others if call == 1 else 0
            yield packed(calls)

    write_bed(bench, bands(), samples)
    squares, *hets = on_host(sums)
    want = 0.5 - squares / (4 * np.minimum(*hets))

    def check(file: h5py.File) -> None:
        pairs, values = file["pairs"][...], file["value"][...]
        for row, line in zip(rows, want, strict=True):
            related = np.flatnonzero((line >= LEAST) & (np.arange(samples) > row))
            demand(len(related) > 0 and np.array_equal(pairs[pairs[:, 0] == row, 1], related))
            demand(np.array_equal(values[pairs[:, 0] == row], line[related]))

    return check


def plink_seconds(bench: Bench) -> float:
    command = ["plink2", "--bfile", "g", "--make-king-table", "--king-table-filter", LEAST]
    return bench.call([*command, "--threads", len(os.sched_getaffinity(0))])


def on_gpu(bench: Bench) -> None:
    work = "king, 16384x65536"
    ours = bench.rowblock(JOB, write_cohort(bench, 16384, 65536, "cuda"))
    syrk_seconds = importlib.import_module("kernel_rows").syrk_seconds
    peer = syrk_seconds(bench.generate("X=16384x65536:i8:0..2")["X"])
    print_row(work, ours.seconds["compute"], "cublasDsyrk", peer, 15)
    print_row(f"{work}, whole process", ours.wall, "PLINK 2", plink_seconds(bench), 30)


def write_doubled(bench: Bench, samples: int, variants: int) -> str:
    """Writes g.bed again with each sample and variant twice. The options keep one of each."""
    stored = np.fromfile(bench.path("g.bed"), "u1", offset=3).reshape(variants, -1)
    doubled = np.asarray(
        sum((np.arange(256) >> 2 * at & 3) * 5 << 4 * at for at in range(4)), "<u2"
    )
    bands = (doubled[band].repeat(2, axis=0) for band in np.array_split(stored, 64))
    write_bed(bench, bands, 2 * samples, "twice")
    lists = {
        "samples.txt": (f"s{2 * at + at % 3 % 2}\n" for at in range(samples)),
        "variants.txt": (f"v{2 * at + at % 3 % 2}\n" for at in range(variants)),
    }
    for name, lines in lists.items():
        bench.path(name).write_text("".join(lines))
    return "twice.bed --keep samples.txt --extract variants.txt"


def compare_inputs(bench: Bench, samples: int, variants: int, backend: str) -> None:
    check = write_cohort(bench, samples, variants, backend)
    bench.call(["plink2", "--bfile", "g", "--make-pgen", "--out", "g", "--memory", 2048])
    jobs = [
        JOB.replace("g.bed", each) for each in ("g.pgen", write_doubled(bench, samples, variants))
    ]
    once = replace(bench, repeats=1)
    plain, *others = bench.in_turns(
        lambda job: once.rowblock(job, check, backend).wall, [JOB, *jobs]
    )
    for name, ours in zip((".pgen", "half filtered out"), others, strict=True):
        print_row(f"king, {samples}x{variants}, {name}", ours, "a plain .bed", plain, 1 / 1.3)


def other_inputs(bench: Bench) -> None:
    compare_inputs(bench, 16384, 65536, "cuda")


def biobank(bench: Bench) -> None:
    ours = bench.rowblock(f"{JOB} --memory 16G", write_cohort(bench, 500000, 100000, "cuda"))
    print_row("king, 500000x100000, --memory 16G, whole process", ours.wall, "the target", 45, 1)


def on_cpu(bench: Bench) -> None:
    ours = bench.rowblock(JOB, write_cohort(bench, 4096, 65536, "cpu"), "cpu")
    print_row("king on the CPU, 4096x65536", ours.wall, "PLINK 2", plink_seconds(bench), 1)
