"""Principal components of numbers, against NumPy's SVD."""

import json
import re
import signal

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import pytest
from components import SPECTRA, assert_components, pca, with_spectrum, z_of
from long_jobs import KILLED, leftovers, striking
from safetensors.numpy import save_file

SOLVERS = ["dense", "krylov"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(900, 150), (70, 1300)])
@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.on_gpu(spectrum=["steep", "flat", "low rank"])
@pytest.mark.sweep
def test_any_spectrum(rb, rng, spectrum, shape, solver):
    x = with_spectrum(rng, *shape, spectrum) + rng.normal(size=shape[1])
    got = pca(rb, x, "--components", 12, "--solver", solver)
    assert_components(got, x, 12)
    assert got.report["solver"] == solver
    assert got.report["residual"] <= 1e-6


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_vectors_are_numpys(rb, rng, solver):
    x = with_spectrum(rng, 300, 200)
    got = pca(rb, x, "--components", 5, "--solver", solver, "--tolerance", 1e-11)
    left, singular, right = np.linalg.svd(x - x.mean(axis=0))
    signs = np.sign(left[np.abs(left[:, :5]).argmax(axis=0), range(5)])
    np.testing.assert_allclose(got.vectors, left[:, :5] * signs, atol=1e-9)
    np.testing.assert_allclose(got.loadings, right[:5].T * signs, atol=1e-9)
    np.testing.assert_allclose(got.values, singular[:5] ** 2 / 299, rtol=1e-12)


def any_layout(rb, rng, x):
    """The operand and options for some way to store x."""
    kind = rng.choice(["plain", "transposed", "chunked", "fortran", "shards"])
    if kind == "fortran":
        np.save(rb.folder / "x.npy", np.asfortranarray(x))
        return ["x.npy"]
    if kind == "shards":
        for at, part in enumerate(np.array_split(x, 3)):
            np.save(rb.folder / f"part{at}.npy", part)
        return ["part*.npy"]
    if kind == "chunked":
        chunks = tuple(int(rng.integers(1, min(side, 30) + 1)) for side in x.shape)
        return [rb.save(x, chunks=chunks, compression="gzip")]
    return [rb.save(x.T), "--transpose"] if kind == "transposed" else [rb.save(x)]


@pytest.mark.parametrize("seed", range(36))
@pytest.mark.on_gpu(seed=range(0, 36, 5))
@pytest.mark.sweep
def test_any_data_on_any_ranks(rb, seed):
    rng = np.random.default_rng(seed)
    rows, cols = (int(np.exp(rng.uniform(np.log(least), np.log(700)))) for least in (2, 1))
    x = with_spectrum(rng, rows, cols, rng.choice(list(SPECTRA)))
    x = x * 100 + rng.choice([0, 300]) * rng.normal(size=cols)
    x = x.astype(rng.choice(["f8", "f8", "f4", "f2", "i2"]))
    x[:, rng.random(cols) < 0.1] = 7
    standardize, options = rng.random() < 0.4, []
    if x.dtype.kind == "f":
        x[:, 1:][:, rng.random(cols - 1) < 0.15] = np.nan
        if rng.random() < 0.4:
            x[1:][rng.random((rows - 1, cols)) < 0.1] = np.nan
            options.append("--impute")
    most = min(rows, (~np.isnan(x).all(axis=0)).sum())
    count = most if most < 20 and rng.random() < 0.5 else rng.integers(1, min(most, 20) + 1)
    tolerance = rng.choice([1e-3, 1e-6, 1e-11])
    options += ["--components", count, "--tolerance", tolerance, *["--standardize"] * standardize]
    options += ["--solver", SOLVERS[seed % 2], "--dtype", rng.choice(["f64", "f64", "f32"])]
    options += any_layout(rb, rng, x)
    if rng.random() < 0.6:
        said = rb.refuse("pca", *options, "-o", "out.h5", "--memory", "1K", "--backend", rb.backend)
        options += ["--memory", re.search(r"--memory (\d+K)", said)[1]]
    got = pca(rb, *options, ranks=seed // 2 % 6 + 1)
    assert_components(got, x, count, tolerance, standardize=standardize)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("offset", "size"), [(1e8, 1), (0, 1e140), (0, 1e-140)])
