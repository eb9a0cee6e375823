"""Hashes and times in nanoseconds: 64-bit integers whose differences a double would lose."""

import math
from fractions import Fraction

import numpy as np
import pytest
from distances import assert_pairs, assert_top, expected, options_for
from reference import assert_outer, assert_same_bits

# In Python's exact arithmetic, from a pair's entries.
FORMULAS = {
    "euclidean": lambda pairs: math.sqrt(sum((a - b) ** 2 for a, b in pairs)),
    "sqeuclidean": lambda pairs: sum((a - b) ** 2 for a, b in pairs),
    "cityblock": lambda pairs: sum(abs(a - b) for a, b in pairs),
    "chebyshev": lambda pairs: max(abs(a - b) for a, b in pairs),
    "minkowski --p 3": lambda pairs: sum(abs(a - b) ** 3 for a, b in pairs) ** (1 / 3),
    "canberra": lambda pairs: sum(abs(a - b) / (abs(a) + abs(b)) for a, b in pairs if a != b),
    "braycurtis": lambda pairs: (
        sum(abs(a - b) for a, b in pairs) / sum(abs(a + b) for a, b in pairs)
    ),
    "hamming": lambda pairs: sum(a != b for a, b in pairs) / len(pairs),
}


def assert_exact(got, a, b, metric):
    a, b = ([[Fraction(entry) for entry in row] for row in x.tolist()] for x in (a, b))
    want = [[float(FORMULAS[metric](list(zip(x, y, strict=True)))) for y in b] for x in a]
    np.testing.assert_allclose(got, want, rtol=1e-13, equal_nan=False)


@pytest.mark.parametrize("metric", FORMULAS)
def test_neighbouring_integers_differ(rb, rng, metric):
    x = np.array([[2**60], [2**60 + 1]])
    assert_exact(rb.compute("pairwise", x, *options_for(metric)).values, x, x, metric)

    a = rng.integers(-(2**63), 2**63 - 9, 11) + rng.integers(0, 9, (12, 11))
    a[:3] = [[-(2**63)], [2**63 - 1], [7]]
    a[3] = 1 - a[4]
    assert_exact(rb.compute("pairwise", a, *options_for(metric)).values, a, a, metric)


@pytest.mark.parametrize("other", ["u8", "f8"])
def test_operands_of_two_types(rb, rng, other):
    a = 2**62 + rng.integers(-3, 3, (5, 4))
    b = a.astype(other)
    a[0], b[1] = -1, 2**64 - 1
    assert_exact(rb.compute("pairwise", a, b).values, a, b, "euclidean")


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "braycurtis"])
def test_any_plan_and_any_mode(rb, rng, metric):
    small = rng.integers(0, 3, (150, 701))
    x = small + 2**61
    job = [rb.save(x), "--metric", metric]
    matrix = rb.compute("pairwise", *job).values
    assert metric == "braycurtis" or np.allclose(matrix, expected(small, small, metric), 1e-14, 0)
    plan = ["--transpose-a", "--memory", "400K"]
    assert_same_bits(rb.compute("pairwise", x.T, *job[1:], *plan, ranks=2).values, matrix)
    assert_top(rb.compute("pairwise", *job, "--top", 3), matrix, 3, one_operand=True)
    radius = np.quantile(matrix, 0.1)
    assert_pairs(rb.compute("pairwise", *job, "--within", radius), matrix, radius, one_operand=True)


def test_one_wide_integer_late_in_the_second_operand(cpu):
    a, b = np.array([[2**53 - 1]]), np.zeros((50000, 1), "i8")
    b[-1] = 2**53 + 1
    job = [a, b, "--top", 1, "--kernel", "filter"]
    assert cpu.compute("pairwise", *job, ranks=3).values == 2


def test_small_integers_keep_the_filter(cpu, rng):
    job = [rng.integers(0, 99, (2000, 16)), "--top", 1, "--kernel", "filter"]
    assert cpu.compute("pairwise", *job).report["kernel"] == "filter"


@pytest.mark.parametrize("transposed", [False, True])
def test_means_are_subtracted_exactly(rb, rng, transposed):
    small = rng.integers(0, 99, (20, 3000))
    x = small + rng.integers(2**59, 2**62, (20, 1))
    operand, cap = rb.save(x.T if transposed else x), ["--memory", "300K"]
    job = [operand, "--metric", "correlation", *["--transpose-a"] * transposed, *cap]
    want = expected(small, small, "correlation")
    np.testing.assert_allclose(rb.compute("pairwise", *job).values, want, 0, 1e-13, equal_nan=False)
    job = [operand, "--center", *["--transpose"] * transposed, *cap]
    assert_outer(rb.compute("outer", *job, ranks=2).values, small, center=True)


def test_rows_against_the_columns_of_one_dataset(cpu, rng):
    small = rng.integers(0, 99, (9, 9))
    operand = cpu.save(small + 2**60)
    job = [operand, operand, "--transpose-b", "--metric", "correlation"]
    want = expected(small, small.T, "correlation")
    np.testing.assert_allclose(
        cpu.compute("pairwise", *job).values, want, 0, 1e-13, equal_nan=False
    )


HASHES = np.array([[1, 5], [2**64 - 2, 6], [2**64 - 1, 7]], "u8")


@pytest.mark.parametrize("rule", ["a[0] < b[0]", "a[0] % 7 == 0", "a[0] >> 60 == 15", "a[0] > 0.5"])
def test_a_rule_never_takes_a_hash_for_a_negative_number(cpu, rule):
    message = cpu.refuse("pairwise", HASHES, "--where", rule, "--count")
    assert "a[0] reaches 2^63 in row 1" in message


@pytest.mark.parametrize(
    ("rule", "pairs"),
    [
        ("(a[0] ^ 1 << 63) < (b[0] ^ 1 << 63)", [[0, 1], [0, 2], [1, 2]]),
        ("(a[0] + 0) < (b[0] + 0)", [[1, 0], [1, 2], [2, 0]]),
        ("a[0] >> 60 == b[0] >> 60 && a[1] < b[1]", [[1, 2]]),
        ("(a[0] >> 60 & 15) == 15 && j == 0", [[1, 0], [2, 0]]),
    ],
)
def test_rules_on_hashes(cpu, rule, pairs):
    assert cpu.compute("pairwise", HASHES, "--where", rule).indices.tolist() == pairs
