"""A result that holds NaN comes with a warning that names the cause."""

import numpy as np
import pytest

X = np.array([[1, np.nan], [1, 2]])


def spoilt(shape, row, col, value=np.nan):
    values = np.ones(shape)
    values[row, col] = value
    return values


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (["outer", X], "in1.h5:/data holds NaN in row 0, column 1"),
        (["outer", X, "--transpose"], "in1.h5:/data holds NaN in row 0, column 1"),
        (["matmul", X, np.eye(2)], "in1.h5:/data holds NaN in row 0, column 1"),
        (["matmul", np.eye(2), X], "in2.h5:/data holds NaN in row 0, column 1"),
        (
            ["matmul", np.eye(2), X, "--transpose-output"],
            "in2.h5:/data holds NaN in row 0, column 1",
        ),
        (
            ["outer", spoilt((300, 9000), 211, 8500, -np.inf)],
            "infinite value in row 211, column 8500",
        ),
        (["outer", spoilt((300, 9), 211, 4), "--rows", "100:200"], "NaN in row 211, column 4"),
        (["outer", np.eye(2), "--weights", X[0]], "in2.h5:/data holds NaN in row 1, column 0"),
        (
            ["outer", np.eye(9), "--init", spoilt((9, 9), 5, 7)],
            "in2.h5:/data holds NaN in row 5, column 7",
        ),
        (["matmul", *[np.full((2, 2), 1e30, "f4")] * 2], "overflows f32 in row 0, column 0"),
    ],
)
@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.on_gpu(ranks=[1])
def test_a_product_names_the_entry(rb, job, words, ranks):
    said = rb.compute(*job, "--memory", "2M", ranks=ranks).stderr
    assert said.count("warning") == 1
    assert words in said


def test_a_finite_product_has_no_warning(cpu):
    assert "warning" not in cpu.compute("matmul", X, np.eye(2), "--rows", "1:").stderr
    assert "warning" not in cpu.compute("matmul", *[np.eye(2)] * 2, "--init", X, "--beta", 0).stderr


@pytest.mark.parametrize("options", [[], ["--above", 0]])
def test_kinship_names_the_sample_with_no_calls(rb, options):
    calls = np.array([[0, 2], [2, 1], [np.nan, np.nan], [1, 0]])
    assert "warning: sample 2 has no calls" in rb.compute("kinship", calls, *options).stderr
    calls[1:3] = [[2, np.nan], [np.nan, 1]]
    assert (
        "warning: samples 1 and 2 have no variant" in rb.compute("kinship", calls, *options).stderr
    )
