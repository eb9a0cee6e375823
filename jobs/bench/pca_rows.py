"""pca, beside PLINK 2, PyTorch and scikit-learn."""

import importlib
import os
from collections.abc import Iterator

import h5py
import numpy as np
from cohorts import BAND, KINDS, arrays_on, draw_bands, draw_calls, on_host, packed, write_bed
from harness import Bench, Check, Matrix, demand, print_row
from library_rows import timed


def residual_check(file: h5py.File, squares: Matrix, products: Matrix) -> None:
    residuals = np.linalg.norm(products - squares * file["vectors"][...], axis=0)
    demand((residuals <= 1.01e-6 * squares[0]).all())


def write_cohort(
    bench: Bench, samples: int, variants: int, populations: int, backend: str
) -> Check:
    """F_ST is about 0.01. A repeated band has its samples moved within their populations."""
    arrays = arrays_on(backend)
    members = np.random.default_rng(0).integers(populations, size=samples)

    def draw(rng: np.random.Generator) -> Matrix:
        shared = rng.uniform(0.1, 0.9, (BAND, 1))
        own = rng.normal(shared, 0.1 * np.sqrt(shared * (1 - shared)), (BAND, populations))
        return draw_calls(rng, (256 * own).clip(1, 255).astype("u1").take(members, 1), samples)

    drawn, by_population = draw_bands(draw, backend), np.argsort(members)

    def bands() -> Iterator[Matrix]:
        for band in range(-(-variants // BAND)):
            order = np.empty(samples, int)
            order[by_population] = np.argsort(members + np.random.default_rng(band).random(samples))
            yield drawn[band % KINDS][: variants - band * BAND].take(arrays.asarray(order), axis=1)

    write_bed(bench, map(packed, bands()), samples)
    seen: list[Matrix] = []

    def check(file: h5py.File) -> None:
        if seen and np.array_equal(seen[0], file["vectors"]):
            return
        seen[:] = [file["vectors"][...]]
        vectors = arrays.asarray(seen[0])
        products = arrays.zeros_like(vectors)
        for calls in bands():
            is_called = calls < 3
            mean = ((calls * is_called).sum(axis=1) / is_called.sum(axis=1))[:, None]
            z = (calls - mean) * is_called / arrays.sqrt(mean * (1 - mean / 2))
            products += z.T @ (z @ vectors)
        residual_check(file, file["values"][...] * variants, on_host(products))

    return check


def beside_plink(bench: Bench, samples: int, variants: int, backend: str, reach: float) -> None:
    check = write_cohort(bench, samples, variants, 12, backend)
    ours = bench.rowblock("pca g.bed --components 10", check, backend)
    command = ["plink2", "--bfile", "g", "--pca", 10, "approx"]
    theirs = bench.call([*command, "--threads", len(os.sched_getaffinity(0))])
    print_row(f"pca 10, {samples}x{variants}, whole process", ours.wall, "PLINK 2", theirs, reach)


def write_embeddings(bench: Bench, rows: int) -> tuple[Matrix, Check]:
    """Off the origin, with variances that fall as 1/k."""
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(768, 768)))[0] / np.sqrt(np.arange(1, 769))[:, None]
    x = rng.standard_normal((rows, 768), "f4") @ mixing.astype("f4") + 1
    bench.save(X=x)

    def check(file: h5py.File) -> None:
        z = x - x.mean(axis=0, dtype="f8")
        residual_check(file, file["values"][...] * (rows - 1), z @ (z.T @ file["vectors"][...]))

    return x, check


def on_gpu(bench: Bench) -> None:
    beside_plink(bench, 16384, 65536, "cuda", 30)
    x, check = write_embeddings(bench, 1000000)
    ours = bench.rowblock("pca in.h5 --components 50", check).seconds["compute"]
    torch = importlib.import_module("torch")
    held = torch.tensor(x, device="cuda")
    theirs, _ = timed(lambda: torch.pca_lowrank(held, q=50)[1].cpu(), bench.repeats)
    print_row("pca 50, f32 1000000x768", ours, "torch.pca_lowrank", theirs, 1)


def biobank(bench: Bench) -> None:
    check = write_cohort(bench, 500000, 100000, 30, "cuda")
    ours = bench.rowblock("pca g.bed --components 20", check)
    print_row("pca 20, 500000x100000, whole process", ours.wall, "the target", 15, 1)


def on_cpu(bench: Bench) -> None:
    beside_plink(bench, 4096, 32768, "cpu", 1)
    x, check = write_embeddings(bench, 200000)
    ours = bench.rowblock("pca in.h5 --components 50", check, "cpu").seconds["compute"]
    model = importlib.import_module("sklearn.decomposition").PCA(50, svd_solver="randomized")
    theirs, _ = timed(lambda: model.fit_transform(x), bench.repeats)
    print_row("pca 50 on the CPU, f32 200000x768", ours, "scikit-learn, randomized", theirs, 1)
