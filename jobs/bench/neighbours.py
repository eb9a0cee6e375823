"""Checks lists of neighbours against SciPy, for sixteen whole rows, and times the filter on
data that is hard for it."""

import functools
import os
import time
from collections.abc import Callable

import h5py
import numpy as np
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def exact_rows(a: Matrix, b: Matrix, metric: str) -> Callable[[], tuple[Matrix, Matrix]]:
    """Gives the sampled rows of the matrix, and the error that each entry may have."""

    @functools.cache
    def rows() -> tuple[Matrix, Matrix]:
        want = cdist(a[sampled_rows(len(a))], b, metric)
        return want, (a.shape[1] + 8) * 2.0**-24 * (
            np.ones_like(want) if metric == "cosine" else want
        )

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


def within_check(a: Matrix, b: Matrix, radius: float, metric: str = "euclidean") -> Check:
    exact = exact_rows(a, b, metric)

    def check(file: h5py.File) -> None:
        pairs, distance = file["pairs"][...], file["distance"][...]
        for row, want, allowed in zip(sampled_rows(len(a)), *exact(), strict=True):
            own = pairs[:, 0] == row
            listed = pairs[own, 1]
            demand((np.abs(distance[own] - want[listed]) <= allowed[listed]).all())
            demand((np.delete(want + allowed, listed) >= radius).all())
        demand((distance <= np.float32(radius)).all())

    return check


def time_stepping_aside(bench: Bench, rows: int, backend: str) -> None:
    data = bench.generate(f"A={rows}x128:f32:normal", f"B={rows}x128:f32:normal")
    a, b = data["A"], data["B"]
    same = np.broadcast_to(a[0], a.shape)
    late = np.vstack([b[: -rows // 25], same[: rows // 25]])

    def compare(name: str, left: Matrix, right: Matrix, mode: str, check: Check) -> None:
        bench.save(A=left, B=right)
        job = f"pairwise in.h5:A in.h5:B {mode} --kernel"
        ours, direct = (
            bench.rowblock(f"{job} {kernel}", check, backend).seconds["compute"]
            for kernel in ("auto", "direct")
        )
        print_row(f"{mode}, two f32 {rows}x128, {name}", ours, "--kernel direct", direct, 1 / 1.3)

    compare("all ties", same, same, "--top 10", top_check(same, same, "euclidean"))
    compare("4% ties", same, late, "--top 10 --metric cosine", top_check(same, late, "cosine"))


def top_seconds(bench: Bench, both: Matrix, backend: str, metric: str = "euclidean") -> float:
    """Of --top 10 from one half of the rows to the other."""
    a, b = np.array_split(both, 2)
    bench.save(A=a, B=b)
    job = f"pairwise in.h5:A in.h5:B --top 10 --metric {metric}"
    return bench.rowblock(job, top_check(a, b, metric), backend).seconds["compute"]


def far_from_the_origin(normal: Matrix) -> Matrix:
    return np.asarray(normal * np.linspace(1, 10, normal.shape[1]) + 3000, "f4")


def time_families(bench: Bench, rows: int, backend: str) -> None:
    """Data as users have it, beside normal data of the same shape."""
    (normal,) = bench.generate(f"X={2 * rows}x128:f32:normal").values()
    rng = np.random.default_rng(0)
    copies = np.where(
        rng.random(2 * rows) < 0.1, rng.integers(0, 2 * rows, 2 * rows), range(2 * rows)
    )
    families = {
        "scaled 1 to 10, plus 3000": far_from_the_origin(normal),
        "with 10% duplicates": normal[copies],
    }
    for count in 1000, 100, 10:
        centres = normal[rng.integers(0, count, 2 * rows)]
        families[f"in {count:,} tight clusters"] = centres + normal / 100
    families["in two far places"] = normal + rng.choice([0, 1e4], (2 * rows, 1)).astype("f4")
    usual = top_seconds(bench, normal, backend)
    for name, both in families.items():
        ours = top_seconds(bench, both, backend)
        print_row(f"--top 10, two f32 {rows}x128, {name}", ours, "normal data", usual, 1 / 1.5)


def time_points(bench: Bench, count: int, backend: str, reach: float) -> float:
    """Beside SciPy's k-d tree, built and queried on all cores, unless `reach` is 0."""
    (x,) = bench.generate(f"X={count}x3:f32").values()
    rows = sampled_rows(count)
    want = np.array([np.sort(np.partition(cdist(x[[row]], x)[0], 11)[:11])[1:] for row in rows])

    def check(file: h5py.File) -> None:
        listed = np.linalg.norm(x[file["index"][rows]] - x[rows, None].astype(float), axis=2)
        demand(np.allclose(file["distance"][rows], want, 1e-6, 0) and np.allclose(listed, want))

    ours = bench.rowblock("pairwise in.h5 --top 10", check, backend).seconds["compute"]
    if reach:
        started = time.perf_counter()
        KDTree(x).query(x, 11, workers=len(os.sched_getaffinity(0)))
        theirs = time.perf_counter() - started
        print_row(f"--top 10 on {backend}, {count:,} points in 3-D", ours, "SciPy", theirs, reach)
    return ours
