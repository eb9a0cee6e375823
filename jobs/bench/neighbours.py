"""Checks lists of neighbours against SciPy, for sixteen whole rows, and times the filter on
data that is hard for it."""

import functools
from collections.abc import Callable

import h5py
import numpy as np
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows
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
        with h5py.File(bench.path("in.h5"), "w") as file:
            file["A"], file["B"] = left, right
        job = f"pairwise in.h5:A in.h5:B {mode} --kernel"
        ours, direct = (
            bench.rowblock(f"{job} {kernel}", check, backend).seconds["compute"]
            for kernel in ("auto", "direct")
        )
        print_row(f"{mode}, two f32 {rows}x128, {name}", ours, "--kernel direct", direct, 1 / 1.3)

    shifts = (1e4 * (np.arange(rows) % 2)[:, None]).astype("f4")
    apart = a + shifts, b + shifts
    compare("in two far places", *apart, "--top 10", top_check(*apart, "euclidean"))
    compare("in two far places", *apart, "--within 12.15", within_check(*apart, 12.15))
    compare("all ties", same, same, "--top 10", top_check(same, same, "euclidean"))
    compare("4% ties", same, late, "--top 10 --metric cosine", top_check(same, late, "cosine"))


def time_families(bench: Bench, rows: int, backend: str) -> None:
    """Data as users have it, beside normal data of the same shape."""
    normal = np.vstack(list(bench.generate(f"X={2 * rows}x128:f32:normal").values()))
    rng = np.random.default_rng(0)
    copies = np.where(
        rng.random(2 * rows) < 0.1, rng.integers(0, 2 * rows, 2 * rows), range(2 * rows)
    )
    families = {
        "normal": normal,
        "scaled 1 to 10, plus 3000": normal * np.linspace(1, 10, 128, dtype="f4") + 3000,
        "in 1,000 tight clusters": normal[rng.integers(0, 1000, 2 * rows)] + normal / 100,
        "with 10% duplicates": normal[copies],
    }
    seconds = {}
    for name, both in families.items():
        a, b = both[:rows], both[rows:]
        with h5py.File(bench.path("in.h5"), "w") as file:
            file["A"], file["B"] = a, b
        job, check = "pairwise in.h5:A in.h5:B --top 10", top_check(a, b, "euclidean")
        seconds[name] = bench.rowblock(job, check, backend).seconds["compute"]
    usual = seconds.pop("normal")
    for name, ours in seconds.items():
        print_row(f"--top 10, two f32 {rows}x128, {name}", ours, "normal data", usual, 1 / 1.5)
