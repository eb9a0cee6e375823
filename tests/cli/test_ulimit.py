"""Under a small ulimit, a job gives its result or one message that names the limit."""

import re

import numpy as np
import pytest
from program import BINARY

X = np.arange(240000.0).reshape(600, 400) % 7

needs_plain_build = pytest.mark.skipif(
    re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None,
    reason="a sanitizer maps terabytes",
)


def limited(setting):
    return {"wrapper": ["sh", "-c", f'ulimit {setting} && exec "$@"', "sh"], "timeout": 60}


@needs_plain_build
@pytest.mark.parametrize("option", ["-v", "-d"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_the_memory_that_the_message_asks_for_is_enough(cpu, option, ranks):
    job = ["outer", cpu.save(X), "-o", "v.h5", "--backend", "cpu", "--threads", 64, "--verify"]
    message = cpu.refuse(*job, ranks=ranks, **limited(f"{option} 200000"))
    enough = re.search(rf"ulimit {option} allows only .* raise it to (\d+)", message)[1]
    cpu.run(*job, ranks=ranks, **limited(f"{option} {enough}"))
    assert np.array_equal(cpu.load("v.h5", "V"), X @ X.T)


@needs_plain_build
def test_the_default_memory_keeps_within_the_limit(cpu):
    np.lib.format.open_memmap(cpu.folder / "x.npy", "w+", "f8", (64, 1_000_000))  # 512 MB of holes
    cpu.run("outer", "x.npy", "-o", "v.h5", "--backend", "cpu", **limited("-v 600000"))
    assert np.array_equal(cpu.load("v.h5", "V"), np.zeros((64, 64)))


@pytest.mark.parametrize(("files", "ranks"), [(5, 1), (12, 1), (24, 2)])
def test_too_few_open_files(cpu, files, ranks):
    job = ["outer", cpu.save(X), "-o", "v.h5", "--backend", "cpu", "--verify"]
    message = cpu.refuse(*job, ranks=ranks, **limited(f"-n {files}"))
    enough = re.search(rf"ulimit -n allows only {files} .* raise it to (\d+)", message)[1]
    cpu.run(*job, ranks=ranks, **limited(f"-n {enough}"))
    assert np.array_equal(cpu.load("v.h5", "V"), X @ X.T)


def test_more_inputs_than_open_files(cpu, rng):
    parts = [cpu.save(rng.integers(3, size=(6, 5))) for _ in range(30)]
    job = ["kinship", *parts, "-o", "v.h5", "--backend", "cpu"]
    assert "the 20 open files that ulimit -n allows" in cpu.refuse(*job, **limited("-n 20"))
    cpu.run(*job, **limited("-S -n 20"))
