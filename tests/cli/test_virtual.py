"""Virtual datasets, stitched or not, give the right values or stop."""

import os
import subprocess

import h5py
import numpy as np
import pytest
from parts import FEW_FILES, in_parts, many_parts
from program import ENVIRONMENT
from test_memory import measured


def exported(rb, operand, **launch):
    rb.run("export", operand, "-o", "out.npy", "--force", "--no-sync", **launch)
    return np.load(rb.folder / "out.npy")


def write_virtual(rb, layout, name="virtual.h5", fill=np.nan):
    with h5py.File(rb.folder / name, "w") as file:
        file.create_virtual_dataset("X", layout, fillvalue=fill)
    return name


def source_of(rb, values, **layout):
    return h5py.VirtualSource(rb.save(values, **layout).split(":")[0], "data", values.shape)


def stacked(rb, rows):
    """Of a file for each row."""
    layout = h5py.VirtualLayout(rows.shape, rows.dtype)
    for at, row in enumerate(rows):
        layout[at] = source_of(rb, row)
    return write_virtual(rb, layout)


def test_a_stitched_file_of_more_parts_than_open_files(cpu):
    cpu.run("stitch", *many_parts(cpu, 150), "--virtual", "-o", "all.h5", wrapper=FEW_FILES)
    want = np.arange(450.0).reshape(150, 3)
    assert np.array_equal(exported(cpu, "all.h5", wrapper=FEW_FILES), want)
    got = cpu.compute("outer", "all.h5", "--transpose", ranks=2, wrapper=FEW_FILES)
    assert np.array_equal(got.values, want.T @ want)
    cpu.run("stitch", "all.h5", "-o", "all.h5", wrapper=FEW_FILES)
    assert np.array_equal(cpu.load("all.h5", "V"), want)


def test_a_part_takes_little_memory(cpu):
    """HDF5 needs some 15 KB to decode a mapping, and would need 500 KB more for its open file."""
    peaks = []
    for parts in [10, 310]:
        cpu.run("stitch", *many_parts(cpu, parts), "--virtual", "-o", "all.h5", "--force")
        peaks.append(measured(cpu, "export", "all.h5", "-o", "-", how="run")[1])
    assert peaks[1] - peaks[0] < 300 * 60_000


@pytest.mark.parametrize("job", ["outer x.npy", "pairwise x.npy x.npy --within 0"])
@pytest.mark.parametrize("change", ["swapped", "shifted", "longer"])
def test_a_part_that_holds_other_rows_of_the_same_job(cpu, job, change):
    np.save(cpu.folder / "x.npy", np.arange(12.0).reshape(6, 2))
    cpu.run("stitch", *in_parts(cpu, job, 2), "--virtual", "-o", "all.h5")
    if change == "swapped":
        for old, new in ["0x", "10", "x1"]:
            (cpu.folder / f"p{old}.h5").rename(cpu.folder / f"p{new}.h5")
    else:
        rows = "2:5" if change == "shifted" else "2:"
        cpu.run(*job.split(), "--rows", rows, "-o", "p1.h5", "--force")
    assert "p1.h5" in cpu.refuse("export", "all.h5", "-o", "all.csv")


@pytest.mark.parametrize("seed", range(12))
def test_any_mappings_read_as_in_h5py(cpu, seed):
    """Strided blocks in any order, with gaps, from parts of other types, shapes and layouts."""
    rng = np.random.default_rng(seed)
    layout = h5py.VirtualLayout((24, 12), "f4")
    places = [(top, left) for top in [0, 1, 12, 13] for left in [0, 6]]
    for top, left in rng.permutation(places)[:6]:
        values = rng.integers(1, 99, (3, 9, 8)).astype(rng.choice(["i2", ">f8", "f4"]))
        source = source_of(cpu, values, **({"compression": "gzip"} if rng.integers(2) else {}))
        layout[top : top + 11 : 2, left : left + 6] = source[rng.integers(3), 2:8, 1:7]
    name = write_virtual(cpu, layout, fill=-7)
    want = cpu.load(name, "X")
    assert (want == -7).sum() == 72
    assert np.array_equal(exported(cpu, name), want)
    first = rng.integers(23)
    got = cpu.compute("matmul", name, np.eye(12), "--rows", f"{first}:{first + 2}")
    assert np.array_equal(got.values, want[first : first + 2])