def test_data_far_from_the_origin_or_from_one(rb, rng, offset, size, solver):
    x = (rng.normal(size=(200, 60)) + offset) * size
    assert_components(pca(rb, x, "--components", 3, "--solver", solver, ranks=2), x, 3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(6, 6), (40, 5), (5, 90)])
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.on_gpu(shape=[(5, 90)])
def test_components_beyond_the_rank_are_zero_and_orthonormal(rb, rng, rank, shape, solver):
    x = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1])) + 0.1
    if shape[1] > 6:
        x[:, [0, 2]] = np.nan
    got = pca(rb, x, "--components", 5, "--solver", solver, ranks=1 + rank)
    assert_components(got, x, 5)
    assert (got.values > 0).sum() == rank
    assert f"the last {5 - rank} components have no variance" in got.stderr


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(600, 200), (150, 1400)])
@pytest.mark.parametrize("span", [3e3, 3e7, 3e10])
@pytest.mark.on_gpu(span=[3e7])
def test_a_column_of_timestamps_leaves_the_others_their_components(rb, rng, span, shape, solver):
    x = rng.normal(size=shape) + rng.normal(size=(shape[0], 3)) @ rng.normal(0, 0.3, (3, shape[1]))
    x[:, 7] = 1.7e9 + rng.uniform(0, span, shape[0])
    got = pca(rb, x, "--components", 5, "--solver", solver, ranks=2)
    assert_components(got, x, 5)
    left, singular, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(got.values, singular[:5] ** 2 / (shape[0] - 1), rtol=1e-5)
    assert (np.abs((got.vectors * left[:, :5]).sum(axis=0))[:4] > 1 - 1e-6).all()


@pytest.mark.parametrize(
    ("shape", "dtype", "transposed", "shim"),
    [
        ((9001, 1301), "f4", False, None),
        ((1301, 9001), "f8", True, None),
        ((701, 20003), "f2", False, None),
        ((20003, 701), ml_dtypes.bfloat16, True, None),
        ((3001, 701), "f4", False, "older_gpu"),
    ],
)
def test_products_with_many_blocks_on_the_gpu(gpu, rng, shape, dtype, transposed, shim):
    x = (100 * with_spectrum(rng, *shape) + rng.normal(size=shape[1])).astype(dtype)
    save_file({"x": np.ascontiguousarray(x.T if transposed else x)}, gpu.folder / "x.safetensors")
    options = ["--components", 23, "--solver", "krylov", *["--transpose"] * transposed]
    first, again = (pca(gpu, "x.safetensors", *options, shim=shim) for _ in range(2))
    assert_components(first, x.astype("f8"), 23)
    np.testing.assert_array_equal(first.vectors, again.vectors)


def test_a_large_eigenproblem_goes_to_cusolver(gpu, rng):
    x = rng.normal(size=(3100, 3000))
    job = [gpu.save(x), "--components", 5, "--solver", "dense"]
    assert "cuSOLVER" in gpu.run("pca", *job, "--threads", 2, "--dry-run").stdout
    got = pca(gpu, *job)
    assert_components(got, x, 5)
    assert "LAPACK" not in got.stderr


def test_standardizing_does_not_magnify_rounding(cpu, rng):
    x = rng.normal(size=(100, 30))
    x[:, :10] = np.where(rng.random((100, 1)) < 0.5, 0.3, 0.1 + 0.2)
    got = pca(cpu, x, "--components", 2, "--standardize")
    assert (got.scale[:10] == 1).all()
    want = np.linalg.eigvalsh(np.corrcoef(x[:, 10:].T))[::-1][:2]
    np.testing.assert_allclose(got.values, want, rtol=1e-12)


