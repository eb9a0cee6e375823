"""The values of kinship, against the textbook, PLINK 2 and published answers."""

import h5py
import numpy as np
import pytest
from genotypes import assert_relationships, cohort, plink, relationships, write_bed
from reference import assert_same_bits

KERNELS = ["blas", "int8"]
nan = np.nan


def counts_of(rb):
    return rb.load("out.h5", "N")


@pytest.mark.parametrize(("copies", "ranks"), [(1, 1), (1, 2), (1, 3), (1, 4), (100, 1)])
@pytest.mark.on_gpu(ranks=[1, 3])
def test_small_cases(rb, copies, ranks):
    calls = np.tile([[0, 2], [2, nan], [1, 0]], (copies, 1))
    want = np.tile([[2, -2, -1], [-2, 2, 0], [-1, 0, 1]], (copies, copies))
    assert np.array_equal(rb.compute("kinship", calls, ranks=ranks).values, want)

    result = rb.compute("kinship", np.tile([[0, nan], [nan, 2], [2, 0]], (copies, 1)), ranks=ranks)
    assert counts_of(rb)[:2, :3].tolist() == [[1, 0, 1], [0, 1, 1]]
    assert np.array_equal(np.isnan(result.values), counts_of(rb) == 0)
    assert result.stderr.count("warning: samples 0 and 1 have no variant") == 1


@pytest.mark.parametrize("seed", range(48))
@pytest.mark.on_gpu(seed=range(24))
@pytest.mark.sweep
def test_any_plan_keeps_the_bound(rb, seed):
    rng = np.random.default_rng(seed)
    samples, variants = int(rng.integers(20, 330)), int(rng.choice([40, 300, 1500]))
    calls = cohort(rng, samples, variants, rng.choice([0, 0.02, 0.5]))
    method, maf = rng.choice(["gcta", "gcta", "vanraden"]), rng.choice([0, 0, 0.05])
    first = int(rng.integers(1, samples)) if seed % 4 == 0 else 0
    operand = {
        0: lambda: [write_bed(rb.folder, "g", calls)],
        1: lambda: [
            rb.save(np.nan_to_num(calls, nan=-9).astype("i1"), chunks=(7, 33), compression="gzip")
        ],
        2: lambda: [rb.save(calls.T.astype("f4")), "--transpose"],
    }[seed % 3]()
    kernel = KERNELS[seed % 8 != 0 if rb.backend == "cuda" else seed % 2]
    options = ["--method", method, "--maf", maf, "--rows", f"{first}:", "--kernel", kernel]
    options += ["--memory", rng.choice(["1G", "600K"]), "--split", rng.choice(["rows", "inner"])]
    options += ["--dtype", rng.choice(["f64", "f64", "f32"])]
    result = rb.compute("kinship", *operand, *options, ranks=int(rng.choice([1, 1, 2, 3])))
    assert_relationships(result.values, calls, slice(first, None), method=method, maf=maf)
    assert result.report["kernel"] == kernel
    if first == 0:
        assert_same_bits(result.values, result.values.T)
    if method == "gcta":
        assert_same_bits(counts_of(rb), relationships(calls, maf=maf)[2][first:].astype("i4"))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("missing", [0, 0.01])
def test_singletons_in_a_large_cohort(rb, rng, kernel, missing):
    """Weights span four powers of ten, and most pairs' terms are tiny beside the largest."""
    calls = np.full((30000, 40), 2.0)
    calls[rng.integers(0, 60, 38), np.arange(38)] = rng.integers(0, 2, 38)
    calls[:, 38:] = rng.integers(0, 3, (30000, 2))
    calls[60:][rng.random((29940, 40)) < missing] = nan
    for part in (calls, calls[:, :38]):
        operand = write_bed(rb.folder, "g", part)
        got = rb.compute("kinship", operand, "--rows", ":60", "--kernel", kernel).values[:, :60]
        mean = np.nanmean((2 - part).astype(np.longdouble), axis=0)
        minor = np.where(mean > 1, part[:60], 2 - part[:60])
        mean = np.minimum(mean, 2 - mean)
        weights, k = 1 / (mean * (1 - mean / 2)), part.shape[1]
        want, size = (
            ((minor + sign * mean) * weights) @ (minor + sign * mean).T / k for sign in (-1, 1)
        )
        assert (np.abs(got - want) <= (k + 8) * 2.0**-53 * size).all()


