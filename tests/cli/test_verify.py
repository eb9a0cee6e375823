"""--verify against results that are spoilt on their way to the disk."""

import numpy as np
import pytest

JOBS = {
    "matmul": lambda x: ["matmul", x, x.T.copy(), "--alpha", 2, "--init", np.ones((200, 200))],
    "outer": lambda x: ["outer", x + 1e6, "--center", "--weights", x[0]],
    "pairwise": lambda x: ["pairwise", x],
}


def spoil(cpu, job, fault, *options):
    (cpu.folder / "old.h5").write_text("precious")
    launch = {"ranks": 2, "shim": "faults", "env": {"FAULT": fault, "FAULT_RANK": 1}}
    options = [*options, "--backend", "cpu", "--verify", "-o", "old.h5", "--force"]
    return cpu.refuse(*job, *options, status=3, **launch)


@pytest.mark.parametrize("job", ["matmul", "outer"])
@pytest.mark.parametrize("fault", ["zeros", "one-entry", "one-nan", "shifted"])
@pytest.mark.parametrize("memory", ["1G", "300K"])
def test_a_spoilt_product_never_takes_its_name(cpu, rng, job, fault, memory):
    arguments = JOBS[job](rng.normal(size=(200, 50)))
    assert "--verify failed" in spoil(cpu, arguments, fault, "--memory", memory)


@pytest.mark.parametrize("fault", ["zeros", "one-nan", "shifted"])
def test_spoilt_distances_never_take_their_name(cpu, rng, fault):
    assert "--verify failed" in spoil(cpu, JOBS["pairwise"](rng.normal(size=(200, 50))), fault)


def test_a_nan_in_the_input_does_not_blind_it(cpu, rng):
    x = rng.normal(size=(200, 50))
    x[17, 3] = np.nan
    assert "--verify failed" in spoil(cpu, JOBS["matmul"](x), "one-entry")


@pytest.mark.parametrize("scale", [1e-170, 1e-150, 1e150, 1e170])
def test_overflow_and_underflow_raise_no_alarm(cpu, rng, scale):
    x = rng.normal(size=(30, 20)) * scale
    assert "verified" in cpu.compute("matmul", x, x.T.copy()).stderr
