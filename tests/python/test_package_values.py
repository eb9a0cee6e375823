"""Each function against NumPy, SciPy and the program, on arrays of every layout and type."""

import ctypes
import itertools
import json
import mmap

import h5py
import ml_dtypes
import netCDF4
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from genotypes import (
    counted,
    families,
    relationships,
    write_bed,
    write_frequencies,
    write_samples,
    write_variants,
)
from numpy.testing import assert_allclose as close_or_both_nan
from reference import assert_same_bits
from scipy.sparse.csgraph import connected_components
from scipy.spatial import distance as scipy

import rowblock
from rowblock import _call, _tables

TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f8", ">i2"]


def sliced(x):
    room = np.zeros((2 * len(x), 3 * x.shape[1]), x.dtype)
    room[::2, 1::3] = x
    return room[::2, 1::3]


def field_of_records(x):
    records = np.zeros(x.shape, [("before", "u1"), ("x", x.dtype)])
    records["x"] = x
    return records["x"]


def inset(x):
    """Its rows have no gaps, but neither they nor its start are aligned."""
    room = np.full((len(x) + 2, x.shape[1] + 4), 1, x.dtype)
    room[1:-1, 3:-1] = x
    return room[1:-1, 3:-1]


LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "sliced": sliced,
    "sliced_fortran": lambda x: sliced(x.T).T,
    "inset": inset,
    "inset_fortran": lambda x: inset(x.T).T,
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "broadcast_rows": lambda x: np.broadcast_to(x[:1], x.shape),
    "broadcast_columns": lambda x: np.broadcast_to(x[:, :1], x.shape),
    "unaligned": field_of_records,
    "no_rows": lambda x: x[:0],
    "one_row": lambda x: np.asfortranarray(x)[:1],
}


def assert_close(got, want, tolerance=1e-6):
    assert got.shape == want.shape
    close_or_both_nan(got, want, tolerance, tolerance, equal_nan=False)


def assert_equal(got, want):
    assert_close(np.asarray(got), np.asarray(want), 0)


def clusters_of(x, radius, metric="euclidean"):
    labels = connected_components(scipy.cdist(x, x, metric) <= radius)[1]
    return np.unique(labels, return_index=True)[1][labels]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_function_on_every_type(on, rng, layout):
    for dtype in TYPES:
        a, b = (LAYOUTS[layout](rng.integers(0, 3, (n, 7)).astype(dtype)) for n in (23, 9))
        a.flags.writeable = b.flags.writeable = False
        x, y = a.astype(float), b.astype(float)
        d = scipy.cdist(x, y, "cityblock")
        assert_equal(rowblock.matmul(a, b.T, **on), x @ y.T)
        assert_equal(rowblock.outer(a, np.arange(7), shift=1, **on), (x * np.arange(-1, 6)) @ x.T)
        assert_close(rowblock.cdist(a, b, **on), scipy.cdist(x, y))
        assert_equal(rowblock.pdist(a, "cityblock", **on), scipy.pdist(x, "cityblock"))
        distance, index = rowblock.knn(a, b, 1, "cityblock", **on)
        assert_equal(index, np.argsort(d, kind="stable")[:, :1].reshape(len(a), 1))
        assert_equal(distance, np.sort(d)[:, :1].reshape(len(a), 1))
        pairs, distance = rowblock.within(a, b, 4, "cityblock", **on)
        assert_equal(pairs, np.argwhere(d <= 4))
        assert_equal(distance, d[d <= 4])
        counts, _ = rowblock.histogram(a, b, bins=4, range=(1, 9), metric="cityblock", **on)
        assert_equal(counts, np.histogram(d, 4, (1, 9))[0])
        assert_equal(rowblock.clusters(a, 2, "cityblock", **on), clusters_of(x, 2, "cityblock"))
        assert_equal(a, x)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["c8", "c16", ">c16"])
