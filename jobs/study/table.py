"""From the runs' reports to a row for each rank count."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .design import StudyError

PHASES = ("startup", "read", "exchange", "compute", "write")

# The columns after the phases, with their formats. Each is a field of Point. Old tables lack them.
LATER_COLUMNS = {
    "grid": "s",
    "flops_per_second": ".6g",
    "bytes_read": ".0f",
    "bytes_sent": ".0f",
    "bytes_written": ".0f",
    "most_bytes_received": ".0f",
    "gpu_hours": ".6g",
    "predicted_seconds": ".4f",
    "predicted_grid": "s",
}


@dataclass
class Point:
    """Times are medians over the repeats."""

    ranks: int
    hosts: int
    threads: int  # of each rank
    on_gpus: bool
    totals: list[float]
    phases: dict[str, float]
    work: float
    shared: str  # what its ranks shared: "GPU", "core", or nothing
    speedup: float | None = None  # in work a second, over the first point that shared nothing
    efficiency: float | None = None
    grid: str | None = None  # several, if the repeats chose differently
    flops_per_second: float | None = None
    bytes_read: float | None = None
    bytes_sent: float | None = None
    bytes_written: float | None = None
    most_bytes_received: float | None = None  # by one rank
    gpu_hours: float | None = None  # of one run
    predicted_seconds: float | None = None
    predicted_grid: str | None = None

    @property
    def seconds(self) -> float:
        return statistics.median(self.totals)

    def take_prediction(self, report: Any) -> None:
        """A dry run whose trial failed has a plan, but no time."""
        if report:
            self.predicted_seconds = report.get("seconds", {}).get("total") or None
            self.predicted_grid = grid_of(report)


def grid_of(report: Any) -> str:
    return "x".join(map(str, report.get("grid", [])))


def count_gpus(report: Any) -> int:
    """By their UUIDs, so one that ranks share counts once."""
    return len({rank["device"].split()[-1] for rank in report["per_rank"]})


def median_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def most_received(report: Any) -> float | None:
    ranks = report["per_rank"]
    return max((rank["bytes_received"] for rank in ranks if "bytes_received" in rank), default=None)


def shares_a_core(ranks: list[Any], cores_each: int) -> bool:
    """The ranks of a host that are held to some cores must fit on them, and so must all."""
    allowed = [frozenset(rank["cores"]) for rank in ranks]
    quota = min(rank.get("core_quota", float("inf")) for rank in ranks)
    if len(ranks) > 1 and len(ranks) * cores_each > quota:
        return True
    inside = {
        cores: sum(own <= cores for own in allowed)
        for cores in [*allowed, frozenset().union(*allowed)]
    }
    return any(count > 1 and count * cores_each > len(cores) for cores, count in inside.items())


def what_is_shared(report: Any) -> str:
    on_gpus = report["backend"] == "cuda"
    if on_gpus and count_gpus(report) < report["ranks"]:
        return "GPU"
    hosts = defaultdict(list)
    for rank in report["per_rank"]:
        hosts[rank["host"]].append(rank)
    cores_each = 1 if on_gpus else report["threads"]
    return "core" if any(shares_a_core(ranks, cores_each) for ranks in hosts.values()) else ""


def point_of(reports: list[Any]) -> Point:
    first, totals = reports[0], [report["seconds"]["total"] for report in reports]
    seconds, on_gpus = statistics.median(totals), first["backend"] == "cuda"
    return Point(
        ranks=first["ranks"],
        hosts=len({rank["host"] for rank in first["per_rank"]}),
        threads=first["threads"],
        on_gpus=on_gpus,
        totals=totals,
        phases={name: statistics.median(r["seconds"][name] for r in reports) for name in PHASES},
        work=first["flops"] or first["shape"]["m"] * first["shape"]["n"],  # a rule has no flops
        shared=max(map(what_is_shared, reports)),
        grid=" ".join(sorted(set(map(grid_of, reports)))),
        flops_per_second=first["flops"] / seconds or None,
        bytes_read=statistics.median(report["bytes"]["read"] for report in reports),
        bytes_sent=statistics.median(report["bytes"]["sent"] for report in reports),
        bytes_written=statistics.median(report["bytes"]["written"] for report in reports),
        most_bytes_received=median_known(map(most_received, reports)),
        gpu_hours=count_gpus(first) * seconds / 3600 if on_gpus else None,
    )


def points_of(reports: list[list[Any]]) -> list[Point]:
    """A point whose ranks shared a processor gets no speed-up, since it shows no scaling."""
    points = sorted(map(point_of, reports), key=lambda point: point.ranks)
    for point in points:
        # Ranks with fewer threads each have divided up the cores that the first point had.
        if not point.on_gpus and point.threads < points[0].threads:
            point.shared = "core"
    clean = [point for point in points if not point.shared and point.work]
    for point in clean:
        point.speedup = point.work / point.seconds / (clean[0].work / clean[0].seconds)
        point.efficiency = point.speedup * clean[0].ranks / point.ranks
    return points


def hardware_of(reports: list[list[Any]]) -> list[dict[str, str]]:
    keys = ("host", "processor", "device")
    seen = {
        tuple(rank[key] for key in keys)
        for runs in reports
        for run in runs
        for rank in run["per_rank"]
    }
    return [dict(zip(keys, values, strict=True)) for values in sorted(seen)]


def write_csv(points: list[Point], path: Path) -> None:
    def text(value: float | str | None, form: str = ".4f") -> str:
        return "" if value is None else format(value, form)

    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        head = "ranks hosts threads shared runs seconds fastest slowest speedup efficiency"
        table.writerow([*head.split(), *PHASES, *LATER_COLUMNS])
        for point in points:
            figures: list[float | None] = [point.seconds, min(point.totals), max(point.totals)]
            figures += [point.speedup, point.efficiency, *point.phases.values()]
            facts = [point.ranks, point.hosts, point.threads, point.shared, len(point.totals)]
            later = [text(getattr(point, name), form) for name, form in LATER_COLUMNS.items()]
            table.writerow([*facts, *map(text, figures), *later])


def point_in(row: dict[str, str]) -> Point:
    """Enough to plot. Of the runs' times, a table keeps the median and the extremes."""
    forms = {"speedup": "f", "efficiency": "f", **LATER_COLUMNS}
    optional: dict[str, Any] = {
        name: row[name] if form == "s" else float(row[name])
        for name, form in forms.items()
        if row.get(name)
    }
    return Point(
        ranks=int(row["ranks"]),
        hosts=int(row["hosts"]),
        threads=int(row["threads"]),
        on_gpus="gpu_hours" in optional,
        totals=[float(row[name]) for name in ("fastest", "seconds", "slowest")],
        phases={name: float(row[name]) for name in PHASES},
        work=0,
        shared=row["shared"],
        **optional,
    )


def read_csv(path: Path) -> list[Point]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            points = [point_in(row) for row in csv.DictReader(file, restval="")]
    except KeyError as error:
        raise StudyError(f"{path} is no study's table, since it has no column {error}") from error
    except (ValueError, csv.Error) as error:
        raise StudyError(f"{path} is no study's table: {error}") from error
    if not points:
        raise StudyError(f"{path} has no rows")
    return sorted(points, key=lambda point: point.ranks)
