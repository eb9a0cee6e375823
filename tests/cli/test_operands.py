"""Reading: each dataset goes through a product with the identity, and must come back as it is."""

import h5py
import numpy as np
import pytest

VALUES = np.arange(60 * 50, dtype="f8").reshape(60, 50)


def read(rb, operand, cols=50, **launch):
    return rb.compute("matmul", operand, np.eye(cols), **launch).values


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_the_ends_of_every_type(rb, dtype):
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    small = limits.smallest_subnormal if dtype[0] == "f" else 1
    values = np.array([[limits.min], [limits.max], [small], [0]], dtype)
    for order in "<>" if rb.backend == "cpu" else "<":
        got = read(rb, values.astype(order + dtype), 1)
        assert np.array_equal(got, values.astype("f8"))


def test_every_float16(rb):
    values = np.arange(2**16, dtype="u2").view("f2")
    np.testing.assert_array_equal(read(rb, values, 1)[:, 0], values.astype("f8"))


@pytest.mark.parametrize(
    "layout",
    [
        {"chunks": (7, 9)},
        {"chunks": (60, 1), "compression": "gzip"},
        {"chunks": (16, 16), "compression": "gzip", "shuffle": True},
        {"chunks": (16, 16), "shuffle": True},
        {"chunks": (16, 16), "compression": "gzip", "fletcher32": True},
        {"chunks": (100, 100), "maxshape": (None, None), "compression": "gzip"},
        {"chunks": (16, 16), "scaleoffset": 0},
    ],
    ids=str,
)
def test_chunks_and_filters(cpu, layout):
    assert np.array_equal(read(cpu, cpu.save(VALUES.astype("i4"), **layout), ranks=2), VALUES)


def test_a_chunk_that_skipped_its_filters(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        data = file.create_dataset("x", data=VALUES, chunks=(30, 50), compression=9, shuffle=True)
        data.id.write_direct_chunk((30, 0), VALUES[30:].tobytes(), filter_mask=3)
    assert np.array_equal(read(cpu, "in.h5"), VALUES)


@pytest.mark.parametrize("user_block", [0, 512])
@pytest.mark.parametrize("layout", [{}, {"chunks": (16, 16), "compression": "gzip"}], ids=str)
def test_unwritten_data_reads_as_its_fill_value(cpu, user_block, layout):
    with h5py.File(cpu.folder / "in.h5", "w", userblock_size=user_block) as file:
        file.create_dataset("none", (60, 50), "f8", fillvalue=7, **layout)
        file.create_dataset("some", (60, 50), "f8", fillvalue=7, **layout)[:20] = VALUES[:20]
    for name in ["none", "some"]:
        assert np.array_equal(read(cpu, f"in.h5:{name}"), cpu.load("in.h5", name))


def test_compact_external_linked_and_virtual_data(cpu):
    cpu.save(VALUES)
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    virtual = h5py.VirtualLayout((60, 50), "f8")
    virtual[:] = h5py.VirtualSource("in1.h5", "data", (60, 50))
    with h5py.File(cpu.folder / "all.h5", "w") as file:
        file.create_dataset("compact", data=VALUES, dcpl=compact)
        file.create_dataset("external", data=VALUES, external=cpu.folder / "raw.bin")
        file.create_virtual_dataset("virtual", virtual)
        file["linked"] = h5py.ExternalLink("in1.h5", "/data")
        file["soft"] = h5py.SoftLink("/compact")
    for name in ["compact", "external", "virtual", "linked", "soft"]:
        assert np.array_equal(read(cpu, f"all.h5:/{name}"), VALUES), name
    (cpu.folder / "raw.bin").write_bytes(VALUES[:-1].tobytes())
    assert "truncated" in cpu.refuse("pairwise", "all.h5:/external", "-o", "d.h5")
    (cpu.folder / "in1.h5").unlink()
    assert "in1.h5" in cpu.refuse("pairwise", "all.h5:/virtual", "-o", "d.h5")


def test_colons_and_spaces_in_names(cpu):
    with h5py.File(cpu.folder / "a: b.h5", "w") as file:
        file["group/x: y"] = VALUES
        file["labels"] = np.array([[b"text"]])
        file["vector"] = np.ones(3)
    for operand in ["a: b.h5", "a: b.h5:/group/x: y", "a: b.h5:group/x: y"]:
        assert np.array_equal(read(cpu, operand), VALUES)


def test_a_file_alone_means_its_only_vector_for_weights(cpu):
    with h5py.File(cpu.folder / "in.h5", "w") as file:
        file["x"], file["w"] = np.ones((2, 3)), [1.0, 2, 4]
    assert cpu.compute("outer", "in.h5", "--weights", "in.h5").values[0, 1] == 7


@pytest.mark.parametrize("fault", ["short-reads", "short-writes"])
def test_short_system_calls_are_continued(cpu, fault):
    options = ["--split", "inner"]
    launch = {"ranks": 2, "shim": "faults", "env": {"FAULT": fault}}
    assert np.array_equal(
        cpu.compute("matmul", VALUES, np.eye(50), *options, **launch).values, VALUES
    )


@pytest.mark.parametrize("chunks", [(600, 4), (3, 400), (70, 90)], ids=str)
@pytest.mark.parametrize(("command", "ranks"), [("outer", 1), ("outer", 3), ("matmul", 3)])
def test_each_chunk_is_inflated_once(cpu, rng, chunks, command, ranks):
    x = rng.integers(0, 9, (600, 400)).astype("f8")
    operands = [
        cpu.save(x, chunks=chunks, compression="gzip"),
        *([x.T] if command == "matmul" else []),
    ]
    values = cpu.compute(command, *operands, ranks=ranks, shim="faults", verify=False).values
    fetched = sorted((row, col) for _, _, what, row, col in cpu.shim_log() if what == "chunk")
    assert fetched == [(i, j) for i in range(0, 600, chunks[0]) for j in range(0, 400, chunks[1])]
    assert np.array_equal(values, x @ x.T)


@pytest.mark.parametrize(
    ("name", "dataset"),
    [
        ("heat_diabetes.h5", "x"),
        ("pytables_smpl_f64be.h5", "TestArray"),
        ("pytables_float.h5", "float16"),
        ("anndataR_example.h5ad", "layers/dense_counts"),
        ("jhdf_compressed.hdf5", "float/float64"),
    ],
)
def test_files_from_other_programs(cpu, public_data, name, dataset):
    want = cpu.load(public_data / "hdf5" / name, dataset)
    assert np.array_equal(read(cpu, f"{public_data}/hdf5/{name}:{dataset}", want.shape[1]), want)


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("pytables_float.h5:/longdouble", "wider than 64 bits"),
        ("matlab_complex.mat:/imaginary", "complex"),
        ("matlab_array.mat:/a2x2", "MATLAB"),
        ("julia_kalman_filter_args.jld2:/Z", "Julia"),
        ("cloud_top_height.nc:/HT", "packed"),
        ("jhdf_compressed.hdf5:/float/float64lzf", "lzf"),
        ("jhdf_unclosed.hdf5", "h5clear -s"),
    ],
)
def test_what_would_be_misread_is_refused(cpu, public_data, operand, cause):
    assert cause in cpu.refuse("pairwise", f"{public_data}/hdf5/{operand}", "-o", "d.h5")
