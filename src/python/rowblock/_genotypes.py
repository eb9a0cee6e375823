"""The keywords of the functions that take genotypes."""

import ctypes as c
import numbers
import os
from typing import Any

from . import _native
from ._call import Options, whole


class GenotypeOptions(Options, total=False):
    """How genotypes are read, and PLINK's filters. The kept samples stay in their order."""

    keep: str | os.PathLike[str] | None
    remove: str | os.PathLike[str] | None
    extract: str | os.PathLike[str] | None
    exclude: str | os.PathLike[str] | None
    read_freq: str | os.PathLike[str] | None
    geno: float | None
    maf: float
    coding: str | int | None
    dosages: bool
    chr: str | int | None
    not_chr: str | int | None
    autosomes: int | None


def path_of(value: Any, name: str) -> str | None:
    if value is not None and not isinstance(value, (str, os.PathLike)):
        raise TypeError(f"{name} takes the path of a file, not a {type(value).__name__}")
    return None if value is None else os.fsdecode(value)


def spelled(value: Any) -> Any:
    """For chr=1 and coding=-101."""
    return str(value) if isinstance(value, numbers.Integral) else value


def take_genotype_options(options: GenotypeOptions) -> Any:
    """Moves those keywords out of `options`, and into a struct for the library."""
    geno = options.pop("geno", None)
    return c.pointer(
        _native.GenotypeOptions(
            keep=path_of(options.pop("keep", None), "keep"),
            remove=path_of(options.pop("remove", None), "remove"),
            extract=path_of(options.pop("extract", None), "extract"),
            exclude=path_of(options.pop("exclude", None), "exclude"),
            read_freq=path_of(options.pop("read_freq", None), "read_freq"),
            has_geno=geno is not None,
            geno=geno,
            maf=options.pop("maf", 0),
            coding=spelled(options.pop("coding", None)),
            dosages=options.pop("dosages", False),
            chr=spelled(options.pop("chr", None)),
            not_chr=spelled(options.pop("not_chr", None)),
            autosomes=whole(options.pop("autosomes", None) or 0, "autosomes"),
        )
    )
