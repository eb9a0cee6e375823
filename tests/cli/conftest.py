import os
from pathlib import Path

import numpy as np
import pytest
from program import Program, has_gpu

needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def rb(request, tmp_path):
    """The program, on each back end in turn."""
    return Program(tmp_path, request.param)


@pytest.fixture
def cpu(tmp_path):
    """The program, for what does not depend on the back end."""
    return Program(tmp_path, "cpu")


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request, tmp_path):
    return Program(tmp_path, request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(20261225)


@pytest.fixture
def public_data():
    folder = os.environ.get("ROWBLOCK_TEST_DATA")
    if not folder:
        pytest.skip("ROWBLOCK_TEST_DATA does not name the folder of public data files")
    return Path(folder).resolve()