def test_the_planner_solves_a_short_side_in_one_pass(cpu):
    def plan(shape, *options):
        options = ["--components", 10, "--dry-run", "--card", "h100", *options]
        return cpu.run("pca", f"shape:{shape}:f32", *options).stdout

    assert "dense, on a matrix with a side of 768" in plan("1000000x768")
    assert "dense, on a matrix with a side of 500" in plan("500x10000000")
    assert re.search("krylov.*read once", plan("100000x50000"), re.DOTALL)
    one, many = plan("1000000x100000", "--ranks", "1,16").split("16 ranks")
    assert "read in each pass" in one
    assert "read once" in many


def test_the_input_is_held_where_it_fits_and_streams_where_it_does_not(rb, rng):
    x = with_spectrum(rng, 3000, 200).astype("f4")
    options = [rb.save(x), "--components", 2, "--solver", "krylov", "--memory"]
    held, shared = pca(rb, *options, "100M"), pca(rb, *options, "2M", ranks=3)
    assert held.report["bytes"]["read"] == shared.report["bytes"]["read"] == x.nbytes
    streamed = pca(rb, *options, "1M")
    assert streamed.report["bytes"]["read"] > streamed.report["iterations"] * x.nbytes
    (own,) = streamed.report["per_rank"]
    assert max(own["peak_host_bytes"], own["peak_device_bytes"]) <= 2**20
    for got in held, shared, streamed:
        assert_components(got, x, 2)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGUSR1])
