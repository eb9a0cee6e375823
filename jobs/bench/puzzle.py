"""The puzzle of jobs/blocks.rule, and how many fits its records have."""

from pathlib import Path

import numpy as np
from harness import Matrix

RULE = Path(__file__).resolve().parents[1] / "blocks.rule"
KINDS = [(4, 0), (6, 1), (2, 6), (3, 4), (4, 4), (8, 5), (6, 6), (7, 8), (8, 8), (9, 8), (10, 8)]
KINDS += [(8, 11), (8, 12), (8, 13)]
VALUES = 22


def count_fits(a: Matrix, b: Matrix) -> int:
    """From histograms over the five columns that count, so it visits no pairs."""

    def histogram(rows: Matrix, columns: list[int]) -> Matrix:
        cells = np.ravel_multi_index(tuple(rows[:, columns].T), (VALUES,) * 5)
        return np.bincount(cells, minlength=VALUES**5).reshape(VALUES, VALUES**2, VALUES**2)

    of_a, of_b = histogram(a, [4, 7, 6, 0, 2]), histogram(b, [4, 9, 10, 0, 2])
    pieces = np.indices((VALUES, VALUES)).reshape(2, -1)
    apart = (pieces[:, None, :, None] != pieces[None, :, None, :]).all(axis=(0, 1))
    return sum(int((of_a[x] @ apart.astype(float) * of_b[y]).sum()) for x, y in KINDS)
