"""What a command may replace, and what the new file keeps of the old."""

import errno
import json
import os
import shlex
import stat
import struct
import subprocess

import h5py
import numpy as np
import pytest
from long_jobs import held_at, interrupt, leftovers, make

X = np.arange(6.0).reshape(3, 2)
WRITERS = {
    "outer": "outer x.npy -o out",
    "list": "pairwise x.npy --within 9 -o out",
    "gen": "gen out A=3x2",
    "import": "import x.npy -o out",
    "stitch": "stitch part.h5 -o out",
    "csv": "export x.npy --format csv -o out",
    "npy": "export x.npy --format npy -o out",
}


@pytest.fixture(autouse=True)
def matrix(tmp_path):
    np.save(tmp_path / "x.npy", X)


def write(cpu, writer):
    if writer == "stitch":
        cpu.run("outer", "x.npy", "--rows", "0/1", "-o", "part.h5")
    cpu.run(*WRITERS[writer].split(), "--force")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("job", ["outer x.npy -o", "pairwise x.npy --top 1 -o"])
@pytest.mark.parametrize("name", ["v.npy", "v.CSV", "v.parquet", "v.tsv.gz", "v.h5ad", "v.loom"])
def test_another_formats_ending_is_refused(cpu, job, name):
    assert "would be an HDF5 file" in cpu.refuse(*job.split(), name, status=2)


@pytest.mark.parametrize("command", ["outer", "import", "stitch"])
def test_hdf5_cannot_be_printed(cpu, command):
    assert "export out.h5 -o -" in cpu.refuse(command, "x.npy", "-o", "-", status=2)


def test_the_message_about_an_ending_gives_the_commands_that_work(cpu):
    assert "HDF5" in cpu.refuse("gen", "a.npy", "A=2x2", status=2)
    message = cpu.refuse("outer", "x.npy", "-o", "my v.npy", status=2, ranks=2)
    export = shlex.split(message.partition("run: rowblock ")[2])
    cpu.run("outer", "x.npy", "-o", export[1])
    cpu.run(*export)
    assert np.array_equal(np.load(cpu.folder / "my v.npy"), X @ X.T)


@pytest.mark.parametrize("option", ["--report", "--timeline", "--dry-run --report"])
@pytest.mark.parametrize("text", ["my notes\n", '{\n  "version": "1.0"\n}\n', "[\n1]"])
def test_a_users_text_is_replaced_only_by_force(cpu, option, text):
    notes, job = cpu.folder / "notes.txt", ["outer", "x.npy", *option.split(), "notes.txt"]
    notes.write_text(text)
    assert "--force" in cpu.refuse(*job, "-o", "a.h5")
    cpu.run(*job, "-o", "a.h5", "--force")
    assert "startup" in notes.read_text()
    for name in ["b.h5", "c.h5"]:  # over its own kind, and then over an empty file
        cpu.run(*job, "-o", name)
        assert json.loads(notes.read_text())
        notes.write_text("")


