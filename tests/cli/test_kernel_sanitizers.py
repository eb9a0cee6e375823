"""Every GPU kernel under compute-sanitizer, on shapes that fit no tile evenly."""

import shutil

import numpy as np
import pytest
from genotypes import cohort, write_bed

JOBS = [
    "matmul f8.npy f8.npy --transpose-b",
    "matmul f4.npy f4.npy --transpose-b --kernel tiled",
    "matmul f4.npy i1.npy --transpose-b --kernel naive",
    "matmul f8.npy f4.npy --transpose-a --kernel int8",
    "matmul i1.npy f8.npy --transpose-b --kernel int8",
    "outer f4.npy --weights w.npy --kernel int8",
    "outer i1.npy --weights w.npy",
    "outer f8.npy --center --memory 400K",
    "matmul c8.npy c8.npy --transpose-a --kernel tiled",
    "outer c8.npy --center --memory 2M",
    "kinship g.bed",
    "kinship g.bed --method ibs",
    "kinship g.bed --method king --above 0",
    "kinship g.bed --above 0.01 --kernel blas",
    "pca f4.npy --components 5 --solver dense",
    "pca i1.npy --transpose --components 5 --solver dense",
    "pca f4.npy --transpose --components 9 --solver krylov --tolerance 0.05",
    "pca g.bed --components 3 --solver krylov --tolerance 0.05",
    "corr f4.npy",
    "corr gaps.npy --kernel int8",
    "corr gaps.npy i1.npy --above 0.1 --dtype f32",
    "corr few.npy --method spearman --transpose-a",
    "corr g.bed --transpose-a --above 0.1 --window 40",
    "pairwise f4.npy --memory 400K",
    "pairwise f8.npy f4.npy --metric correlation",
    "pairwise f8.npy --dtype f32 --metric canberra",
    "pairwise f4.npy --metric minkowski --p 3 --condensed",
    "pairwise i1.npy --metric bits --within 250",
    "pairwise f4.npy --top 70 --kernel direct",
    "pairwise f4.npy --top 5 --kernel filter",
    "pairwise f8.npy f4.npy --within 11 --kernel filter",
    "pairwise far.npy --top 5 --kernel filter",
    "pairwise i1.npy --top 3 --metric cosine --kernel filter",
    "pairwise f4.npy --top 5 --within 11 --exclude-same g.npy --kernel filter",
    "pairwise f4.npy --bins 10:14:50 --exclude-same g.npy",
    "pairwise f8.npy f4.npy --bins 10:14:9000",
    "pairwise f4.npy --within 10.5 --clusters --kernel direct",
    "pairwise f4.npy --within 10 --clusters --kernel filter",
    "pairwise i1.npy",
    "pairwise i1.npy --metric correlation",
    "pairwise apart.npy --top 5 --kernel filter",
    "pairwise i1.npy --metric jaccard --top 5 --kernel filter",
    "pairwise few.npy --metric hamming --within 0.5 --kernel filter",
    "pairwise few.npy --metric cityblock --dtype f32",
    "pairwise points.npy --top 40 --kernel tree",
    "pairwise points.npy --within 0.2 --metric haversine --kernel tree",
    "pairwise i1.npy --where a[0]==b[1]&&a[2]<b[2]",
]
BY_MMA = ["pairwise f4.npy --top 5 --kernel filter", "pairwise i1.npy --metric dice"]


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="compute-sanitizer is not here")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck"])
@pytest.mark.parametrize(
    ("job", "shim"), [(job, None) for job in JOBS] + [(job, "older_gpu") for job in BY_MMA]
)
def test_kernels_are_clean(gpu, rng, job, shim, tool):
    for dtype in ["f4", "f8", "i1"]:
        scale = 20 if dtype == "i1" else 1
        np.save(gpu.folder / f"{dtype}.npy", rng.normal(0, scale, (333, 77)).astype(dtype))
    np.save(gpu.folder / "c8.npy", rng.normal(size=(333, 154)).astype("f4").view("c8"))
    np.save(gpu.folder / "far.npy", rng.normal(3000, 1, (333, 77)).astype("f4"))
    np.save(gpu.folder / "apart.npy", rng.normal(size=(555, 77)) + rng.choice([0, 1e4], (555, 1)))
    np.save(gpu.folder / "few.npy", rng.integers(0, 4, (333, 77), "u1"))
    gaps = np.where(rng.random((333, 77)) < 0.8, np.nan, rng.lognormal(0, 4, (333, 77)))
    np.save(gpu.folder / "gaps.npy", gaps)  # with pairs that must be recomputed
    np.save(gpu.folder / "points.npy", rng.random((333, 2)))
    np.save(gpu.folder / "w.npy", rng.random(77))
    np.save(gpu.folder / "g.npy", rng.integers(0, 5, 333))
    write_bed(gpu.folder, "g", cohort(rng, 133, 301))
    wrapper = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 99, "--print-limit", 3]
    wrapper += ["--show-backtrace", "device"]
    options = ["-o", "out.h5", "--backend", "cuda", "--verify", "--no-sync", "--threads", 1]
    # On an H100, racecheck takes over two minutes on some jobs that call cuBLAS.
    done = gpu.run(*job.split(), *options, status={0, 99}, timeout=900, wrapper=wrapper, shim=shim)
    assert done.returncode == 0, done.stdout
    assert "SUMMARY: 0 " in done.stdout
