"""Runs that are stopped or killed, and then continued."""

import json
import os
import re
import shlex
import signal

import h5py
import numpy as np
import pytest
from distances import ANY_DATA, options_for
from long_jobs import CASES, KILLED, SHAPES, entries, leftovers, make, splits_for, striking, whole
from program import Program
from reference import assert_same_bits

SMALL = ["--memory", "400K"]
KILL_SEEDS = int(os.environ.get("ROWBLOCK_KILL_SEEDS", len(CASES)))


def report_of(rb):
    return json.loads((rb.folder / "report.json").read_text())


def old_output(rb):
    path = rb.folder / "out.h5"
    return path.read_bytes() if path.exists() else None


def calls_in(rb, job, options, ranks):
    """How often the first rank reads and writes in a whole run, which leaves no trace."""
    old = old_output(rb)
    arguments = [*job.arguments, *options, "--report", "report.json", "--no-sync"]
    rb.run(*arguments, ranks=ranks, shim="strike", env={"LOGS_ORDER": 1})
    if old:
        (rb.folder / "out.h5").write_bytes(old)
    return sum(rank == 0 for rank, *_ in rb.shim_log())


@pytest.mark.parametrize(("before", "after"), [(1, 2), (3, 1)])
@pytest.mark.parametrize(
    ("case", "split"), [(case, split) for case in CASES for split in splits_for(case)]
)
@pytest.mark.on_gpu(before=[1], split=["rows"])
@pytest.mark.sweep
def test_a_stopped_run_goes_on_where_it_was(rb, rng, case, split, before, after):
    job, options = make(rb, rng, case), ["--split", split]
    options += job.cap()
    calls = calls_in(rb, job, options, before)
    flops, old = report_of(rb)["flops"], old_output(rb)
    launch = striking("any", calls * 7 // 10, signal.SIGUSR1, rank=-1, SLOW=100)
    stopped = rb.run(*job.arguments, *options, status=75, ranks=before, **launch)
    assert (old_output(rb), stopped.stdout) == (old, "")

    options = ["--resume", *job.cap(600), "--verify", "--report", "report.json"]
    done = rb.run(*job.arguments, *options, ranks=after)
    job.check(done.stdout)
    assert int(re.search(r"of which (\d+)% is done", done.stderr)[1]) >= 5
    assert report_of(rb)["flops"] <= 0.96 * flops
    assert leftovers(rb) == []


@pytest.mark.parametrize("seed", range(KILL_SEEDS))
@pytest.mark.on_gpu(seed=range(0, len(CASES), 4))
@pytest.mark.sweep
def test_kills_at_any_moment(rb, seed):
    """Three kills for each seed: two at random calls, and one around the last rename."""
    rng, case = np.random.default_rng(seed), CASES[seed % len(CASES)]
    job = make(rb, rng, case)
    old, kills = old_output(rb), 0
    moments = [("entry", rng.integers(1, 6)), ("any", rng.integers(1, 150))]
    moments.append((rng.choice(["rename", "renamed"]), 1))
    for call, at in moments:
        ranks = int(rng.integers(1, 4))
        options = ["--resume", "--checkpoint", 0, "--split", rng.choice(splits_for(case))]
        options += [*job.cap(rng.choice([400, 500])), *["--no-sync"] * (seed % 2)]
        rank = rng.integers(ranks) if call == "any" else 0
        launch = striking(call, at, rank=rank, SLOW=1000 if call == "entry" else 100)
        done = rb.run(*job.arguments, *options, status={0, *KILLED}, ranks=ranks, **launch)
        kills += done.returncode != 0
        if done.returncode == 0 or old_output(rb) != old:
            job.check(done.stdout)
        if done.returncode == 0 and old:
            (rb.folder / "out.h5").write_bytes(old)
    job.check(rb.run(*job.arguments, "--resume", ranks=int(rng.integers(1, 4))).stdout)
    assert leftovers(rb) == []
    assert kills > 0
    print(f"{kills} kills")


@pytest.mark.parametrize("metric", [*ANY_DATA, "bits"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.on_gpu(dtype=["f4"])
@pytest.mark.sweep
def test_a_distance_has_the_same_bits_after_a_stop_in_its_sum(rb, rng, metric, dtype):
    x = rng.random((9, 30000)) * (rng.random((9, 30000)) < 0.7)
    x[0] *= 1e-30 if dtype == "f4" else 1e-200  # whose squares underflow
    x = (x * 255).astype("u1") if metric == "bits" else x.astype(dtype)
    job = ["pairwise", rb.save(x), *options_for(metric), "--backend", rb.backend]
    rb.run(*job, "-o", "whole.h5")
    job += ["-o", "out.h5", "--memory", "200K", "--threads", 1, "--resume", "--checkpoint", 0]
    rb.run(*job, status=KILLED, **striking("journaled", 2, SLOW=2000))
    assert any(word == "task" and numbers[4] > 0 for word, numbers in entries(rb)[-1])
    rb.run(*job, "--checkpoint", 60, "--memory", "1G", ranks=2)
    assert_same_bits(rb.load("out.h5", "D"), rb.load("whole.h5", "D"))


@pytest.mark.parametrize("case", [case for case in CASES if case.endswith("deep")] + ["top-wide"])
@pytest.mark.parametrize("starts_on_gpu", [False, True])
def test_another_back_end_goes_on(gpu, rng, case, starts_on_gpu):
    first = Program(gpu.folder, "cuda" if starts_on_gpu else "cpu")
    job = make(first, rng, case)
    launch = striking("journaled", 2, SLOW=2000)
    first.run(*job.arguments, *job.cap(), "--checkpoint", 0, status=KILLED, **launch)
    done = gpu.run(*job.arguments, "--resume", "--backend", "cpu" if starts_on_gpu else "cuda")
    assert "continuing" in done.stderr
    job.check(done.stdout)


@pytest.mark.parametrize("sent", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("rank", [0, 2])
def test_a_signal_to_one_rank_stops_all_and_tells_how_to_go_on(cpu, rng, sent, rank):
    job = make(cpu, rng, "matmul-tall")
    launch = striking("any", calls_in(cpu, job, job.cap(), 3) * 2 // 3, sent, rank, SLOW=100)
    stderr = cpu.run(*job.arguments, *job.cap(), "--quiet", status=75, ranks=3, **launch).stderr
    command = re.search(rf"^rowblock: stopped by {sent.name}; to continue.*\n +(.*)", stderr, re.M)
    assert "rowblock: error" not in stderr
    flops = report_of(cpu)["flops"]
    cpu.run(*shlex.split(command[1])[1:], "--report", "report.json")
    job.check("")
    assert 0 < report_of(cpu)["flops"] < flops


def test_resumed_rows_are_neither_read_nor_written_again(cpu, rng):
    a, b = whole(rng, 3000, 40), whole(rng, 40, 30)
    job = ["matmul", cpu.save(a), cpu.save(b), "-o", "c.h5", "--memory", "200K", "--resume"]
    cpu.run(*job, "--backend", "cpu", status=75, **striking("wrote", 100, signal.SIGUSR1))
    cpu.run(*job, "--report", "report.json", ranks=2)
    assert np.array_equal(cpu.load("c.h5", "C"), a @ b)
    report = report_of(cpu)
    rows = len(a) - report["resumed_rows"]
    assert 0 < rows < 2000
    assert report["bytes"]["read"] == a[:rows].nbytes + b.nbytes
    assert report["bytes"]["written"] == rows * 30 * 8


@pytest.mark.parametrize("case", ["accumulate-deep", "top-wide"])
def test_a_time_limit_is_enough_to_finish_in_instalments(cpu, rng, case):
    job = make(cpu, rng, case)
    arguments = [*job.arguments, *job.cap(), "--resume", "--time-limit", "00:00:00.3"]
    for stops in range(100):  # noqa: B007
        done = cpu.run(*arguments, status={0, 75}, shim="strike", env={"SLOW": 2000})
        if done.returncode == 0:
            break
        assert "stopped by --time-limit" in done.stderr
    assert 0 < stops < 99
    job.check("")


@pytest.mark.parametrize("case", ["matmul-tall", "kinship-tall", "within-tall", "top-tall"])
def test_a_stop_during_verify_keeps_the_result_from_its_name(cpu, rng, case):
    job = make(cpu, rng, case)
    launch = {"shim": "strike", "env": {"LOGS_ORDER": 1}}
    cpu.run(*job.arguments, "-o", "other.h5", **launch)
    reads = sum(what == "main-read" for _, _, what, _, _ in cpu.shim_log())
    launch = striking("main-read", reads + 1, signal.SIGTERM)
    cpu.run(*job.arguments, "--verify", status=75, **launch)
    assert old_output(cpu) == b"the old result"
    job.check(cpu.run(*job.arguments, "--verify", "--resume").stdout)


def test_a_stop_while_alleles_are_counted(cpu, rng):
    job = make(cpu, rng, "kinship-deep")
    stderr = cpu.run(*job.arguments, status=75, **striking("main-read", 2, signal.SIGINT)).stderr
    assert "using" not in stderr
    job.check(cpu.run(*job.arguments, "--resume").stdout)


def test_a_count_with_no_name_stops_and_says_what_it_lacks(cpu, rng):
    job = ["pairwise", whole(rng, 400, 200), "--within", 1, "--count", *SMALL]
    done = cpu.run(*job, status=75, **striking("read", 5, signal.SIGUSR1))
    assert (done.stdout, leftovers(cpu)) == ("", [])
    assert "-o NAME" in done.stderr


def test_resume_starts_afresh_and_then_has_nothing_to_do(cpu, rng):
    job = make(cpu, rng, "accumulate-tall")
    for resumed_rows in [0, SHAPES["tall"][0]]:
        done = cpu.run(*job.arguments, "--resume", "--report", "report.json")
        job.check("")
        assert report_of(cpu)["resumed_rows"] == resumed_rows
        assert ("nothing to do" in done.stderr) == (resumed_rows > 0)
        assert leftovers(cpu) == []


def test_a_finished_job_needs_no_force_and_another_job_does(cpu):
    job = ["outer", cpu.save(np.ones((3, 2))), "-o", "v.h5", "--resume"]
    cpu.run(*job)
    before = cpu.contents()
    cpu.run(*job, ranks=2)
    assert cpu.contents() == before
    assert "already exists" in cpu.refuse(*job, "--shift", 1)


def test_the_same_accumulation_twice_is_not_taken_for_done(cpu):
    x = cpu.save(np.ones((40, 2)))
    job = ["outer", x, "--init", "v.h5", "-o", "v.h5", "--force"]
    cpu.run("outer", x, "-o", "v.h5")
    cpu.run(*job)
    cpu.run(*job, status=1, shim="faults", env={"FAULT": "full-disk"})
    cpu.run(*job, "--resume")
    assert (cpu.load("v.h5", "V") == 6).all()


def test_warnings_about_finished_rows_are_not_lost(cpu, rng):
    a, b = whole(rng, 400, 100), whole(rng, 300, 100)
    a[3, 0] = np.nan
    job = ["pairwise", cpu.save(a), cpu.save(b), "-o", "out.h5", *SMALL, "--resume"]
    cpu.run(*job, status=75, **striking("wrote", 1500, signal.SIGUSR1, SLOW=50))
    assert "has at least 1 row with NaN (such as row 3)" in cpu.run(*job).stderr


def test_an_accumulation_onto_a_link_is_not_counted_twice(cpu):
    x = cpu.save(np.ones((4, 10)))
    cpu.run("outer", x, "-o", "real.h5")
    (cpu.folder / "v.h5").symlink_to("real.h5")
    for _ in range(2):
        cpu.run("outer", x, "--init", "v.h5", "-o", "v.h5", "--force", "--resume")
        assert (cpu.load("v.h5", "V") == 20).all()


def test_a_second_accumulation_is_not_dropped_for_want_of_force(cpu, rng):
    job = make(cpu, rng, "accumulate-tall")
    cpu.run(*job.arguments)
    cpu.run(*job.arguments, *SMALL, status=75, **striking("read", 20, signal.SIGUSR1, SLOW=100))
    job.arguments.remove("--force")
    assert "--force --resume" in cpu.refuse(*job.arguments, "--resume")


def test_a_list_that_is_stopped_while_it_is_copied_is_not_computed_again(cpu, rng):
    job = make(cpu, rng, "within-tall")
    cpu.run(*job.arguments, "--verify", status=75, **striking("wrote", 1, signal.SIGUSR1))
    assert "100% is done" in cpu.run(*job.arguments, "--resume").stderr
    job.check("")


@pytest.mark.parametrize(
    ("shape", "job"),
    [
        ((600, 1_000_000), "pairwise x.h5 --metric cityblock --top 5"),
        ((100_000, 128), "pairwise x.h5 --top 1000"),
        ((12_000, 128), "pairwise x.h5 --metric minkowski --p 3 --top 5"),
        ((9000, 9000), "matmul x.h5 x.h5 --split inner --ranks 2"),
    ],
)
def test_a_long_job_is_never_one_step(cpu, shape, job):
    with h5py.File(cpu.folder / "x.h5", "w") as file:
        file.create_dataset("X", shape, "f4")
    plan = cpu.run(*job.split(), "--dry-run", "--backend", "cpu", "--threads", 1).stdout
    rounds, panels = re.search(r"in (\d+) rounds?; (\d+) panel", plan).groups()
    assert int(rounds) * int(panels) >= 3