@pytest.mark.parametrize("samples", [52, 53, 150, 203])
def test_against_plink(rb, rng, samples):
    operand = write_bed(rb.folder, "g", cohort(rng, samples, 2000))
    for option in (["--make-rel", "square", "bin"], ["--make-grm-bin"]):
        plink(rb.folder, "--bfile", "g", "--mac", 1, *option, "--out", "plink")
    values = rb.compute("kinship", operand, ranks=1 + samples % 3).values
    want = np.fromfile(rb.folder / "plink.rel.bin").reshape(samples, samples)
    np.testing.assert_allclose(values, want, rtol=0, atol=1e-12, equal_nan=False)

    rb.run("export", "out.h5", "--format", "gcta", "-o", "ours")
    for ending in ("id", "N.bin"):
        assert (rb.folder / f"ours.grm.{ending}").read_bytes() == (
            rb.folder / f"plink.grm.{ending}"
        ).read_bytes()
    ours, theirs = (np.fromfile(rb.folder / f"{stem}.grm.bin", "<f4") for stem in ("ours", "plink"))
    np.testing.assert_allclose(ours, theirs, rtol=2**-23, atol=1e-12, equal_nan=False)


def test_published_pine_matrix(rb, public_data):
    folder = public_data / "genotypes"
    calls = np.genfromtxt(folder / "pine_snps_100_500.csv", delimiter=",", skip_header=1)[:, 1:]
    values = rb.compute("kinship", calls, "--method", "vanraden").values
    published = np.loadtxt(folder / "pine_snps_100_500_A_matrix.txt")
    np.testing.assert_allclose(values, published, rtol=0, atol=1e-13, equal_nan=False)


def test_a_real_file_with_a_variant_that_has_no_calls(rb, public_data):
    result = rb.compute("kinship", public_data / "genotypes/pandasplink_chr11.bed")
    assert "using 14 samples" in result.stderr
    assert "1 with no calls" in result.stderr
    assert np.isfinite(result.values).all()


def test_a_file_for_each_chromosome(rb, rng):
    calls = cohort(rng, 61, 900)
    merged = rb.compute("kinship", write_bed(rb.folder, "all", calls))
    counts = counts_of(rb)
    parts = [
        write_bed(rb.folder, f"c{n}", part, [n + 1] * part.shape[1])
        for n, part in enumerate(np.split(calls[:, :700], [1, 1, 333], 1))
    ]
    result = rb.compute("kinship", *parts, calls[:, 700:])
    assert_same_bits(result.values, merged.values)
    assert_same_bits(counts_of(rb), counts)


