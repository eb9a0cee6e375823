"""The package as a guest in somebody's process: errors, threads, signals, ranks and neighbours."""

import ctypes
import importlib.util
import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from program import BUILD
from scipy import sparse
from scipy.io import netcdf_file
from sklearn import neighbors
from sklearn.utils.estimator_checks import check_estimator

import rowblock
from rowblock import _native

ROOT = Path(__file__).parents[2]
X = np.arange(12.0).reshape(4, 3)
FRAME = pd.DataFrame(X, columns=list("abc"))
IDS = pd.DataFrame({"id": [2**53, 2**53 + 1], "value": [0.5, 0.25]})


def output_of(*words, ranks=0, env=None, **launch):
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks] if ranks else []
    with tempfile.TemporaryDirectory() as session:
        done = subprocess.run(
            list(map(str, [*launcher, *words])),
            env=os.environ | {"TMPDIR": session} | (env or {}),
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
            **launch,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: rowblock.matmul(X, X), ValueError, "must match"),
        (lambda: rowblock.matmul(X, None), TypeError, "b holds object"),
        (lambda: rowblock.outer(X.astype("G")), TypeError, "complex256"),
        (lambda: rowblock.cdist(X + 1j, X), ValueError, "complex numbers"),
        (lambda: rowblock.outer(X, np.complex64(1j)), TypeError, "a real number"),
        (lambda: rowblock.outer(X.astype(str)), TypeError, "holds <U"),
        (lambda: rowblock.outer(X[None]), ValueError, "3 dimensions"),
        (lambda: rowblock.outer(sparse.eye(3)), TypeError, "sparse"),
        (lambda: rowblock.outer(pd.DataFrame({"id": ["a"]})), TypeError, "column 'id'"),
        (lambda: rowblock.outer(X, [1, 2]), ValueError, "has 2 values"),
        (lambda: rowblock.outer(X, shift="1"), TypeError, "shift"),
        (lambda: rowblock.outer(X, shift=np.nan), ValueError, "`shift` takes a finite"),
        (lambda: rowblock.outer(X, memry=1), TypeError, "no option 'memry'"),
        (lambda: rowblock.outer(X, memory="lots"), ValueError, "a size such as"),
        (lambda: rowblock.outer(X, memory=1), rowblock.Error, "too little"),
        (lambda: rowblock.outer(X, threads=2**32 + 1), ValueError, "threads"),
        (lambda: rowblock.outer(X, backend="gpu"), ValueError, "auto|cuda|cpu"),
        (lambda: rowblock.outer(X, dtype=int), ValueError, "f32|f64"),
        (lambda: rowblock.outer(X, resume=True), ValueError, "needs an output file"),
        (lambda: rowblock.outer(X, comm="world"), TypeError, "mpi4py"),
        (lambda: rowblock.outer(X, out="absent/v.h5"), OSError, "absent"),
        (lambda: rowblock.outer("absent.h5"), OSError, "absent.h5"),
        (lambda: rowblock.outer("absent.parquet"), OSError, "absent.parquet"),
        (lambda: rowblock.outer("x.h5\0y"), ValueError, "null character"),
        (lambda: rowblock.knn(X[0], X), ValueError, "vector"),
        (lambda: rowblock.knn(X, k=0), ValueError, "`k` takes"),
        (lambda: rowblock.knn(X, k=1.5), TypeError, "integer"),
        (lambda: rowblock.cdist(X, X, "manhattan"), ValueError, "cityblock"),
        (lambda: rowblock.cdist(pd.DataFrame(X), pd.DataFrame(X)[[2, 1, 0]]), ValueError, "names"),
        (lambda: rowblock.join(X, rule="keep a[0] =="), ValueError, "the rule"),
        (lambda: rowblock.matmul(FRAME, FRAME.iloc[0, ::-1]), ValueError, "names"),
        (lambda: rowblock.matmul(FRAME, FRAME[::-1], transpose_a=True), ValueError, "names"),
        (lambda: rowblock.outer(FRAME, FRAME.iloc[0, ::-1]), ValueError, "names"),
        (lambda: rowblock.pdist(IDS), ValueError, "beyond 2^53"),
        (lambda: rowblock.pdist(pa.table(IDS)), ValueError, "beyond 2^53"),
        (lambda: rowblock.matmul(X, X.T, alpha=None), TypeError, "alpha"),
        (lambda: rowblock.matmul(X, X.T, beta=2), ValueError, "init"),
        (lambda: rowblock.cdist(X, None), TypeError, "b holds object"),
        (lambda: rowblock.kinship(X), ValueError, "genotype"),
    ],
)
def test_a_bad_call_names_the_cause_and_spoils_nothing(call, error, cause):
    with pytest.raises(error, match=re.escape(cause)):
        call()
    assert np.array_equal(rowblock.outer(X), X @ X.T)


