"""The two ways to run a study's jobs, one after another: here, or through Slurm."""

import getpass
import hashlib
import math
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .design import StudyError

SLURM_SCRIPTS = Path(__file__).resolve().parents[1] / "slurm"


def output_of(command: list[str]) -> str:
    try:
        return subprocess.check_output(command, text=True).strip()
    except OSError as error:
        raise StudyError(f"cannot run {command[0]}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise StudyError(
            f"this ended with status {error.returncode}: {shlex.join(command)}"
        ) from error


@dataclass
class Here:
    rowblock: str
    mpirun: str

    def describe(self) -> str:
        return self.mpirun

    def version(self) -> str:
        return output_of([self.rowblock, "--version"])

    def command(self, ranks: int, arguments: list[str]) -> list[str]:
        launcher, *options = shlex.split(self.mpirun)
        if Path(launcher).name == "srun":  # which would let the other ranks wait for a dead one
            options.insert(0, "--kill-on-bad-exit")
        return [launcher, *options, "-n", str(ranks), self.rowblock, *arguments]

    def wait(self) -> None:
        """Each command has ended by the time it returns."""


class Slurm:
    """Jobs that share a name run one at a time. They outlive this script, and a later one finds
    them by that name."""

    def __init__(self, folder: Path, options: list[str]) -> None:
        self.name = "scaling-" + hashlib.sha256(bytes(folder.resolve())).hexdigest()[:8]
        log = str(folder / "runs").replace("%", "%%") + "/slurm-%j.out"
        self.own_options = options
        self.options = [f"--job-name={self.name}", f"--output={log}", *options]
        self.ranks_per_node = int(self.ask_site('echo "$ranks_per_node"'))

    @staticmethod
    def ask_site(line: str) -> str:
        common = str(SLURM_SCRIPTS / "common.sh")
        return output_of(["bash", "-c", f'source "$1"; {line}', "bash", common])

    def describe(self) -> str:
        """All that could change a run's time. Its limit cannot, and may have to be raised."""
        site = self.ask_site(
            'echo "${launcher[*]} backend=$backend ranks_per_node=$ranks_per_node"'
            ' "cores_per_rank=$cores_per_rank $gpu_option ${sbatch_options[*]}"'
        )
        words = ["Slurm:", *site.split(), *self.own_options]
        return " ".join(word for word in words if not word.startswith("--time="))

    def version(self) -> str:
        return self.ask_site('load_rowblock >&2; "$rowblock" --version')

    def command(self, ranks: int, arguments: list[str]) -> list[str]:
        nodes = math.ceil(ranks / self.ranks_per_node)
        shape = [f"--nodes={nodes}", f"--ntasks={ranks}"]
        shape.append(f"--ntasks-per-node={math.ceil(ranks / nodes)}")
        submit = [str(SLURM_SCRIPTS / "submit"), "nodes", "--dependency=singleton"]
        return [*submit, *shape, *self.options, *arguments]

    def wait(self) -> None:
        query = ["squeue", "--noheader", f"--user={getpass.getuser()}", f"--name={self.name}"]
        pause, told = 1.0, 0
        while left := len(output_of(query).splitlines()):
            if left != told:
                print(f"waiting for {left} of the jobs named {self.name}", file=sys.stderr)
            time.sleep(pause)
            pause, told = min(1.1 * pause, 60), left
