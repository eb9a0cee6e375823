"""Checks lists of neighbours against SciPy, for sixteen whole rows."""

import functools
from collections.abc import Callable

import h5py
import numpy as np
from harness import Check, Matrix, demand, sampled_rows
from scipy.spatial.distance import cdist


def exact_rows(a: Matrix, b: Matrix, metric: str) -> Callable[[], tuple[Matrix, Matrix]]:
    """Gives the sampled rows of the matrix, and the error that each entry may have."""

    @functools.cache
    def rows() -> tuple[Matrix, Matrix]:
        want = cdist(a[sampled_rows(len(a))], b, metric)
        return want, (a.shape[1] + 8) * 2.0**-24 * want

    return rows


def top_check(a: Matrix, b: Matrix, metric: str) -> Check:
    exact = exact_rows(a, b, metric)

    def check(file: h5py.File) -> None:
        rows, (want, allowed) = sampled_rows(len(a)), exact()
        index, distance = file["index"][rows], file["distance"][rows]
        nearest = np.sort(np.partition(want, index.shape[1], axis=1)[:, : index.shape[1]], axis=1)
        allowed = np.take_along_axis(allowed, index, axis=1)
        demand((np.abs(distance - np.take_along_axis(want, index, axis=1)) <= allowed).all())
        demand((np.abs(distance - nearest) <= 2 * allowed).all())

    return check


def within_check(a: Matrix, b: Matrix, radius: float) -> Check:
    exact = exact_rows(a, b, "euclidean")

    def check(file: h5py.File) -> None:
        pairs, distance = file["pairs"][...], file["distance"][...]
        for row, want, allowed in zip(sampled_rows(len(a)), *exact(), strict=True):
            own = pairs[:, 0] == row
            listed = pairs[own, 1]
            demand((np.abs(distance[own] - want[listed]) <= allowed[listed]).all())
            demand((np.delete(want + allowed, listed) >= radius).all())
        demand((distance <= np.float32(radius)).all())

    return check