def test_calls_on_several_threads(on, rng):
    matrices = rng.integers(-9, 9, (24, 150, 40))
    with ThreadPoolExecutor(6) as threads:
        products = threads.map(lambda x: rowblock.outer(x, **on), matrices)
        assert np.array_equal(list(products), matrices @ matrices.transpose(0, 2, 1))


def test_calls_at_once_that_want_different_counts_of_blas_threads(rng):
    x = rng.integers(-9, 9, (600, 600)).astype("f8")
    square, nearest = x @ x, rowblock.knn(x, kernel="direct", backend="cpu")[1]

    def is_right(number):
        options = {"backend": "cpu", "threads": 2 + number % 3}
        if number % 3 == 1:
            return np.array_equal(rowblock.knn(x, kernel="filter", **options)[1], nearest)
        return np.array_equal(rowblock.matmul(x, x, **options), square)

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(is_right, range(240)))


def test_ctrl_c_stops_a_call_that_would_take_hours(on):
    x = np.broadcast_to(np.arange(500, dtype="f4"), (10**7, 500))
    timer = threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT])
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        rowblock.knn(x, k=1, metric="canberra", memory="200M", **on)
    signal.signal(signal.SIGINT, earlier)
    assert np.array_equal(rowblock.outer(X, memory="200M", **on), X @ X.T)


MANY_CALLS = """
import ctypes, os, sys, tempfile, numpy as np, rowblock
x, backend = np.arange(300.0).reshape(100, 3), sys.argv[1]
def free_on_gpu():
    driver, free, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_size_t(), ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(ctypes.c_size_t())) == 0
    return free.value
def after(calls):
    for _ in range(calls // 4):
        rowblock.cdist(x, x, backend=backend), rowblock.outer(x, backend=backend)
        rowblock.knn(x, k=3, backend=backend), rowblock.within(x, radius=6, backend=backend)
    gpu_bytes = free_on_gpu() if sys.argv[2:] else 0
    pages = int(open("/proc/self/statm").read().split()[1])
    folders = "/proc/self/task", "/proc/self/fd", tempfile.gettempdir()
    return pages, gpu_bytes, *(len(os.listdir(folder)) for folder in folders)
print(*after(400), *after(10000))
"""


def test_many_calls_leave_nothing_behind(on):
    """The GPU's free memory counts only where no other test is using the card."""
    is_alone = on["backend"] == "cuda" and "PYTEST_XDIST_WORKER" not in os.environ
    words = [sys.executable, "-c", MANY_CALLS, on["backend"], *["gpu"] * is_alone]
    counts = list(map(int, output_of(*words).split()))
    (pages, *others), (pages_later, *others_later) = counts[:5], counts[5:]
    assert pages_later - pages < 500
    assert others_later == others


def test_the_caller_keeps_its_count_of_blas_threads():
    script = """
import ctypes, numpy as np, rowblock
rowblock.outer([[1]], backend="cpu")
blas = ctypes.CDLL("libopenblas.so.0")
blas.openblas_set_num_threads(3)
assert (rowblock.outer(np.ones((300, 200)), backend="cpu", threads=1) == 200).all()
print(blas.openblas_get_num_threads())
"""
    assert output_of(sys.executable, "-c", script) == "3\n"


def test_the_environment_cannot_round_a_product(gpu):
    script = """
import numpy as np, rowblock
x = np.random.default_rng(0).normal(size=(1024, 1024))
for each in x, x.astype("f4"):
    one = np.eye(1024, dtype=each.dtype)
    assert np.array_equal(rowblock.matmul(each, one, kernel="blas", backend="cuda"), each)
print("exact")
"""
    switches = ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"]
    env = dict.fromkeys([*switches, "CUBLAS_EMULATE_DOUBLE_PRECISION"], "1")
    env["CUBLAS_EMULATION_STRATEGY"] = "eager"
    assert output_of(sys.executable, "-c", script, env=env) == "exact\n"


