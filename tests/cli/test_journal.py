"""The journal: what it vouches for, what it refuses, and what it survives."""

import os
import shutil
import signal
import subprocess
import threading

import h5py
import numpy as np
import pytest
from long_jobs import (
    KILLED,
    OFTEN,
    entries,
    held_at,
    interrupt,
    leftovers,
    make,
    sealed,
    striking,
    whole,
)
from program import BINARY

PARTIAL, SAVED, JOURNAL, FOLDER = range(1, 5)  # as the shim logs a sync


def logged_run(rb, job, *options):
    """Kills the run just before its rename, which leaves the whole journal."""
    launch = striking("rename", 1, SLOW=500, LOGS_ORDER=1)
    rb.run(*job.arguments, *OFTEN, *options, status=KILLED, ranks=3, **launch)
    return [(rank, what, a, b) for rank, _, what, a, b in rb.shim_log()]


def synced_before_each_entry(log, written, kind):
    """For each entry, the (rank, offset, bytes) that a sync had made safe by then."""
    waiting, syncing, safe = {}, {}, []
    for rank, what, a, b in log:
        if what == written:
            waiting.setdefault(rank, []).append((rank, a, b))
        elif (what, a) == ("sync", kind):
            syncing[rank] = waiting.pop(rank, [])
        elif (what, a) == ("synced", kind):
            safe += syncing.pop(rank)
        elif what == "entry":
            yield list(safe)


@pytest.mark.parametrize("options", ["--split rows", "--split inner", "--no-sync"])
def test_no_entry_comes_before_the_sync_of_its_rows(cpu, rng, options):
    log = logged_run(cpu, make(cpu, rng, "accumulate-tall"), *options.split())
    first, *later = entries(cpu)
    size, offset = dict(first)["layout"][:2]
    side = dict(first)["task"][1]
    assert len(later) > 1
    for entry, writes in zip(later, synced_before_each_entry(log, "wrote", PARTIAL), strict=True):
        is_safe, is_due = np.zeros(size, bool), np.zeros((side, side), bool)
        for _, start, count in writes:
            is_safe[start : start + count] = True
        for top, rows, left, cols, _ in (numbers for word, numbers in entry if word == "task"):
            is_due[top : top + rows, left : left + cols] = True
        is_safe = is_safe[offset : offset + 8 * side * side].reshape(side, side, 8).all(axis=2)
        assert (is_safe | is_due | is_due.T).all()


@pytest.mark.parametrize("case", ["within-tall", "accumulate-deep", "top-wide"])
def test_no_entry_comes_before_the_sync_of_its_saved_work(cpu, rng, case):
    log = logged_run(cpu, make(cpu, rng, case))
    claims, earlier = 0, []
    for entry, writes in zip(
        entries(cpu)[1:], synced_before_each_entry(log, "shelved", SAVED), strict=True
    ):
        for word, numbers in entry:
            if word not in {"kept", "draft"}:
                continue
            rank, start, count = numbers[-3:]
            new = writes[len(earlier) :] if word == "draft" else writes  # a new file each time
            is_safe = np.zeros(start + count, bool)
            for _, first, length in (write for write in new if write[0] == rank):
                is_safe[first : first + length] = True
            assert is_safe[start:].all()
            claims += 1
        earlier = writes
    assert claims > 0


def test_the_order_at_the_end(cpu, rng):
    job = make(cpu, rng, "within-tall")
    cpu.run(*job.arguments, ranks=3, shim="strike", env={"LOGS_ORDER": 1})
    log = [(rank, what, a) for rank, _, what, a, _ in cpu.shim_log()]
    renamed = log.index((0, "rename", 0))
    for rank in range(3):
        own = [(what, a) for who, what, a in log[:renamed] if who == rank and "read" not in what]
        assert own[-2:] == [("sync", PARTIAL), ("synced", PARTIAL)]
    assert (0, "synced", FOLDER) in log[renamed:]


@pytest.mark.parametrize("case", ["accumulate-tall", "accumulate-deep", "within-tall", "top-wide"])
@pytest.mark.parametrize("harm", ["cut", "garbage", "zeros", "digit"])
def test_a_torn_entry_costs_only_itself(cpu, rng, case, harm):
    job, path = make(cpu, rng, case), cpu.folder / "out.h5.partial.journal"
    interrupt(cpu, *job.arguments, after=8)
    text = path.read_bytes()
    last = text.rindex(b"task ") + 5
    path.write_bytes(
        {
            "cut": text[: -int(rng.integers(1, 40))],
            "garbage": text + b"task 0 0 0\xff",
            "zeros": text[:-30] + bytes(4096),
            "digit": text[:last] + b"1" + text[last:],
        }[harm]
    )
    done = cpu.run(*job.arguments, "--resume", ranks=2)
    job.check("")
    assert "continuing" in done.stderr
    assert "which 0%" not in done.stderr


