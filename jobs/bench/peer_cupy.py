"""The plain script that a user would write in place of rowblock: in.h5 to out.h5."""

import sys

import cupy
import h5py

with h5py.File("in.h5") as file:
    if sys.argv[1] == "matmul":
        result = cupy.asarray(file["A"][...]) @ cupy.asarray(file["B"][...])
    else:
        x = cupy.asarray(file["X"][...]).astype(cupy.float64)
        result = (x * cupy.asarray(file["w"][...])) @ x.T
with h5py.File("out.h5", "w") as file:
    file["result"] = result.get()