def test_a_report_cannot_reach_the_output_through_a_link(cpu):
    (cpu.folder / "r.json").symlink_to("v.h5")
    assert "overwrite the output" in cpu.refuse(
        "outer", "x.npy", "-o", "v.h5", "--report", "r.json"
    )


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_force_keeps_the_mode(cpu, writer, mode):
    out = cpu.folder / "out"
    out.write_text("old")
    out.chmod(mode)
    write(cpu, writer)
    assert (mode_of(out), leftovers(cpu)) == (mode, [])
    assert out.read_bytes() != b"old"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_force_keeps_the_owner_the_group_and_the_access_list(cpu):
    out, name = cpu.folder / "out", "system.posix_acl_access"
    out.write_text("old")
    os.chown(out, 1234, 5678)
    # The owner, user 77, the group, the mask and the others: only the first two may read.
    entries = [(1, 6, -1), (2, 4, 77), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(out, name, access_list)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip("this file system has no access lists")
    write(cpu, "outer")
    assert (out.stat().st_uid, out.stat().st_gid) == (1234, 5678)
    assert os.getxattr(out, name) == access_list


def test_saved_work_is_as_private_as_the_file_that_it_will_replace(cpu, rng):
    job = make(cpu, rng, "within-tall")
    (cpu.folder / "out.h5").chmod(0o400)
    interrupt(cpu, *job.arguments, ranks=2)
    modes = {name: mode_of(cpu.folder / name) for name in leftovers(cpu) if ".lock" not in name}
    assert any(".saved-" in name for name in modes)
    assert set(modes.values()) == {0o600}
    job.check(cpu.run(*job.arguments, "--resume").stdout)
    assert mode_of(cpu.folder / "out.h5") == 0o400


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("is_dangling", [False, True])
def test_force_replaces_what_a_link_leads_to(cpu, writer, is_dangling):
    far = cpu.folder / "far"
    far.mkdir()
    (cpu.folder / "out").symlink_to("far/step")
    (far / "step").symlink_to("real")
    if not is_dangling:
        (far / "real").write_text("old")
    write(cpu, writer)
    assert (cpu.folder / "out").is_symlink()
    assert {path.name: path.is_symlink() for path in far.iterdir()} == {"step": True, "real": False}
    assert len((far / "real").read_bytes()) > len("old")
    assert leftovers(cpu) == []


@pytest.mark.parametrize("lies_beside_the_link", [False, True])
def test_a_job_that_writes_through_a_link_resumes(cpu, rng, lies_beside_the_link):
    job, out = make(cpu, rng, "within-tall"), cpu.folder / "out.h5"
    if lies_beside_the_link:
        interrupt(cpu, *job.arguments)
    out.rename(cpu.folder / "real.h5")
    out.symlink_to("real.h5")
    if not lies_beside_the_link:
        interrupt(cpu, *job.arguments, ranks=2)
    assert "continuing" in cpu.run(*job.arguments, "--resume").stderr
    job.check("")
    assert leftovers(cpu) == []


@pytest.mark.parametrize(
    "job", ["outer x.npy --init v.h5", "matmul v.h5 v.h5", "pairwise x.npy v.h5 --where a[0]<b[0]"]
)
def test_an_input_is_not_replaced_by_some_rows(cpu, job):
    cpu.run("outer", "x.npy", "-o", "v.h5")
    job = [*job.split(), "-o", "v.h5", "--force", "--rows"]
    assert "leave out --rows" in cpu.refuse(*job, "0:1")
    cpu.run(*job, "0:3")


def test_a_part_of_an_input_is_not_replaced(cpu):
    part, layout = cpu.save(np.ones((3, 3))).split(":")[0], h5py.VirtualLayout((3, 3), "f8")
    layout[:] = h5py.VirtualSource(part, "data", (3, 3))
    with h5py.File(cpu.folder / "virtual.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert "a part of the input" in cpu.refuse("outer", "virtual.h5", "-o", part, "--force")


@pytest.mark.parametrize("job", ["import x.npy -o out", "export x.npy --format npy -o out"])
def test_an_input_that_changes_while_it_is_converted(cpu, job):
    with held_at(cpu, "claim", *job.split()) as said:
        np.save(cpu.folder / "x.npy", -X)
    assert "x.npy changed while it was read" in said[0]
    assert list(cpu.contents()) == ["x.npy"]


def test_a_result_that_changes_while_it_is_exported_for_gcta(cpu):
    cpu.run("outer", "x.npy", "-o", "v.h5")
    with held_at(cpu, "claim", "export", "v.h5", "--format", "gcta", "-o", "out") as said:
        os.utime(cpu.folder / "v.h5", (0, 0))
    assert "v.h5 changed while it was read" in said[0]
    assert sorted(cpu.contents()) == ["v.h5", "x.npy"]


def test_jobs_that_race_for_one_name_take_turns(cpu):
    job = cpu.command("outer", "x.npy", "-o", "v.h5", "--backend", "cpu", "--threads", 1)
    racers = [subprocess.Popen(job, cwd=cpu.folder, stderr=subprocess.DEVNULL) for _ in range(6)]
    assert sorted(racer.wait() for racer in racers) == [0, 1, 1, 1, 1, 1]
    assert np.array_equal(cpu.load("v.h5", "V"), X @ X.T)
    assert leftovers(cpu) == []
