"""Prints the time of one f64 4096^3 product in NumPy after a warm-up, then its BLAS library."""

import time
from pathlib import Path

import numpy as np

a, b = np.random.default_rng(0).random((2, 4096, 4096))
for _ in range(2):
    started = time.perf_counter()
    c = a @ b
    seconds = time.perf_counter() - started
mapped = Path("/proc/self/maps").read_text().split()
print(seconds, next((Path(word).name for word in mapped if "libopenblas" in word), "its own BLAS"))