@pytest.mark.parametrize(("before", "after"), [(1, 3), (2, 1)])
@pytest.mark.on_gpu(before=[1])
def test_an_interrupted_iteration_goes_on_where_it_was(rb, rng, ending, before, after):
    x = rng.normal(size=(1500, 300))
    job = [rb.save(x), "--components", 4, "--solver", "krylov"]
    whole = pca(rb, *job, "--memory", "1M", out="whole.h5").report
    command = ["pca", *job, "--memory", "1M", "-o", "out.h5", "--backend", rb.backend, "--resume"]
    for _ in range(2):
        launch = striking("journaled", whole["iterations"] // 3, ending)
        status = KILLED if ending == signal.SIGKILL else 75
        rb.run(*command, "--checkpoint", 0, status=status, ranks=before, **launch)
        assert not (rb.folder / "out.h5").exists()
    got = pca(rb, *job, "--resume", ranks=after)
    assert_components(got, x, 4)
    assert got.report["flops"] <= 0.6 * whole["flops"]
    assert leftovers(rb) == []
    assert "nothing to do" in rb.run(*command).stderr


@pytest.mark.parametrize(("solver", "percent"), [("krylov", 70), ("krylov", 98), ("dense", 85)])
def test_a_stop_saves_the_work_before_any_checkpoint_is_due(cpu, rng, solver, percent):
    """The later two come when the solver has finished."""
    x = rng.normal(size=(4000, 120))
    x[:, 0] *= 1e5  # for a second stage
    job = ["pca", cpu.save(x), "--components", 4, "--solver", solver, "--memory", "1M"]
    job += ["-o", "out.h5", "--backend", "cpu", "--threads", 1, "--report", "report.json"]
    said = cpu.run(*job, shim="strike", env={"LOGS_ORDER": 1}).stderr
    assert solver == "dense" or re.search(r"after 1 iteration the residual is \d", said)
    whole = json.loads((cpu.folder / "report.json").read_text())
    launch = striking("any", len(cpu.shim_log()) * percent // 100, signal.SIGUSR1)
    (cpu.folder / "out.h5").unlink()
    cpu.run(*job, status=75, **launch)
    got = pca(cpu, *job[1:], "--resume")
    assert got.report["flops"] <= (0.5 if percent == 70 else 0.1) * whole["flops"]
    assert_components(got, x, 4)


def test_each_dataset_has_the_names_of_its_own_rows(cpu, rng):
    x = rng.normal(size=(3, 3))
    lines = [",".join([f"s{at}", *map(str, row)]) for at, row in enumerate(x)]
    (cpu.folder / "x.csv").write_text("\n".join(["id,a,b,c", *lines]))
    cpu.run("import", "x.csv", "-o", "x.h5")
    pca(cpu, "x.h5", "--components", 3)

    def first_cells(dataset):
        printed = cpu.run("export", f"out.h5:/{dataset}", "-o", "-").stdout.replace('"', "")
        return [line.split(",")[0] for line in printed.splitlines()][-3:], printed

    assert first_cells("vectors")[0] == ["s0", "s1", "s2"]
    assert "a,b,c" not in first_cells("vectors")[1]
    assert first_cells("loadings")[0] == first_cells("mean")[0] == ["a", "b", "c"]
    assert "s0" not in first_cells("values")[1]


@pytest.mark.parametrize("ranks", [1, 3])
def test_new_rows_land_on_the_models_scale(rb, rng, ranks):
    x = with_spectrum(rng, 500, 40) * rng.uniform(1, 9, 40) + 5
    x[:, 3] = np.nan
    old, new = x[:400], x[400:].copy()
    model = pca(rb, old, "--components", 6, "--standardize", out="model.h5")
    same = pca(rb, old, "--project", "model.h5", ranks=ranks)
    np.testing.assert_allclose(same.vectors, model.vectors, atol=1e-12)
    assert not hasattr(same, "values")

    new[:, 3], new[5, 8] = np.inf, np.nan  # the model has left the first out
    assert "--impute" in rb.refuse("pca", new, "--project", "model.h5", "-o", "new.h5")
    got = pca(rb, new.T, "--transpose", "--impute", "--project", "model.h5", ranks=ranks)
    want = z_of(new, model.mean, model.scale) @ np.nan_to_num(model.loadings)
    np.testing.assert_allclose(got.vectors, want / np.sqrt(model.values * 399), atol=1e-12)


def test_a_projection_on_a_component_of_value_zero_is_zero(cpu, rng):
    pca(cpu, with_spectrum(rng, 30, 8, "low rank"), "--components", 4, out="model.h5")
    got = pca(cpu, rng.normal(size=(1, 8)), "--project", "model.h5")
    assert (got.vectors != 0).tolist() == [[True, True, True, False]]


def test_a_model_that_does_not_fit_is_refused(cpu, rng):
    def named(*names):
        operand = cpu.save(rng.normal(size=(9, len(names))))
        with h5py.File(cpu.folder / operand.split(":")[0], "a") as file:
            file["col_names"] = names
        return operand

    def refusal(x, model="model.h5", out="new.h5"):
        return cpu.refuse("pca", x, "--project", model, "-o", out, "--force")

    pca(cpu, named("a", "b", "c"), "--components", 2, out="model.h5")
    assert "has 2 columns, but the model model.h5 has 3" in refusal(named("a", "b"))
    assert "--transpose" in refusal(np.ones((3, 5)))
    assert re.search("column 1 of .* is 'c', but .* is 'b'", refusal(named("a", "c", "b")))
    pca(cpu, named("x", "y", "z"), "--project", "model.h5", "--by-position")
    assert "out.h5 is no model" in refusal(named("a", "b", "c"), "out.h5")
    assert "in1.h5 is no model" in refusal(named("a", "b", "c"), "in1.h5")
    assert "would replace the model" in refusal(named("a", "b", "c"), out="model.h5")
    with h5py.File(cpu.folder / "model.h5", "a") as file:
        file["loadings"][1, 1] = np.nan
    assert "do not fit together" in refusal(named("a", "b", "c"))


def test_a_field_on_another_grid_is_refused(cpu, rng):
    def field(name, **coordinates):
        with netCDF4.Dataset(cpu.folder / name, "w") as file:
            for axis, values in {"time": range(9), **coordinates}.items():
                file.createDimension(axis, len(values))
                file.createVariable(axis, "f8", axis)[:] = values
            sea = file.createVariable("sst", "f4", ("time", *coordinates))
            sea[:] = rng.normal(size=sea.shape)
        return [f"{name}:/sst", "--flatten"]

    lat, lon, projecting = [-60, 0, 60], [0, 90, 180, 270], ["--project", "model.h5"]
    pca(cpu, *field("a.nc", lat=lat, lon=lon), "--components", 2, out="model.h5")
    pca(cpu, *field("b.nc", lat=lat, lon=lon), *projecting)
    flipped, swapped = field("c.nc", lat=lat[::-1], lon=lon), field("d.nc", lon=lon, lat=lat)
    assert "from -60 to 60" in cpu.refuse("pca", *flipped, *projecting, "-o", "new.h5")
    assert "grids do not match" in cpu.refuse("pca", *swapped, *projecting, "-o", "new.h5")
    pca(cpu, *flipped, *projecting, "--by-position")


def spoilt(rng, *changes):
    x = rng.normal(size=(30, 8))
    for place, value in changes:
        x[place] = value
    return x


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ([((20, 5), -np.inf)], [], "column 5 of .* holds infinity"),
        ([((20, 5), np.inf), ((3, 5), np.nan)], ["--impute"], "column 5 of .* holds infinity"),
        ([((20, 5), np.nan)], [], "column 5 of .* NaN for 1 of its 30 values; add --impute"),
        ([((20, 5), np.nan)], ["--transpose"], "row 20 of .* NaN"),
        ([(np.s_[:, 1:], np.nan)], [], "only 1 column of .* holds any value"),
        ([((20, 5), 1e200)], [], "column 5 of .* varies too much"),
        ([(np.s_[:, 5], 0), ((1, 5), 1e-200)], ["--standardize"], "column 5 of .* too little"),
        ([], ["--components", 9], "--components can be at most 8"),
        ([], ["--tolerance", 1e-20, "--solver", "dense"], "do not converge"),
        ([], ["--tolerance", 1e-20, "--solver", "krylov"], "do not converge"),
    ],
)
@pytest.mark.on_gpu(options=[[]])
def test_data_without_components_is_refused(rb, rng, changes, options, cause):
    options = ["--components", 2, *options, "-o", "out.h5", "--backend", rb.backend]
    assert re.search(cause, rb.refuse("pca", spoilt(rng, *changes), *options, ranks=2))


