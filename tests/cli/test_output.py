"""The output file, the report, and what a run says."""

import json
import os
import pty
import re
import shlex
import subprocess
import time

import h5py
import numpy as np
import pytest
from program import ENVIRONMENT
from reference import assert_outer

SLOW = {"shim": "faults", "env": {"FAULT": "slow-disk"}}


def test_attributes_and_format(cpu):
    name = 'it\'s "é"\n$(x).h5'
    arguments = ["outer", cpu.save(np.ones((3, 2))), "-o", name]
    cpu.run(*arguments)
    with h5py.File(cpu.folder / name) as file:
        assert list(file) == ["V"]
        assert file["V"].chunks is None
        assert set(file.attrs) == {"rowblock_format", "rowblock_version", "command", "rowblock_job"}
        assert file.attrs["rowblock_format"] == 1
        assert f"rowblock {file.attrs['rowblock_version']}\n" in cpu.run("--version").stdout
        script = f"printf '%s\\0' {file.attrs['command']}"
    echoed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
    assert echoed.stdout.split("\0")[:-1] == ["rowblock", *arguments]
    superblock_version = (cpu.folder / name).read_bytes()[8]
    assert superblock_version == 0  # which every HDF5 1.8 reader opens
    assert sorted(cpu.contents()) == sorted(["in1.h5", name])


@pytest.mark.parametrize(
    ("text", "rows"), [("3:47", slice(3, 47)), ("40:", slice(40, 50)), (":0", slice(0, 0))]
)
@pytest.mark.on_gpu(text=["3:47"])
def test_a_range_of_rows(rb, rng, text, rows):
    x, init = rng.normal(size=(50, 7)), rng.normal(size=(50, 50))
    result = rb.compute("outer", x, "--init", init, "--rows", text, ranks=2)
    assert_outer(result.values, x, init=init, rows=rows)
    with h5py.File(rb.folder / "out.h5") as file:
        assert file.attrs["row_offset"] == rows.start


def test_the_report(rb):
    a, b = np.ones((90, 20), "f4"), np.ones((20, 70), "i2")
    report = rb.compute("matmul", a, b, "--threads", 3, ranks=2).report
    seconds, ranks = report.pop("seconds"), report.pop("per_rank")
    assert rb.run("--version").stdout.startswith(f"rowblock {report.pop('version')}\n")
    assert report == {
        "command": "matmul",
        "backend": rb.backend,
        "kernel": "blas",
        "transport": "mpi",
        "split": "rows",
        "grid": [2, 1, 1],
        "dtype": "f64",
        "ranks": 2,
        "threads": 3,
        "shape": {"m": 90, "n": 70, "k": 20},
        "flops": 2 * 90 * 70 * 20,
        "bytes": {"read": a.nbytes + b.nbytes, "sent": b.nbytes, "written": 90 * 70 * 8},
        "resumed_rows": 0,
    }
    assert set(seconds) == {"total", "startup", "read", "compute", "exchange", "write"}
    for phase, time_taken in seconds.items():
        assert 0 < time_taken == max(rank["seconds"][phase] for rank in ranks) <= seconds["total"]
    assert sum(rank["rows"] for rank in ranks) == 90
    for rank in ranks:
        assert (rank["host"], rank["device"][:3]) == (os.uname().nodename, rb.backend[:3])
        assert rank["peak_host_bytes"] > 0
        assert (rank["peak_device_bytes"] > 0) == (rb.backend == "cuda")


def test_waiting_for_a_slow_disk_is_not_counted_as_other_work(cpu):
    result = cpu.compute("outer", np.ones((100, 10)), "--memory", "200K", **SLOW)
    seconds = result.report["seconds"]
    assert seconds["read"] + seconds["compute"] < seconds["write"] / 2
    assert re.search(r"FLOP/s; the bottleneck was writing", result.stderr)


def test_the_timeline_shows_phases_overlapping(rb):
    a, b = np.ones((1500, 300)), np.ones((300, 16))
    rb.compute("matmul", a, b, "--memory", "400K", "--timeline", "t.json", ranks=2, **SLOW)
    events = json.loads((rb.folder / "t.json").read_text())
    for rank in [0, 1]:
        spans = {}
        for event in (event for event in events if event["pid"] == rank):
            spans.setdefault(event["name"], []).append((event["ts"], event["ts"] + event["dur"]))
        assert set(spans) == {
            "startup",
            "read",
            "upload",
            "exchange",
            "compute",
            "download",
            "write",
        }
        assert spans["write"][0][0] < spans["read"][-1][0] < spans["compute"][-1][1]


def test_quiet_says_nothing(cpu):
    done = cpu.run("outer", np.ones((3, 2)), "-o", "v.h5", "--verify", "--quiet", ranks=2)
    assert (done.stdout, done.stderr) == ("", "")


def test_only_no_sync_skips_the_sync(cpu):
    for options, syncs in [([], True), (["--no-sync"], False)]:
        cpu.run("outer", np.ones((3, 2)), "-o", "v.h5", "--force", *options, shim="faults")
        assert any(what == "fsync" for _, _, what, _, _ in cpu.shim_log()) == syncs


def slow_job(cpu, rows):
    """Takes a fiftieth of a second for each row."""
    operands = [cpu.save(np.ones((rows, 1))), cpu.save(np.ones((1, 512)))]
    return ["matmul", *operands, "-o", "c.h5", "--memory", "256K", "--backend", "cpu"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_bar(cpu, ranks):
    screen, terminal = pty.openpty()
    command = cpu.command(*slow_job(cpu, 100), ranks=ranks, **SLOW)
    env = {**os.environ, **ENVIRONMENT}
    subprocess.run(command, cwd=cpu.folder, env=env, stderr=terminal, check=True)
    shown = os.read(screen, 65536).decode()
    assert re.search(r"\r\[#+-+\] +\d+%, about .* left", shown)
    assert "\r\x1b[Krowblock: wrote" in shown


def test_a_log_gets_sparse_lines(cpu):
    stderr = cpu.run(*slow_job(cpu, 300), **SLOW).stderr
    assert 1 <= len(re.findall(r"\d+% done after .*, about .* left\n", stderr)) <= 4
    assert "\r" not in stderr


def test_a_live_job_keeps_its_output_and_a_dead_one_leaves_only_a_partial_file(cpu):
    job, partial = slow_job(cpu, 3000), cpu.folder / "c.h5.partial"
    with subprocess.Popen(cpu.command(*job, **SLOW), cwd=cpu.folder) as first:
        try:
            while first.poll() is None and not (partial.exists() and partial.stat().st_size):
                time.sleep(0.01)
            assert "another job" in cpu.run(*job, "--force", status=1).stderr
        finally:
            first.kill()
    assert not (cpu.folder / "c.h5").exists()
    assert "--force" in cpu.refuse(*job)
    cpu.run(*job, "--force")
    assert (cpu.load("c.h5", "C") == 1).all()
    assert not partial.exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_a_rank_pinned_to_one_core_is_noticed(cpu):
    job = ["outer", cpu.save(np.ones((3, 2))), "-o", "v.h5", "--force"]
    for binding, noticed in [("hwthread", True), ("none", False)]:
        done = cpu.run(*job, wrapper=shlex.split(f"mpirun -n 1 --bind-to {binding}"))
        assert ("--bind-to none" in done.stderr) == noticed


def test_a_run_whose_output_took_its_name_has_not_failed(cpu):
    done = cpu.run("outer", np.ones((3, 2)), "-o", "v.h5", "--report", "/dev/full")
    assert "warning: the result is complete" in done.stderr
    assert (cpu.load("v.h5", "V") == 2).all()
