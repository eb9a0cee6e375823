"""Results that are computed in parts, and stitched."""

import h5py
import numpy as np
import pytest
from genotypes import cohort, write_bed

JOBS = {
    "matmul": "matmul x.npy x.npy --transpose-b",
    "top": "pairwise x.npy --top 4",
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


def in_parts(rb, job, parts, name="p{}.h5"):
    names = [name.format(part) for part in range(parts)]
    for part, each in enumerate(names):
        rb.run(
            *job.split(), "--rows", f"{part}/{parts}", "-o", each, "--no-sync", "--backend", "cpu"
        )
    return names


def datasets(path):
    with h5py.File(path) as file:
        return {name: file[name][...] for name in file}


@pytest.mark.parametrize(("job", "parts"), [*((job, 3) for job in JOBS), ("relatives", 30)])
def test_stitched_parts_are_the_whole(files, job, parts):
    names = in_parts(files, JOBS[job], parts)
    files.run("stitch", *reversed(names), "-o", "all.h5")
    files.run(*JOBS[job].split(), "-o", "whole.h5", "--backend", "cpu")
    stitched = datasets(files.folder / "all.h5")
    for name, want in datasets(files.folder / "whole.h5").items():
        assert (stitched[name].shape, stitched[name].dtype) == (want.shape, want.dtype)
        if want.dtype == "f8":
            assert np.allclose(stitched[name], want, 0, 1e-13)
        else:
            assert np.array_equal(stitched[name], want)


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
    files.run("stitch", *in_parts(files, JOBS["matmul"], 2, "old/100%b/{}.h5"), "-o", "old/all.h5")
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
    files.run("stitch", *names, "-o", "all.h5")
    other = [*JOBS["matmul"].split(), "--alpha", 2, "--force"]
    files.run(*other, "--rows", "1/2", "-o", names[1])
    assert "another job's rows" in files.refuse("export", "all.h5", "-o", "c.npy")
    files.run(*other, "--rows", "0/2", "-o", names[0])
    assert "already exists" in files.refuse("stitch", *names, "-o", "all.h5")


def test_stitching_again_and_reading_through_a_link(files):
    (files.folder / "kept").mkdir()
    names = in_parts(files, JOBS["matmul"], 2, "kept/{}.h5")
    for _ in range(2):
        files.run("stitch", *names, "-o", "kept/all.h5")
    (files.folder / "link.h5").symlink_to("kept/all.h5")
    files.run("export", "link.h5", "-o", "c.npy")
    x = np.load(files.folder / "x.npy").astype(float)
    assert np.array_equal(np.load(files.folder / "c.npy"), x @ x.T)