@pytest.mark.parametrize("case", ["accumulate-deep", "within-tall", "top-wide"])
@pytest.mark.parametrize("lost", ["", ".journal", ".saved-*"])
@pytest.mark.parametrize("is_emptied", [False, True])
def test_work_whose_files_are_lost_is_done_again(cpu, rng, case, lost, is_emptied):
    job = make(cpu, rng, case)
    interrupt(cpu, *job.arguments, ranks=2)
    paths = list(cpu.folder.glob(f"out.h5.partial{lost}"))
    assert paths
    for path in paths:
        path.write_text("") if is_emptied else path.unlink()
    stderr = cpu.run(*job.arguments, "--resume").stderr
    job.check("")
    assert leftovers(cpu) == []
    assert "continuing" in stderr or "starts afresh" in stderr or lost == ".journal"


def test_a_journal_alone_is_a_leftover_too(cpu, rng):
    job = ["pairwise", cpu.save(whole(rng, 300, 100)), "--within", 80, "-o", "out.h5"]
    interrupt(cpu, *job)
    (cpu.folder / "out.h5.partial").unlink()
    assert "--resume to continue" in cpu.run(*job, status=1).stderr
    assert "continuing" in cpu.run(*job, "--resume").stderr


def test_a_job_that_is_slow_to_die_does_not_block_the_next(cpu):
    job = ["outer", cpu.save(np.ones((3, 2))), "-o", "v.h5", "--resume", "--backend", "cpu"]
    words = cpu.command(*job, **striking("wrote", 1, signal.SIGSTOP))
    with subprocess.Popen(words, cwd=cpu.folder) as first:
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        threading.Timer(1, first.kill).start()
        cpu.run(*job)
    assert (cpu.load("v.h5", "V") == 2).all()


def test_an_input_that_changes_during_the_run(cpu):
    np.save(cpu.folder / "x.npy", np.ones((30, 20)))
    with held_at(cpu, "wrote", "outer", "x.npy", "-o", "v.h5", "--backend", "cpu") as said:
        np.save(cpu.folder / "x.npy", np.zeros((30, 20)))
    assert "an input changed during the run" in said[0]
    assert not (cpu.folder / "v.h5").exists()
    assert (cpu.load("v.h5.partial", "V") == 20).all()


def test_an_update_by_another_job_as_this_one_starts_is_not_lost(cpu):
    np.save(cpu.folder / "x.npy", np.ones((3, 10)))
    cpu.run("outer", "x.npy", "-o", "v.h5")
    job = ["outer", "x.npy", "--init", "v.h5", "-o", "v.h5", "--force"]
    with held_at(cpu, "claim", *job, "--backend", "cpu") as said:
        cpu.run(*job)
    assert "v.h5 was replaced" in said[0]
    assert (cpu.load("v.h5", "V") == 20).all()


def test_leftovers_are_thrown_away_only_on_request(cpu, rng):
    job = ["pairwise", cpu.save(whole(rng, 300, 100)), "--within", 80, "-o", "out.h5"]
    interrupt(cpu, *job)
    message = cpu.refuse(*job)
    assert "--resume to continue" in message
    assert "--force to start afresh" in message
    (cpu.folder / "out.h5").write_text("made in the meantime")
    assert "--force --resume" in cpu.refuse(*job, "--resume")
    assert "continuing" not in cpu.run(*job, "--force").stderr
    assert leftovers(cpu) == []


@pytest.mark.parametrize(
    ("case", "change", "named"),
    [
        ("matmul-tall", "--alpha 2.5", "--alpha was 2, and is now 2.5"),
        ("matmul-tall", "--rows 3:", "--rows was 2:330, and is now 3:330"),
        ("matmul-tall", "--dtype f32", "--dtype was f64, and is now f32"),
        ("accumulate-tall", "--center", "--center was absent, and is now given"),
        ("accumulate-tall", "--weights 2", "in2.h5:/data, and is now 2"),
        ("kinship-tall", "--maf 0.1", "--maf was 0, and is now 0.1"),
        ("top-tall", "--top 19", "--top was 20, and is now 19"),
        ("within-tall", "--metric cosine", "--metric was euclidean, and is now cosine"),
    ],
)
def test_another_option_is_another_job(cpu, rng, case, change, named):
    job = make(cpu, rng, case)
    interrupt(cpu, *job.arguments)
    assert named in cpu.refuse(*job.arguments, *change.split(), "--resume", ranks=2)


