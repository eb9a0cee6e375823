"""From whatever holds a matrix to the library's description of it. Nothing is imported to ask what
an operand is: if its library is not loaded, it is not of that kind."""

import ctypes as c
import math
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _dlpack, _tables
from ._native import TYPES, Location, Matrix, Read, encoded


@dataclass
class Reading:
    failures: list[BaseException] = field(default_factory=list)
    on_caller: Callable[[Callable[[], bool]], bool] | None = None  # see Context


@dataclass
class Operand:
    matrix: Matrix
    owner: object = None  # which keeps the memory alive
    gpu: int | None = None
    is_vector: bool = False
    names: Any = None  # of its columns
    row_names: Any = None
    stream: int | None = None  # in which its library works on it; None if that is not known
    reading: Reading = field(default_factory=Reading)


def is_instance(value: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(value, kind)


def type_number(dtype: np.dtype[Any], role: str) -> int:
    code = "u1" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize}"
    if dtype.type.__name__ == "bfloat16" or dtype == _dlpack.BFLOAT16:  # ml_dtypes has the first
        code = "bfloat16"
    if code not in TYPES:
        raise TypeError(
            f"{role} holds {dtype}; rowblock takes integers, floats up to 64 bits, "
            "and complex numbers up to 128"
        )
    return TYPES.index(code)


def sides_of(shape: tuple[int, ...], role: str) -> tuple[int, int]:
    if len(shape) not in (1, 2):
        remedy = "reshape it, or add flatten=True" if shape else "reshape it"
        raise ValueError(f"{role} has {len(shape)} dimensions, and a matrix has two; {remedy}")
    return shape[0], shape[1] if len(shape) == 2 else 1


def in_memory(layout: _dlpack.Layout, owner: object, role: str) -> Operand:
    rows, cols = sides_of(layout.shape, role)
    location = Location.ON_HOST if layout.gpu is None else Location.ON_GPU
    kind = type_number(layout.dtype, role)
    matrix = Matrix(location, kind, None, rows, cols, layout.data, *(*layout.strides, 1)[:2])
    return Operand(matrix, owner, layout.gpu, len(layout.shape) == 1)


def with_any_mask(value: Any) -> Any:
    """As a NumPy array. asarray() would uncover the fills of a netCDF4 variable or a masked row."""
    if isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value)):
        return np.ma.array(value)
    array = np.asanyarray(value)
    return array if np.ma.isMaskedArray(array) else np.asarray(array)


def of_numpy(value: Any, role: str) -> Operand:
    value = with_any_mask(value)
    if np.ma.is_masked(value):
        value = np.ma.filled(value if value.dtype.kind in "fc" else value.astype(float), np.nan)
    array = np.asarray(value)
    type_number(array.dtype, role)
    is_ragged = any(stride % array.itemsize for stride in array.strides)
    if is_ragged or not array.flags.aligned or not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    layout = _dlpack.Layout(array.ctypes.data, array.dtype, array.shape, strides, None)
    return in_memory(layout, array, role)


def on_device_of(value: Any) -> Any:
    """Both libraries export and copy on the current device."""
    if is_instance(value, "torch", "Tensor") and value.is_cuda:
        return sys.modules["torch"].cuda.device(value.device)
    return value.device if is_instance(value, "cupy", "ndarray") else nullcontext()


def stream_of(value: Any) -> int | None:
    legacy, per_thread = 1, 2  # CUDA's default streams; the second is not the library's thread's
    if is_instance(value, "torch", "Tensor") and value.is_cuda:
        stream = sys.modules["torch"].cuda.current_stream().cuda_stream
    elif is_instance(value, "cupy", "ndarray"):
        stream = sys.modules["cupy"].cuda.get_current_stream().ptr
    else:
        return None
    return None if stream == per_thread else int(stream or legacy)


def of_tensor(value: Any, role: str) -> Operand:
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().resolve_conj().resolve_neg()
    with on_device_of(value):
        layout, capsule = _dlpack.describe(value, role)
        if layout.gpu is not None and not layout.has_plain_lines():
            copy = value.contiguous() if hasattr(value, "contiguous") else value.copy()
            layout, capsule = _dlpack.describe(copy, role)
        return replace(in_memory(layout, capsule, role), stream=stream_of(value))


