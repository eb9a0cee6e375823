"""Ranks that were started with different command lines, inputs or versions."""

import json
import os
import re
import shlex
import shutil

import numpy as np
import pytest
from genotypes import write_bed
from program import BINARY, BUILD

X = np.arange(12.0).reshape(4, 3)
JOB = "outer x.npy -o v.h5"


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    np.save(tmp_path / "x.npy", X)


def second_rank(arguments, program=BINARY, before=()):
    """The launch of `arguments` on rank 1, beside whatever the test runs on rank 0."""
    other = shlex.join([*before, str(program), *shlex.split(arguments)])
    script = f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exec {other}; exec "$@"'
    return {"ranks": 2, "wrapper": ["sh", "-c", script, "sh"], "timeout": 60}


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (JOB, f"{JOB} --shift 2", "--shift"),
        (
            f"{JOB} --shift 1",
            f"{JOB} --shift 2",
            "'--shift 2' where that of rank 0 has '--shift 1'",
        ),
        (JOB, "pairwise x.npy -o v.h5", "pairwise"),
        (JOB, f"{JOB} --verify", "--verify"),
        (JOB, f"{JOB} --backend cpu", "--backend"),
        (f"{JOB} --backend cpu", f"{JOB} --backend cpu --gpu 0", "--gpu"),
        (JOB, f"{JOB} --shfit 2", "did you mean --shift"),
        (f"{JOB} --threads 0", JOB, "--threads"),
        (JOB, "", "no command"),
        (JOB, "outer --help", "--help"),
        ("--version", JOB, "--version"),
        ("gen v.h5 A=9x9", "gen v.h5 A=9x9 --seed 1", "--seed"),
        ("info x.npy", "devices", "devices"),
    ],
)
def test_different_command_lines(cpu, first, second, named):
    assert named in cpu.refuse(*first.split(), status=2, **second_rank(second))


def test_ranks_may_differ_in_their_means(cpu):
    cpu.run(*JOB.split(), **second_rank("outer --threads=1 x.npy --memory 9M -o v.h5 --quiet"))
    assert np.array_equal(cpu.load("v.h5", "V"), X @ X.T)


@pytest.mark.parametrize("question", ["--help", "--version"])
def test_a_question_on_all_ranks_is_answered_once(cpu, question):
    assert cpu.run(question, ranks=2).stdout == cpu.run(question).stdout


def test_a_ranks_script_may_ask_for_the_version_first(cpu):
    cpu.run(*JOB.split(), ranks=2, wrapper=["sh", "-c", '"$0" --version && exec "$@"', BINARY])
    assert np.array_equal(cpu.load("v.h5", "V"), X @ X.T)


def test_different_versions(cpu):
    version = cpu.run("--version").stdout.split()[1].encode()
    later = re.sub(rb"^\d", b"9", version)
    program = cpu.folder / "later"
    program.write_bytes(BINARY.read_bytes().replace(version + b"\0", later + b"\0"))
    program.chmod(0o755)
    message = cpu.refuse(*JOB.split(), **second_rank(JOB, program))
    assert f"rowblock {version.decode()}, and others {later.decode()}" in message


def elsewhere(cpu, job):
    """Rank 1 works in the folder `other`, and both write to one file."""
    job = f"{job} -o {shlex.quote(str(cpu.folder / 'v.h5'))}"
    return shlex.split(job), second_rank(job, before=["env", "-C", "other"])


@pytest.mark.parametrize("change", ["shape", "first", "last", "nothing"])
def test_a_copy_of_an_input_must_be_exact(cpu, rng, change):
    x = rng.integers(9, size=(4, 9000)).astype("f8")
    np.save(cpu.folder / "x.npy", x)
    copy = x[1:] if change == "shape" else x.copy()
    copy[0, 0] += change == "first"
    copy[-1, -1] += change == "last"
    (cpu.folder / "other").mkdir()
    np.save(cpu.folder / "other/x.npy", copy)
    times = (cpu.folder / "x.npy").stat().st_mtime_ns + (change != "first")
    os.utime(cpu.folder / "other/x.npy", ns=(times, times))
    job, launch = elsewhere(cpu, "outer x.npy")
    if change == "nothing":
        cpu.run(*job, **launch)
        assert np.array_equal(cpu.load("v.h5", "V"), x @ x.T)
    else:
        assert "x.npy differs from the one that rank 0 reads" in cpu.refuse(*job, **launch)


def test_a_rule_or_a_cohort_that_differs(cpu, rng):
    other = cpu.folder / "other"
    other.mkdir()
    shutil.copy(cpu.folder / "x.npy", other)
    for folder, sign, variants in [(cpu.folder, "<", 30), (other, ">", 900)]:
        (folder / "r.rule").write_text(f"keep a[0] {sign} b[0]")
        write_bed(folder, "g", rng.integers(3, size=(8, variants)).astype("f8"))
    for words, name in [("pairwise x.npy --rule r.rule", "r.rule"), ("kinship g.bed", "g.bed")]:
        job, launch = elsewhere(cpu, words)
        assert f"{name} differs" in cpu.refuse(*job, **launch)


def test_timelines_share_one_origin(cpu):
    """Rank 1 starts late, by a clock that is an hour ahead. Nobody computes until it is there."""
    job = f"{JOB} --timeline t.json"
    clock = ["env", f"LD_PRELOAD={BUILD}/tests/libfaults.so", "CLOCK_OFFSET=3600"]
    late = ["sh", "-c", 'sleep 2; exec "$@"', "sh"]
    cpu.run(*job.split(), **second_rank(job, before=late + clock))
    events = json.loads((cpu.folder / "t.json").read_text())
    starts = [event["ts"] for event in events if event["name"] == "startup"]
    first, second = (
        [event["ts"] for event in events if event["pid"] == rank and event["name"] != "startup"]
        for rank in range(2)
    )
    assert starts[0] == 0 < starts[1] < min(first)
    assert max(min(first), min(second)) < min(max(first), max(second)) + starts[1] / 2
