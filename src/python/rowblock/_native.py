"""rowblock.h, for ctypes."""

import ctypes as c
import enum
import functools
from pathlib import Path
from typing import Any

# As rb_type, by NumPy's codes.
TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "bfloat16", "f4", "f8", "c8", "c16")
MOST_RESULTS = 8


class Status(enum.IntEnum):
    OK = 0
    ERROR = 1
    ERROR_USAGE = 2
    ERROR_VERIFY = 3
    ERROR_FILE = 5
    ERROR_INPUT = 6
    STOPPED = 75


class Location(enum.IntEnum):
    NOWHERE = 0
    IN_FILE = 1
    ON_HOST = 2
    ON_GPU = 3
    BY_CALLBACK = 4


class LogKind(enum.IntEnum):
    NOTE = 0
    WARNING = 1
    FATAL = 2


Read = c.CFUNCTYPE(c.c_bool, c.c_void_p, *[c.c_int64] * 4, c.c_void_p)
Allocate = c.CFUNCTYPE(c.c_bool, c.c_void_p, c.c_int)
Lend = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_int64)
Log = c.CFUNCTYPE(None, c.c_void_p, c.c_int, c.c_char_p)
Progress = c.CFUNCTYPE(None, c.c_void_p, c.c_double)


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Matrix(c.Structure):
    _fields_ = fields(
        (c.c_int, "location type"),
        (c.c_char_p, "path"),
        (c.c_int64, "rows cols"),
        (c.c_void_p, "data"),
        (c.c_int64, "row_stride col_stride"),
        (Read, "read"),
    )


class Results(c.Structure):
    _fields_ = fields(
        (Matrix * MOST_RESULTS, "arrays"),
        (Allocate, "allocate"),
        (c.c_void_p, "user"),
        (c.c_int, "count"),
        (c.c_int64, "first_row total"),
        (c.c_void_p * MOST_RESULTS, "owned"),
    )


class Sized(c.Structure):
    """A struct of options. Text is encoded, and None leaves a field zero."""

    def __init__(self, **values: Any) -> None:
        super().__init__(size=c.sizeof(self))
        for name, value in values.items():
            if value is None:
                continue
            if isinstance(value, str):
                value = encoded(value)
            elif (name, c.c_char_p) in self._fields_:
                # ctypes would take a number for the address of some text.
                raise TypeError(f"{name} takes text, not {value!r}")
            try:
                setattr(self, name, value)
            except TypeError:
                raise TypeError(f"{name} cannot be {value!r}") from None


def encoded(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character")
    return text.encode(errors="surrogateescape")


class ContextOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_void_p, "communicator"),
        (c.c_char_p, "backend"),
        (c.c_int, "gpu threads"),
        (c.c_int64, "memory"),
        (c.c_char_p, "scratch_folder"),
        (Log, "log"),
        (Progress, "progress"),
        (c.c_void_p, "listener"),
    )


class RunOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_char_p, "output dtype"),
        (c.c_bool, "force resume no_sync verify by_position flatten"),
        (c.c_char_p, "encoding"),
        (c.c_bool, "has_rows"),
        (c.c_int64, "first_row end_row part parts"),
        (c.c_double, "checkpoint time_limit"),
        (c.c_int * 3, "grid"),
        (c.c_char_p, "transport"),
        (c.c_double, "link_rate read_rate write_rate compute_rate"),
        (c.c_char_p, "report timeline"),
        (c.c_bool, "dry_run"),
        (c.c_void_p, "ranks"),
        (c.c_int, "rank_count"),
        (c.c_char_p, "card"),
        (c.c_void_p, "print_to"),
        (c.c_char_p, "command_line"),
        (c.c_void_p, "stream"),
        (Lend, "lend"),
        (c.c_void_p, "lender"),
    )


class MatmulOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_bool, "transpose_a transpose_b transpose_output conjugate_a conjugate_b"),
        (c.c_double, "alpha beta"),
        (Matrix, "init"),
        (c.c_char_p, "kernel"),
        (c.c_int * 2, "block"),
    )


class OuterOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_bool, "transpose center"),
        (Matrix, "weights"),
        (c.c_double, "weight shift"),
        (Matrix, "init"),
        (c.c_char_p, "kernel"),
    )


class PairwiseOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_bool, "transpose_a transpose_b"),
        (c.c_char_p, "metric"),
        (c.c_double, "p"),
        (c.c_bool, "degrees has_within"),
        (c.c_double, "within"),
        (c.c_char_p, "rule_file rule where keep"),
        (Matrix, "exclude_same exclude_same_b"),
        (c.c_char_p, "kernel"),
    )


class GenotypeOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_char_p, "coding"),
        (c.c_bool, "dosages"),
        (c.c_char_p, "chr not_chr"),
        (c.c_int, "autosomes"),
        (c.c_char_p, "keep remove extract exclude read_freq"),
        (c.c_bool, "has_geno"),
        (c.c_double, "geno maf"),
    )


class KinshipOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_bool, "transpose"),
        (c.c_char_p, "method"),
        (c.c_bool, "has_above unrelated"),
        (c.c_double, "above"),
        (c.c_char_p, "kernel"),
        (c.POINTER(GenotypeOptions), "genotype_options"),
    )


class CorrOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_bool, "transpose_a transpose_b covariance"),
        (c.c_char_p, "method"),
        (c.c_int, "min_count"),
        (c.c_bool, "has_above"),
        (c.c_double, "above"),
        (c.c_int64, "window"),
        (c.c_char_p, "kernel"),
        (c.POINTER(GenotypeOptions), "genotype_options"),
    )


class PcaOptions(Sized):
    _fields_ = fields(
        (c.c_size_t, "size"),
        (c.c_int, "components"),
        (c.c_bool, "transpose standardize impute genotypes"),
        (c.c_double, "tolerance"),
        (c.c_char_p, "solver project"),
        (c.POINTER(c.c_char_p), "column_names"),
        (c.POINTER(GenotypeOptions), "genotype_options"),
    )


@functools.cache
def library() -> c.CDLL:
    """Calls release the GIL."""
    found = c.CDLL(str(Path(__file__).with_name("librowblock.so")))
    found.rb_version.restype = found.rb_context_message.restype = c.c_char_p
    return found