USES = {
    "rowblock": "import rowblock; assert rowblock.outer([[3.5]], backend=on)[0, 0] == 12.25",
    "h5py": "import h5py; h5py.File('x.h5', 'w')['x'] = [[2]]",
    "mpi4py": "from mpi4py import MPI; assert MPI.COMM_WORLD.allreduce(1) == 1",
    "torch": "import torch; t = torch.ones(9, 9, device=on); assert (t @ t).sum() == 729",
    "cupy": "import cupy; c = on == 'cuda' and cupy.ones((9, 9)); on == 'cpu' or c @ c",
}


@pytest.mark.parametrize("other", [name for name in USES if name != "rowblock"])
def test_other_libraries_in_either_order(on, other, tmp_path):
    if not importlib.util.find_spec(other):
        pytest.skip(f"{other} is not installed")
    for order in itertools.permutations(["rowblock", other]):
        lines = [f"on = {on['backend']!r}", *(USES[name] for name in 2 * order)]
        lines += ["rowblock.outer([[2]], out='v.h5', force=True)", "print(rowblock.outer('v.h5'))"]
        assert output_of(sys.executable, "-c", "\n".join(lines), cwd=tmp_path) == "[[16.]]\n"


def test_the_library_needs_none_of_nvidia_s_when_it_loads():
    needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", BUILD / "librowblock.so"))
    assert "libc.so.6" in needed
    assert not [name for name in needed if name.startswith(("libcu", "libnv", "libnccl"))]


def test_an_mpi4py_on_another_mpi_is_refused(tmp_path):
    """Its wheel suits either MPI, and knows MPICH by the name that Debian does not use."""
    mpich = next(Path("/usr/lib").glob("*/libmpich.so.12"), None)
    if not mpich:
        pytest.skip("MPICH is not installed")
    (tmp_path / "libmpi.so.12").symlink_to(mpich)
    script = """
import pytest, rowblock
from mpi4py import MPI
with pytest.raises(ValueError, match="mpi4py runs on MPICH.*but rowblock on Open MPI"):
    rowblock.outer([[2]], comm=MPI.COMM_WORLD)
print(rowblock.outer([[2]], backend="cpu"))
"""
    folders = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    env = {"MPI4PY_MPIABI": "mpich", "LD_LIBRARY_PATH": folders}
    assert output_of(sys.executable, "-c", script, env=env) == "[[4.]]\n"


def test_importing_loads_nothing_and_the_library_prints_nothing():
    script = """
import os, sys, rowblock
assert not {"sklearn", "pandas", "mpi4py"} & set(sys.modules)
assert "librowblock" not in open("/proc/self/maps").read()
os.dup2(1, 2)
rowblock.outer([[1]])
import h5py
rowblock.outer([[2]], out="v.h5")
assert h5py.File("v.h5")["V"][0, 0] == rowblock.outer("v.h5")[0, 0] ** 0.5 == 4
"""
    with tempfile.TemporaryDirectory() as folder:
        assert output_of(sys.executable, "-c", script, cwd=folder) == ""


def test_a_loop_that_holds_h5py_s_lock(tmp_path):
    script = """
import h5py, rowblock
with h5py.File("x.h5", "w") as file:
    file["x"] = [[1, 2]]
    print([rowblock.outer(dataset).tolist() for dataset in file.values()])
"""
    assert output_of(sys.executable, "-c", script, cwd=tmp_path) == "[[[5.0]]]\n"


def test_only_the_header_s_functions_are_exported():
    header = (ROOT / "src/api/rowblock.h").read_text()
    listed = output_of("nm", "-D", "--defined-only", BUILD / "librowblock.so").splitlines()
    declared = re.findall(r"^(?:rb_status|void|const char) \*?(rb_\w+)\(", header, re.MULTILINE)
    assert {line.split()[-1] for line in listed} == set(declared)


