"""What --resume makes of work and results that are nearly, but not quite, its own."""

import os
import signal

import h5py
import numpy as np
import pytest
from genotypes import write_bed
from long_jobs import held_at, interrupt, leftovers, make, sealed, striking, whole


def rewrite_facts(cpu, change):
    """Gives the journal other facts, as another version would have written them."""
    path = cpu.folder / "out.h5.partial.journal"
    head, _, rest = path.read_text().partition("\nend ")
    path.write_text(sealed(change(head + "\n")) + rest.partition("\n")[2])


def without_formulas(text):
    lines = text.splitlines(keepends=True)
    kept = [line for line in lines if not line.startswith("job the formula")]
    assert kept != lines
    return "".join(kept)


def digest_without_formulas(cpu):
    """What a version that had no such facts would have put in the output."""
    lines = without_formulas((cpu.folder / "out.h5.partial.journal").read_text()).splitlines()
    output = f"job {(cpu.folder / 'out.h5').resolve()}\t"
    facts = [line[4:] for line in lines if line.startswith("job ") and not line.startswith(output)]
    return sealed("".join(f"{fact}\0" for fact in facts)).split()[-1]


@pytest.mark.parametrize("case", ["accumulate-tall", "within-tall"])
def test_work_by_another_formula_is_done_again(cpu, rng, case):
    job = make(cpu, rng, case)
    interrupt(cpu, *job.arguments)
    rewrite_facts(cpu, lambda text: text.replace("job ", "job the formula of X\t0\njob ", 1))
    stderr = cpu.run(*job.arguments, "--resume").stderr
    assert "another version's formula, so the job starts afresh" in stderr
    assert "continuing" not in stderr
    job.check("")
    assert leftovers(cpu) == []


@pytest.mark.parametrize("is_in_place", [False, True])
def test_a_result_by_an_earlier_formula_is_not_up_to_date(cpu, rng, is_in_place):
    x = cpu.save(whole(rng, 300, 100))
    cpu.run("import", x, "-o", "out.h5")
    job = ["pairwise", "out.h5" if is_in_place else x, "--metric", "cosine", "-o", "out.h5"]
    interrupt(cpu, *job, "--force", after=1)
    digest = digest_without_formulas(cpu)
    cpu.run(*job, "--force")
    want = cpu.load("out.h5", "D")
    with h5py.File(cpu.folder / "out.h5", "r+") as file:
        file.attrs["rowblock_job"], file["D"][0, 1] = digest, 99
    if is_in_place:
        with h5py.File(cpu.folder / "out.h5", "r+") as file:
            file.move("D", "X")  # the name that the job knows its input by
        assert "restore that input" in cpu.refuse(*job, "--force", "--resume")
    else:
        assert "add --force" in cpu.refuse(*job, "--resume")
        cpu.run(*job, "--resume", "--force")
        assert np.array_equal(cpu.load("out.h5", "D"), want)


@pytest.mark.parametrize("first", ["outer x.npy", "outer x.npy --init out.h5 --force"])
@pytest.mark.parametrize(
    "second", ["outer x.npy --init out.h5 --shift 2", "pairwise x.npy --within 80"]
)
def test_a_finished_job_leaves_another_jobs_work_alone(cpu, rng, first, second):
    np.save(cpu.folder / "x.npy", whole(rng, 300, 100))
    cpu.run("outer", "x.npy", "-o", "out.h5")
    cpu.run(*first.split(), "-o", "out.h5", "--resume")
    interrupt(cpu, *second.split(), "-o", "out.h5", "--force")
    assert "the work of another job" in cpu.refuse(*first.split(), "-o", "out.h5", "--resume")


def test_a_second_accumulation_is_not_dropped_for_a_damaged_journal(cpu, rng):
    x = whole(rng, 300, 100)
    job = ["outer", cpu.save(x), "-o", "out.h5", "--force"]
    cpu.run(*job)
    job += ["--init", "out.h5"]
    cpu.run(*job)
    interrupt(cpu, *job)
    (cpu.folder / "out.h5.partial.journal").write_text("")
    cpu.run(*job, "--resume")
    assert np.array_equal(cpu.load("out.h5", "V"), 3 * x @ x.T)
    (cpu.folder / "out.h5.partial.journal").write_text("")
    assert "it is unclear" in cpu.run(*job, "--resume", status=1).stderr


@pytest.mark.parametrize("options", ["", "--within 80", "--within 80 --count"])
def test_links_that_change_places(cpu, rng, options):
    def point(*targets):
        for name, target in zip("ab", targets, strict=True):
            (cpu.folder / name).unlink(missing_ok=True)
            (cpu.folder / name).symlink_to(target)

    one, other = (cpu.save(whole(rng, 300, 100)).split(":")[0] for _ in range(2))
    job = ["pairwise", "a", "b", *options.split(), "-o", "out.h5", "--resume"]
    point(one, other)
    interrupt(cpu, *job)
    point(other, one)
    assert "changed places" in cpu.refuse(*job)
    point(one, other)
    assert "continuing" in cpu.run(*job).stderr


@pytest.mark.parametrize("options", ["", "-o progress"])
def test_an_input_that_changes_during_a_count(cpu, capfd, options):
    for name in "ab":
        np.save(cpu.folder / f"{name}.npy", np.ones((30, 20)))
    job = ["pairwise", "a.npy", "b.npy", "--within", 1, "--count", *options.split()]
    with held_at(cpu, "read", *job, "--backend", "cpu") as said:
        (cpu.folder / "a.npy").unlink()  # which is harmless, and must not hide the other
        np.save(cpu.folder / "b.npy", np.zeros((30, 20)))
    assert "an input changed during the run" in said[0]
    assert (capfd.readouterr().out, leftovers(cpu)) == ("", [])


def test_an_input_that_changes_while_alleles_are_counted(cpu, rng):
    bed = write_bed(cpu.folder, "g", rng.integers(3, size=(8, 40)).astype("f8"))
    with held_at(cpu, "claim", "kinship", bed, "-o", "v.h5", "--backend", "cpu") as said:
        os.utime(cpu.folder / "g.bed", (0, 0))
    assert "changed while it was read" in said[0]
    assert leftovers(cpu) == []


def test_the_lock_leaves_hdf5_its_own_on_nfs(cpu, rng):
    job = make(cpu, rng, "matmul-tall")
    cpu.run(*job.arguments, *job.cap(), status=75, **striking("wrote", 50, signal.SIGUSR1))
    assert not any(name.endswith(".lock") for name in leftovers(cpu))
    done = cpu.run(*job.arguments, "--resume", "--verify", shim="nfs_flock")
    assert "continuing" in done.stderr
    job.check("")
