"""gen, info, devices, layout, bench, --help and --version."""

import re
import shlex
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from genotypes import write_bed, write_frequencies, write_samples, write_variants
from program import BINARY
from scipy import stats

COMMANDS = ["matmul", "outer", "pairwise", "pca", "gen", "info", "devices", "layout", "bench"]


def test_gen_is_the_same_for_any_rank_count_and_differs_by_seed_and_name(cpu):
    datasets = ["A=1500x1500:f64:normal", "B=1500x1500:f64:normal", "wide=2x1100000", "v=7:i16"]
    cpu.run("gen", "one.h5", *datasets)
    cpu.run("gen", "three.h5", *reversed(datasets), ranks=3)
    cpu.run("gen", "other.h5", datasets[0], "--seed", 1)
    for name in ["A", "B", "wide", "v"]:
        assert np.array_equal(cpu.load("one.h5", name), cpu.load("three.h5", name))
    a = cpu.load("one.h5", "A").ravel()
    for other in [cpu.load("one.h5", "B"), cpu.load("other.h5", "A")]:
        assert abs(np.corrcoef(a, other.ravel())[0, 1]) < 0.005


def test_gen_fills(cpu):
    fills = {
        "uniform": "100000",
        "normal": "100000:f32:normal",
        "digits": "100x100:u8",
        "ends": "10000:i8:-128..127",
        "whole": "1000:f32:-1..1",
        "group/half": "2x3:f64:0.5",
        "big": "3:i64:9007199254740993",
        "none": "0x4",
    }
    cpu.run("gen", "g.h5", *(f"{name}={fill}" for name, fill in fills.items()))
    got = {name: cpu.load("g.h5", name) for name in fills}
    assert stats.kstest(got["uniform"], "uniform").pvalue > 0.001
    assert stats.kstest(got["normal"], "norm").pvalue > 0.001
    assert (got["normal"].dtype, got["digits"].dtype, got["ends"].dtype) == ("f4", "u1", "i1")
    assert np.unique(got["digits"]).tolist() == list(range(10))
    assert np.unique(got["ends"]).tolist() == list(range(-128, 128))
    assert np.unique(got["whole"]).tolist() == [-1, 0, 1]
    assert got["group/half"].tolist() == [[0.5] * 3] * 2
    assert got["big"].tolist() == [9007199254740993] * 3
    assert got["none"].shape == (0, 4)
    assert "--force" in cpu.refuse("gen", "g.h5", "A=1")


def test_info(cpu):
    operand = cpu.save(
        np.arange(400, dtype="i2").reshape(20, 20), chunks=(5, 4), compression="gzip"
    )
    shown = cpu.run("info", operand, ranks=2).stdout
    assert len(re.findall(r"/data +20x20 +i16 +chunks of 5x4 +deflate", shown)) == 1
    assert re.search(r"^ +20 +21 +22 +23 +24 +25 \.\.\.$", shown, re.MULTILINE)
    cpu.save(np.ones((2, 2, 2)))
    assert "not an operand: it is 3-D" in cpu.run("info", "in2.h5").stdout


def test_devices(rb):
    done = rb.run(
        "devices", "--backend", rb.backend, *(["--gpu", 0] * (rb.backend == "cuda")), ranks=3
    )
    lines = done.stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["rank", str(rank)] for rank in range(3)]
    facts = (
        "CPU back end" if rb.backend == "cpu" else r"GPU-[-0-9a-f]{36}, .* capability .* by 3 ranks"
    )
    assert all(re.search(facts + r"; \d+ cores?, .* transport mpi", line) for line in lines)


def owners(picture):
    """For each row, its entries as (offset, block x, block y, thread x, thread y)."""
    rows = [line for line in picture.splitlines() if line.startswith("row")]
    cell = r"(\d+) b\((\d+),(\d+)\) t\((\d+),(\d+)\)"
    return [[tuple(map(int, found)) for found in re.findall(cell, row)] for row in rows]


def test_layout(rb):
    def draw(block, ranks=1):
        return rb.run("layout", 6, 8, "--block", block, "--backend", rb.backend, ranks=ranks).stdout

    assert owners(draw("4,2"))[2][5] == (21, 1, 1, 1, 0)
    assert owners(draw("8,1")) == [[(8 * i + j, 0, i, j, 0) for j in range(8)] for i in range(6)]
    shared = draw("4,2", ranks=2)
    assert "rank 1 has rows 3 to 5" in shared
    assert owners(shared)[3][5] == (29, 1, 0, 1, 0)
    assert "rank 6 has no rows" in draw("3,3", ranks=7)


