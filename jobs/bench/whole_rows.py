"""Distances between small whole numbers, beside cuBLAS's bare int8 product of the same shape."""

import h5py
import numpy as np
from harness import Bench, Matrix, demand, print_row, sampled_rows
from kernel_rows import bare_product_seconds
from scipy.spatial.distance import cdist


def fingerprints(bench: Bench) -> None:
    bytes_ = bench.generate("A=262144x2048:u8:0..99", "B=262144x2048:u8:0..99").values()
    a, b = ((each < 3).view("u1") for each in bytes_)
    peer, rows = bare_product_seconds(a.view("i1"), b.view("i1")), sampled_rows(len(a))
    tied = [np.where(np.arange(len(x))[:, None] % 10, x, a[0]) for x in (a, b)]
    for name, (left, right) in {"3% ones": [a, b], "a tenth of them equal": tied}.items():
        shared = left[rows].astype("f4") @ right.astype("f4").T
        either = left[rows].sum(axis=1)[:, None] + right.sum(axis=1) - shared
        want = np.argsort(-shared / either, kind="stable")[:, :10]
        bench.save(A=left, B=right)

        def check(file: h5py.File, want: Matrix = want) -> None:
            demand(np.array_equal(file["index"][rows], want))

        ours = bench.rowblock("pairwise in.h5:A in.h5:B --top 10 --metric jaccard", check)
        work = f"--top 10 --metric jaccard, two u8 262144x2048, {name}"
        print_row(work, ours.seconds["compute"], "bare int8 product", peer, 2.5)


def genotypes(bench: Bench) -> None:
    (x,) = bench.generate("X=16384x65536:i8:0..2").values()
    peer, cols = bare_product_seconds(x, x), sampled_rows(len(x))
    for metric in "euclidean", "cityblock", "hamming", "correlation":
        want = cdist(x[cols], x[::64], metric)

        def check(file: h5py.File, want: Matrix = want) -> None:
            demand(np.allclose(file["D"][cols][:, ::64], want, 1e-11, 1e-14))

        ours = bench.rowblock(f"pairwise in.h5:X --metric {metric}", check).seconds["compute"]
        print_row(f"{metric}, int8 16384x65536 (0 to 2)", ours, "bare int8 product", peer, 0.8)
