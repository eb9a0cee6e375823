"""What checkpoints cost, and what they save, on a job that is sized to take over two minutes."""

import subprocess
import time

import numpy as np
from harness import Bench, Check, Matrix, demand, matrix_check, print_row
from scipy.spatial.distance import cdist

ROWS, SECONDS, NEVER = 16384, 135, 10**6
JOB = "pairwise in.h5:A in.h5:B --metric minkowski --p 2.5"


def generate(bench: Bench, rows: int, depth: int) -> Check:
    a, b = bench.generate(f"A={rows}x{depth}:u8", f"B={ROWS}x{depth}:u8").values()
    known: list[Matrix] = []

    def reference(sample: Matrix) -> tuple[Matrix, Matrix]:
        if not known:
            parts = np.array_split(b, 64)
            known.append(np.hstack([cdist(a[sample], part, "minkowski", p=2.5) for part in parts]))
        return known[0], 2 * (depth + 8) * 2.0**-53 * known[0]

    return matrix_check(reference)


def depth_for_a_long_job(bench: Bench, backend: str) -> int:
    """Powers are slow, so the inputs stay small even for a GPU."""
    rows, depth = (ROWS // 4, 2048) if backend == "cuda" else (ROWS // 16, 32)
    seconds = bench.rowblock(JOB, generate(bench, rows, depth), backend).seconds["compute"]
    return int(depth * SECONDS / seconds * rows / ROWS) + 1


def measure(bench: Bench, backend: str) -> None:
    depth = depth_for_a_long_job(bench, backend)
    check = generate(bench, ROWS, depth)
    command = [str(bench.binary), *JOB.split(), "-o", "out.h5", "--backend", backend, "--quiet"]
    command += ["--report", "report.json"]

    def run(*options: object) -> tuple[float, float]:
        seconds = bench.call([*command, *options])
        bench.check(check)
        return seconds, bench.report()["seconds"]["compute"]

    without, computing_without = run("--checkpoint", NEVER)
    whole, computing = run()
    work = f"minkowski, two u8 {ROWS}x{depth}, default checkpoints"
    print_row(work, whole, "none", without, 1 / 1.03)
    # A shared CPU's speed drifts by far more than 3%.
    evened = without * computing / computing_without
    print_row("the same", whole, "none, scaled to equal time in the kernel", evened, 1 / 1.03)

    bench.path("out.h5").unlink()
    with subprocess.Popen(command, cwd=bench.folder) as first:
        time.sleep(0.9 * whole)
        first.terminate()
        demand(first.wait() == 75)
    rest, _ = run("--resume")
    allowed = whole / 5 + bench.report()["seconds"]["startup"]
    print_row("--resume after 90% of that time", rest, "a fifth of it, and start-up", allowed, 1)


def on_gpu(bench: Bench) -> None:
    measure(bench, "cuda")


def on_cpu(bench: Bench) -> None:
    measure(bench, "cpu")
