import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from program import Program, has_gpu

needs_gpu = pytest.mark.skipif(not has_gpu(), reason="there is no GPU")


def pytest_configure(config):
    config.addinivalue_line("markers", "on_gpu(name=values): the cases that also run on the GPU")
    config.addinivalue_line("markers", "sweep: many slow cases, of which a slow build runs some")


def thinned(items, step):
    """One of each `step` cases of a sweep, at a place that moves, to vary the last parameter."""
    seen = Counter()
    for item in items:
        key = item.originalname, item.get_closest_marker("sweep") and item.callspec.params.get("rb")
        group, place = divmod(seen[key], step)
        seen[key] += 1
        if not item.get_closest_marker("sweep") or place == group % step:
            yield item


def pytest_collection_modifyitems(items):
    """A GPU starts one process at a time, in a third of a second. So a test of the engine, which
    both back ends share, may keep most of its cases for the CPU."""

    def is_wanted(item):
        marker = item.get_closest_marker("on_gpu")
        if not marker or item.callspec.params["rb"] == "cpu":
            return True
        return all(item.callspec.params[name] in values for name, values in marker.kwargs.items())

    items[:] = thinned(filter(is_wanted, items), int(os.environ.get("ROWBLOCK_SWEEP_STEP", "1")))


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
