"""Several ranks on the CPU back end, with a core and a thread for each."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness import Bench, Check, print_row, product_check
from neighbours import top_check

RANKS = min(8, len(os.sched_getaffinity(0)))
SECONDS, EFFICIENCY = 45, 0.85
# As docs/cluster.md advises: without these Open MPI searches for networks and devices first.
ON_ONE_HOST = ["OMPI_MCA_pml=ob1", "HWLOC_COMPONENTS=-pci,-linuxio,-opencl,-gl"]
PDGEMM = Path(__file__).with_name("peer_pdgemm.c")

# Writes the inputs for a size, and gives their check.
Maker = Callable[[int], Check]


def side_by_side(bench: Bench, job: str, check: Check) -> float:
    """One-rank jobs that never wait for each other show what the hardware itself allows."""
    command = [str(bench.binary), *job.split(), "--backend", "cpu", "--no-sync", "--quiet"]
    names = [f"copy{copy}.h5" for copy in range(RANKS)]
    started = time.perf_counter()
    copies = [subprocess.Popen([*command, "-o", name], cwd=bench.folder) for name in names]
    if any([copy.wait() for copy in copies]):
        raise SystemExit("a job failed")
    seconds = time.perf_counter() - started
    for name in names:
        bench.path(name).replace(bench.path("out.h5"))
        bench.check(check)
    return seconds


def strong(bench: Bench, work: str, job: str, make: Maker, size: int, power: int) -> None:
    """The work grows as the size to some power, and a first run finds the size."""
    once, job = replace(bench, repeats=1, mpi_settings=ON_ONE_HOST), f"{job} --threads 1"
    probe = once.rowblock(job, make(size), "cpu").seconds["compute"]
    size = int(size * (SECONDS / probe) ** (1 / power))
    check, work = make(size), work.format(size)
    counts = sorted({min(ranks, RANKS) for ranks in (1, 2, 4, 8)})

    def take_turns() -> list[float]:
        """So that a machine's drift meets every count alike."""
        walls = [once.rowblock(job, check, "cpu", ranks).wall for ranks in counts]
        return [*walls, side_by_side(once, job, check)]

    turns = [take_turns() for _ in range(bench.repeats)]
    *walls, copies = map(statistics.median, zip(*turns, strict=True))
    for ranks, wall in zip(counts[1:], walls[1:], strict=True):
        print_row(f"{work}, {ranks} ranks", wall, "the ideal", walls[0] / ranks, EFFICIENCY)
    peer = f"{RANKS} one-rank jobs at once, for each"
    print_row("the same", walls[-1], peer, copies / RANKS, EFFICIENCY)


def matmul(bench: Bench) -> None:
    def make(side: int) -> Check:
        return product_check(*bench.generate(f"A={side}x{side}", f"B={side}x{side}").values())

    strong(bench, "matmul, f64 {}^3", "matmul in.h5:A in.h5:B", make, 4096, 3)


def outer(bench: Bench) -> None:
    def make(side: int) -> Check:
        (x,) = bench.generate(f"X={side}x{2 * side}").values()
        return product_check(x, x.T)

    strong(bench, "outer, f64, {} rows and twice the columns", "outer in.h5", make, 4096, 3)


def top(bench: Bench) -> None:
    def make(rows: int) -> Check:
        a, b = bench.generate(f"A={rows}x128:f32:normal", f"B={rows}x128:f32:normal").values()
        return top_check(a, b, "euclidean")

    strong(bench, "--top 10, two f32 {}x128", "pairwise in.h5:A in.h5:B --top 10", make, 32768, 2)


def pdgemm(bench: Bench) -> None:
    """The peer gets the best of a few block sizes, on the grid that is nearest to square."""
    peer, side = bench.path("pdgemm"), 8192
    libraries = ["-lscalapack-openmpi", "-Wl,--no-as-needed", "-lopenblas"]
    subprocess.run(["mpicc", "-O2", PDGEMM, "-o", peer, *libraries], check=True)
    grid_rows = max(rows for rows in (1, 2) if RANKS % rows == 0 and rows * rows <= RANKS)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    def time_peer(block: int) -> float:
        command = [*bench.launcher(RANKS), peer, side, grid_rows, block]
        return float(subprocess.check_output(list(map(str, command)), env=one_thread))

    block = min((128, 256, 512), key=time_peer)
    check = product_check(*bench.generate(f"A={side}x{side}", f"B={side}x{side}").values())
    ours, theirs, once = [], [], replace(bench, repeats=1)
    for _ in range(bench.repeats):
        once.rowblock("matmul in.h5:A in.h5:B --threads 1", check, "cpu", RANKS)
        ranks = (rank["seconds"] for rank in bench.report()["per_rank"])
        ours.append(max(seconds["compute"] + seconds["exchange"] for seconds in ranks))
        theirs.append(time_peer(block))
    work = f"matmul, f64 {side}^3, {RANKS} ranks, compute and exchange"
    print_row(
        work, statistics.median(ours), f"pdgemm, blocks of {block}", statistics.median(theirs), 1
    )
