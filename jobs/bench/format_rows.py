"""Reading other formats in place, beside an .npy of the same values."""

import json
import os
from collections.abc import Callable
from pathlib import Path

import h5py
import netCDF4
import numpy as np
from harness import Bench, Matrix, print_row, product_check

FIELD = (16, 8)  # a row's 128 values, as in SIFT
ROWS = 2**21  # which makes 1 GiB


def save_fvecs(path: Path, x: Matrix) -> None:
    with path.open("wb") as file:
        for part in np.array_split(x, 64):
            np.insert(part.view("i4"), 0, x.shape[1], axis=1).tofile(file)


def save_safetensors(path: Path, x: Matrix) -> None:
    tensor = {"dtype": "F32", "shape": x.shape, "data_offsets": [0, x.nbytes]}
    header = json.dumps({"x": tensor}).encode().ljust(120)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        x.tofile(file)


def save_hdf5(path: Path, x: Matrix) -> None:
    with h5py.File(path, "w") as file:
        file["x"] = x


def save_netcdf(path: Path, x: Matrix) -> None:
    kind = "NETCDF3_64BIT_OFFSET" if path.suffix == ".cdf" else "NETCDF4"
    with netCDF4.Dataset(path, "w", format=kind) as file:  # type: ignore[arg-type]
        file.set_fill_off()
        axes = [file.createDimension(name, side) for name, side in zip("tyx", x.shape, strict=True)]
        file.createVariable("x", "f4", axes)[:] = x


def reading(bench: Bench) -> None:
    """A product with one column does little but read."""
    rng = np.random.default_rng(0)
    x = rng.random((ROWS, np.prod(FIELD)), np.float32)
    column, cube = rng.random((x.shape[1], 1), np.float32), x.reshape(ROWS, *FIELD)
    np.save(bench.path("column.npy"), column)
    check = product_check(x, column)

    def seconds(name: str) -> tuple[float, float]:
        """Of the whole process, and of its reading threads."""
        job = f"matmul {name} column.npy --flatten --backend cpu -o out.h5 --report report.json"
        wall = bench.call([bench.binary, *job.split(), "--no-sync", "--quiet"])
        bench.check(check)
        return wall, bench.report()["seconds"]["read"]

    files: list[tuple[str, str, Callable[[Path, Matrix], None], Matrix]] = [
        (".fvecs", "x.fvecs", save_fvecs, x),
        ("safetensors", "x.safetensors", save_safetensors, x),
        ("--flatten, .npy", "cube.npy", np.save, cube),
        ("--flatten, contiguous HDF5", "cube.h5", save_hdf5, cube),
        ("--flatten, contiguous netCDF-4", "cube.nc", save_netcdf, cube),
        ("--flatten, classic netCDF", "cube.cdf", save_netcdf, cube),
    ]
    for work, name, save, values in files:
        save(bench.path(name), values)
        np.save(bench.path("x.npy"), x)  # anew, since two copies in the page cache differ in speed
        os.sync()  # or writing it back would compete for the cores
        ours, npy = bench.in_turns(seconds, [name, "x.npy"], least_rounds=9)
        print(f"    seconds.read: {ours[1]:.3f}, and {npy[1]:.3f} for the .npy")
        print_row(f"reading 1 GiB of f32, {work}", ours[0], ".npy", npy[0], 1 / 1.2)
        for each in name, "x.npy":
            bench.path(each).unlink()
