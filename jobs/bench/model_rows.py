"""What --dry-run predicts: beside real runs, and for clusters that are not at hand."""

import re
import statistics
import subprocess
from collections.abc import Callable
from functools import partial

import h5py
import numpy as np
from harness import Bench, Check, Matrix, matrix_check, product_check
from neighbours import top_check
from scipy.spatial.distance import cdist

TOLERANCE = 0.25
CLUSTER = "link=25G,read=100G,write=50G"
LARGE_JOBS = {
    "matmul, f64 131072^3": "matmul large.h5:C large.h5:C",
    "outer, int8 500,000 x 1,000,000": "outer large.h5:X --weights large.h5:w",
    "--top 10, f32 20,000,000 x 128": "pairwise large.h5:V --top 10",
}


def predict(bench: Bench, job: str, backend: str, ranks: int) -> tuple[float, str]:
    command = [str(bench.binary), *job.split(), "--backend", backend, "--dry-run", "--quiet"]
    plan = subprocess.check_output([*command, "--ranks", str(ranks)], cwd=bench.folder, text=True)
    (found,) = re.findall(r"^time +about ([\d.]+) s.*^bottleneck +likely (.*?)$", plan, re.M | re.S)
    return float(found[0]), found[1]


def compare(bench: Bench, work: str, job: str, check: Check, backend: str, ranks: int = 1) -> None:
    trials = [predict(bench, f"{job} --no-sync", backend, ranks) for _ in range(bench.repeats)]
    predicted = statistics.median(seconds for seconds, _ in trials)
    real = bench.rowblock(job, check, backend, ranks).seconds["total"]
    verdict = "met" if abs(predicted / real - 1) <= TOLERANCE else "MISSED"
    print(f"| {work} | {predicted:.2f} s predicted | a real run | {real:.2f} s ", end="")
    print(f"| {predicted / real - 1:+.0%} | within {TOLERANCE:.0%} {verdict} |", flush=True)


def cityblock_check(a: Matrix, b: Matrix) -> Check:
    def reference(rows: Matrix) -> tuple[Matrix, Matrix]:
        want = cdist(a[rows], b, "cityblock")
        return want, (a.shape[1] + 8) * 2.0**-24 * want

    return matrix_check(reference)


def jobs(bench: Bench, run: Callable[[str, str, Check], None], side: int, rows: int) -> None:
    a, b = bench.generate(f"A={side}x{side}", f"B={side}x{side}").values()
    run(f"matmul, f64 {side}^3", "matmul in.h5:A in.h5:B", product_check(a, b))
    x, w = bench.generate(f"X={side}x{4 * side}:i8:0..2", f"w={4 * side}").values()
    run(
        f"outer, int8 {side}x{4 * side}",
        "outer in.h5:X --weights in.h5:w",
        product_check(x, x.T, w),
    )
    a, b = bench.generate(f"A={side}x4096:f32", f"B={side}x4096:f32").values()
    job = "pairwise in.h5:A in.h5:B"
    run(f"cityblock, two f32 {side}x4096", f"{job} --metric cityblock", cityblock_check(a, b))
    a, b = bench.generate(f"A={rows}x128:f32:normal", f"B={rows}x128:f32:normal").values()
    run(f"--top 10, two f32 {rows}x128", f"{job} --top 10", top_check(a, b, "euclidean"))


def on_gpu(bench: Bench) -> None:
    jobs(bench, partial(compare, bench, backend="cuda"), 16384, 1_000_000)


def on_cpu(bench: Bench) -> None:
    def run(work: str, job: str, check: Check) -> None:
        for ranks in (1, 2):
            compare(bench, f"{work}, {ranks} ranks", f"{job} --threads 1", check, "cpu", ranks)

    jobs(bench, run, 6144, 65536)


def table(bench: Bench) -> None:
    """The inputs are sparse files, with real data only in the corner that the trial reads."""
    rng = np.random.default_rng(0)
    shapes = {"C": (131072, 131072), "X": (500_000, 1_000_000), "V": (20_000_000, 128)}
    with h5py.File(bench.path("large.h5"), "w") as file:
        for (name, shape), dtype in zip(shapes.items(), ("f8", "i1", "f4"), strict=True):
            file.create_dataset(name, shape, dtype, fill_time="never")
        band = rng.standard_normal((1024, 16384))
        for top in range(0, 16384, 1024):
            file["C"][top : top + 1024, :16384] = band
            file["X"][top : top + 1024, :16384] = rng.integers(0, 3, band.shape, np.int8)
        file["w"] = rng.random(1_000_000)
        file["V"][: 2**20] = rng.standard_normal((2**20, 128), np.float32)
    print("| GPUs |", " | ".join(LARGE_JOBS), "|")
    for ranks in (1, 8, 64, 512):
        options = f"--rates {CLUSTER} --memory 64G"
        cells = [predict(bench, f"{job} {options}", "cuda", ranks) for job in LARGE_JOBS.values()]
        print(
            f"| {ranks} |",
            " | ".join(f"{time:.0f} s, {limit}" for time, limit in cells),
            "|",
            flush=True,
        )
