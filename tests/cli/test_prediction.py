"""The time that --dry-run predicts. How near it comes is a benchmark."""

import json
import re

import h5py
import numpy as np
import pytest
from genotypes import cohort, write_bed


def predicted(rb, *arguments):
    done = rb.run(*arguments, "--dry-run", "--backend", rb.backend, "--threads", 1)
    assert "warning" not in done.stderr
    assert not re.search(r"^kernel +auto| -\d", done.stdout, re.M)
    phases = re.search(r"^phases .*", done.stdout, re.M)[0]
    seconds = {name: float(time) for name, time in re.findall(r"([a-z-]+) ([\d.]+)", phases)}
    total = float(re.search(r"^time +about ([\d.]+) s", done.stdout, re.M)[1])
    assert total >= max(seconds.values())
    return seconds, re.search(r"^bottleneck +likely (.*)", done.stdout, re.M)[1]


@pytest.mark.parametrize(
    "job",
    [
        "matmul in.h5:A in.h5:A --transpose-b --init in.h5:C --rows 1/3",
        "outer in.h5:A --center",
        "outer in.h5:E",
        "kinship g.bed",
        "kinship g.bed --above 0.1",
        "pairwise in.h5:A --condensed --metric correlation",
        "pairwise in.h5:A --top 1000",
        "pairwise in.h5:A --within 3",
        "pairwise in.h5:A --within 3 --count",
        "pairwise in.h5:A --where a[0]<b[1]",
        # What a GPU chooses by itself.
        "matmul in.h5:A in.h5:A --transpose-b --kernel int8",
        "outer in.h5:A --kernel int8",
        "outer in.h5:G --weights in.h5:w --kernel int8",
        "kinship g.bed --kernel int8",
        "kinship g.bed --kernel int8 --rows 0:100",
        "kinship g.bed --above 0.1 --method vanraden --kernel int8",
        "pairwise in.h5:A --top 10 --kernel filter",
        "pairwise in.h5:G --within 30 --kernel filter",
    ],
)
def test_every_job_has_a_prediction_and_leaves_no_file(rb, rng, job):
    rb.run("gen", "in.h5", "A=300x1100", "C=300x300", "E=0x4", "G=300x1100:i8:0..2", "w=1100")
    write_bed(rb.folder, "g", cohort(rng, 150, 1300))
    before = rb.contents()
    assert set(predicted(rb, *job.split())[0]) == {
        "start-up",
        "read",
        "exchange",
        "compute",
        "write",
    }
    assert rb.contents() == before


@pytest.mark.parametrize(
    ("rate", "phase", "name", "gibibytes"),
    [
        ("link", "exchange", "the exchange", 0.5),
        ("read", "read", "reading", 2),
        ("write", "write", "writing", 2),
    ],
)
def test_a_slow_stated_rate_sets_the_time(cpu, rate, phase, name, gibibytes):
    with h5py.File(cpu.folder / "x.h5", "w") as file:
        for dataset in "AB":
            file.create_dataset(dataset, (16384, 8192), "f8")
    job = ["pairwise", "x.h5:A", "x.h5:B", "--ranks", 4, "--rates", f"{rate}=1K"]
    seconds, bottleneck = predicted(cpu, *job)
    assert seconds[phase] == pytest.approx(gibibytes * 2**20, rel=0.01)
    assert bottleneck == name


def test_a_folder_that_cannot_be_tried_costs_only_the_prediction(cpu):
    cpu.run("gen", "in.h5", "A=3x3")
    done = cpu.run("outer", "in.h5", "--dry-run", "-o", "absent/v.h5")
    assert "no prediction" in done.stderr
    assert "bottleneck" in done.stdout


@pytest.mark.parametrize(
    "options",
    [
        "compute=fast",
        "link --dry-run",
        "disk=1G --dry-run",
        "link=1G, --dry-run",
        "read=0 --dry-run",
        "link=100Gb --dry-run",
    ],
)
def test_bad_rates(cpu, options):
    assert "--rates" in cpu.refuse(
        "outer", "x.h5", "-o", "v.h5", "--rates", *options.split(), status=2
    )


def keys_of(value):
    if isinstance(value, list):
        return [keys_of(item) for item in value]
    return {key: keys_of(item) for key, item in value.items()} if isinstance(value, dict) else None


@pytest.mark.parametrize("job", ["outer", "pairwise --top 3", "matmul x.npy --transpose-b"])
def test_the_predicted_report_is_that_of_the_run(cpu, rng, job):
    np.save(cpu.folder / "x.npy", rng.normal(size=(90, 40)))
    job = [*job.split(), "x.npy", "--threads", 1, "--backend", "cpu", "--report", "r.json"]
    done = cpu.run(*job, "--dry-run", "--ranks", 2, "--timeline", "t.json")
    assert "warning: t.json is not written" in done.stderr
    assert sorted(cpu.contents()) == ["r.json", "x.npy"]
    predicted = json.loads((cpu.folder / "r.json").read_text())
    cpu.run(*job, "-o", "out.h5", ranks=2)
    measured = json.loads((cpu.folder / "r.json").read_text())
    assert predicted.pop("predicted") is True
    assert keys_of(predicted) == keys_of(measured)
    assert predicted.pop("seconds")["total"] > 0
    for key in ["rows", "peak_host_bytes"]:
        assert [rank[key] for rank in predicted["per_rank"]] == [
            rank[key] for rank in measured["per_rank"]
        ]
    del predicted["per_rank"]
    assert predicted == {key: measured[key] for key in predicted}
