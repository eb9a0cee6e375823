"""Results that are computed in parts, and stitched."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from genotypes import cohort, write_bed
from parts import FEW_FILES, in_parts, many_parts
from program import BINARY, ENVIRONMENT

JOBS = {
    "matmul": "matmul x.npy x.npy --transpose-b",
    "top": "pairwise x.npy --top 4",
    "top of few": "pairwise x.npy --top 30",
    "within": "pairwise x.npy --within 9",
    "none within": "pairwise x.npy --within -1",
    "rule": "pairwise x.npy --rule r.rule",
    "kinship": "kinship g.bed --method gcta",
    "relatives": "kinship g.bed --above 0.05",
}


@pytest.fixture
def files(cpu, rng):
    np.save(cpu.folder / "x.npy", rng.integers(0, 9, (23, 7), "u1"))
    (cpu.folder / "r.rule").write_text("keep a[0] == b[1]\nemit a[2], b[3]\n")
    write_bed(cpu.folder, "g", cohort(rng, 23, 200))
    return cpu


def datasets(path):
    with h5py.File(path) as file:
        return {name: file[name][...] for name in file}


def assert_whole(rb, name):
    stitched, whole = datasets(rb.folder / name), datasets(rb.folder / "whole.h5")
    assert whole
    for dataset, want in whole.items():
        got = stitched[dataset]
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        assert np.allclose(got, want, 0, 1e-13) if want.dtype == "f8" else np.array_equal(got, want)


@pytest.mark.parametrize(("job", "parts"), [*((job, 3) for job in JOBS), ("relatives", 30)])
def test_stitched_parts_are_the_whole(files, job, parts):
    names = in_parts(files, JOBS[job], parts)
    files.run(*JOBS[job].split(), "-o", "whole.h5", "--backend", "cpu")
    files.run("stitch", *reversed(names), "-o", "all.h5")
    files.run("stitch", *reversed(names), "-o", "virtual.h5", "--virtual")
    assert_whole(files, "virtual.h5")
    files.run("stitch", "virtual.h5", "-o", "virtual.h5")
    for name in names:
        (files.folder / name).unlink()
    assert_whole(files, "all.h5")
    assert_whole(files, "virtual.h5")


def test_more_parts_than_open_files(cpu):
    names = many_parts(cpu, 200)
    cpu.run("stitch", *names, "-o", "all.h5", wrapper=FEW_FILES)
    assert np.array_equal(cpu.load("all.h5", "V"), np.arange(600).reshape(200, 3))
    assert cpu.names("all.h5", "row_names") == [f"row {row}" for row in range(200)]


def test_parts_larger_than_a_band(cpu, rng):
    x = rng.integers(0, 9, (1600, 2)).astype(float)
    np.save(cpu.folder / "x.npy", x)
    cpu.run("stitch", *in_parts(cpu, "outer x.npy", 2), "-o", "all.h5", "--no-sync")
    assert np.array_equal(cpu.load("all.h5", "V"), x @ x.T)


@pytest.mark.parametrize(
    ("dataset", "values"),
    [("V", None), ("V", np.ones((1, 4))), ("V", np.ones((1, 3), "f4")), ("row_names", ["a", "b"])],
)
def test_a_part_that_was_edited(cpu, dataset, values):
    names = many_parts(cpu, 3)
    with h5py.File(cpu.folder / names[1], "r+") as file:
        del file[dataset]
        if values is not None:
            file[dataset] = values
    assert names[1] in cpu.refuse("stitch", *names, "-o", "all.h5")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("all.h5 p0.h5 -o new.h5", "stitched already"),
        ("all.h5 --virtual -o all.h5", "stitched already"),
        ("all.h5 -o p1.h5 --force", "one of the parts"),
    ],
)
def test_what_a_virtual_file_cannot_be_stitched_to(cpu, arguments, words):
    cpu.run("stitch", *many_parts(cpu, 2), "--virtual", "-o", "all.h5")
    assert words in cpu.refuse("stitch", *arguments.split())


ADDITIONS = {
    "/pcs": lambda file: file.create_dataset("pcs", data=np.ones((2, 2))),
    "/notes": lambda file: file.create_dataset("notes", data=["mine"]),
    "/group": lambda file: file.create_group("group"),
    "/alias": lambda file: file.update(alias=h5py.SoftLink("/V")),
    "attribute author": lambda file: file.attrs.update(author="me"),
    "attribute unit": lambda file: file["V"].attrs.update(unit="m"),
    "attribute source": lambda file: file["row_names"].attrs.update(source="lab"),
}


@pytest.mark.parametrize("addition", ADDITIONS)
def test_what_a_user_added_to_a_virtual_file_is_not_lost(cpu, addition):
    names = many_parts(cpu, 2)
    cpu.run("stitch", *names, "--virtual", "-o", "all.h5")
    with h5py.File(cpu.folder / "all.h5", "r+") as file:
        ADDITIONS[addition](file)
    for operands in [names, [*names, "--virtual"], ["all.h5"]]:
        assert addition in cpu.refuse("stitch", *operands, "-o", "all.h5")
    cpu.run("stitch", *names, "-o", "all.h5", "--force")


def test_names_that_a_user_changed_are_not_lost(cpu):
    names = many_parts(cpu, 2)
    cpu.run("stitch", *names, "--virtual", "-o", "all.h5")
    with h5py.File(cpu.folder / "all.h5", "r+") as file:
        file["row_names"][1] = "mine"
    assert "/row_names" in cpu.refuse("stitch", *names, "-o", "all.h5")


def test_a_file_that_stands_alone_is_left_as_it_is(cpu):
    names = many_parts(cpu, 2)
    cpu.run("stitch", *names, "-o", "all.h5")
    with h5py.File(cpu.folder / "all.h5", "r+") as file:
        ADDITIONS["/pcs"](file)
        ADDITIONS["attribute unit"](file)
    before = cpu.contents()
    for operands in [names, [*names, "--virtual"], ["all.h5"]]:
        assert "nothing to do" in cpu.run("stitch", *operands, "-o", "all.h5").stderr
        assert cpu.contents() == before


def test_stitching_again_spares_another_jobs_saved_work(cpu):
    names = many_parts(cpu, 2)
    cpu.run("stitch", *names, "--virtual", "-o", "all.h5")
    for ending in ["partial", "partial.journal"]:
        (cpu.folder / f"all.h5.{ending}").write_text("saved")
    assert "--force" in cpu.refuse("stitch", *names, "-o", "all.h5")


def test_an_ending_that_promises_another_format(cpu):
    message = cpu.refuse("stitch", *many_parts(cpu, 2), "-o", "all.npy", status=2)
    assert "rowblock export all.h5 -o all.npy" in message


@pytest.mark.parametrize("job", ["kinship", "relatives"])
def test_a_stitched_kinship_goes_to_gcta(files, job):
    files.run("stitch", *in_parts(files, JOBS[job], 2), "-o", "all.h5")
    files.run(*JOBS[job].split(), "-o", "whole.h5", "--backend", "cpu")
    for name in ["all", "whole"]:
        files.run("export", f"{name}.h5", "--format", "gcta", "-o", name)
    ending = "grm.bin" if job == "kinship" else "grm.id"
    assert files.contents()[f"all.{ending}"] == files.contents()[f"whole.{ending}"]


def test_parts_of_a_triangle_have_equal_work(cpu):
    np.save(cpu.folder / "x.npy", np.zeros((400, 1)))
    names = in_parts(cpu, "pairwise x.npy --within 0", 4)
    pairs = [len(cpu.load(name, "pairs")) for name in names]
    assert sum(pairs) == 400 * 399 // 2
    assert max(pairs) < 1.05 * min(pairs)


def test_the_folder_can_move_and_a_lost_part_is_never_read_as_data(files):
    (files.folder / "old" / "100%b").mkdir(parents=True)
    names = in_parts(files, JOBS["matmul"], 2, "old/100%b/{}.h5")
    files.run("stitch", *names, "--virtual", "-o", "old/all.h5")
    (files.folder / "old").rename(files.folder / "new")
    x = np.load(files.folder / "x.npy").astype(float)
    files.run("export", "new/all.h5", "-o", "c.npy")
    assert np.array_equal(np.load(files.folder / "c.npy"), x @ x.T)
    (files.folder / "new/100%b/1.h5").unlink()
    assert "100%b/1.h5" in files.refuse("export", "new/all.h5", "-o", "d.npy")
    assert np.isnan(files.load("new/all.h5", "C")[-1]).all()


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("p0.h5 p2.h5", "--rows 8:15"),
        ("p1.h5 p2.h5", "--rows 0:8"),
        ("p0.h5 p1.h5", "--rows 15:23"),
        ("p0.h5 p1.h5 p1.h5 p2.h5", "both hold row 8"),
        ("p0.h5 p1.h5 q2.h5", "different inputs or options"),
        ("p0.h5 whole.h5", "compute the parts with --rows"),
        ("p0.h5 p1.h5 p2.h5.partial", "unfinished"),
        ("p0.h5 x.npy", "x.npy"),
        ("p0.h5 absent.h5", "absent.h5"),
        ("p0.h5 p1.h5 p2.h5 -o p1.h5 --force", "one of the parts"),
    ],
)
def test_parts_that_do_not_make_a_whole(files, names, words):
    in_parts(files, JOBS["matmul"], 3)
    files.run(*JOBS["matmul"].split(), "--rows", "15:", "--alpha", 2, "-o", "q2.h5")
    files.run(*JOBS["matmul"].split(), "-o", "whole.h5")
    (files.folder / "p2.h5.partial").write_bytes((files.folder / "p2.h5").read_bytes())
    assert words in files.refuse("stitch", "-o", "all.h5", *names.split())


@pytest.mark.parametrize("rows", ["3/3", "-1/3", "0/0", "1/", "1/2/3"])
def test_a_part_that_is_none(files, rows):
    assert "0/8" in files.refuse("outer", "x.npy", "--rows", rows, "-o", "v.h5", status=2)


def test_a_part_that_another_job_replaced_is_never_read_as_data(files):
    names = in_parts(files, JOBS["matmul"], 2)
    files.run("stitch", *names, "--virtual", "-o", "all.h5")
    other = [*JOBS["matmul"].split(), "--alpha", 2, "--force"]
    files.run(*other, "--rows", "1/2", "-o", names[1])
    assert "another job's rows" in files.refuse("export", "all.h5", "-o", "c.npy")
    files.run(*other, "--rows", "0/2", "-o", names[0])
    assert "already exists" in files.refuse("stitch", *names, "-o", "all.h5")


def test_stitching_again_and_reading_through_a_link(files):
    (files.folder / "kept").mkdir()
    names = in_parts(files, JOBS["matmul"], 2, "kept/{}.h5")
    for _ in range(2):
        files.run("stitch", *names, "--virtual", "-o", "kept/all.h5")
    (files.folder / "link.h5").symlink_to("kept/all.h5")
    files.run("export", "link.h5", "-o", "c.npy")
    x = np.load(files.folder / "x.npy").astype(float)
    assert np.array_equal(np.load(files.folder / "c.npy"), x @ x.T)


@pytest.mark.parametrize("options", [[], ["--virtual"]])
def test_the_scripts_of_a_job_array_pass_virtual_to_the_stitching(files, options):
    """In place of Slurm, each task is run by hand, with a launcher that drops `--bind-to none`."""
    scripts = Path(__file__).parents[2] / "jobs" / "slurm"
    site = files.folder / "site.sh"
    site.write_text(f"rowblock='{BINARY}' backend=cpu launcher=(sh -c 'shift 2; exec \"$@\"' sh)\n")
    env = os.environ | ENVIRONMENT | {"ROWBLOCK_SLURM": str(scripts), "ROWBLOCK_SITE": str(site)}
    array = {"COUNT": "2", "MIN": "0", "MAX": "1"}
    env |= {f"SLURM_ARRAY_TASK_{name}": value for name, value in array.items()}
    job = [*JOBS["matmul"].split(), *options, "-o", "all.h5"]
    for task, script in enumerate([["array.sbatch"], ["array.sbatch"], ["stitch.sbatch", "2"]]):
        command = ["bash", scripts / script[0], *script[1:], *job]
        env["SLURM_ARRAY_TASK_ID"] = str(task)
        subprocess.run(command, cwd=files.folder, env=env, check=True, timeout=60)
    x = np.load(files.folder / "x.npy").astype(float)
    with h5py.File(files.folder / "all.h5") as file:
        assert np.array_equal(file["C"], x @ x.T)
        assert file["C"].is_virtual == bool(options)
