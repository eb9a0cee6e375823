"""From the runs' reports to a row for each rank count."""

import csv
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PHASES = ("startup", "read", "exchange", "compute", "write")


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

    @property
    def seconds(self) -> float:
        return statistics.median(self.totals)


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
    uuids = {rank["device"].split()[-1] for rank in report["per_rank"]}
    if on_gpus and len(uuids) < report["ranks"]:
        return "GPU"
    hosts = defaultdict(list)
    for rank in report["per_rank"]:
        hosts[rank["host"]].append(rank)
    cores_each = 1 if on_gpus else report["threads"]
    return "core" if any(shares_a_core(ranks, cores_each) for ranks in hosts.values()) else ""


def point_of(reports: list[Any]) -> Point:
    first = reports[0]
    return Point(
        ranks=first["ranks"],
        hosts=len({rank["host"] for rank in first["per_rank"]}),
        threads=first["threads"],
        on_gpus=first["backend"] == "cuda",
        totals=[report["seconds"]["total"] for report in reports],
        phases={name: statistics.median(r["seconds"][name] for r in reports) for name in PHASES},
        work=first["flops"] or first["shape"]["m"] * first["shape"]["n"],  # a rule has no flops
        shared=max(map(what_is_shared, reports)),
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
    def text(value: float | None) -> str:
        return "" if value is None else f"{value:.4f}"

    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        head = "ranks hosts threads shared runs seconds fastest slowest speedup efficiency"
        table.writerow([*head.split(), *PHASES])
        for point in points:
            figures: list[float | None] = [point.seconds, min(point.totals), max(point.totals)]
            figures += [point.speedup, point.efficiency, *point.phases.values()]
            facts = [point.ranks, point.hosts, point.threads, point.shared, len(point.totals)]
            table.writerow([*facts, *map(text, figures)])
