"""Whole processes, from a cached file to a closed file, beside the script a user would write."""

import statistics
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import h5py
from harness import Bench, Check, Matrix, Timing, print_row, product_check

PEER = Path(__file__).with_name("peer_cupy.py")
PEER_PATIENCE_SECONDS = 30
GENOTYPES = ("X=16384x131072:i8:0..2", "w=131072")
OUTER = "outer in.h5:X --weights in.h5:w"
GZIP_CHUNK = (256, 4096)


def compare(bench: Bench, work: str, job: str, check: Check, reach: float) -> Timing:
    ours = bench.rowblock(job, check)
    peer: list[float] = []
    while len(peer) < bench.repeats and sum(peer) < PEER_PATIENCE_SECONDS:
        peer.append(bench.call([sys.executable, PEER, job.split()[0]]))
    bench.check(check)
    print_row(work, ours.wall, "h5py and CuPy", statistics.median(peer), reach)
    print_row("the same", ours.wall, "its start-up and longest phase", ours.floor(), 1 / 1.25)
    return ours


def compare_capped(bench: Bench, job: str, check: Check, uncapped: Timing) -> None:
    capped = bench.rowblock(f"{job} --memory 1G", check)
    print_row("the same under --memory 1G", capped.wall, "no cap", uncapped.wall, 1 / 1.3)


def store_in_gzip_chunks(path: Path, x: Matrix, weights: Matrix) -> None:
    """As h5py's default gzip level would, but on all cores."""
    height, width = GZIP_CHUNK
    corners = list(product(range(0, x.shape[0], height), range(0, x.shape[1], width)))

    def deflate(corner: tuple[int, int]) -> bytes:
        top, left = corner
        return zlib.compress(x[top : top + height, left : left + width].tobytes(), 4)

    with h5py.File(path, "w") as file, ThreadPoolExecutor() as threads:
        file["w"] = weights
        stored = file.create_dataset("X", x.shape, x.dtype, chunks=GZIP_CHUNK, compression="gzip")
        for corner, chunk in zip(corners, threads.map(deflate, corners), strict=True):
            stored.id.write_direct_chunk(corner, chunk)


def matmul(bench: Bench) -> None:
    data = bench.generate("A=16384x16384", "B=16384x16384")
    job, check = "matmul in.h5:A in.h5:B", product_check(data["A"], data["B"])
    compare_capped(bench, job, check, compare(bench, "matmul, f64 16384^3", job, check, 4))


def shared_gpu(bench: Bench) -> None:
    """Ranks that share a GPU cannot be faster than one. This shows what their exchange costs."""
    data = bench.generate("A=16384x16384", "B=16384x16384")
    job, check = "matmul in.h5:A in.h5:B", product_check(data["A"], data["B"])
    timings = {ranks: bench.rowblock(job, check, ranks=ranks).seconds for ranks in (1, 2, 4)}
    alone, *shared = (each["total"] - each["startup"] for each in timings.values())
    for ranks, seconds in zip((2, 4), shared, strict=True):
        work = f"matmul, f64 16384^3, {ranks} ranks on one GPU, after start-up"
        print_row(work, seconds, "one rank", alone, 1 / 1.4)


def outer(bench: Bench) -> None:
    data = bench.generate(*GENOTYPES)
    check = product_check(data["X"], data["X"].T, data["w"])
    uncapped = compare(bench, "outer, int8 16384x131072, unequal weights", OUTER, check, 4)
    compare_capped(bench, OUTER, check, uncapped)


def gzip(bench: Bench) -> None:
    data = bench.generate(*GENOTYPES)
    store_in_gzip_chunks(bench.path("in.h5"), data["X"], data["w"])
    check = product_check(data["X"], data["X"].T, data["w"])
    compare(bench, "outer, the same X in gzip chunks", OUTER, check, 6)


def growth(bench: Bench) -> None:
    """Ten times the rows, under one cap, should take ten times as long at most."""
    timings = []
    for rows in (8192, 81920):
        data = bench.generate(f"A={rows}x8192:f32", "B=8192x8192:f32")
        check = product_check(data["A"], data["B"])
        timings.append(bench.rowblock("matmul in.h5:A in.h5:B --memory 512M", check).seconds)
    small, large = (seconds["total"] - seconds["startup"] for seconds in timings)
    print_row("matmul, f32 81920x8192x8192, less start-up", large, "ten of 8192^3", 10 * small, 1)
