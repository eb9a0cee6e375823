"""What the defaults of a Cray system would break."""

import numpy as np


def test_mpi_starts_without_the_gpu_transport_library(cpu):
    launch = {"ranks": 2, "shim": "cray_mpi", "env": {"MPICH_GPU_SUPPORT_ENABLED": 1}}
    assert np.array_equal(cpu.compute("outer", np.eye(3), **launch).values, np.eye(3))
    assert sorted(rank for rank, *_ in cpu.shim_log()) == [0, 1]
