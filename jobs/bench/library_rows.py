"""The Python package: the wall time of calls after the first, with their results."""

import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Bench, Check, demand, print_row, product_check
from neighbours import top_check
from scipy.spatial.distance import cdist


def package(bench: Bench) -> Any:
    """The one that the build has laid out beside the program."""
    sys.path.insert(0, str(bench.binary.parent / "python"))
    return importlib.import_module("rowblock")


def timed(call: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times, result = [], call()
    for _ in range(repeats):
        del result
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def check_arrays(check: Check, **arrays: Any) -> None:
    """A check needs no more of a file than its datasets by name."""
    check(arrays)


def small(bench: Bench, backend: str) -> None:
    rowblock, (a, b) = package(bench), bench.generate("A=100x100", "B=100x100").values()
    ours, result = timed(lambda: rowblock.cdist(a, b, backend=backend), 300)
    demand(np.allclose(result, cdist(a, b), 1e-12, 0))
    print_row(f"cdist, two 100x100, on {backend}", ours, "a millisecond", 1e-3, 1)


def on_cpu(bench: Bench) -> None:
    small(bench, "cpu")
    rowblock, faiss = package(bench), importlib.import_module("faiss")
    a, b = bench.generate("A=32768x128:f32:normal", "B=32768x128:f32:normal").values()
    ours, (distance, index) = timed(lambda: rowblock.knn(a, b, backend="cpu"), bench.repeats)
    check_arrays(top_check(a, b, "euclidean"), distance=distance, index=index)
    flat = faiss.IndexFlatL2(128)
    flat.add(b)
    theirs, _ = timed(lambda: flat.search(a, 10), bench.repeats)
    print_row("knn on the CPU, two f32 32768x128", ours, "FAISS's flat index", theirs, 1.2)


def importing(bench: Bench) -> None:
    found = os.environ | {"PYTHONPATH": str(bench.binary.parent / "python")}

    def seconds(module: str) -> float:
        command = [sys.executable, "-c", f"import {module}"]
        return timed(lambda: subprocess.run(command, env=found, check=True), 9)[0]

    print_row(
        "import rowblock", seconds("rowblock"), "NumPy, and 50 ms", seconds("numpy") + 0.05, 1
    )


def products(bench: Bench) -> None:
    rowblock, cupy = package(bench), importlib.import_module("cupy")
    a, b = bench.generate("A=16384x16384", "B=16384x16384").values()
    check, work = product_check(a, b), "matmul, f64 16384^3"
    ours, result = timed(lambda: rowblock.matmul(a, b), bench.repeats)
    check_arrays(check, C=result)
    theirs, _ = timed(lambda: (cupy.asarray(a) @ cupy.asarray(b)).get(), bench.repeats)
    print_row(f"{work}, NumPy in and out", ours, "CuPy", theirs, 2)

    left, right = cupy.asarray(a), cupy.asarray(b)
    ours, result = timed(lambda: rowblock.matmul(left, right), bench.repeats)
    check_arrays(check, C=result.get())
    kernel = bench.rowblock("matmul in.h5:A in.h5:B", check).seconds["compute"]
    print_row(f"{work}, on the GPU", ours, "the command's compute", kernel, 1 / 1.1)


def searches(bench: Bench) -> None:
    small(bench, "cuda")
    rowblock, cupy = package(bench), importlib.import_module("cupy")
    peer = importlib.import_module("search_rows")
    a, b = bench.generate("A=1000000x128:f32:normal", "B=1000000x128:f32:normal").values()
    check, work = top_check(a, b, "euclidean"), "knn, two f32 1000000x128"
    ours, (distance, index) = timed(lambda: rowblock.knn(a, b), bench.repeats)
    check_arrays(check, distance=distance, index=index)
    theirs = peer.torch_seconds(a, b, peer.nearest(10))
    print_row(f"{work}, NumPy in and out", ours, "PyTorch", theirs, 12)

    left, right = cupy.asarray(a), cupy.asarray(b)
    ours, (distance, index) = timed(lambda: rowblock.knn(left, right), bench.repeats)
    check_arrays(check, distance=distance.get(), index=index.get())
    kernel = bench.rowblock("pairwise in.h5:A in.h5:B --top 10", check).seconds["compute"]
    print_row(f"{work}, on the GPU", ours, "the command's compute", kernel, 1 / 1.1)
