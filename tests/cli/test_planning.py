"""Planning before the allocation: shape: operands, lists of rank counts, and --card."""

import json

import numpy as np
import pytest

RATES = ["--rates", "link=25G,read=100G,write=50G"]
SQUARE = "shape:131072x131072"


def planned(cpu, *arguments, **launch):
    """The lines of the table, and the reports."""
    done = cpu.run(*arguments, "--dry-run", "--report", "r.json", **launch)
    assert "warning" not in done.stderr
    assert "modelled" in done.stdout
    _, *lines = done.stdout.split("\n\n")[1].splitlines()
    return [line.split() for line in lines], json.loads((cpu.folder / "r.json").read_text())


@pytest.mark.parametrize("where", ["--card H100", "--backend cpu"])
@pytest.mark.parametrize(
    "job",
    [
        "matmul shape:30000x2000:f32 shape:2000x9000:f32 --init shape:30000x9000",
        "outer shape:20000x90000:i8 --weights shape:90000x1 --center",
        "pairwise shape:20000x64 --metric cityblock --condensed",
        "pairwise shape:900000x128:f16 shape:2000000x128:f16 --top 10",
        "pairwise shape:900000x3 --within 0.1",
        "pairwise shape:9000000x4:i64 --where a[0]==b[1]",
        "kinship shape:20000x90000:i8",
        "kinship shape:20000x500:i8 shape:20000x700:i8 --above 0.1",
    ],
)
def test_every_job_is_planned_from_shapes(cpu, job, where):
    lines, reports = planned(cpu, *job.split(), *where.split(), "--ranks", "1,8,64")
    assert sorted(cpu.contents()) == ["r.json"]
    assert [report["ranks"] for report in reports] == [1, 8, 64]
    assert "100%" in lines[0]
    for line, report in zip(lines, reports, strict=True):
        assert line[:2] == [str(report["ranks"]), "x".join(map(str, report["grid"]))]
        assert report["predicted"] is True
        assert report["backend"] == ("cuda" if "card" in where else "cpu")
        assert report["seconds"]["total"] > 0


def test_a_large_product_is_limited_by_its_files(cpu):
    job = ["matmul", SQUARE, SQUARE, "--card", "h100", *RATES]
    _, reports = planned(cpu, *job, "--ranks", "1,8,64,512")
    times = [report["seconds"]["total"] for report in reports]
    assert times == sorted(times, reverse=True)
    assert 128 / 50 <= times[-1] <= 1.15 * (256 / 100 + 128 / 50)


@pytest.mark.parametrize(
    ("options", "gibibytes"), [("a100", 80), ("h200", 141), ("h200 --memory 4G", 4)]
)
def test_a_card_sets_the_memory_and_the_threads(cpu, options, gibibytes):
    _, [report] = planned(cpu, "matmul", SQUARE, SQUARE, "--card", *options.split())
    assert report["threads"] == 16
    assert gibibytes / 4 < report["per_rank"][0]["peak_device_bytes"] / 2**30 <= gibibytes


@pytest.mark.parametrize("kind", ["i8", "f64"])
def test_a_deep_sum_is_divided_until_int8_takes_it(cpu, kind):
    operands = f"shape:2x140000:{kind}", f"shape:140000x2:{kind}"
    _, [report] = planned(cpu, "matmul", *operands, "--card", "h100", "--kernel", "int8")
    assert report["kernel"] == "int8"


@pytest.mark.parametrize(("kernel", "columns"), [("tree", 64), ("filter", 1000000)])
def test_a_kernel_that_cannot_run_does_not_inflate_the_prediction(cpu, kernel, columns):
    job = ["pairwise", f"shape:10000x{columns}:f32", "--top", 5, "--card", "h100", "--kernel"]
    assert planned(cpu, *job, kernel) == planned(cpu, *job, "direct")


def test_a_shape_is_planned_like_its_file_and_on_any_number_of_ranks(cpu):
    np.save(cpu.folder / "x.npy", np.ones((900, 400), "f4"))
    options = ["--card", "a100", "--ranks", "4,2"]
    of_file = planned(cpu, "outer", "x.npy", *options)
    assert planned(cpu, "outer", "shape:900x400:f32", *options, ranks=2) == of_file


def test_files_are_tried_for_a_list_too(cpu):
    np.save(cpu.folder / "x.npy", np.ones((90, 40)))
    _, reports = planned(cpu, "outer", "x.npy", "--backend", "cpu", "--ranks", "1,2")
    assert all(report["seconds"]["startup"] > 0 for report in reports)


def test_one_count_without_a_card_gives_the_whole_plan(cpu):
    done = cpu.run("outer", "shape:900x400", "--dry-run", "--ranks", 4, "--report", "r.json")
    assert "\ntiles " in done.stdout
    assert "a model alone" in done.stdout
    assert json.loads((cpu.folder / "r.json").read_text())["ranks"] == 4


def test_a_file_may_be_named_like_a_shape(cpu):
    np.save(cpu.folder / "shape:3x4.npy", np.ones((3, 4)))
    cpu.run("outer", "./shape:3x4.npy", "-o", "v.h5", "--backend", "cpu")


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("outer shape:3x4 -o v.h5", "only with --dry-run"),
        ("kinship shape:3x4 -o v.h5", "only with --dry-run"),
        ("outer x.npy --weights shape:4x1 -o v.h5", "only with --dry-run"),
        ("outer shape:3 --dry-run", "ROWSxCOLS"),
        ("outer shape:3x4x5 --dry-run", "ROWSxCOLS"),
        ("outer shape:-3x4 --dry-run", "ROWSxCOLS"),
        ("outer shape:3x4:double --dry-run", "unknown type 'double'"),
        ("outer shape:9999999999x9999999999 --dry-run", "larger than any disk"),
        ("outer x.npy --dry-run --card v100", "a100|h100|h200"),
        ("outer x.npy --card h100 -o v.h5", "--card goes with --dry-run"),
        ("outer x.npy --dry-run --card h100 --backend cpu", "contradict"),
        ("outer x.npy --dry-run --ranks 1,,2", "--ranks"),
        ("outer x.npy --dry-run --ranks 1,0", "--ranks"),
    ],
)
def test_a_mistake_is_named(cpu, job, cause):
    np.save(cpu.folder / "x.npy", np.ones((3, 4)))
    assert cause in cpu.refuse(*job.split(), status=2)


def test_a_count_without_a_plan_is_named(cpu):
    done = cpu.run(
        "outer", SQUARE, "--dry-run", "--card", "h100", "--ranks", "8,2", "--grid", "2x2", status=2
    )
    assert "on 2 ranks" in done.stderr
