"""--exclude-same, --clusters and --bins: the compute time, beside the plain job."""

import h5py
import numpy as np
from harness import Bench, Check, Matrix, demand, print_row, sampled_rows
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

ROWS = 262144
NORMAL = f"X={ROWS}x128:f32:normal"


def seconds(bench: Bench, options: str, check: Check) -> float:
    return bench.rowblock(f"pairwise in.h5:X {options}", check).seconds["compute"]


def nearest_of_others(x: Matrix, groups: Matrix) -> Check:
    rows = sampled_rows(len(x))
    matrix = np.where(groups[rows, None] == groups, np.inf, cdist(x[rows], x))
    want = np.sort(matrix, axis=1)[:, :10]
    return lambda file: demand(np.allclose(file["distance"][rows], want, 1e-5, 0))


def negatives(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    normal = bench.generate(NORMAL)["X"]
    groups = rng.integers(0, 1000, ROWS)
    classes = normal + rng.normal(0, 1, (1000, 128)).astype("f4")[groups]
    for name, x in ("normal", normal), ("each group a cluster", classes):
        bench.save(X=x, groups=groups)
        plain = seconds(bench, "--top 10", nearest_of_others(x, np.arange(ROWS)))
        ours = seconds(bench, "--top 10 --exclude-same in.h5:groups", nearest_of_others(x, groups))
        print_row(f"--exclude-same, f32 {ROWS}x128, {name}", ours, "--top 10", plain, 1 / 1.2)


def clusters(bench: Bench) -> None:
    bench.generate(NORMAL)
    for radius in 11, 12.15:
        plain = seconds(bench, f"--within {radius}", lambda file: demand(len(file["pairs"]) > 0))
        with h5py.File(bench.path("out.h5")) as file:
            ends = file["pairs"][...].T
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (ROWS, ROWS))
        labels = connected_components(graph, directed=False)[1]
        want = np.unique(labels, return_index=True)[1][labels]
        ours = seconds(bench, f"--within {radius} --clusters", has_labels(want))
        print_row(f"--within {radius} --clusters, f32 {ROWS}x128", ours, "--within", plain, 1 / 1.2)

    size = bench.generate("X=1000000x128:f32:1..1")["X"].nbytes
    ours = seconds(bench, "--within 0 --clusters", has_labels(np.zeros(1000000)))
    (rank,) = bench.report()["per_rank"]
    print(
        f"| --within 0 --clusters, a million equal rows | {ours * 1e3:.1f} ms | beyond the input: "
        f"{(rank['peak_device_bytes'] - size) / 2**20:.0f} MiB on the GPU, and "
        f"{rank['peak_host_bytes'] / 2**20:.0f} MiB on the host |"
    )


def has_labels(want: Matrix) -> Check:
    return lambda file: demand(np.array_equal(file["cluster"], want))


def bins(bench: Bench) -> None:
    """The direct kernel's count of the pairs up to the middle edge checks the histogram."""
    bench.generate(NORMAL)
    below: list[int] = []

    def check(file: h5py.File) -> None:
        demand(file["counts"][...].sum() == ROWS * (ROWS - 1) // 2)
        below.append(file["counts"][: len(file["counts"]) // 2].sum())

    times = {count: seconds(bench, f"--bins 0:32:{count}", check) for count in (128, 2**17)}
    demand(len(set(below)) == 1)
    bench.count(f"pairwise in.h5:X --within {16 - 2**-20}", below[0])
    direct = bench.count("pairwise in.h5:X --within 0 --kernel direct", 0)
    for count, ours in times.items():
        print_row(f"--bins 0:32:{count}, f32 {ROWS}x128", ours, "--kernel direct", direct, 1 / 1.3)
