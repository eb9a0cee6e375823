"""Under mpirun, each rank has some of the points, and finds their neighbours among all."""

import numpy as np
from mpi4py import MPI

import rowblock

comm = MPI.COMM_WORLD
numbers = np.arange(100 * comm.rank, 100 * (comm.rank + 1))
distance, index = rowblock.knn(numbers[:, None] ** 2, k=1, comm=comm)

assert (index[:, 0] == abs(numbers - 1)).all()
print(f"rank {comm.rank}: the nearest to point {numbers[0]} is point {index[0, 0]}")