def by_blocks(table: _tables.Table, role: str, *, needs_caller: bool = False) -> Operand:
    kind, reading = type_number(table.dtype, role), Reading()

    def copy(row: int, rows: int, col: int, cols: int, into: int) -> bool:
        try:
            memory = (c.c_char * (rows * cols * table.dtype.itemsize)).from_address(into)
            values = table.block(slice(row, row + rows), slice(col, col + cols))
            np.frombuffer(memoryview(memory), TYPES[kind]).reshape(rows, cols)[...] = values
        except BaseException as failure:
            reading.failures.append(failure)
        return not reading.failures

    def read(_: int, *block: int) -> bool:
        if needs_caller and reading.on_caller:
            return reading.on_caller(lambda: copy(*block))
        return copy(*block)

    matrix = Matrix(Location.BY_CALLBACK, kind, None, *table.shape, read=Read(read))
    return Operand(matrix, names=table.names, reading=reading)


def of_dataset(dataset: Any, role: str) -> Operand:
    """It is read through h5py, which may have the file open for writing. The caller's thread does
    that, since it holds h5py's lock while it loops over a group's items."""

    def block(rows: slice, cols: slice) -> Any:
        return dataset[rows, cols] if dataset.ndim == 2 else dataset[rows][:, None]

    table = _tables.Table(sides_of(dataset.shape or (), role), dataset.dtype, None, block)
    return replace(by_blocks(table, role, needs_caller=True), is_vector=dataset.ndim == 1)


class FlatDataset:
    """An h5py dataset of three or more axes, which is sliced as its matrix would be."""

    ndim = 2

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.dtype = dataset, dataset.dtype
        self.shape = dataset.shape[0], math.prod(dataset.shape[1:])

    def __getitem__(self, place: tuple[slice, slice]) -> Any:
        rows, cols = place
        step = math.prod(self.dataset.shape[2:])
        first, skipped = divmod(cols.start, step)
        slab = self.dataset[rows, first : -(-cols.stop // step)]
        return flattened(slab)[:, skipped : skipped + cols.stop - cols.start]


def is_list_of_paths(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(
        isinstance(x, str | os.PathLike) for x in value[:1]
    )


def flattened(value: Any) -> Any:
    """With a row for each index of its first axis. The library itself flattens a file."""
    if is_instance(value, "h5py", "Dataset"):
        return FlatDataset(value) if value.ndim > 2 else value
    array = with_any_mask(value) if isinstance(value, list | tuple) else value
    if len(getattr(array, "shape", ())) <= 2:
        return value
    if not hasattr(array, "reshape"):  # as xarray's and netCDF4's have not
        array = with_any_mask(array)
    with on_device_of(array):
        return array.reshape(array.shape[0], math.prod(array.shape[1:]))


def operand_of(value: Any, role: str) -> Operand:
    if type(value) is np.ndarray:  # first, since the other tests would slow a small call
        return of_numpy(value, role)
    if isinstance(value, str | os.PathLike):
        path = os.fsdecode(value)
        if path.lower().endswith(".parquet"):
            return by_blocks(_tables.of_parquet(path, role), role)
        return Operand(Matrix(Location.IN_FILE, path=encoded(path)))
    if is_list_of_paths(value):
        raise TypeError(
            f'{role} is a list of strings or paths; name many files by a pattern, or by "@LIST"'
        )
    if is_instance(value, "h5py", "Dataset") or isinstance(value, FlatDataset):
        return of_dataset(value, role)
    if is_instance(value, "pyarrow", "Table") or is_instance(value, "pyarrow", "RecordBatch"):
        return by_blocks(_tables.of_arrow(value, role), role)
    if is_instance(value, "pandas", "DataFrame"):
        operand = of_numpy(_tables.values_of_frame(value, role), role)
        return replace(operand, names=list(value.columns), row_names=value.index)
    if is_instance(value, "pandas", "Series"):
        operand = of_numpy(_tables.values_of_frame(value.to_frame(), role)[:, 0], role)
        return replace(operand, row_names=value.index)
    if is_instance(value, "torch", "Tensor") or _dlpack.is_on_gpu(value):
        return of_tensor(value, role)
    if hasattr(value, "toarray"):
        raise TypeError(f"{role} is sparse, and rowblock takes dense matrices; call toarray()")
    return of_numpy(value, role)


def empty_like(model: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """An array of the same library as `model`, on the same device."""
    if is_instance(model, "torch", "Tensor"):
        return model.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype.name))
    if is_instance(model, "cupy", "ndarray"):
        with model.device:
            return sys.modules["cupy"].empty(shape, dtype)
    return np.empty(shape, dtype)
