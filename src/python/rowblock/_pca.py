"""Principal components."""

from __future__ import annotations

import ctypes as c
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ._call import Call, real, whole
from ._genotypes import GenotypeOptions, path_of, take_genotype_options
from ._native import PcaOptions, encoded

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Components(NamedTuple):
    """Of z = (x - mean) / scale. A column that is left out has NaN in the last three."""

    vectors: Any  # samples x components: z's left singular vectors
    values: Any  # the variances, as scikit-learn's explained_variance_
    loadings: Any  # columns x components: z's right singular vectors
    mean: Any
    scale: Any


def c_strings(names: Any) -> Any:
    if names is None:
        return None
    return (c.c_char_p * len(names))(*(encoded(str(name)) for name in names))


def pca(
    x: Any,
    components: int | None = None,
    *,
    project: str | os.PathLike[str] | None = None,
    standardize: bool = False,
    impute: bool = False,
    genotypes: bool = False,
    transpose: bool = False,
    tolerance: float | None = None,
    solver: str | None = None,
    **options: Unpack[GenotypeOptions],
) -> Any:
    """The first Components of x, which has a row for each sample. With `project`, the file of an
    earlier result, it gives just the vectors of x's rows on that result's components."""
    with Call(x, options) as call:
        samples = call.rows_of(x, "x")
        if isinstance(components, float):
            raise TypeError(f"components takes a count, not {components!r}")
        if tolerance is not None and real(tolerance, "tolerance") == 0:
            raise ValueError("tolerance takes a number between 0 and 1")
        if options.get("kernel") is not None:
            raise ValueError("pca takes no kernel; see solver")
        own = PcaOptions(
            components=whole(0 if components is None else components, "components"),
            transpose=transpose,
            standardize=standardize,
            impute=impute,
            genotypes=genotypes,
            tolerance=tolerance,
            solver=solver,
            project=path_of(project, "project"),
            column_names=c_strings(samples.row_names if transpose else samples.names),
            genotype_options=take_genotype_options(options),
        )
    found = call.run("rb_pca", samples.matrix, own)
    if isinstance(found, Path):
        return found
    if project is not None:
        return found[0]
    vectors, values, loadings, mean, scale = found
    return Components(vectors, values[:, 0], loadings, mean[:, 0], scale[:, 0])