@pytest.mark.parametrize(
    ("ranks", "memory", "first", "missing"),
    [(1, "1G", 0, 0), (3, "500K", 0, 0.02), (2, "1M", 77, 0.02)],
)
def test_above(rb, rng, ranks, memory, first, missing):
    calls = cohort(rng, 301, 800, missing)
    calls[200], calls[300, :400] = calls[90], calls[100, :400]
    options = ["--above", 0.1, "--memory", memory, *(["--rows", f"{first}:"] if first else [])]
    result = rb.compute("kinship", write_bed(rb.folder, "g", calls), *options, ranks=ranks)
    want = relationships(calls)[0].astype(float)
    pairs = np.argwhere(np.triu(want >= 0.1, 1))
    assert np.array_equal(result.indices, pairs[pairs[:, 0] >= first])
    assert {(90, 200), (100, 300)} <= set(map(tuple, result.indices.tolist()))
    np.testing.assert_allclose(result.values, want[tuple(result.indices.T)], rtol=1e-12)
    np.testing.assert_allclose(rb.load("out.h5", "diagonal"), np.diag(want)[first:], rtol=1e-12)
    if first:
        assert "--rows" in rb.refuse("export", "out.h5", "--format", "gcta", "-o", "sparse")
        return
    rb.run("export", "out.h5", "--format", "gcta", "-o", "sparse")
    i, j, value = np.loadtxt(rb.folder / "sparse.grm.sp").T
    assert np.array_equal(
        np.stack([j, i], 1), np.vstack([np.repeat(np.arange(301), 2).reshape(-1, 2), pairs])
    )
    assert np.array_equal(value, np.concatenate([rb.load("out.h5", "diagonal"), result.values]))


@pytest.mark.parametrize("mode", [[], ["--above", "-9"]], ids=str)
@pytest.mark.parametrize("fault", ["zeros", "shifted"])
def test_verify_notices_a_spoilt_matrix(cpu, rng, mode, fault):
    launch = {"shim": "faults", "env": {"FAULT": fault}}
    options = [*mode, "--backend", "cpu", "--verify", "-o", "out.h5"]
    assert "--verify failed" in cpu.refuse(
        "kinship", cohort(rng, 60, 99), *options, status=3, **launch
    )


G = np.array([[0, 2], [2, 1], [1, 0]])
KINSHIP_OF_G = [[2, -1, -1], [-1, 1, 0], [-1, 0, 1]]


def test_minus_one_may_be_a_call_or_a_gap(cpu):
    for operands in ([G - 1], [G, G - 1]):
        assert "--coding -101" in cpu.refuse("kinship", *operands, "-o", "v.h5", ranks=2)
    assert cpu.compute("kinship", G - 1, "--coding", "-101").values.tolist() == KINSHIP_OF_G
    gaps = cpu.compute("kinship", G - 1, "--coding", "012").values
    assert_relationships(gaps, np.where(G == 0, nan, G - 1))


def test_one_rank_s_2_settles_the_coding_for_all(cpu, rng):
    calls = rng.integers(-1, 2, (9, 3000))
    calls[4, -1] = 2
    result = cpu.compute("kinship", calls, "--memory", "300K", ranks=2)
    assert_relationships(result.values, np.where(calls < 0, nan, calls))


@pytest.mark.parametrize("gap", [nan, -9])
def test_rrblup_s_coding_beside_a_bed(rb, rng, gap):
    calls = cohort(rng, 40, 300)
    coded = np.nan_to_num(calls[:, 100:] - 1, nan=gap)
    bed = write_bed(rb.folder, "g", calls[:, :100])
    assert_relationships(rb.compute("kinship", bed, coded, "--coding", "-101").values, calls)


@pytest.mark.parametrize("value", [2, -0.5])
def test_what_rrblup_s_coding_does_not_hold(cpu, value):
    calls = np.where(G == 2, value, G - 1)
    assert f"holds {value}" in cpu.refuse("kinship", calls, "--coding", "-101", "-o", "v.h5")


@pytest.mark.parametrize("twice", ["a.bed a.bed", "a.bed link.bed", "b.bed a.bed all.bed"])
def test_a_variant_in_two_files(cpu, rng, twice):
    calls = rng.integers(0, 3, (9, 8))
    write_bed(cpu.folder, "a", calls[:, :5])
    write_bed(cpu.folder, "b", calls[:, 5:], [2] * 3, first=5)
    write_bed(cpu.folder, "all", calls, ["chr1"] * 5 + ["chr2"] * 3)
    merged = cpu.folder / "all.bim"
    merged.write_text(merged.read_text().replace("v", "rs").replace("A\tC", "C\tA"))
    for ending in ("bed", "bim", "fam"):
        (cpu.folder / f"link.{ending}").symlink_to(f"a.{ending}")
    message = cpu.refuse("kinship", *twice.split(), "-o", "v.h5", ranks=2)
    assert f"is in both a.bed and {twice.split()[-1]}, and would count twice" in message


