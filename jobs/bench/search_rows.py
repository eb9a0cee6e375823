"""--top and --within: the report's compute time, beside PyTorch with its data on the GPU."""

import importlib
import time
from collections.abc import Callable

import sentences
import torch
from harness import Bench, Check, Matrix, print_row
from kernel_rows import bare_product_seconds, gpu_seconds
from neighbours import (
    far_from_the_origin,
    time_families,
    time_points,
    time_stepping_aside,
    top_check,
    top_seconds,
    within_check,
)

# The peer's scores are computed 4 GiB at a time.
BLOCK_CELLS = 2**30

Keep = Callable[[torch.Tensor, torch.Tensor], object]


def torch_seconds(a: Matrix, b: Matrix, keep: Keep, *, normalise: bool = False) -> float:
    """Blocked addmm without TF32. `keep` gets |b|^2 - 2 a.b, and a's rows. One block warms up."""
    torch.backends.cuda.matmul.allow_tf32 = False
    left, right = (torch.from_numpy(x).cuda().float() for x in (a, b))
    height = BLOCK_CELLS // len(b)

    def search(rows: torch.Tensor, others: torch.Tensor) -> float:
        started = time.perf_counter()
        if normalise:
            rows, others = (torch.nn.functional.normalize(x) for x in (rows, others))
        squares = others.square().sum(dim=1)
        for block in rows.split(height):
            keep(torch.addmm(squares, block, others.T, alpha=-2), block)
        torch.cuda.synchronize()
        return time.perf_counter() - started

    search(left[:height], right)
    seconds = search(left, right)
    torch.cuda.empty_cache()
    return seconds


def nearest(count: int) -> Keep:
    return lambda scores, _: scores.topk(count, largest=False)


def generate(bench: Bench, shape: str) -> tuple[Matrix, Matrix]:
    data = bench.generate(f"A={shape}", f"B={shape}")
    return data["A"], data["B"]


def our_seconds(bench: Bench, options: str, check: Check) -> float:
    return bench.rowblock(f"pairwise in.h5:A in.h5:B {options}", check).seconds["compute"]


def top(bench: Bench) -> None:
    a, b = generate(bench, "262144x128:f32:normal")
    ours = our_seconds(bench, "--top 10", top_check(a, b, "euclidean"))
    print_row("--top 10, two f32 262144x128", ours, "PyTorch", torch_seconds(a, b, nearest(10)), 8)


def cosine(bench: Bench) -> None:
    a, b = generate(bench, "262144x768:f32:normal")
    ours = our_seconds(bench, "--top 100 --metric cosine", top_check(a, b, "cosine"))
    peer = torch_seconds(a, b, nearest(100), normalise=True)
    print_row("--top 100 --metric cosine, two f32 262144x768", ours, "PyTorch", peer, 5)
    print_row(
        "the same",
        ours,
        "bare f16 product",
        bare_product_seconds(a.astype("f2"), b.astype("f2")),
        0.65,
    )


def flashlib(bench: Bench) -> None:
    """In bfloat16, which is not exact."""
    (normal,) = bench.generate("X=524288x128:f32:normal").values()
    a, b = torch.from_numpy(normal).cuda().bfloat16().chunk(2)
    flash_knn = importlib.import_module("flashlib").flash_knn
    peer = gpu_seconds(lambda: flash_knn(a, b, 10))
    for name, both, reach in ("normal", normal, 2.3), ("far", far_from_the_origin(normal), 1.9):
        ours = top_seconds(bench, both, "cuda")
        print_row(f"--top 10, two f32 262144x128, {name}", ours, "FlashLib", peer, reach)


def embeddings(bench: Bench) -> None:
    real = sentences.embeddings(524288)
    (normal,) = bench.generate("X={}x{}:f32:normal".format(*real.shape)).values()
    ours, usual = (top_seconds(bench, both, "cuda", "cosine") for both in (real, normal))
    work = f"--top 10 --metric cosine, two f32 {len(real) // 2}x{real.shape[1]} of sentences"
    print_row(work, ours, "normal data", usual, 1 / 1.5)


def points(bench: Bench) -> None:
    few = time_points(bench, 4000000, "cuda", 20)
    print_row("ten times the points", time_points(bench, 40000000, "cuda", 0), "those", few, 1 / 15)


def within(bench: Bench) -> None:
    a, b = generate(bench, "262144x128:f32:normal")
    radius = 12.15

    def keep(scores: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return (scores <= radius**2 - rows.square().sum(dim=1, keepdim=True)).nonzero()

    ours = our_seconds(bench, f"--within {radius}", within_check(a, b, radius))
    print_row("--within 12.15, two f32 262144x128", ours, "PyTorch", torch_seconds(a, b, keep), 8)


def byte_rows(bench: Bench) -> None:
    a, b = generate(bench, "1000000x128:u8:0..255")
    ours = our_seconds(bench, "--top 10", top_check(a, b, "euclidean"))
    print_row("--top 10, two u8 1000000x128", ours, "PyTorch", torch_seconds(a, b, nearest(10)), 8)


def families(bench: Bench) -> None:
    time_families(bench, 262144, "cuda")


def unfiltered(bench: Bench) -> None:
    time_stepping_aside(bench, 131072, "cuda")
