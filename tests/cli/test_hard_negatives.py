"""--exclude-same, and --top with --within, against the same job's /D."""

import numpy as np
import pytest
from distances import assert_pairs, assert_top, components, options_for


def in_classes(rng, rows, classes, cols=64):
    """Each row's nearest are of its own class, as with embeddings."""
    groups = rng.integers(0, classes, rows)
    centres = np.random.default_rng(1).normal(size=(classes, cols))
    return (centres[groups] + rng.normal(0, 0.4, (rows, cols))).astype("f4"), groups


def without_same(matrix, of_a, of_b):
    return np.where(of_a[:, None] == of_b, np.nan, matrix)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("memory", ["1G", "400K"])
@pytest.mark.on_gpu(ranks=[1, 3, 5])
def test_the_nearest_of_other_groups_within_a_radius(rb, rng, ranks, memory):
    values, groups = in_classes(rng, 900, 12)
    x = rb.save(values)
    matrix = without_same(rb.compute("pairwise", x, verify=False).values, groups, groups)
    radius = np.nanquantile(matrix, 0.01)
    options = ["--top", 7, "--within", radius, "--exclude-same", groups, "--memory", memory]
    result = rb.compute("pairwise", x, *options, ranks=ranks)
    assert_top(result, np.where(matrix <= np.float32(radius), matrix, np.nan), 7, one_operand=True)
    assert {0, 3, 7} <= set((result.indices >= 0).sum(axis=1))


@pytest.mark.parametrize("kernel", ["direct", "filter"])
@pytest.mark.parametrize("metric", ["cosine", "dot"])
def test_top_within_a_radius(rb, rng, kernel, metric):
    a, b = (rb.save(in_classes(rng, rows, 40)[0]) for rows in (200, 2500))
    matrix = rb.compute("pairwise", a, b, *options_for(metric), verify=False).values
    sign = -1 if metric == "dot" else 1
    radius = sign * np.sort(sign * matrix, axis=None)[1500]  # a value that occurs
    options = [*options_for(metric), "--kernel", kernel, "--top", 9, "--within", float(radius)]
    kept = np.where(sign * matrix <= sign * radius, matrix, np.nan)
    assert_top(rb.compute("pairwise", a, b, *options), kept, 9, metric)


@pytest.mark.parametrize("kernel", ["direct", "filter"])
@pytest.mark.parametrize("has_b", [False, True])
def test_every_mode_leaves_a_group_s_own_pairs_out(rb, rng, kernel, has_b):
    a, of_a = in_classes(rng, 2400, 4)
    b, of_b = in_classes(rng, 1700, 4) if has_b else (a, of_a)
    job = [rb.save(a), *([rb.save(b)] if has_b else []), "--metric", "cosine"]
    matrix = without_same(rb.compute("pairwise", *job, verify=False).values, of_a, of_b)
    job += ["--kernel", kernel, "--exclude-same", rb.save(of_a.astype("i1"))]
    job += ["--exclude-same-b", rb.save(of_b.astype("f8")[:, None])] if has_b else []
    radius = float(np.float32(np.nanquantile(matrix, 0.0002)))
    one = {"one_operand": not has_b}

    top = rb.compute("pairwise", *job, "--top", 5)
    assert_top(top, matrix, 5, **one)
    assert kernel in top.report["kernel"]
    part = rb.compute("pairwise", *job, "--top", 5, "--rows", "700:1100")
    assert_top(part, matrix[700:1100], 5, first_row=700, **one)
    near = rb.compute("pairwise", *job, "--within", radius)
    assert_pairs(near, matrix, radius, **one)
    assert rb.count(*job, "--within", radius) == len(near.values) > 0

    job += ["-o", "more.h5", "--force", "--verify", "--backend", rb.backend]
    rb.run("pairwise", *job, "--bins", "0:2:10")
    values = matrix if has_b else matrix[np.triu_indices(len(a), 1)]
    want = np.histogram(values[~np.isnan(values)], 10, (0, 2))[0]
    assert np.array_equal(rb.load("more.h5", "counts"), want)
    if not has_b:
        rb.run("pairwise", *job, "--within", radius, "--clusters")
        assert np.array_equal(rb.load("more.h5", "cluster"), components(matrix <= radius))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_groups_that_a_double_cannot_tell_apart(rb, dtype):
    groups = np.array([2**62, 2**62 + 1, 2**62], dtype)
    result = rb.compute("pairwise", np.ones((3, 2)), "--within", 0, "--exclude-same", groups)
    assert result.indices.tolist() == [[0, 1], [1, 2]]


def test_groups_in_another_order_are_refused(cpu):
    for name, text in ("x", "id,x\nann,0\nbob,5\ncy,1\n"), ("g", "id,g\nbob,1\nann,2\ncy,1\n"):
        (cpu.folder / f"{name}.csv").write_text(text)
        cpu.run("import", f"{name}.csv", "-o", f"{name}.h5")
    job = ["pairwise", "x.h5", "--top", 1, "--exclude-same", "g.h5"]
    assert "names do not match" in cpu.refuse(*job, "-o", "out.h5")
    assert cpu.compute(*job, "--by-position").indices.tolist() == [[1], [2], [1]]


def test_the_groups_count_as_an_input(cpu):
    groups = cpu.save(np.arange(3))
    job = ["pairwise", np.eye(3), "--top", 1, "--exclude-same", groups]
    assert "is an input" in cpu.refuse(*job, "--rows", "0:1", "--force", "-o", groups.split(":")[0])


THREE = np.arange(3)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--top", 1, "--exclude-same", np.arange(4)], 1, "has 4 values, but"),
        (["--top", 1, "--exclude-same", np.eye(3)], 1, "must be a vector"),
        (["--top", 1, "--exclude-same", np.array([1, 2.5, 3])], 1, "2.5 for row 1"),
        (["--top", 1, "--exclude-same", np.array([1, 2, np.nan])], 1, "nan for row 2"),
        (["--exclude-same", THREE], 2, "/D holds them all"),
        (["--condensed", "--exclude-same", THREE], 2, "--condensed holds them all"),
        (["--where", "i < j", "--exclude-same", THREE], 2, "is for distances"),
        (["--top", 1, "--exclude-same-b", THREE], 2, "needs a second operand"),
        ([np.eye(3), "--top", 1, "--exclude-same", THREE], 2, "add --exclude-same-b"),
        ([np.eye(3), "--top", 1, "--exclude-same-b", THREE], 2, "add --exclude-same for"),
        (
            [np.eye(2, 3), "--top", 1, "--exclude-same", THREE, "--exclude-same-b", THREE],
            1,
            "has 2 rows",
        ),
    ],
)
def test_a_bad_request_names_the_cause(cpu, words, status, cause):
    assert cause in cpu.refuse("pairwise", np.eye(3), *words, "-o", "out.h5", status=status)
