"""pandas' fixed format, h5ad and loom: values and names, as their makers show them."""

import re

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from reading import check, read, refusal

FRAME = pd.DataFrame(np.arange(9.0).reshape(3, 3), ["a", "größe", "c"], ["x", "y", "z"])
ROWS, COLS = list(FRAME.index), list(FRAME.columns)
TIMES = ["1969-12-31 23:59:59.500000000", "2020-02-29", "2021-01-01 12:00:00"]


def save(cpu, frame, **options):
    frame.to_hdf(cpu.folder / "in.h5", key="df", mode="w", **options)


@pytest.mark.parametrize("operand", ["in.h5", "in.h5:df", "in.h5:/df/block0_values"])
@pytest.mark.parametrize("dtype", ["f8", "i4", "?"])
def test_a_frame(cpu, operand, dtype):
    save(cpu, FRAME[:2].astype(dtype), complevel=1)
    check(cpu, operand, pd.read_hdf(cpu.folder / "in.h5"), ROWS[:2], COLS)


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.Index([7, -8, 9]), ["7", "-8", "9"]),
        (pd.MultiIndex.from_arrays([["q", "p", "q"], [2, 1, 1]]), ["q/2", "p/1", "q/1"]),
        (pd.DatetimeIndex(TIMES), TIMES),
        (pd.DatetimeIndex(TIMES).as_unit("ms"), TIMES),
        (pd.period_range("2020", periods=3, freq="M"), None),
        (pd.Index([0.5, 1.5, 2.5]), None),
        (pd.MultiIndex.from_arrays([["q", "p", "q"], [0.5, 1, 1]]), None),
    ],
    ids=["integers", "levels", "times", "times in ms", "periods", "floats", "a level of floats"],
)
def test_kinds_of_index(cpu, index, names):
    save(cpu, FRAME.set_axis(index))
    check(cpu, "in.h5", FRAME, names, COLS)
    save(cpu, FRAME.set_axis(index, axis=1))
    check(cpu, "in.h5", FRAME, ROWS, names)


def test_a_series_is_a_vector(cpu):
    save(cpu, pd.Series([1.0, 10, 100], [4, 5, 6]))
    check(cpu, "in.h5:df", [1, 10, 100], ["4", "5", "6"])
    assert cpu.compute("outer", np.ones((1, 3)), "--weights", "in.h5").values == 111


def test_a_block_that_is_stored_by_columns(cpu):
    save(cpu, FRAME)
    with h5py.File(cpu.folder / "in.h5", "r+") as file:
        flag = file["df/block0_values"].attrs.get_id("transposed")
        flag.write(np.zeros((), "u1"), flag.get_type())  # h5py cannot always convert to a bit field
    frame = pd.read_hdf(cpu.folder / "in.h5")
    assert frame.loc["a", "y"] == FRAME.loc["größe", "x"]
    check(cpu, "in.h5", frame, ROWS, COLS)


@pytest.mark.parametrize("column", [[1, 2, 3], ["u", "v", "w"], pd.DatetimeIndex(TIMES)], ids=str)
def test_a_frame_of_several_types_is_never_taken_for_one_block(cpu, column):
    save(cpu, FRAME.assign(y=column))
    for operand in ["in.h5", "in.h5:/df"]:
        assert "astype(float)" in refusal(cpu, operand)
    with h5py.File(cpu.folder / "in.h5") as file:
        block = next(data.name for data in file["df"].values() if data.shape == (3, 2))
    got = check(cpu, f"in.h5:{block}", FRAME[["x", "z"]], ROWS, ["x", "z"])
    assert "only those of its frame's columns" in got.stderr


@pytest.mark.parametrize("empty", [FRAME[:0], FRAME.x[:0]], ids=["frame", "series"])
def test_no_rows(cpu, empty):
    save(cpu, empty)
    for operand in ["in.h5", "in.h5:/df"]:
        assert "empty pandas array" in refusal(cpu, operand)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_times_are_ticks(cpu, zone):
    times = pd.DatetimeIndex(TIMES, tz=zone).as_unit("ns")
    save(cpu, pd.DataFrame({"t": times}))
    assert read(cpu, "in.h5:df").values.ravel().tolist() == times.asi8.tolist()


def test_a_missing_time_is_no_number(cpu):
    save(cpu, pd.DataFrame({"t": pd.to_timedelta([5, None], "ns")}))
    check(cpu, "in.h5", [5, np.nan], ["0", "1"], ["t"])


def test_the_table_format(cpu):
    save(cpu, FRAME, format="table")
    for operand in ["in.h5", "in.h5:/df"]:
        assert 'format="fixed"' in refusal(cpu, operand)


