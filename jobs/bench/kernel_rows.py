"""The report's compute time, beside a peer whose data is already on the GPU."""

import statistics
from collections.abc import Callable
from functools import partial
from itertools import product

import cupy
import numpy as np
import torch
from harness import Bench, Matrix, matrix_check, print_row, product_check
from scipy.spatial.distance import cdist


def gpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """By CUDA events on the default stream, which CuPy and PyTorch share, after a warm-up."""
    times = []
    for _ in range(repeats + 1):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 1e3)
    return float(statistics.median(times[1:]))


def syrk_seconds(x: Matrix) -> float:
    wide = cupy.asarray(x).astype(cupy.float64)
    (n, k), one, zero = x.shape, np.ones(1), np.zeros(1)
    out, blas = cupy.empty((n, n)), cupy.cuda.cublas
    call = [cupy.cuda.device.get_cublas_handle(), blas.CUBLAS_FILL_MODE_LOWER, blas.CUBLAS_OP_T]
    call += [n, k, one.ctypes.data, wide.data.ptr, k, zero.ctypes.data, out.data.ptr, n]
    return gpu_seconds(partial(blas.dsyrk, *call))


def gemm_seconds(a: Matrix, b: Matrix) -> float:
    """CuPy leaves TF32 off unless CUPY_TF32 is set."""
    a, b = cupy.asarray(a), cupy.asarray(b)
    return gpu_seconds(partial(cupy.matmul, a, b, out=cupy.empty_like(a)))


def bare_product_seconds(a: Matrix, b: Matrix) -> float:
    """Of int8 or float16 rows, in blocks that are thrown away."""
    left, right = (torch.from_numpy(x).cuda().split(16384) for x in (a, b))
    is_int8 = a.dtype == np.int8
    multiply = torch._int_mm if is_int8 else torch.mm
    out = left[0].new_empty((16384, 16384), dtype=torch.int32 if is_int8 else torch.float16)

    def work() -> None:
        for rows, others in product(left, right):
            multiply(rows, others.T, out=out)

    return gpu_seconds(work)


def outer(bench: Bench) -> None:
    data = bench.generate("X=16384x65536:i8:0..2", "w=65536")
    x, peer = data["X"], syrk_seconds(data["X"])
    rows: list[tuple[str, str, Matrix | float, float]]
    rows = [("unequal", "in.h5:w", data["w"], 4), ("equal", "1", 1, 25)]
    for kind, option, weights, reach in rows:
        ours = bench.rowblock(f"outer in.h5:X --weights {option}", product_check(x, x.T, weights))
        work = f"outer, int8 16384x65536, {kind} weights"
        print_row(work, ours.seconds["compute"], "cublasDsyrk", peer, reach)


def matmul(bench: Bench) -> None:
    rows = [("blas", "f64", 16384, 0.95), ("blas", "f32", 16384, 0.95), ("tiled", "f32", 8192, 0.6)]
    for kernel, dtype, n, reach in rows:
        data = bench.generate(f"A={n}x{n}:{dtype}", f"B={n}x{n}:{dtype}")
        check = product_check(data["A"], data["B"])
        ours = bench.rowblock(f"matmul in.h5:A in.h5:B --kernel {kernel}", check)
        work, peer = f"matmul --kernel {kernel}, {dtype} {n}^3", gemm_seconds(data["A"], data["B"])
        print_row(work, ours.seconds["compute"], "one cuBLAS call", peer, reach)


def pairwise(bench: Bench) -> None:
    data = bench.generate("A=32768x128:f32:normal", "B=32768x128:f32:normal")
    a, b = (torch.from_numpy(data[name]).cuda() for name in "AB")

    def reference(metric: str, rows: Matrix) -> tuple[Matrix, Matrix]:
        want = cdist(data["A"][rows], data["B"], metric)
        return want, (128 + 8) * 2.0**-24 * want

    for metric, p, reach in [("euclidean", 2, 1.2), ("cityblock", 1, 100)]:
        ours = bench.rowblock(
            f"pairwise in.h5:A in.h5:B --metric {metric}", matrix_check(partial(reference, metric))
        )
        peer = gpu_seconds(partial(torch.cdist, a, b, p=p), repeats=9 if p == 2 else 1)
        work = f"pairwise {metric}, two f32 32768x128"
        print_row(work, ours.seconds["compute"], "torch.cdist", peer, reach)