def test_an_iteration_that_stalls_fails(cpu, rng):
    options = ["--components", 2, "--tolerance", 1e-19, "--solver", "krylov", "-o", "out.h5"]
    said = cpu.refuse("pca", rng.normal(size=(90, 300)), *options)
    assert re.search(r"do not converge: the residual stays at .* after \d{3} iterations", said)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "needs --components"),
        (["--components", 2, "--rows", "0:5"], "takes no --rows"),
        (["--components", 2, "--grid", "1x1"], "takes no --grid"),
        (["--components", 2, "--dtype", "c64"], "takes no --dtype"),
        (["--components", 2, "--tolerance", 0], "between 0 and 1"),
        (["--components", 2, "--maf", 0.1], "--maf is for genotypes"),
        (["--components", 2, "--genotypes", "--standardize"], "leave out --standardize"),
        (["--components", 2, "--project", "model.h5"], "takes no --components"),
        (["--project", "model.h5", "--chr", 1], "takes no --chr"),
    ],
)
def test_options_that_do_not_go_together(cpu, options, cause):
    assert cause in cpu.refuse("pca", np.eye(9), *options, "-o", "out.h5", status=2)


@pytest.mark.parametrize("shape", [(1, 5), (0, 5)])
def test_too_few_samples(cpu, shape):
    assert "too few" in cpu.refuse("pca", np.ones(shape), "--components", 1, "-o", "out.h5")


@pytest.mark.parametrize(("fault", "cause"), [("read-error", "in1.h5"), ("full-disk", "space")])
def test_a_failure_on_one_rank_ends_all_with_one_message(cpu, rng, fault, cause):
    launch = {"shim": "faults", "env": {"FAULT": fault, "FAULT_RANK": 1, "FAULT_IN_MAIN": 1}}
    job = ["pca", rng.normal(size=(300, 40)), "--components", 2, "--solver", "krylov"]
    assert cause in cpu.refuse(*job, "-o", "out.h5", ranks=3, **launch)