def test_complex_products(on, rng, layout, dtype):
    parts = (rng.integers(-9, 9, (2, n, 7)) for n in (23, 9))
    a, b = (LAYOUTS[layout]((x + 1j * y).astype(dtype)) for x, y in parts)
    got = rowblock.matmul(a, b, transpose_b=True, conjugate_b=True, verify=True, **on)
    assert got.dtype == dtype.lstrip(">")
    assert_equal(got, a @ b.conj().T)
    assert_equal(rowblock.matmul(a.real, b.T, **on), a.real @ b.T)
    assert_equal(rowblock.outer(a, np.arange(7), **on), (a * np.arange(7)) @ a.conj().T)


def test_king_and_the_unrelated(on, rng):
    calls = families(rng, 20, 2000)
    want, counts = counted(calls, "king")
    pairs, value, _, of_pairs, kept = rowblock.kinship(
        calls, method="king", above=0.1, unrelated=True, **on
    )
    assert_equal(pairs, np.argwhere(np.triu(want >= 0.1, 1)))
    assert_equal([value, of_pairs[:, 0]], [each[tuple(pairs.T)] for each in (want, counts)])
    assert kept.dtype == bool
    assert len(rowblock.kinship(calls[kept], method="king", above=0.1, **on)[0]) == 0 < kept.sum()


def test_bfloat16_of_ml_dtypes(on, rng):
    x = rng.normal(size=(20, 30)).astype(ml_dtypes.bfloat16)
    assert_same_bits(rowblock.cdist(x, x, **on), rowblock.cdist(*[x.astype("f4")] * 2, **on))
    rule = "keep a[0] < b[0]\nemit a[1]"
    pairs, records = rowblock.join(x, x, rule=rule, **on)
    assert_same_bits(records[:, 0], x.astype("f4")[pairs[:, 0], 1])


def test_pytorch_s_bfloat16_and_conjugates(on):
    torch = pytest.importorskip("torch")
    x = torch.arange(-90.0, 90, device=on["backend"]).reshape(12, 15)
    assert torch.equal(rowblock.matmul(x.bfloat16(), x.bfloat16().T, **on), x @ x.T)
    z = torch.complex(x, x.flip(1) / 2)
    assert torch.equal(rowblock.matmul(z, z.mH, **on), z @ z.mH)
    assert torch.equal(rowblock.outer(z.T, dtype=z.dtype, **on), z.T @ z.conj())


@pytest.mark.parametrize("layout", ["c", "fortran", "reversed"])
def test_distances_have_the_program_s_bits(program, on, rng, layout):
    a, b = (LAYOUTS[layout](rng.normal(size=(n, 300)).astype("f4")) for n in (200, 90))
    for metric in "euclidean", "cosine", "correlation":
        want = program.compute("pairwise", a, b, "--metric", metric).values
        assert_same_bits(rowblock.cdist(a, b, metric, memory="1M", verify=True, **on), want)
        assert_same_bits(rowblock.knn(a, b, 5, metric, verify=True, **on)[0], np.sort(want)[:, :5])