# Each is square, so that only the right names can pass.
H5AD = {
    "X": (ROWS, COLS),
    "layers/counts": (ROWS, COLS),
    "obsm/pca": (ROWS, None),
    "varm/loadings": (COLS, None),
    "obsp/near": (ROWS, ROWS),
    "varp/near": (COLS, COLS),
    "raw/X": (ROWS, ["r", "s", "t"]),
    "raw/varm/loadings": (["r", "s", "t"], None),
    "uns/other": (None, None),
}


@pytest.fixture
def anndata():
    return pytest.importorskip("anndata")


def test_h5ad_as_it_is_laid_out(cpu):
    with h5py.File(cpu.folder / "in.h5ad", "w") as file:
        for name in H5AD:
            file[name] = FRAME
        for frame, names in {"obs": ROWS, "var": COLS, "raw/var": ["r", "s", "t"]}.items():
            file[f"{frame}/id"] = names
            file[frame].attrs["_index"] = "id"
    for name, names in H5AD.items():
        check(cpu, f"in.h5ad:{name}", FRAME, *names)


def test_h5ad_as_anndata_writes_it(cpu, anndata):
    x = FRAME.to_numpy()
    data = anndata.AnnData(FRAME, layers={"counts": x}, obsm={"pca": x}, varm={"loadings": x})
    data.obsp["near"] = data.varp["near"] = data.uns["other"] = x
    data.raw = anndata.AnnData(FRAME.set_axis(["r", "s", "t"], axis=1), varm={"loadings": x})
    data.var.index = pd.Index(pd.array(COLS, "string"), name="gene")
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(cpu.folder / "in.h5ad", compression="gzip")
    for name, names in H5AD.items():
        check(cpu, f"in.h5ad:{name}", FRAME, *names)


def test_the_columns_of_an_h5ad(cpu, anndata):
    data = anndata.AnnData(FRAME)
    data.obs["plain"] = [0.5, 1, 2]
    data.obs["kind"] = pd.Categorical(["v", None, "u"])
    data.obs["whole"] = pd.array([1, 2, 3], "Int32")
    data.obs["gappy"] = pd.array([1, None, 3], "Int32")
    data.obs["flag"] = pd.array([True, None, False], "boolean")
    data.write_h5ad(cpu.folder / "in.h5ad")
    check(cpu, "in.h5ad", FRAME, ROWS, COLS)
    check(cpu, "in.h5ad:obs/plain", [0.5, 1, 2], ROWS)
    check(cpu, "in.h5ad:obs/kind/codes", [1, np.nan, 0], ROWS)
    check(cpu, "in.h5ad:obs/whole", [1, 2, 3], ROWS)
    for name in ["gappy", "gappy/values", "flag"]:
        assert "values are missing" in refusal(cpu, f"in.h5ad:obs/{name}")


def test_an_embedding_is_not_taken_for_a_sparse_x(cpu, anndata):
    data = anndata.AnnData(scipy.sparse.eye(3, format="csr"), obsm={"X_umap": np.ones((3, 2))})
    data.write_h5ad(cpu.folder / "in.h5ad")
    assert "/X (sparse), /obsm/X_umap (3x2 f64)" in cpu.refuse("outer", "in.h5ad", "-o", "v.h5")


@pytest.mark.parametrize("keys", [("Gene", "CellID"), ("var_names", "obs_names")], ids=str)
def test_loom(cpu, keys):
    with h5py.File(cpu.folder / "in.loom", "w") as file:
        file["matrix"] = file["layers/spliced"] = file["col_attrs/pca"] = FRAME.to_numpy()
        file[f"row_attrs/{keys[0]}"], file[f"col_attrs/{keys[1]}"] = ROWS, COLS
    check(cpu, "in.loom:matrix", FRAME, ROWS, COLS)
    check(cpu, "in.loom:layers/spliced", FRAME, ROWS, COLS)
    check(cpu, "in.loom:col_attrs/pca", FRAME, COLS)


@pytest.mark.parametrize("dtype", ["S12", h5py.string_dtype()], ids=["fixed", "variable"])
def test_names_in_one_large_chunk_are_read_once(cpu, dtype):
    names = [f"cell{row}" for row in range(100_000)]  # more than HDF5's own cache holds
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["X"] = np.ones((len(names), 1), "i1")
        layout = {"chunks": (len(names),), "compression": "gzip"}
        file.create_dataset("row_names", data=np.array(names, dtype), **layout)
    counting = ["sh", "-c", '"$@" && cat /proc/$$/io', "sh"]
    counts = cpu.run("import", "in.h5", "-o", "x.h5", "--no-sync", wrapper=counting).stdout
    sizes = sum((cpu.folder / name).stat().st_size for name in ["in.h5", "x.h5"])
    assert int(re.search(r"rchar: (\d+)", counts)[1]) < 3 * sizes
    assert cpu.names("x.h5", "row_names") == names