@pytest.mark.parametrize(
    ("case", "name"),
    [("matmul-tall", "in3.h5"), ("kinship-tall", "g.fam"), ("accumulate-tall", "out.h5")],
)
def test_a_changed_input_is_another_job(cpu, rng, case, name):
    job = make(cpu, rng, case)
    interrupt(cpu, *job.arguments)
    was = (cpu.folder / name).stat()
    os.utime(cpu.folder / name, ns=(was.st_atime_ns, was.st_mtime_ns + 10**9))
    assert f"{name} was {was.st_size} bytes, changed" in cpu.refuse(*job.arguments, "--resume")
    os.utime(cpu.folder / name, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert "continuing" in cpu.run(*job.arguments, "--resume").stderr
    job.check("")


def test_a_changed_rule_or_part_of_a_virtual_dataset(cpu, rng):
    part, layout = cpu.save(whole(rng, 900, 40)).split(":")[0], h5py.VirtualLayout((900, 40), "f8")
    layout[:] = h5py.VirtualSource(part, "data", (900, 40))
    with h5py.File(cpu.folder / "virtual.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    (cpu.folder / "r.rule").write_text("keep a[0] < b[0]")
    job = ["pairwise", "virtual.h5", "--rule", "r.rule", "-o", "out.h5", "--resume"]
    interrupt(cpu, *job, after=1)
    os.utime(cpu.folder / part, (0, 0))
    assert f"{part} was" in cpu.refuse(*job)
    (cpu.folder / "r.rule").write_text("keep a[0] > b[0]")
    assert "--rule was" in cpu.refuse(*job)


def test_odd_names_and_another_working_folder(cpu, rng):
    x, name = whole(rng, 300, 100), "a\tb\nend 0\\.h5"
    shutil.move(cpu.folder / cpu.save(x).split(":")[0], cpu.folder / name)
    interrupt(cpu, "outer", name, "-o", "o-1-2.h5")
    (cpu.folder / "below").mkdir()
    job = ["outer", f"../{name}:/data", "-o", "../o-1-2.h5", "--resume"]
    assert "continuing" in cpu.run(*job, wrapper=["env", "-C", "below"]).stderr
    assert np.array_equal(cpu.load("o-1-2.h5", "V"), x @ x.T)


def test_format_1_as_the_manual_gives_it(cpu):
    """Sums and pairs that no run made, so the result shows that they were read and used."""
    np.save(cpu.folder / "x.npy", np.zeros((3, 4)))
    os.utime(cpu.folder / "x.npy", (86400, 86400))
    path = (cpu.folder / "x.npy").resolve()
    facts = [("the command", "pairwise"), ("A", path), ("--metric", "cityblock"), ("--within", 9)]
    facts += [("--dtype", "f64"), (path, "224 bytes, changed 1970-01-02 00:00:00.000000000 UTC")]
    head = "rowblock journal 1\n" + "".join(f"job {name}\t{value}\n" for name, value in facts)
    journal = sealed(f"{head}layout 0 0 0 0\ntask 0 3 0 3 0\n")
    journal += sealed("task 1 1 2 1 2\nkept 0 1 0 3 0 0 0 5 0 24\ndraft 1 1 2 1 2 2 1 5 0 8\n")
    (cpu.folder / "out.h5.partial").touch()
    (cpu.folder / "out.h5.partial.journal").write_text(journal)
    np.array([(0, 2, 1.5)], "i8,i8,f8").tofile(cpu.folder / "out.h5.partial.saved-0-5")
    np.array([7.0]).tofile(cpu.folder / "out.h5.partial.saved-1-5")
    cpu.run("pairwise", "x.npy", "--metric", "cityblock", "--within", 9, "-o", "out.h5", "--resume")
    assert cpu.load("out.h5", "pairs").tolist() == [[0, 2], [1, 2]]
    assert cpu.load("out.h5", "distance").tolist() == [1.5, 7]


def test_a_later_format_is_refused(cpu):
    (cpu.folder / "v.h5.partial").touch()
    (cpu.folder / "v.h5.partial.journal").write_text("rowblock journal 2\n")
    assert "from a later rowblock" in cpu.refuse("outer", np.ones((3, 2)), "-o", "v.h5", "--resume")


def test_no_input_or_report_may_have_a_side_files_name(cpu):
    np.save(cpu.folder / "x.npy", np.ones((3, 2)))
    shutil.copy(cpu.folder / "x.npy", cpu.folder / "v.h5.partial.saved-0-0")
    assert "is an input" in cpu.refuse("outer", "v.h5.partial.saved-0-0", "-o", "v.h5")
    report = ["--report", "v.h5.partial.journal"]
    assert "overwrite the output" in cpu.refuse("outer", "x.npy", "-o", "v.h5", *report)


@pytest.mark.parametrize(
    "option",
    [
        "--checkpoint -1",
        "--checkpoint nan",
        "--time-limit 90",
        "--time-limit 0:0:0",
        "--time-limit 1:60:00",
    ],
)
def test_bad_values(cpu, option):
    message = cpu.refuse("outer", np.ones((3, 2)), "-o", "v.h5", *option.split(), status=2)
    assert f"{option.split()[0]} takes" in message


def test_the_program_has_no_test_switches():
    program = BINARY.read_bytes()
    assert not any(word in program for word in [b"FAULT_", b"STRIKE_", b"SHIM_", b"ROWBLOCK_TEST"])
