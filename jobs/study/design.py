"""What a study is, and the commands that follow from that. Its folder holds all of its state."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

GROWTH = re.compile(r"\{(?:(\d+)\*)?(ranks|sqrt\(ranks\)|cbrt\(ranks\))\}")
POWERS = {"ranks": 1, "sqrt(ranks)": 1 / 2, "cbrt(ranks)": 1 / 3}
INPUT = "{in}"


class StudyError(Exception):
    """Says what is wrong, and what to do."""


def grown(text: str, ranks: int) -> str:
    return GROWTH.sub(
        lambda found: str(round(int(found[1] or 1) * ranks ** POWERS[found[2]])), text
    )


def report_in(path: Path) -> Any:
    """None unless its run has finished."""
    try:
        return json.loads(path.read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return None


@dataclass(frozen=True)
class Design:
    """All that must stay the same when a study goes on. Rank counts and repeats may be added."""

    kind: str
    job: list[str]
    datasets: list[str]
    launcher: str
    version: str

    def readable_job(self) -> str:
        """With the names of the generated datasets in place of their file."""
        names = ",".join(dataset.split("=")[0].lstrip("/") for dataset in self.datasets)
        return re.sub(re.escape(INPUT) + ":/?", "", " ".join(self.job)).replace(INPUT, names)

    def check(self) -> None:
        grows = any(GROWTH.search(word) for word in self.job + self.datasets)
        if self.kind == "weak" and not grows:
            raise StudyError("a weak study needs a size that grows, such as A={4000*ranks}x2000")
        if self.kind == "strong" and grows:
            raise StudyError("a strong study keeps its sizes; write numbers, or make it weak")
        if bool(self.datasets) != any(INPUT in word for word in self.job):
            raise StudyError(f"--gen makes the file that {INPUT} stands for; give both, or neither")
        if taken := {"-o", "--report", "--resume", "--dry-run"} & set(self.job):
            raise StudyError(f"the study sees to the output itself; leave out {taken.pop()}")


@dataclass(frozen=True)
class Study:
    design: Design
    folder: Path

    def open(self) -> None:
        path = self.folder / "study.json"
        self.design.check()
        if not path.exists():
            ours = {"runs", "study.json.partial"}
            if any(entry.name not in ours for entry in self.folder.glob("*")):
                raise StudyError(f"{self.folder} holds other files; name a new folder")
            (self.folder / "runs").mkdir(parents=True, exist_ok=True)
            self.record({})
        earlier = json.loads(path.read_text())["design"]
        for key, value in asdict(self.design).items():
            if earlier[key] != value:
                raise StudyError(
                    f"{self.folder} holds another study, whose {key} was {earlier[key]!r}; "
                    "choose another folder"
                )

    def record(self, facts: dict[str, Any]) -> None:
        draft = self.folder / "study.json.partial"
        draft.write_text(json.dumps({"design": asdict(self.design), **facts}, indent=2) + "\n")
        draft.replace(self.folder / "study.json")

    def input_path(self, ranks: int) -> Path:
        datasets = " ".join(grown(dataset, ranks) for dataset in self.design.datasets)
        return self.folder / f"in-{hashlib.sha256(datasets.encode()).hexdigest()[:8]}.h5"

    def output_path(self) -> Path:
        return self.folder / "out.h5"

    def report_path(self, ranks: int, repeat: int) -> Path:
        return self.folder / "runs" / f"{ranks}-ranks-{repeat}.json"

    def report(self, ranks: int, repeat: int) -> Any:
        return report_in(self.report_path(ranks, repeat))

    def prediction_path(self, ranks: int) -> Path:
        return self.folder / "runs" / f"{ranks}-ranks-predicted.json"

    def prediction(self, ranks: int) -> Any:
        return report_in(self.prediction_path(ranks))

    def finished(self) -> list[list[Any]]:
        """The reports of each rank count that has any, whichever command asked for them."""
        found: dict[int, list[Any]] = {}
        for path in sorted(self.folder.glob("runs/*-ranks-*.json")):
            run = re.fullmatch(r"(\d+)-ranks-(\d+)", path.stem)
            if run and (report := self.report(int(run[1]), int(run[2]))):
                found.setdefault(int(run[1]), []).append(report)
        points = [found[ranks] for ranks in sorted(found)]
        for reports in [list(chain(*points))] if self.design.kind == "strong" else points:
            if len({str((r["shape"], r["dtype"], r["backend"])) for r in reports}) > 1:
                raise StudyError(
                    f"the runs in {self.folder} differ in shape, type or back end, as when an "
                    "input has changed; start again in a new folder"
                )
        return points

    def gen_arguments(self, ranks: int) -> list[str]:
        datasets = [grown(dataset, ranks) for dataset in self.design.datasets]
        return ["gen", str(self.input_path(ranks)), *datasets, "--force", "--quiet"]

    def job_arguments(self, ranks: int, report: Path) -> list[str]:
        path = str(self.input_path(ranks))
        command, *rest = (grown(word, ranks).replace(INPUT, path) for word in self.design.job)
        files = ["-o", str(self.output_path()), "--report", str(report)]
        return [command, *files, "--force", "--quiet", *rest]

    def prediction_arguments(self, ranks: int) -> list[str]:
        command, *rest = self.job_arguments(ranks, self.prediction_path(ranks))
        return [command, "--dry-run", "--ranks", str(ranks), *rest]
