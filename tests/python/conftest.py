"""Finds the package in the build folder, and the helpers of the program's tests."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/cli"))

from program import BUILD, ENVIRONMENT, Program, has_gpu  # noqa: E402

sys.path.insert(0, str(BUILD / "python"))
os.environ |= ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)}
needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def on(request):
    """The options for each back end in turn."""
    return {"backend": request.param, "threads": 2}


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    return request.param


@pytest.fixture
def program(tmp_path, on):
    return Program(tmp_path, on["backend"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)