def test_bench_puts_the_cpu_and_the_gpu_side_by_side(rb):
    lines = rb.run("bench", "--size", 150, "--backend", rb.backend).stdout.splitlines()
    first = next(at for at, line in enumerate(lines) if line.startswith("outer i32 600x100"))
    columns = 1 + (rb.backend == "cuda")
    assert [line.count("FLOP/s") for line in lines[first:]] == [columns] * 28


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_needs_neither_mpi_nor_a_gpu(cpu, command):
    broken_mpi = {"PMIX_RANK": 0, "OMPI_MCA_pml": "no-such-thing"}
    done = cpu.run(*command.split(), "--help", env=broken_mpi)
    assert done.stderr == ""
    assert f"rowblock {command}" in done.stdout.partition("examples:")[2]
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_version_is_said_once(cpu):
    assert (
        len(
            re.findall(
                r"^rowblock \d+\.\d+\.\d+$", cpu.run("--version", ranks=2).stdout, re.MULTILINE
            )
        )
        == 1
    )


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/usage.md",
        "docs/pairwise.md",
        "docs/rules.md",
        "docs/kinship.md",
        "docs/pca.md",
        "docs/correlation.md",
        "docs/export.md",
        "docs/parts.md",
        "docs/shards.md",
    ],
)
def test_the_manual_s_examples_run(cpu, page):
    text = (Path(__file__).parents[2] / page).read_text()
    (cpu.folder / "jobs").symlink_to(Path(__file__).parents[2] / "jobs")
    write_bed(cpu.folder, "cohort", np.random.default_rng(0).integers(0, 3, (9, 40)))
    for chromosome in 1, 2:  # a .bed is a .pgen too
        calls = np.random.default_rng(chromosome).integers(0, 3, (9, 20))
        bed = cpu.folder / write_bed(
            cpu.folder, f"chr{chromosome}", calls, first=20 * (chromosome - 1)
        )
        bed.rename(bed.with_suffix(".pgen"))
    write_samples(cpu.folder, "european.txt", range(7))
    write_samples(cpu.folder, "consented.txt", range(1, 9))
    write_variants(cpu.folder, "pruned.prune.in", range(0, 40, 2))
    write_frequencies(cpu.folder, "reference.afreq", [["v0", "C", "A", 0.3]])
    with netCDF4.Dataset(cpu.folder / "sst.nc", "w") as file:
        axes = [file.createDimension(*axis) for axis in {"time": 6, "lat": 4, "lon": 5}.items()]
        sea = file.createVariable("sst", "f4", axes, fill_value=-999)
        sea[:, 1:] = np.random.default_rng(0).normal(size=(6, 3, 5))
    blocks = re.findall(r"^```.*?^```\n", text, re.MULTILINE | re.DOTALL)
    text = re.sub(r" +# .*", "", "".join(blocks))
    for name, value in re.findall(r"^(\w+)='(.*)'$", text, re.MULTILINE):
        text = text.replace(f"${name}", value)
    command = r"^(?:(\$ )|mpirun -n (2) --bind-to none |)rowblock (\w+ [^[\n]*)\n"
    output = r"((?(1)(?:(?!\$ |```).*\n)*))"  # only a command with a prompt shows what it prints
    examples = re.findall(command + output, text, re.MULTILINE)
    assert len(examples) >= 4
    for _, ranks, arguments, want in examples:
        shown = cpu.run(*shlex.split(arguments), ranks=int(ranks or 1)).stdout
        assert shown if "--dry-run" in arguments else shown == want, arguments


def test_the_manual_s_links_and_messages_are_real():
    root = Path(__file__).parents[2]
    links = [
        (page, *link)
        for page in [*root.glob("*.md"), *root.glob("docs/*.md")]
        for link in re.findall(r"]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    ]
    assert links
    for page, name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), (page, name)
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]
    table = (root / "docs/cluster.md").read_text().split("## Troubleshooting")[1]
    program = BINARY.read_bytes()
    messages = re.findall(r"^\| `(.+?)` \|", table, re.M)
    assert messages
    for words in messages:
        assert words.encode() in program or (b"no CUDA" in program and re.search("GPU|NCCL", words))


@pytest.mark.parametrize(("command", "option"), [("pca", "--rows"), ("corr", "--coding")])
def test_help_leaves_out_a_shared_option_that_the_command_refuses(cpu, command, option):
    assert option in cpu.run("kinship", "--help").stdout
    said = cpu.run(command, "--help").stdout
    assert "--keep" in said
    assert option not in said
