"""Writes the .bed files of the benchmarks. Calls are variants x samples, with 3 where missing."""

import importlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from harness import Bench, Matrix

BAND = 1024  # variants at a time
KINDS = 16  # of bands; a large cohort repeats them with their samples moved, to save time


def arrays_on(backend: str) -> Any:
    """NumPy would take many minutes over a biobank's calls."""
    return importlib.import_module("cupy") if backend == "cuda" else np


def on_host(array: Any) -> Matrix:
    return array if isinstance(array, np.ndarray) else np.asarray(array.get())


def draw_bands(draw: Callable[[np.random.Generator], Matrix], backend: str) -> list[Matrix]:
    """2% of their calls go missing."""

    def with_gaps(seed: int) -> Matrix:
        rng = np.random.default_rng([1, seed])
        calls = draw(rng)
        calls[rng.integers(0, 50, calls.shape, "u1") == 0] = 3
        return calls

    with ThreadPoolExecutor() as threads:
        return [arrays_on(backend).asarray(band) for band in threads.map(with_gaps, range(KINDS))]


def draw_calls(rng: np.random.Generator, frequency: Matrix, samples: int) -> Matrix:
    """The frequencies are in 256ths."""
    one, other = (rng.integers(0, 256, (BAND, samples), "u1") < frequency for _ in range(2))
    return np.asarray(one.view("u1") + other)


def packed(calls: Matrix) -> Matrix:
    codes = 0b01_00_10_11 >> 2 * calls & 3
    return on_host(codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6)


def write_bed(bench: Bench, bands: Iterable[Matrix], samples: int, name: str = "g") -> None:
    """From packed bands."""
    variants = 0
    with bench.path(f"{name}.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for band in bands:
            band.tofile(bed)
            variants += len(band)
    lines = (f"1 v{at} 0 {at + 1} A C\n" for at in range(variants))
    bench.path(f"{name}.bim").write_text("".join(lines))
    lines = (f"f{at} s{at} 0 0 0 -9\n" for at in range(samples))
    bench.path(f"{name}.fam").write_text("".join(lines))