def test_the_package_lays_out_structs_as_the_compiler_does(tmp_path):
    kinds = [_native.Matrix, _native.Results, *_native.Sized.__subclasses__()]
    lines = ["#include <rowblock.h>", "#include <stddef.h>"]
    for kind in kinds:
        name = "rb" + re.sub("[A-Z]", r"_\g<0>", kind.__name__).lower()
        facts = [f"sizeof({name}) == {ctypes.sizeof(kind)}"]
        facts += [f"offsetof({name}, {f}) == {getattr(kind, f).offset}" for f, _ in kind._fields_]
        lines += [f"static_assert({fact});" for fact in facts]
    lines += [
        f"static_assert(RB_{e.name} == {e.value});" for e in [*_native.Status, *_native.Location]
    ]
    (tmp_path / "layout.cpp").write_text("\n".join(lines))
    strict = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    output_of("c++", *strict, f"-I{ROOT}/src/api", tmp_path / "layout.cpp")


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["minkowski", "manhattan", "cosine"])
def test_the_transformer_gives_scikit_learn_s_graph(rng, mode, metric):
    x, y = rng.normal(size=(2, 200, 8))
    ours, theirs = (
        module.KNeighborsTransformer(n_neighbors=7, mode=mode, metric=metric).fit(x)
        for module in (rowblock, neighbors)
    )
    for queries in x, y:
        got, want = ours.transform(queries), theirs.transform(queries)
        assert np.array_equal(got.indptr, want.indptr)
        assert np.array_equal(got.indices, want.indices)
        assert np.allclose(got.data, want.data)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_transformer_passes_scikit_learn_s_checks():
    outcomes = check_estimator(rowblock.KNeighborsTransformer(backend="cpu"))
    assert sum(each["status"] == "passed" for each in outcomes) > 30


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_rows_on_several_ranks(on, ranks, tmp_path):
    script = Path(__file__).with_name("on_ranks.py")
    words = [sys.executable, "-m", "mpi4py", script, on["backend"]]
    assert output_of(*words, ranks=ranks, cwd=tmp_path).count("passed") == ranks


def test_the_examples():
    python = ROOT / "src/python/examples"
    assert "1997" in output_of(sys.executable, python / "from_numpy.py")
    assert output_of(sys.executable, python / "from_parquet.py")
    assert "point 199" in output_of(sys.executable, python / "under_mpirun.py", ranks=3)
    assert output_of(BUILD / "tests/neighbours") == "right\n"
    assert output_of(BUILD / "tests/two_teams", ranks=5).count("right") == 5


def test_the_example_with_pytorch(gpu):
    pytest.importorskip("torch")
    assert gpu in output_of(sys.executable, ROOT / "src/python/examples/from_torch.py")


@pytest.mark.parametrize("imports", ["netCDF4, h5py, rowblock", "rowblock"])
def test_classic_netcdf_beside_the_netcdf4_package(tmp_path, imports):
    """Each has its own libnetcdf and HDF5, whichever is loaded first."""
    with netcdf_file(tmp_path / "in.nc", "w") as file:
        file.createDimension("y", 4)
        file.createDimension("x", 3)
        file.createVariable("v", "f8", ["y", "x"])[:] = X
    script = f"""
from concurrent.futures import ThreadPoolExecutor
import {imports}
def trace(_):
    return float(rowblock.outer("in.nc", backend="cpu", threads=1).trace())
with ThreadPoolExecutor(4) as threads:
    print(*set(threads.map(trace, range(24))))
import netCDF4
with netCDF4.Dataset("in.nc") as old, netCDF4.Dataset("new.nc", "w") as new:
    new.createDimension("y", 4), new.createDimension("x", 3)
    new.createVariable("v", "f8", ["y", "x"])[:] = old["v"][:]
    print(trace(0))
print(rowblock.outer("new.nc", backend="cpu").trace())
"""
    printed = output_of(sys.executable, "-c", script, cwd=tmp_path)
    assert printed.split() == [str((X**2).sum())] * 3


def test_hdf5_has_nothing_to_say_at_exit(tmp_path):
    """This job's last call of HDF5 fails, as it is meant to."""
    code = "import numpy, rowblock; rowblock.within(numpy.eye(5), count=True, out='count')"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stderr == ""


@pytest.mark.parametrize("value", [3, True, np.int64(3), 2.5, b"cpu", ["cpu"]])
@pytest.mark.parametrize(
    ("function", "keyword"),
    [
        *(
            (rowblock.pdist, name)
            for name in ["metric", "backend", "kernel", "transport", "encoding"]
        ),
        (rowblock.kinship, "method"),
        (rowblock.corr, "method"),
        (rowblock.pca, "solver"),
    ],
)
def test_a_keyword_for_text_takes_nothing_else(function, keyword, value):
    with pytest.raises(TypeError, match=f"{keyword} takes text|unhashable"):
        function(np.eye(4), **{keyword: value})