def test_variants_that_only_look_alike(cpu, rng):
    """Two alleles at one site, pieces of one chromosome, and files with made-up positions."""
    calls = rng.integers(0, 3, (9, 12))
    beds = [
        write_bed(cpu.folder, stem, part, first=first)
        for stem, part, first in zip("abc", np.split(calls, 3, 1), [0, 3, 7], strict=True)
    ]
    assert "--by-position" in cpu.refuse("kinship", *beds, "-o", "v.h5")
    assert_relationships(cpu.compute("kinship", *beds, "--by-position").values, calls)
    (cpu.folder / "b.bim").write_text((cpu.folder / "b.bim").read_text().replace("C", "T"))
    assert_relationships(cpu.compute("kinship", *beds).values, calls)


def test_a_dataset_twice(cpu, rng):
    calls = rng.integers(0, 3, (9, 30))
    for twin in (calls, calls.astype("f4"), write_bed(cpu.folder, "g", calls)):
        assert "hold the same calls" in cpu.refuse("kinship", calls, twin, "-o", "v.h5", ranks=2)
    same_counts = cpu.compute("kinship", calls, calls[::-1])
    assert_relationships(same_counts.values, np.hstack([calls, calls[::-1]]))


@pytest.mark.parametrize(("prefix", "is_repeated"), [("rs", True), ("V", False), ("", False)])
def test_datasets_that_name_their_variants(cpu, rng, prefix, is_repeated):
    calls = rng.integers(0, 3, (9, 8))
    for name, part in zip(["a.h5", "b.h5"], np.split(calls, [5], 1), strict=True):
        with h5py.File(cpu.folder / name, "w") as file:
            file["G"], file["col_names"] = part, [f"{prefix}{j + 1}" for j in range(part.shape[1])]
    if is_repeated:
        assert "'rs1' is in both" in cpu.refuse("kinship", "a.h5", "b.h5", "-o", "v.h5")
    else:
        assert_relationships(cpu.compute("kinship", "a.h5", "b.h5").values, calls)


@pytest.mark.parametrize("mode", [[], ["--above", "-9"]], ids=str)
@pytest.mark.parametrize("sample", [0, 2])
def test_no_nan_is_exported_for_gcta(cpu, mode, sample):
    calls = np.insert(G.astype(float), sample, nan, axis=0)
    cpu.compute("kinship", write_bed(cpu.folder, "g", calls), *mode)
    message = cpu.refuse("export", "out.h5", "--format", "gcta", "-o", "grm")
    assert f"sample {sample} ('é{sample}') has no calls" in message


def test_no_export_of_a_pair_that_shares_no_call(cpu):
    cpu.compute("kinship", np.array([[0, nan], [nan, 2], [2, 0]]))
    message = cpu.refuse("export", "out.h5", "--format", "gcta", "-o", "grm")
    assert "sample 1 shares no call with sample 0" in message


@pytest.mark.parametrize("kind", ["bed", "dataset"])
def test_verify_counts_the_alleles_itself(cpu, rng, kind):
    """Only the census is misled, so the result agrees with the job's own frequencies."""
    calls = rng.integers(1, 3, (32, 64)).astype("i1")
    calls[0] = 1
    operand = write_bed(cpu.folder, "g", calls) if kind == "bed" else cpu.save(calls)
    launch = {"shim": "faults", "env": {"FAULT": "first-long-read"}}
    options = ["--threads", 1, "--backend", "cpu", "--verify", "-o", "out.h5"]
    message = cpu.refuse("kinship", operand, *options, status=3, **launch)
    assert "was given the allele frequency" in message
