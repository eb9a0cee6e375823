"""One call of the library: its options, its results and its errors."""

import contextlib
import ctypes as c
import math
import operator
import os
import re
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._context import Context, Settings, context_for
from ._dlpack import is_on_gpu
from ._native import TYPES, Matrix, Status
from ._operands import Operand, empty_like, flattened, operand_of


class Error(RuntimeError):
    """The run failed, or its result did not pass `verify`."""


class Stopped(Error):
    """The time limit has come, or another rank was interrupted. An `out` file can be resumed."""


class Options(TypedDict, total=False):
    """What every function takes. Most are the command line's options of these names."""

    out: str | os.PathLike[str] | None  # an HDF5 file to write, whose path is then the result
    dtype: Any
    backend: str
    gpu: int
    threads: int
    memory: int | str  # bytes, or as in "8G"
    comm: Any
    kernel: str
    verify: bool
    progress: bool | Callable[[float], object]  # gets the share that is done, on another thread
    rows: slice
    by_position: bool
    flatten: bool  # an operand of three or more axes has a row for each index of the first
    encoding: str
    force: bool
    resume: bool
    no_sync: bool
    checkpoint: float  # seconds
    time_limit: float  # seconds
    grid: tuple[int, ...]
    transport: str
    report: str | os.PathLike[str]
    timeline: str | os.PathLike[str]


EXCEPTIONS: dict[Status, type[Exception]] = {
    Status.ERROR_USAGE: ValueError,
    Status.ERROR_INPUT: ValueError,
    Status.ERROR_FILE: OSError,
    Status.STOPPED: Stopped,
}
PASSED_ON = "verify by_position flatten encoding force resume no_sync time_limit transport"
KEYWORDS = {"--top": "k", "--within": "radius", "-o": "out"}


def in_keywords(message: str) -> str:
    """The library's messages name the command line's options. A command to run stays as it is."""
    text, *command = re.split(r"(?=rowblock (?:import|export|info|stitch) )", message, maxsplit=1)
    return re.sub(
        r"(?<![^\s(])(--[a-z][a-z-]*|-o)(?![^\s,;:)])",
        lambda option: f"`{KEYWORDS.get(option[0], option[0][2:].replace('-', '_'))}`",
        text,
    ) + "".join(command)


def whole(value: Any, name: str, bits: int = 31) -> int:
    """ctypes would let a large one wrap around."""
    if not 0 <= operator.index(value) < 2**bits:
        raise ValueError(f"{name} cannot be {value}")
    return operator.index(value)


def real(value: Any, name: str) -> float:
    if value is None or isinstance(value, str):
        raise TypeError(f"{name} takes a number, not {value!r}")
    if isinstance(value, complex) or "complex" in str(getattr(value, "dtype", "")):
        raise TypeError(f"{name} takes a real number, not {value!r}")
    return float(value)


def bytes_in(size: Any) -> int:
    if not isinstance(size, str):
        return whole(math.ceil(size), "memory", 62)
    found = re.fullmatch(r"(\d+\.?\d*) *(?:([KMGT])I?)?B?", size.strip().upper())
    if not found:
        raise ValueError(f"memory takes a size such as '512M' or '8G', not {size!r}")
    return bytes_in(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))


def type_name(dtype: Any) -> str:
    if isinstance(dtype, str) and re.fullmatch(r"[fiu](16|32|64)|c(64|128)", dtype):
        return dtype
    plain = np.dtype(str(dtype)[6:] if str(dtype).startswith("torch.") else dtype)
    return f"{plain.kind}{8 * plain.itemsize}"


def show_progress(done: float) -> None:
    print(f"\rrowblock: {done:4.0%}", end="\n" if done == 1 else "", file=sys.stderr, flush=True)


