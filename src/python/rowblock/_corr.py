"""Correlation between rows that may have gaps."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Call, real, whole
from ._genotypes import GenotypeOptions, take_genotype_options
from ._native import CorrOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def corr(
    a: Any,
    b: Any = None,
    *,
    method: str = "pearson",
    covariance: bool = False,
    min_count: int = 2,
    above: float | None = None,
    window: int | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    **options: Unpack[GenotypeOptions],
) -> Any:
    """(r, n): the correlation of each row of a with each row of b, or of a, over the n columns in
    which neither has NaN. pandas' `table.corr()` is `corr(table, transpose_a=True)`. With `above`,
    it gives (pairs, r) for |r| >= above, in order, and with no b just the pairs i < j. `window`
    then leaves out those more than so many rows apart, or on different chromosomes."""
    with Call(a, options) as call:
        first, second = call.rows_of(a, "a"), None if b is None else call.rows_of(b, "b")
        if second:
            call.check_names(
                first.row_names if transpose_a else first.names,
                second.row_names if transpose_b else second.names,
                "the sides of a and b that meet",
            )
        if window == 0:
            raise ValueError("window takes a number above 0")
        own = CorrOptions(
            transpose_a=transpose_a,
            transpose_b=transpose_b,
            covariance=covariance,
            method=method,
            min_count=whole(min_count, "min_count"),
            has_above=above is not None,
            above=None if above is None else real(above, "above"),
            window=whole(window or 0, "window", 62),
            kernel=options.get("kernel"),
            genotype_options=take_genotype_options(options),
        )
    found = call.run("rb_corr", first.matrix, second and second.matrix, own)
    if isinstance(found, Path):
        return found
    return found[0], found[1] if above is None else found[1][:, 0]
