"""The products. A result is an array of the first operand's library, on its device; or with
`out`, the path of the file. Options describes the keywords that all of them take."""

from __future__ import annotations

import numbers
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._call import Call, Options, real
from ._genotypes import GenotypeOptions, take_genotype_options
from ._native import KinshipOptions, MatmulOptions, Matrix, OuterOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def matmul(
    a: Any,
    b: Any,
    *,
    alpha: float = 1,
    init: Any = None,
    beta: float = 1,
    transpose_a: bool = False,
    transpose_b: bool = False,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    **options: Unpack[Options],
) -> Any:
    """alpha * a @ b + beta * init. It is float32 if every matrix has floats of at most 32 bits, and
    otherwise float64. If one is complex, it is complex64 or complex128."""
    with Call(a, options) as call:
        left, right = call.operand(a, "a"), call.operand(b, "b")
        transpose_a, transpose_b = (
            transpose_a or left.is_vector,
            transpose_b and not right.is_vector,
        )
        call.check_names(
            left.row_names if transpose_a else left.names,
            right.names if transpose_b else right.row_names,
            "the sides of a and b that meet",
        )
        if init is None and beta != 1:
            raise ValueError("beta multiplies init; give one")
        if left.is_vector and getattr(init, "ndim", 2) == 1:
            init = init[None]
        own = MatmulOptions(
            transpose_a=transpose_a,
            transpose_b=transpose_b,
            conjugate_a=conjugate_a,
            conjugate_b=conjugate_b,
            alpha=real(alpha, "alpha"),
            beta=real(beta, "beta"),
            init=call.optional(init, "init"),
            kernel=options.get("kernel"),
        )
    found = call.run("rb_matmul", left.matrix, right.matrix, own)
    if isinstance(found, Path):
        return found
    product = found[0][:, 0] if right.is_vector else found[0]
    return product[0] if left.is_vector and len(product) else product


def outer(
    x: Any,
    weights: Any = 1,
    *,
    shift: float = 0,
    center: bool = False,
    init: Any = None,
    transpose: bool = False,
    **options: Unpack[Options],
) -> Any:
    """init + x @ diag(weights - shift) @ x.conj().T, in float64 or complex128. `center` first
    subtracts each row's mean. `weights` is a real number, or has one for each column."""
    with Call(x, options) as call:
        rows = call.operand(x, "x")
        is_number = isinstance(weights, numbers.Number) or getattr(weights, "shape", None) == ()
        vector = None if is_number else call.operand(weights, "weights")
        columns = rows.row_names if transpose else rows.names
        call.check_names(columns, vector and vector.row_names, "the columns of x and the weights")
        own = OuterOptions(
            transpose=transpose,
            center=center,
            weights=vector and vector.matrix,
            weight=real(weights, "weights") if is_number else 1,
            shift=real(shift, "shift"),
            init=call.optional(init, "init"),
            kernel=options.get("kernel"),
        )
    found = call.run("rb_outer", rows.matrix, own)
    return found if isinstance(found, Path) else found[0]


def kinship(
    genotypes: Any,
    *more: Any,
    method: str = "gcta",
    above: float | None = None,
    unrelated: bool = False,
    transpose: bool = False,
    **options: Unpack[GenotypeOptions],
) -> Any:
    """(v, n): the relationships between the samples, and the variants that each pair has calls
    for, or None if the method has no such count. Genotypes are samples x variants, and further
    operands add variants. With `above`, it gives (pairs, value, diagonal) for v >= above. Then
    come each pair's three counts under "king", and with `unrelated` a mask of the samples."""
    with Call(genotypes, options) as call:
        parts = [call.rows_of(each, "genotypes").matrix for each in (genotypes, *more)]
        own = KinshipOptions(
            transpose=transpose,
            method=method,
            has_above=above is not None,
            above=above,
            unrelated=unrelated,
            kernel=options.get("kernel"),
            genotype_options=take_genotype_options(options),
        )
    found = call.run("rb_kinship", (Matrix * len(parts))(*parts), len(parts), own)
    if isinstance(found, Path):
        return found
    if above is None:
        return (*found, None)[:2]
    pairs, value, diagonal, *others = found
    if unrelated:
        others[-1] = others[-1][:, 0] != 0
    return pairs, value[:, 0], diagonal[:, 0], *others
