"""Rules on the GPU: the report's compute time, beside a kernel with a thread for each pair."""

from pathlib import Path

import cupy
import numpy as np
from harness import Bench, Matrix, demand, print_row
from kernel_rows import gpu_seconds
from puzzle import KINDS, RULE, count_fits

PEER = Path(__file__).with_name("peer_pairs.cu")


def peer(blocks: Matrix, rows: int, kernel: str) -> tuple[int, float]:
    """The count of the first rows against all, and its time."""
    kinds = np.full((256, 256), 255, "u1")
    kinds[tuple(np.transpose(KINDS))] = range(len(KINDS))
    arrays, count = (cupy.asarray(blocks), cupy.asarray(kinds)), cupy.zeros(1, "u8")
    function = cupy.RawModule(code=PEER.read_text()).get_function(kernel)

    def run() -> None:
        count.fill(0)
        for first in range(0, rows, 65535):
            grid = (-(-len(blocks) // 256), min(65535, rows - first))
            function(grid, (256,), (*arrays, np.int32(first), np.int32(len(blocks)), count))

    seconds = gpu_seconds(run)
    return int(count[0]), seconds


def join(bench: Bench) -> None:
    blocks = bench.generate("X=4000000x11:u8:0..21")["X"]
    ours = bench.count(f"pairwise in.h5 --rule {RULE}", count_fits(blocks, blocks))
    count, seconds = peer(blocks, 40000, "count_fits")
    demand(count == count_fits(blocks[:40000], blocks))
    work = "blocks.rule --count, 4,000,000 records"
    print_row(work, ours, "a thread for each pair, 1% of them x 100", 100 * seconds, 200)


def no_key(bench: Bench) -> None:
    """The same rule with its equalities turned into orders, and a table that lets others pass."""
    blocks = bench.generate("X=262144x11:u8:0..21")["X"]
    text = RULE.read_text().replace("a[7] == b[9] && a[6] == b[10]", "a[7] < b[9] && a[6] > b[10]")
    bench.path("no_key.rule").write_text(text.replace("type != 255", "type > 3"))
    count, seconds = peer(blocks, len(blocks), "count_without_key")
    ours = bench.count("pairwise in.h5 --rule no_key.rule", count)
    work = "a rule with no key --count, 262,144 records"
    print_row(work, ours, "a thread for each pair", seconds, 3)