class Call:
    """Use it in a `with` block, so that an argument that is wrong on one rank stops all."""

    def __init__(self, first: Any, options: Options) -> None:
        self.model, self.options = first, options
        self.operands: dict[int, Operand] = {}
        self.sources: list[object] = []  # so that their ids stay theirs
        self.arrays: list[Any] = []
        self.failures: list[BaseException] = []
        self.total = 0  # of the pairs, once the call has counted them

    def __enter__(self) -> "Call":
        return self

    def __exit__(
        self, kind: object, failure: BaseException | None, trace: TracebackType | None
    ) -> None:
        if failure is None:
            try:
                self.run_options, self.settings = self.read_run_options(), self.read_settings()
            except Exception as bad_option:
                failure = bad_option
        self.raise_on_all_ranks(failure)
        names, *others = self.of_all_ranks([each.names for each in self.operands.values()])
        for other in others:
            for ours, theirs in zip(names, other, strict=False):
                self.check_names(ours, theirs, "the columns of the ranks' tables")

    def of_all_ranks(self, own: Any) -> list[Any]:
        comm: Any = self.options.get("comm")
        return list(comm.allgather(own)) if hasattr(comm, "allgather") and comm else [own]

    def raise_on_all_ranks(self, own: BaseException | None) -> None:
        shared = (
            Stopped("another rank was interrupted") if isinstance(own, KeyboardInterrupt) else own
        )
        for failure in own, *self.of_all_ranks(shared):
            if failure is not None:
                raise failure

    def operand(self, value: Any, role: str) -> Operand:
        if id(value) not in self.operands:
            taken = flattened(value) if self.options.get("flatten") else value
            self.operands[id(value)] = operand_of(taken, role)
            self.sources.append(value)
        return self.operands[id(value)]

    def optional(self, value: Any, role: str) -> Matrix | None:
        return None if value is None else self.operand(value, role).matrix

    def rows_of(self, value: Any, role: str) -> Operand:
        operand = self.operand(value, role)
        if operand.is_vector:
            raise ValueError(
                f"{role} is a vector; write {role}[None] for one row, or {role}[:, None] for rows "
                "of one value"
            )
        return operand

    def check_names(self, one: Any, other: Any, where: str) -> None:
        if self.options.get("by_position") or one is None or other is None:
            return
        if len(one) == len(other) and list(one) != list(other) and set(one) & set(other):
            raise ValueError(f"{where} have different names; reorder one, or add by_position=True")

    def read_run_options(self) -> _native.RunOptions:
        options: dict[str, Any] = {k: v for k, v in self.options.items() if v is not None}
        if unknown := set(self.options) - set(Options.__annotations__):
            raise TypeError(f"rowblock has no option {unknown.pop()!r}")
        values = {name: options.get(name) for name in PASSED_ON.split()}
        for name, key in ("out", "output"), ("report", "report"), ("timeline", "timeline"):
            values[key] = os.fsdecode(options[name]) if name in options else None
        if "dtype" in options:
            values["dtype"] = type_name(options["dtype"])
        if "grid" in options:
            if len(options["grid"]) not in (2, 3):
                raise ValueError(f"grid takes two or three sides, not {options['grid']!r}")
            values["grid"] = (*(whole(side, "grid") for side in options["grid"]), 1)[:3]
        if (rows := options.get("rows")) is not None:
            if not isinstance(rows, slice) or rows.step not in (None, 1):
                raise TypeError(f"rows takes a slice with no step, not {rows!r}")
            end = -1 if rows.stop is None else whole(rows.stop, "rows", 62)
            values |= {"has_rows": True, "end_row": end}
            values["first_row"] = whole(rows.start or 0, "rows", 62)
        streams = {each.stream for each in self.operands.values() if each.gpu is not None}
        values["stream"] = streams.pop() if len(streams) == 1 else None
        return _native.RunOptions(checkpoint=options.get("checkpoint", 60), **values)

    def read_settings(self) -> Settings:
        gpus = {each.gpu for each in self.operands.values() if each.gpu is not None}
        if self.options.get("backend") == "cpu":
            gpus.clear()  # the library then tells which array is on a GPU
        if self.options.get("gpu") is not None:
            gpus.add(whole(self.options["gpu"], "gpu"))
        if len(gpus) > 1:
            raise ValueError(f"the call names the GPUs {sorted(gpus)}; move all to one of them")
        return Settings(
            self.options.get("backend"),
            gpus.pop() if gpus else -1,
            whole(self.options.get("threads") or 0, "threads"),
            bytes_in(self.options.get("memory") or 0),
        )

    def guarded(self, context: Context, function: Callable[..., object]) -> Callable[..., Any]:
        """An exception cannot pass through C, so it waits until the call has ended."""

        def call(*arguments: Any) -> bool:
            try:
                function(*arguments)
            except BaseException as failure:
                self.failures.append(failure)
                context.stop()
            return not self.failures

        return call

    def allocate(self, array: Matrix) -> None:
        made = empty_like(self.model, (array.rows, array.cols), np.dtype(TYPES[array.type]))
        place = operand_of(made, "the result").matrix
        self.arrays.append(made)
        array.location, array.data = place.location, place.data

    def allocator(self, context: Context, results: _native.Results) -> Any:
        """A GPU array belongs to the stream of the thread that makes it, so the caller's does."""
        allocate = self.guarded(context, lambda at: self.allocate(results.arrays[at]))
        if all(each.gpu is None for each in self.operands.values()):
            return _native.Allocate(lambda _, at: allocate(at))
        return _native.Allocate(lambda _, at: context.on_caller(lambda: allocate(at)))

    def lender(self, context: Context, loan: list[Any]) -> Any:
        """Buffers come from the pool of the first operand's library, if that is on the GPU."""

        def borrow(size: int) -> bool:
            loan.clear()
            with contextlib.suppress(MemoryError, RuntimeError):  # CuPy's, and PyTorch's
                loan.append(empty_like(self.model, (1, size), np.dtype("u1")))
            return bool(loan) and is_on_gpu(loan[0])

        def lend(_: int, size: int) -> int | None:
            is_lent = context.on_caller(lambda: borrow(size))
            return int(operand_of(loan[0], "a buffer").matrix.data) if is_lent else None

        return _native.Lend(lend) if is_on_gpu(self.model) else _native.Lend()

    def run(self, name: str, *arguments: Any) -> list[Any] | Path:
        """Gives the result's arrays, or the path of its file."""
        results = _native.Results()
        function = getattr(_native.library(), name)
        pointers = [c.byref(each) if isinstance(each, c.Structure) else each for each in arguments]
        pointers += [c.byref(self.run_options), c.byref(results)]
        progress = self.options.get("progress")
        loan: list[Any] = []
        with context_for(self.settings, self.options.get("comm")) as context:
            try:
                results.allocate = self.allocator(context, results)
                self.run_options.lend = self.lender(context, loan)
                for operand in self.operands.values():
                    operand.reading.on_caller = context.on_caller
                if progress:
                    shown = progress if callable(progress) else show_progress
                    context.on_progress = self.guarded(context, shown)
                status = context.run(lambda handle: function(handle, *pointers))
                message = in_keywords(context.message()) if status else ""
                self.total = results.total
            except KeyboardInterrupt as interruption:
                self.failures.insert(0, interruption)
            finally:  # no cycle may keep the arrays alive
                results.allocate, context.on_progress = _native.Allocate(), lambda _: None
                self.run_options.lend = _native.Lend()
                loan.clear()
                said, context.warnings = context.warnings, []
                results = _native.Results()
        for warning in said:
            warnings.warn(in_keywords(warning), RuntimeWarning, stacklevel=3)
        for operand in self.operands.values():
            self.failures += operand.reading.failures
        self.raise_on_all_ranks(self.failures[0] if self.failures else None)
        if status:
            raise EXCEPTIONS.get(status, Error)(message)
        out = self.options.get("out")
        return self.arrays if out is None else Path(os.fsdecode(out))
