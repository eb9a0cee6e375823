"""The functions that compare rows. Results are as those of the products."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._call import Call, Options, real, whole

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PairwiseOptions(Options, total=False):
    """With either, that operand's columns are compared."""

    transpose_a: bool
    transpose_b: bool


def comparing(call: Call, options: PairwiseOptions, a: Any, b: Any, **own: Any) -> list[Any]:
    """The arguments of rb_pairwise(). It takes its own keywords out of `options`."""
    first, second = call.rows_of(a, "a"), None if b is None else call.rows_of(b, "b")
    own["transpose_a"] = options.pop("transpose_a", False)
    own["transpose_b"] = options.pop("transpose_b", False)
    if second and "metric" in own:
        call.check_names(
            first.row_names if own["transpose_a"] else first.names,
            second.row_names if own["transpose_b"] else second.names,
            "the columns of a and of b",
        )
    if own.get("p") == 0:
        raise ValueError("p takes a number above 0, or inf")
    for name in "exclude_same", "exclude_same_b":
        own[name] = call.optional(own.get(name), name)
    native = _native.PairwiseOptions(kernel=options.get("kernel"), **own)
    return [first.matrix, second and second.matrix, native]


def cdist(
    a: Any,
    b: Any,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    degrees: bool = False,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """The distance from each row of a to each row of b, as SciPy's cdist gives it."""
    with Call(a, options) as call:
        call.operand(b, "b")  # which refuses None
        arguments = comparing(call, options, a, b, metric=metric, p=p, degrees=degrees)
    found = call.run("rb_pairwise", *arguments)
    return found if isinstance(found, Path) else found[0]


def pdist(
    a: Any,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    degrees: bool = False,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """The distances between the rows i < j, as SciPy's pdist gives them."""
    with Call(a, options) as call:
        arguments = comparing(
            call, options, a, None, metric=metric, p=p, degrees=degrees, keep="condensed"
        )
    found = call.run("rb_pairwise", *arguments)
    return found if isinstance(found, Path) else found[0][:, 0]


def knn(
    queries: Any,
    data: Any = None,
    k: int = 10,
    metric: str = "euclidean",
    *,
    radius: float | None = None,
    p: float | None = None,
    degrees: bool = False,
    exclude_same: Any = None,
    exclude_same_b: Any = None,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """(distance, index) of each query's k nearest rows of `data`, or with no data of the other
    queries. They are exact, and the lower index wins a tie. A short list ends in indices of -1."""
    with Call(queries, options) as call:
        arguments = comparing(
            call,
            options,
            queries,
            data,
            metric=metric,
            p=p,
            degrees=degrees,
            keep=f"top={whole(k, 'k')}",
            has_within=radius is not None,
            within=radius,
            exclude_same=exclude_same,
            exclude_same_b=exclude_same_b,
        )
    found = call.run("rb_pairwise", *arguments)
    return found if isinstance(found, Path) else (found[1], found[0])


def within(
    a: Any,
    b: Any = None,
    radius: float = 0.1,
    metric: str = "euclidean",
    *,
    count: bool = False,
    p: float | None = None,
    degrees: bool = False,
    exclude_same: Any = None,
    exclude_same_b: Any = None,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """(pairs, distance) of the rows that are no farther apart than `radius`, in order. With no b,
    they are the pairs i < j of a. With `count` it gives just their number."""
    with Call(a, options) as call:
        arguments = comparing(
            call,
            options,
            a,
            b,
            metric=metric,
            p=p,
            degrees=degrees,
            has_within=True,
            within=float(radius),
            keep="count" if count else None,
            exclude_same=exclude_same,
            exclude_same_b=exclude_same_b,
        )
    found = call.run("rb_pairwise", *arguments)
    if count:
        return call.total
    return found if isinstance(found, Path) else (found[0], found[1][:, 0])


def clusters(
    a: Any,
    radius: float,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    degrees: bool = False,
    exclude_same: Any = None,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """For each row, the lowest row that a chain of pairs within `radius` joins it to."""
    with Call(a, options) as call:
        arguments = comparing(
            call,
            options,
            a,
            None,
            metric=metric,
            p=p,
            degrees=degrees,
            has_within=True,
            within=real(radius, "radius"),
            keep="clusters",
            exclude_same=exclude_same,
        )
    found = call.run("rb_pairwise", *arguments)
    return found if isinstance(found, Path) else found[0][:, 0]


def histogram(
    a: Any,
    b: Any = None,
    *,
    bins: int,
    range: tuple[float, float],
    metric: str = "euclidean",
    p: float | None = None,
    degrees: bool = False,
    exclude_same: Any = None,
    exclude_same_b: Any = None,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """(counts, edges), as numpy.histogram gives them for cdist(a, b), or with no b for pdist(a)."""
    with Call(a, options) as call:
        low, high = (real(end, "range") for end in range)
        arguments = comparing(
            call,
            options,
            a,
            b,
            metric=metric,
            p=p,
            degrees=degrees,
            keep=f"bins={low!r}:{high!r}:{whole(bins, 'bins')}",
            exclude_same=exclude_same,
            exclude_same_b=exclude_same_b,
        )
    found = call.run("rb_pairwise", *arguments)
    return found if isinstance(found, Path) else (found[0][:, 0], found[1][:, 0])


def join(
    a: Any,
    b: Any = None,
    *,
    rule: str | os.PathLike[str],
    count: bool = False,
    **options: Unpack[PairwiseOptions],
) -> Any:
    """(pairs, records) of the rows that a rule keeps. `rule` is its text, or a Path to it. The
    records are None if it emits nothing. With `count` it gives just the number of pairs."""
    with Call(a, options) as call:
        keep = "count" if count else None
        if isinstance(rule, str):
            arguments = comparing(call, options, a, b, keep=keep, rule="\n".join(rule.splitlines()))
        else:
            arguments = comparing(call, options, a, b, keep=keep, rule_file=os.fsdecode(rule))
    found = call.run("rb_pairwise", *arguments)
    if count:
        return call.total
    return found if isinstance(found, Path) else (*found, None)[:2]