def test_a_part_that_is_virtual_itself(cpu, rng):
    rows = rng.random((5, 3))
    layout = h5py.VirtualLayout((2, 3), "f8")
    layout[:] = h5py.VirtualSource(stacked(cpu, rows), "X", rows.shape)[2:4]
    name = write_virtual(cpu, layout, "outer.h5")
    assert np.array_equal(exported(cpu, name), rows[2:4])
    (cpu.folder / "in3.h5").unlink()
    assert "in3.h5" in cpu.refuse("export", name, "-o", "x.npy")


def test_parts_that_form_a_loop(cpu):
    for name, other in [("a.h5", "b.h5"), ("b.h5", "a.h5")]:
        layout = h5py.VirtualLayout((2, 2), "f8")
        layout[:] = h5py.VirtualSource(other, "X", (2, 2))
        write_virtual(cpu, layout, name)
    assert "too many others" in cpu.refuse("export", "a.h5", "-o", "x.npy")


def test_a_part_that_has_shrunk(cpu):
    layout = h5py.VirtualLayout((2, 3), "f8")
    layout[:] = source_of(cpu, np.ones((4, 3)))[2:]
    with h5py.File(cpu.folder / "in1.h5", "w") as file:
        file["data"] = np.ones((3, 3))
    assert "its shape" in cpu.refuse("export", write_virtual(cpu, layout), "-o", "x.npy")


@pytest.mark.parametrize("prefix", ["absent:moved", "${ORIGIN}/moved"])
def test_parts_under_a_prefix_are_found_and_checked(cpu, rng, prefix):
    rows, env = rng.random((2, 3)), {"HDF5_VDS_PREFIX": prefix}
    name = stacked(cpu, rows)
    (cpu.folder / "moved").mkdir()
    (cpu.folder / "in1.h5").rename(cpu.folder / "moved" / "in1.h5")
    assert np.array_equal(exported(cpu, name, env=env), rows)
    (cpu.folder / "moved" / "in1.h5").unlink()
    assert "in1.h5" in cpu.refuse("export", name, "-o", "x.npy", env=env)


def test_a_pattern_of_parts_is_read_whole_or_not_at_all(cpu):
    many_parts(cpu, 150)
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    whole = h5py.h5s.create_simple((0, 3), (h5py.h5s.UNLIMITED, 3))
    whole.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (1, 1), (1, 3))
    creation.set_virtual(whole, b"p%b.h5", b"V", h5py.h5s.create_simple((1, 3)))
    with h5py.File(cpu.folder / "all.h5", "w") as file:
        h5py.h5d.create(file.id, b"X", h5py.h5t.NATIVE_DOUBLE, whole, dcpl=creation)
    assert np.array_equal(exported(cpu, "all.h5"), np.arange(450).reshape(150, 3))
    assert "ulimit -n" in cpu.refuse("export", "all.h5", "-o", "x.npy", wrapper=FEW_FILES)


def test_a_part_that_is_replaced_while_others_are_read(cpu):
    """The first part is larger than a pipe and than a band, so export waits before the second."""
    layout = h5py.VirtualLayout((1_100_001, 1), "i8")
    layout[:-1] = source_of(cpu, np.zeros((1_100_000, 1), int))
    layout[-1:] = source_of(cpu, np.zeros((1, 1), int))
    command = cpu.command("export", write_virtual(cpu, layout, fill=0), "-o", "-")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cpu.folder, env=os.environ | ENVIRONMENT, **pipes) as run:
        assert run.stdout.readline() == "0\n"
        (cpu.folder / cpu.save(np.ones((1, 1), int)).split(":")[0]).replace(cpu.folder / "in2.h5")
        _, stderr = run.communicate(timeout=60)
    assert run.returncode == 1
    assert "in2.h5, a part of virtual.h5:/X, changed" in stderr
