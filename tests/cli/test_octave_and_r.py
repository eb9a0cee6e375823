"""Files from Octave and R. Each is checked as the real program writes it, where that is installed,
and as h5py rebuilds its layout."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
from reading import check, refusal

M = np.array([[1, 2, 3], [4, 5, 6]])
WITH_NA = np.array([[1, np.nan], [3, 4], [5, 6]])  # R's 2x3, as it is stored
LOGICAL = np.array([[0, np.nan], [1, 1], [1, 1]])
R_MATRIX = 'm <- matrix(c(1L, NA, 3:6), 2, dimnames = list(c("a", "b"), c("x", "y", "z")));'


def run(folder, program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run(
        [program, *arguments], cwd=folder, capture_output=True, text=True, timeout=240, check=False
    )
    if done.returncode == 77:
        pytest.skip("an R package is not installed")
    assert done.returncode == 0, done.stderr


def run_r(folder, packages, script):
    loading = "".join(f"if (!require({name})) quit(status = 77);" for name in packages)
    run(folder, "Rscript", "-e", loading + R_MATRIX + script)


def octave_itself(folder):
    script = """m = [1 2 3; 4 5 6]; f = single(m); i = int16(m); l = m > 2; d = 2 * eye(2);
        r = 1:3; spelt = [r]; s = 3.5; t = "text"; e = zeros(0, 3); sp = sparse(m); st.m = m;
        save -hdf5 all.h5; save -hdf5 one.h5 m t s e; small = [1 2]; save -hdf5 sp.h5 sp small"""
    run(folder, "octave", "--no-init-file", "--no-history", "--eval", script)


def add_variable(parent, name, kind, value):
    group = parent.create_group(name)
    group.attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    group["type"] = np.bytes_(kind)
    if isinstance(value, dict):
        group.create_group("value").update(value)
    else:
        group["value"] = np.transpose(value)
    return group


def octave_rebuilt(folder):
    ends = np.array((1, 3, 1), [("base", "f8"), ("limit", "f8"), ("increment", "f8")])
    sparse = {"nr": 2, "nc": 3, "nz": 1, "cidx": [[0], [1], [1], [1]], "ridx": [[0]]}
    variables = {
        "m": ("matrix", M.astype("f8")),
        "f": ("float matrix", M.astype("f4")),
        "i": ("int16 matrix", M.astype("i2")),
        "l": ("bool matrix", (M > 2).astype("u1")),
        "d": ("matrix", 2 * np.eye(2)),
        "r": ("double_range", ends),
        "spelt": ("matrix", [[1.0, 2, 3]]),
        "s": ("scalar", 3.5),
        "t": ("string", np.int8([list(b"text")])),
        "e": ("matrix", [0, 3]),
        "sp": ("sparse matrix", sparse | {"data": [[1.0]]}),
        "st": ("scalar struct", {}),
        "small": ("matrix", [[1.0, 2]]),
    }
    for path, names in {"all.h5": variables, "one.h5": "mtse", "sp.h5": ["sp", "small"]}.items():
        with h5py.File(folder / path, "w") as file:
            for name in names:
                add_variable(file, name, *variables[name])
            if "e" in file:
                file["e"].attrs["OCTAVE_EMPTY_MATRIX"] = np.uint8(1)
            if "st" in file:
                add_variable(file["st/value"], "m", *variables["m"])


@pytest.mark.parametrize("write", [octave_itself, octave_rebuilt])
def test_octave(cpu, write):
    write(cpu.folder)
    assert "as Octave shows it" in check(cpu, "one.h5", M).stderr
    for name in ["m", "m/value", "f", "i", "st/value/m"]:
        check(cpu, f"all.h5:{name}", M)
    for name, want in {"l": M > 2, "d": 2 * np.eye(2), "spelt": [[1, 2, 3]]}.items():
        check(cpu, f"all.h5:{name}", want)
    causes = {
        "r": "x = [x]",
        "s": "scalar",
        "t": "Octave text",
        "e": "empty",
        "sp": "sparse matrix",
    }
    for name, cause in causes.items():
        assert cause in refusal(cpu, f"all.h5:{name}")
    assert "main array is /sp/value" in refusal(cpu, "sp.h5")


def rhdf5_itself(folder):
    script = """h5createFile("in.h5"); h5write(m, "in.h5", "m"); h5write(m > 2, "in.h5", "l");
        h5createDataset("in.h5", "long", dim(m), H5type = "H5T_STD_I64LE");
        h5write(m, "in.h5", "long"); h5writeDimnames(dimnames(m), "in.h5", "m");
        rownames(m) <- NULL; writeHDF5Array(m[, 1:2], "array.h5", "m", with.dimnames = TRUE)"""
    run_r(folder, ["rhdf5", "HDF5Array"], script)


def attach_names(dataset, axis, names, scale_name="dimnames"):
    scale = dataset.file.create_dataset(f".m_dimnames/{axis + 1}", data=np.array(names, "S"))
    scale.make_scale(scale_name)
    dataset.dims[axis].attach_scale(scale)


def rhdf5_rebuilt(folder):
    integers = np.nan_to_num(WITH_NA, nan=-(2**31)).astype("i4")
    with h5py.File(folder / "in.h5", "w") as file, h5py.File(folder / "array.h5", "w") as array:
        file["m"], file["long"], array["m"] = integers, integers.astype("i8"), integers[:2]
        file["l"] = np.nan_to_num(LOGICAL, nan=-128).astype("i1")
        for dataset in [*file.values(), array["m"]]:
            dataset.attrs["rhdf5-NA.OK"] = [1]
        attach_names(file["m"], 0, ["a", "b"])  # R's axes, though the dataset has them reversed
        attach_names(file["m"], 1, ["x", "y", "z"])
        attach_names(array["m"], 1, ["x", "y"])


@pytest.mark.parametrize("write", [rhdf5_itself, rhdf5_rebuilt])
def test_rhdf5_and_hdf5array(cpu, write):
    write(cpu.folder)
    check(cpu, "in.h5:m", WITH_NA, "xyz", "ab")
    check(cpu, "in.h5:long", WITH_NA)
    check(cpu, "in.h5:l", LOGICAL)
    check(cpu, "array.h5", WITH_NA[:2], "xy")


def hdf5r_itself(folder):
    script = """file <- H5File$new("in.h5", "w"); file[["m"]] <- m; file[["l"]] <- m > 2;
        long <- as.integer64(m); dim(long) <- dim(m); file[["long"]] <- long;
        file[["clean"]] <- matrix(1:6, 3); file[["f"]] <- factor(c("u", "v")); file$close_all()"""
    run_r(folder, ["hdf5r", "bit64"], script)


def hdf5r_rebuilt(folder):
    logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
    datasets = {
        "m": np.nan_to_num(WITH_NA, nan=-(2**31)).astype("i4"),
        "long": np.nan_to_num(WITH_NA, nan=-(2**63)).astype("i8"),
        "l": np.nan_to_num(LOGICAL, nan=2).astype(logical),
        "clean": M.astype("i4"),
        "f": np.array([1, 2], h5py.enum_dtype({"u": 1, "v": 2}, "u1")),
    }
    with h5py.File(folder / "in.h5", "w") as file:
        for name, values in datasets.items():
            layout = {"maxshape": [None] * values.ndim, "compression": 4}
            side = int(np.ceil((8192 / values.itemsize) ** (1 / values.ndim)))
            layout["chunks"] = (side,) * values.ndim
            file.create_dataset(name, data=values, dtype=values.dtype, **layout)


@pytest.mark.parametrize("write", [hdf5r_itself, hdf5r_rebuilt])
def test_hdf5r(cpu, write):
    write(cpu.folder)
    check(cpu, "in.h5:m", WITH_NA)
    check(cpu, "in.h5:long", WITH_NA)
    check(cpu, "in.h5:l", LOGICAL)
    assert check(cpu, "in.h5:clean", M).values.dtype == "i4"
    assert "R factor" in refusal(cpu, "in.h5:f")


def test_h5py_is_not_taken_for_hdf5r(cpu):
    least = np.int32([[-(2**31)]])
    check(cpu, cpu.save(least, maxshape=(None, None), compression="gzip"), least)


def test_scales_follow_a_matrix_that_is_shown_transposed(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        stored = add_variable(file, "m", "matrix", [[1, 2], [3, 4]])["value"]
        attach_names(stored, 0, ["x", "y"], "columns")
        attach_names(stored, 1, ["a", "b"], "rows")
    check(cpu, "in.h5", [[1, 2], [3, 4]], "ab", "xy")
    cpu.compute("outer", "in.h5", "--transpose")
    assert cpu.names("out.h5", "row_names") == ["x", "y"]