def between_guards(x, at_end):
    """A read-only copy, with a page that cannot be read right after it, or right before."""
    page = mmap.PAGESIZE
    size = -(-x.nbytes // page) * page
    room = np.frombuffer(mmap.mmap(-1, size + 2 * page), "u1")
    first = page + (size - x.nbytes) * at_end
    copy = room[first : first + x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    protect, start = ctypes.CDLL(None).mprotect, room.ctypes.data
    assert protect(ctypes.c_void_p(start), size + 2 * page, 0) == 0
    assert protect(ctypes.c_void_p(start + page), size, mmap.PROT_READ) == 0
    return copy


@pytest.mark.parametrize("seed", range(12))
def test_kernels_stay_within_an_array_and_never_write_to_it(on, seed):
    rng = np.random.default_rng(seed)
    dtype, depth = ["i1", "u1", "f4", "f8", "i8", "f2"][seed % 6], rng.choice([3, 16, 129, 400])
    x, y = (rng.integers(0, 3, (rng.choice([16, 33, 270, 700]), depth)) for _ in range(2))
    a, b = (between_guards(m.astype(dtype), seed % 4 != 0) for m in (x, y))
    if seed >= 6:
        b = between_guards(y.T.astype(dtype), at_end=True).T
    on |= {"memory": rng.choice(["5M", "1G"]), "verify": True}
    for kernel in "blas", "int8", "tiled", "naive":
        assert_equal(rowblock.matmul(a, b.T, kernel=kernel, **on), x @ y.T)
    for kernel in "blas", "int8":
        assert_equal(rowblock.outer(b, a[0], kernel=kernel, **on), (y * x[0]) @ y.T)
    assert_close(rowblock.outer(a, center=True, **on), np.cov(x, bias=True) * depth)
    for metric in "euclidean", "hamming", "cityblock":
        assert_close(rowblock.cdist(a, b, metric, **on), scipy.cdist(x, y, metric))
    index = rowblock.knn(a, b, 3, "sqeuclidean", kernel="filter", **on)[1]
    assert_equal(index, np.argsort(scipy.cdist(x, y, "sqeuclidean"), kind="stable")[:, :3])
    pairs = rowblock.join(a, b, rule="keep a[0] == b[1] && a[2] > b[2]", **on)[0]
    assert_equal(pairs, np.argwhere((x[:, :1] == y[:, 1]) & (x[:, 2:3] > y[:, 2])))


def test_arrays_in_the_device_s_memory_are_not_copied(rng, tmp_path):
    x, report = rng.normal(size=(900, 500)), tmp_path / "report.json"
    for operand, read in (x, 0), (x.T.copy().T, 0), (x[:, ::-1], x.nbytes):
        assert_close(rowblock.outer(operand, backend="cpu", report=report), x @ x.T, 1e-10)
        assert json.loads(report.read_text())["bytes"]["read"] == read


def test_a_result_in_memory_warns_of_nan(on):
    for place, operand in itertools.product([(0, 0), (250, 7)], "ab"):
        matrices = {name: np.ones((300, 300)) for name in "ab"}
        matrices[operand][place] = np.nan
        cause = f"array {operand.upper()} holds NaN in row {place[0]}, column {place[1]}"
        with pytest.warns(RuntimeWarning, match=cause):
            assert np.isnan(rowblock.matmul(**matrices, **on)).sum() == 300


def test_the_options_of_products(on, rng):
    a, b, init = (rng.integers(-9, 9, shape) for shape in [(70, 40), (40, 50), (70, 50)])
    init = np.asfortranarray(init)
    got = rowblock.matmul(a, b, alpha=2, init=init, beta=3, dtype=np.float32, verify=True, **on)
    assert got.dtype == "f4"
    assert_equal(got, 2 * a @ b + 3 * init)
    assert_equal(rowblock.matmul(a, b, rows=slice(5, 9), **on), (a @ b)[5:9])
    assert_equal(rowblock.matmul(a, b[:, 0], **on), a @ b[:, 0])
    assert_equal(rowblock.matmul(a[0], b, init=b[0], **on), a[0] @ b + b[0])
    assert_equal(rowblock.matmul(a, a, transpose_a=True, **on), a.T @ a)
    assert_equal(rowblock.matmul(a[:, :0], b[:0], **on), np.zeros((70, 50)))
    assert_close(rowblock.outer(a, 1 / 39, center=True, **on), np.cov(a))


def test_neighbours_among_the_queries_leave_out_their_group(on, rng):
    x, groups = rng.normal(size=(60, 4)), rng.integers(0, 3, 60)
    d = np.where(groups[:, None] == groups, np.inf, scipy.cdist(x, x))
    assert_equal(rowblock.knn(x, k=3, exclude_same=groups, **on)[1], np.argsort(d)[:, :3])
    assert_equal(rowblock.knn(x, x, 1, **on)[1][:, 0], np.arange(60))
    assert_equal(rowblock.knn(x[:2], k=3, **on)[1], [[1, -1, -1], [0, -1, -1]])


def test_histograms_clusters_and_counts(on, rng):
    a, b = rng.normal(size=(90, 3)), rng.normal(size=(40, 3))
    for operands, distances in ((a,), scipy.pdist(a)), ((a, b), scipy.cdist(a, b)):
        counts, edges = rowblock.histogram(*operands, bins=7, range=(0.1, 3), **on)
        want = np.histogram(distances, 7, (0.1, 3))
        assert_equal(counts, want[0])
        assert_equal(edges, want[1])
        assert rowblock.within(*operands, radius=0.7, count=True, **on) == (distances <= 0.7).sum()
    assert 5 < len(set(clusters_of(a, 0.6))) < 80
    assert_equal(rowblock.clusters(a, 0.6, **on), clusters_of(a, 0.6))
    keys = rng.integers(0, 5, (30, 1))
    assert (
        rowblock.join(keys, keys[:9], rule="keep a[0] == b[0]", count=True, **on)
        == (keys == keys[:9].T).sum()
    )


def test_the_columns_of_files_are_compared(on, rng, tmp_path):
    a, b = rng.normal(size=(5, 20)), rng.normal(size=(5, 9))
    np.save(tmp_path / "a.npy", a)
    got = rowblock.cdist(tmp_path / "a.npy", b, transpose_a=True, transpose_b=True, **on)
    assert_close(got, scipy.cdist(a.T, b.T))


def test_chromosomes_and_codings_may_be_numbers(rng, tmp_path):
    calls = rng.integers(0, 3, (20, 60))
    bed = tmp_path / write_bed(tmp_path, "g", calls, [1] * 25 + [2] * 35)
    want = rowblock.kinship(calls[:, :25])[0]
    assert_close(rowblock.kinship(bed, chr=1)[0], want)
    assert_close(rowblock.kinship(bed, not_chr=np.int64(2))[0], want)
    assert_close(rowblock.kinship(calls[:, :25] - 1, coding=-101)[0], want)


def test_one_context_runs_one_rule_after_another(on, rng, tmp_path):
    a, b = rng.integers(0, 9, (2, 80, 3)).astype("i2")
    for column in 0, 1, 0:
        pairs, records = rowblock.join(a, b, rule=f"keep a[0] == b[{column}]", **on)
        assert_equal(pairs, np.argwhere(a[:, :1] == b[:, column]))
        assert records is None
    (tmp_path / "r.rule").write_text(rule := "keep a[0] < b[0]\r\nemit a[1], b[2]")
    for each in rule, tmp_path / "r.rule":
        pairs, records = rowblock.join(a, b, rule=each, **on)
        assert_equal(pairs, np.argwhere(a[:, :1] < b[:, 0]))
        assert_equal(records, np.c_[a[pairs[:, 0], 1], b[pairs[:, 1], 2]])


@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_kinship(on, rng, tmp_path, layout):
    calls = LAYOUTS[layout](rng.choice([0, 1, 2, np.nan], (30, 200), p=[0.5, 0.3, 0.18, 0.02]))
    want, _, counts, _ = relationships(calls)
    want, bed = want.astype(float), tmp_path / write_bed(tmp_path, "g", calls)
    for operands in [calls], [calls[:, :50], calls[:, 50:]], [bed]:
        v, n = rowblock.kinship(*operands, verify=True, **on)
        assert_close(v, want, 1e-12)
        assert_equal(n, counts)
    assert rowblock.kinship(calls, method="vanraden", **on)[1] is None
    pairs, value, diagonal = rowblock.kinship(calls, above=0.05, **on)
    assert_equal(pairs, np.argwhere(np.triu(want >= 0.05, 1)))
    assert_close(value, want[tuple(pairs.T)], 1e-12)
    assert_close(diagonal, np.diag(want), 1e-12)


def test_kinship_filters(on, rng, tmp_path):
    calls = rng.choice([0, 1, 2, np.nan], (30, 200), p=[0.5, 0.3, 0.18, 0.02])
    bed = tmp_path / write_bed(tmp_path, "g", calls)
    rows = [[f"v{j}", "C", "A", 0.25] for j in range(200)]
    lists = {
        "keep": tmp_path / write_samples(tmp_path, "keep", range(20)),
        "remove": str(tmp_path / write_samples(tmp_path, "remove", range(5))),
        "extract": tmp_path / write_variants(tmp_path, "extract", range(150)),
        "exclude": tmp_path / write_variants(tmp_path, "exclude", range(30)),
        "read_freq": tmp_path / write_frequencies(tmp_path, "f", rows),
    }
    v, n = rowblock.kinship(bed, geno=0, verify=True, **lists, **on)
    z = calls[5:20, 30:150] - 0.5
    z = z[:, ~np.isnan(z).any(axis=0)]
    assert_close(v, z @ z.T / (0.375 * z.shape[1]), 1e-12)
    assert_equal(n, np.full((15, 15), z.shape[1]))
    n = rowblock.kinship(calls, geno=0, **on)[1]
    assert_equal(n, np.full((30, 30), np.sum(~np.isnan(calls).any(axis=0))))
    with pytest.raises(ValueError, match="no names for its samples, which `keep` needs"):
        rowblock.kinship(calls, keep=lists["keep"], **on)
    with pytest.raises(ValueError, match="`geno` takes a share"):
        rowblock.kinship(calls, geno=np.nan, **on)
    with pytest.raises(TypeError, match="keep takes the path"):
        rowblock.kinship(bed, keep=["é1"], **on)
    with pytest.raises(OSError, match="cannot open"):
        rowblock.kinship(bed, keep=tmp_path / "absent", **on)


def test_every_holder_of_a_matrix(on, rng, tmp_path, monkeypatch):
    monkeypatch.setattr(_tables, "BATCH_CELLS", 500)
    x = rng.integers(-9, 9, (3000, 6)).astype("f4")
    np.save(tmp_path / "x.npy", x)
    frame = pd.DataFrame(x, 7 * np.arange(3000) ** 2).rename(columns=str)
    frame.to_parquet(tmp_path / "x.parquet", row_group_size=700)
    lists = pa.table({"first": x[:, 0], "rest": list(x[:, 1:])})
    pq.write_table(lists, tmp_path / "lists.PARQUET")
    with h5py.File(tmp_path / "open.h5", "w") as file:
        holders = [frame, frame.convert_dtypes(), pa.Table.from_pandas(frame), lists, x.tolist()]
        holders += [file.create_dataset("x", data=x), np.load(tmp_path / "x.npy", "r")]
        holders += [tmp_path / name for name in ["x.npy", "x.parquet", "lists.PARQUET"]]
        for holder in holders:
            assert_equal(rowblock.matmul(holder, x[:9].T, memory="600K", **on), x @ x[:9].T)
            assert_equal(rowblock.outer(holder, transpose=True, **on), x.T @ x)


def test_shards_are_an_operand_of_any_kind(on, rng, tmp_path):
    x, weights = rng.integers(0, 3, (50, 50)), rng.integers(1, 9, 50)
    for number, rows in enumerate(np.split(np.arange(50), [0, 7, 30]), 8):
        np.save(tmp_path / f"x{number}.npy", x[rows].astype("f4" if number % 2 else "u1"))
        np.save(tmp_path / f"w{number}.npy", weights[rows])
    (tmp_path / "list").write_bytes(b"\xef\xbb\xbfx9.npy\r\n\r\nx10.npy\r\nx11.npy")
    for shards in tmp_path / "x*.npy", f"@{tmp_path}/list":
        assert_equal(rowblock.matmul(x[:3], shards, **on), x[:3] @ x)
        got = rowblock.outer(shards, weights=tmp_path / "w*.npy", init=shards, **on)
        assert_equal(got, x + (x * weights) @ x.T)
        assert_equal(rowblock.knn(x, shards, k=1, **on)[1][:, 0], np.arange(50))
        v, _ = rowblock.kinship(shards, transpose=True, **on)
        assert_close(v, relationships(x.T.astype(float))[0].astype(float), 1e-12)
    with h5py.File(rowblock.outer(tmp_path / "x*.npy", out=tmp_path / "v.h5", **on)) as file:
        assert_equal(file["shard_offsets"], [0, 0, 7, 30, 50])
    with pytest.raises(TypeError, match="by a pattern"):
        rowblock.outer(list(tmp_path.glob("x*.npy")), flatten=True, **on)
    np.save(tmp_path / "x12.npy", x[:, :9])
    for pattern, cause in ("x*.npy", "x12.npy has 9 columns"), ("*.parquet", "cannot be shards"):
        with pytest.raises(OSError, match=cause):
            rowblock.outer(tmp_path / pattern, **on)


def test_a_gap_is_nan(tmp_path):
    frame = pd.DataFrame({"a": pd.array([1, None, 3], "Int32"), "b": [1, 2, 3]})
    frame.to_parquet(tmp_path / "x.parquet")
    masked = np.ma.array([[1, 1], [9, 2], [3, 3]], mask=[[0, 0], [1, 0], [0, 0]])
    for holder in frame, pa.Table.from_pandas(frame), tmp_path / "x.parquet", masked:
        with pytest.warns(RuntimeWarning, match="NaN"):
            got = rowblock.matmul(holder, np.ones(2), backend="cpu")
        assert np.array_equal(got, [2, np.nan, 6], equal_nan=True)


@pytest.mark.parametrize("shape", [(3, 4), (3, 2, 2)])
def test_the_fills_of_a_netcdf_variable_are_nan(tmp_path, shape):
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as file:
        axes = [file.createDimension(f"axis{at}", side) for at, side in enumerate(shape)]
        variable = file.createVariable("x", "i2", axes, fill_value=-999)
        variable[:] = np.ma.masked_equal(np.arange(12).reshape(shape), 5)
        for holder in variable, list(variable[:]):
            with pytest.warns(RuntimeWarning, match="NaN"):
                got = rowblock.matmul(holder, np.ones(4), flatten=len(shape) > 2, backend="cpu")
            assert np.array_equal(got, [6, np.nan, 38], equal_nan=True)


def test_a_result_file_is_the_program_s(program, on, rng):
    x, out = rng.normal(size=(40, 5)), program.folder / "near.h5"
    assert rowblock.knn(x, k=2, out=out, **on) == out
    assert_equal(program.load(out, "index"), rowblock.knn(x, k=2, **on)[1])
    assert len(program.run("export", out, "-o", "-").stdout.splitlines()) == 81
    with pytest.raises(OSError, match="`force`"):
        rowblock.knn(x, k=2, out=out, **on)


def test_a_stopped_call_resumes_only_with_the_same_values(rng, tmp_path):
    x, out = rng.integers(0, 9, (700, 3000)).astype("f4"), tmp_path / "d.h5"
    options = {"out": out, "resume": True, "backend": "cpu", "memory": "1M", "threads": 1}

    def give_up(done):
        if done > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        rowblock.cdist(x, x[:600], "canberra", progress=give_up, checkpoint=0, **options)
    assert not out.exists()
    other = x.copy()
    other[-1, -1] += 1
    with pytest.raises((OSError, rowblock.Error), match="checksum"):
        rowblock.cdist(other, x[:600], "canberra", **options)
    rowblock.cdist(np.asfortranarray(x), x[:600], "canberra", **options)
    with h5py.File(out) as file:
        assert_close(file["D"][::50], scipy.cdist(x[::50], x[:600], "canberra"), 1e-4)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_arrays_on_the_gpu(gpu, rng, name, tmp_path):
    library = pytest.importorskip(name)
    x = rng.integers(-9, 9, (3000, 200)).astype("f4")
    there = library.asarray(x, **({"device": gpu} if name == "torch" else {}))

    def here(array):
        assert (type(array), array.device) == (type(there), there.device)
        return array.cpu().numpy() if name == "torch" else array.get()

    parts = [np.s_[:], np.s_[::2, 1::3], np.s_[5:90, 7:50], np.s_[:1]]
    parts += [np.s_[::-1]] if name == "cupy" else []
    for a, same in [(m[part], t[part]) for part in parts for m, t in [(x, there), (x.T, there.T)]]:
        assert_equal(here(rowblock.matmul(same, a.T, verify=True)), a @ a.T)
        assert_equal(here(rowblock.knn(same, k=3)[1]), rowblock.knn(a, k=3)[1])
    pairs = here(rowblock.within(there[:500], radius=100)[0])
    assert_equal(pairs, np.argwhere(np.triu(scipy.cdist(x[:500], x[:500]) <= 100, 1)))
    assert_equal(here(rowblock.clusters(there[:500], 88)), clusters_of(x[:500], 88))
    counts = here(rowblock.histogram(there[:500], bins=4, range=(0, 200))[0])
    assert_equal(counts, np.histogram(scipy.pdist(x[:500]), 4, (0, 200))[0])
    got = rowblock.matmul(there, there[:50].T, alpha=2, init=there[:, :50])
    assert_equal(here(got), 2 * x @ x[:50].T + x[:, :50])
    assert_equal(here(rowblock.outer(there, memory="40M", report=tmp_path / "r.json")), x @ x.T)
    assert json.loads((tmp_path / "r.json").read_text())["bytes"]["read"] == 0
    with pytest.raises(ValueError, match="runs on the CPU"):
        rowblock.outer(there, backend="cpu")


def test_large_buffers_come_from_pytorch_s_pool_and_go_back(gpu):
    torch = pytest.importorskip("torch")
    x = torch.rand((100000, 64), device=gpu)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    index = rowblock.knn(x, k=1)[1]
    assert torch.equal(index[:99, 0], torch.cdist(x[:99], x).topk(2, largest=False)[1][:, 1])
    assert torch.cuda.max_memory_allocated() > before + 200e6
    assert torch.cuda.memory_allocated() < before + 50e6


def test_a_large_result_on_the_host(gpu, rng):
    a, b = rng.integers(-9, 9, (2, 4001, 3))
    assert_equal(rowblock.matmul(a, b.T, backend=gpu), (a @ b.T).astype("f8"))


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_call_comes_after_the_work_in_the_caller_s_stream(gpu, name):
    library = pytest.importorskip(name)
    where = {"device": gpu} if name == "torch" else {}
    slow, x = library.ones((8192, 8192), **where), library.zeros((64, 64), **where)
    assert rowblock.outer(x).sum() == 0
    if name == "torch":
        stream = library.cuda.stream(side := library.cuda.Stream())
    else:
        stream = library.cuda.Stream(non_blocking=True)
    with stream:
        for _ in range(8):
            x += (slow @ slow)[:64, :64] / 8192
        assert (rowblock.outer(x) == 64 * 8**2).all()
        with _call.Call(x, {}) as call:
            call.operand(x, "x")
        assert call.run_options.stream == (stream.ptr if name == "cupy" else side.cuda_stream)


def test_flatten(rng, tmp_path):
    x = rng.integers(0, 9, (300, 7, 11, 13)).astype("f8")
    rows = x.reshape(300, -1)
    np.save(tmp_path / "x.npy", np.asfortranarray(x))
    options = {"flatten": True, "backend": "cpu", "memory": "3M"}
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
        for operand in x, np.asfortranarray(x), x.tolist(), file["x"], tmp_path / "x.npy", rows:
            assert_equal(rowblock.outer(operand, **options), rows @ rows.T)
        got = rowblock.matmul(file["x"], rows, transpose_a=True, rows=slice(150, 444), **options)
        assert_equal(got, rows.T[150:444] @ rows)
    with pytest.raises(OSError, match="add `flatten`"):
        rowblock.outer(tmp_path / "x.npy", backend="cpu")
    assert rowblock.outer(x[:0], **options).shape == (0, 0)
    out = rowblock.outer(tmp_path / "x.npy", out=tmp_path / "v.h5", **options)
    with h5py.File(out) as file:
        assert "--flatten" in file.attrs["command"]
