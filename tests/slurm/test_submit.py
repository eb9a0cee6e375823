"""What submit passes on, and what it refuses, with a stand-in for sbatch."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "jobs" / "slurm"


def run(folder, *words, site=""):
    (folder / "site.sh").write_text(site)
    (folder / "sbatch").write_text('#!/bin/sh\necho "$*" >>submitted\necho 7\n')
    (folder / "sbatch").chmod(0o755)
    env = {"PATH": f"{folder}:{os.environ['PATH']}", "ROWBLOCK_SITE": str(folder / "site.sh")}
    return subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("array -a0-15 outer x.h5 -o v.h5", "--name=value"),
        ("nodes --partition gpu outer x.h5 -o v.h5", "--name=value"),
        ("array outer x.h5 -o v.h5 --rows 0:50", "leave out --rows"),
        ("array pairwise x.h5 --within 1 --count -o v", "--count does not come in parts"),
        ("array outer x.h5 -o v.h5 --report r.json", "leave out --report"),
        ("array outer x.h5 -o site.sh", "already exists"),
        ("long outer x.h5", "add -o"),
    ],
)
def test_what_cannot_work_is_not_submitted(tmp_path, words, said):
    done = run(tmp_path, SCRIPTS / "submit", *words.split())
    assert (done.returncode, said in done.stderr) == (2, True)
    assert not (tmp_path / "submitted").exists()


def test_the_stitching_job_gets_all_options_but_the_array_s_size(tmp_path):
    words = "array --array=1-5 --time=9 --clusters=b --mem=80G --nodes=2 outer x.h5 -o v.h5"
    site = "stitch_options=(--partition=cpu)\n[[ $UNSET == elsewhere ]] && backend=cpu\n"
    assert run(tmp_path, SCRIPTS / "submit", *words.split(), site=site).returncode == 0
    array, stitch = (tmp_path / "submitted").read_text().splitlines()
    assert "--time=9 --clusters=b --mem=80G --nodes=2 --array=1-5" in array
    assert stitch.startswith("--time=9 --clusters=b --partition=cpu --dependency=afterok:7")


@pytest.mark.parametrize(
    ("slurm", "cores"),
    [
        ("SLURM_NTASKS_PER_NODE=4 SLURM_CPUS_PER_TASK=3", "12"),
        ("SLURM_JOB_CPUS_PER_NODE=16(x2),8(x3)", "8"),
    ],
)
def test_mpirun_gets_all_the_cores_of_a_node(tmp_path, slurm, cores):
    site = """launcher=(sh -c 'echo $SRUN_CPUS_PER_TASK')\nload_modules() { : "$UNSET"; }\n"""
    script = ["bash", SCRIPTS / "nodes.sbatch", "devices"]
    done = run(tmp_path, "env", f"ROWBLOCK_SLURM={SCRIPTS}", *slurm.split(), *script, site=site)
    assert done.stdout.split() == [cores], done.stderr
