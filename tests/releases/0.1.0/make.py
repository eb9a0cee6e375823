"""Makes files.tar.xz: what release 0.1.0 wrote, which tests/cli/test_releases.py opens.

    python tests/releases/0.1.0/make.py [BUILD]

BUILD is a build folder of that release's commit. Without it, the commit is built here.

In the archive, the inputs and the leftovers of each killed job lie at the top, as if they had run
in /jobs. `finished/` has the result of each job, and `jobs.json` its command line."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import h5py
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "cli"))

import program  # noqa: E402
from genotypes import write_bed  # noqa: E402
from long_jobs import entries, striking  # noqa: E402
from releases import relocate  # noqa: E402

COMMIT = "4535657"
CHANGED = 1_700_000_000  # the time of every file, in whole seconds, which tar keeps

# What the last entry of a job's journal must hold.
ROWS = {"finished block"}
PAIRS = {"kept 0"}
NEIGHBOURS = {"draft 1"}
SUMS = {"draft 2"}

TALL, DEEP, WIDE = "tall.h5", "deep.h5", "few.h5 many.h5"
JOBS = {
    "matmul": (f"matmul {TALL} {TALL} --transpose-b --alpha 2 --init square.h5 --beta 3", ROWS),
    "matmul-deep": (f"matmul {DEEP} {DEEP} --transpose-b --transpose-output", SUMS),
    "outer": (f"outer {TALL} --weights weights.h5 --shift 1", ROWS),
    "outer-inner": (f"outer {DEEP} --split inner", SUMS),
    "outer-centred": (f"outer {DEEP} --center", SUMS),
    "outer-in-place": (f"outer {TALL} --init outer-in-place.h5 --force", ROWS),
    "outer-in-place-deep": (f"outer {DEEP} --init outer-in-place-deep.h5 --force", SUMS),
    "kinship": ("kinship tall.bed --dtype f32", ROWS),
    "kinship-deep": ("kinship deep.bed", SUMS),
    "kinship-vanraden": ("kinship deep.bed --method vanraden --maf 0.1", SUMS),
    "kinship-above": ("kinship tall.bed --above 0.05", PAIRS),
    "kinship-above-deep": ("kinship deep.bed --above -0.075", SUMS),
    "distances": (f"pairwise {TALL}", ROWS),
    "distances-deep": (f"pairwise {DEEP} --metric cityblock", SUMS),
    "condensed": (f"pairwise {TALL} --condensed", ROWS),
    "top": (f"pairwise {TALL} --top 5", ROWS),
    "top-deep": (f"pairwise {DEEP} --top 5", SUMS),
    "top-wide": (f"pairwise {WIDE} --top 5", NEIGHBOURS),
    "top-twice": (f"pairwise {WIDE} --top 7", NEIGHBOURS | {"kept 1"}),
    "within": (f"pairwise {TALL} --within 19", PAIRS),
    "count": (f"pairwise {WIDE} --within 7 --count", {"pairs"}),
    "rule": (f"pairwise {TALL} --rule scan.rule", PAIRS),
    "rule-wide": (f"pairwise {WIDE} --rule scan.rule", PAIRS | {"task"}),
    "join": (f"pairwise {WIDE} --rule join.rule", PAIRS | {"task"}),
    "outer-0": (f"outer {TALL} --rows 0/2", ROWS),
    "outer-1": (f"outer {TALL} --rows 1/2", ROWS),
    "within-0": (f"pairwise {TALL} --within 19 --rows 0/2", PAIRS),
    "within-1": (f"pairwise {TALL} --within 19 --rows 1/2", PAIRS),
}
for metric in ["cosine", "correlation"]:
    for shape, saved in [("tall", [ROWS, ROWS, PAIRS]), ("deep", [SUMS] * 3)]:
        job = f"pairwise near-{shape}.h5 --metric {metric}"
        JOBS[f"{metric}-{shape}"] = (job, saved[0])
        JOBS[f"{metric}-{shape}-top"] = (f"{job} --top 3", saved[1])
        JOBS[f"{metric}-{shape}-within"] = (f"{job} --within 0.01", saved[2])
    JOBS[f"{metric}-wide-top"] = (
        f"pairwise {WIDE} --metric {metric} --dtype f32 --top 3",
        NEIGHBOURS,
    )


def build(folder):
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=HERE.parents[2])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run(["cmake", "-B", "build", "-DROWBLOCK_CUDA=OFF"], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", "build", "--parallel"], cwd=folder, check=True)
    return folder / "build"


def write_inputs(old):
    """Few different values, so that the archive is small and sums are exact."""
    rng = np.random.default_rng(10)
    shapes = {"tall": (72, 300), "deep": (12, 5000), "few": (8, 40), "many": (1500, 40)}
    arrays = {name: rng.integers(-1, 2, shape, "i1") for name, shape in shapes.items()}
    arrays["square"] = rng.integers(-1, 2, (72, 72), "i1")
    arrays["weights"] = rng.integers(0, 4, 300, "i1")
    for name in ["tall", "deep"]:  # groups of four rows that are nearly parallel
        near = arrays[name][::4].repeat(4, axis=0).astype("f4")
        near[:, :8] += rng.integers(-8, 9, (len(near), 8)) / 4096
        arrays[f"near-{name}"] = near
    for name, values in arrays.items():
        with h5py.File(old.folder / f"{name}.h5", "w") as file:
            file["X"] = values
            if name == "tall":
                file["row_names"] = [f"é{row}" for row in range(len(values))]
    with h5py.File(old.folder / "calls.h5", "w") as file:
        for name, shape in [("tall", (72, 600)), ("deep", (12, 6000))]:
            calls = rng.choice([0, 1, 2, np.nan], shape, p=[0.7, 0.25, 0.04, 0.01])
            file[name] = np.nan_to_num(calls, nan=-1).astype("i1")
            write_bed(old.folder, name, calls)
    (old.folder / "scan.rule").write_text("keep a[0] > b[1] + 1\nemit a[2], b[39]\n")
    (old.folder / "join.rule").write_text(
        "keep a[0] == b[1]\nkeep a[4] > b[5] + 1\nemit a[2], b[39]\n"
    )
    (old.folder / "table.csv").write_text("name,a,b\nx,1.5,2\né,NA,-4\n")
    old.run("outer", TALL, "--weights", 2, "-o", "outer-in-place.h5")
    old.run("outer", DEEP, "--weights", 2, "-o", "outer-in-place-deep.h5")
    for path in old.folder.iterdir():
        os.utime(path, (CHANGED, CHANGED))


def saved_work(old, name):
    """What the journal vouches for, in the words of ROWS and the others."""
    first, *later = entries(old, f"{name}.h5")
    if not later:
        return set()

    def cells(entry):
        return sum(numbers[1] * numbers[3] for word, numbers in entry if word == "task")

    lines = [line for entry in [first, *later] for line in entry if line[0] == "kept"] + later[-1]
    found = {f"{word} {numbers[5]}" if numbers[5:] else word for word, numbers in lines}
    return found | (ROWS if 0 < cells(later[-1]) <= 0.8 * cells(first) else set())


def least_memory(old, arguments, ranks):
    """A small cap cuts even a small job into many steps."""
    for cap in ["1K", "20K", "200K"]:  # kinship first wants room for its list of variants
        options = ["--memory", cap, "--threads", 1, "--dry-run", "--ranks", ranks]
        refusal = old.run(*arguments, *options, status=1).stderr
        if found := re.search(r"the least that will do is --memory (\w+)", refusal):
            return found[1]
    raise RuntimeError(refusal)


def kill(old, name, arguments, wanted):
    """Kills the job at its second checkpoint, or a later one, until it leaves what is wanted."""
    ranks = 2 if "inner" in arguments else 1
    options = ["--memory", least_memory(old, arguments, ranks), "--threads", 1]
    options += ["--checkpoint", 0, "--resume"]
    killed = {-signal.SIGKILL, 128 + signal.SIGKILL}
    for at in range(2, 100):
        for path in old.folder.glob(f"{name}.h5.partial*"):
            path.unlink()
        for _ in range(1 + ("kept 1" in wanted)):  # a resumed run keeps the drafts that it finds
            launch = striking("journaled", at, SLOW=2000)
            old.run(*arguments, *options, status=killed, ranks=ranks, **launch)
        if wanted <= saved_work(old, name):
            return
    raise RuntimeError(f"{name} never saved {wanted}")


def finish(old, name, arguments):
    output = old.folder / f"{name}.h5"
    if "--init" in arguments and output.exists():
        shutil.copy2(output, old.folder / "before")
    old.run(*arguments)
    if output.exists():
        output.rename(old.folder / "finished" / output.name)
    if (old.folder / "before").exists():
        (old.folder / "before").rename(output)


def write_files(old):
    write_inputs(old)
    (old.folder / "finished").mkdir()
    jobs = {name: [*command.split(), "-o", f"{name}.h5"] for name, (command, _) in JOBS.items()}
    for name, arguments in jobs.items():
        finish(old, name, arguments)
        kill(old, name, arguments, JOBS[name][1])
        print(name, *sorted(saved_work(old, name)), sep=", ")
    for whole in ["outer", "within"]:
        parts = [f"finished/{whole}-{part}.h5" for part in range(2)]
        old.run("stitch", *parts, "-o", f"finished/{whole}-stitched.h5")
    old.run("import", "table.csv", "-o", "finished/import.h5")
    old.run("gen", "finished/gen.h5", "X=3x4:i16:7", "w=5:f32:0.5")
    (old.folder / "jobs.json").write_text(json.dumps(jobs, indent=1))
    (old.folder / "shim.log").unlink()


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mtime = CHANGED
    return member


def main():
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as jobs:
        program.BUILD = Path(sys.argv[1]).resolve() if sys.argv[1:] else build(Path(source))
        program.BINARY = program.BUILD / "rowblock"
        old = program.Program(Path(jobs).resolve(), "cpu")
        assert "0.1.0" in old.run("--version").stdout
        write_files(old)
        relocate(old.folder, old.folder, "/jobs")
        with tarfile.open(HERE / "files.tar.xz", "w:xz", preset=9) as archive:
            for path in sorted(old.folder.iterdir()):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main()
