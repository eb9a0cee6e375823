"""A study's plots, as one picture."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    EngFormatter,
    FuncFormatter,
    LogLocator,
    NullFormatter,
    PercentFormatter,
)

from .table import PHASES, Point

MEASURED, IDEAL, SHARED, PREDICTED = "#0072b2", "#777777", "#d55e00", "#009e73"
TRAFFIC = {
    "bytes_read": ("read", "o-", MEASURED),
    "bytes_sent": ("sent", "s-", "#cc79a7"),
    "bytes_written": ("written", "^-", PREDICTED),
    "most_bytes_received": ("most into a rank", "v--", IDEAL),
}
PHASE_COLOURS = dict(
    zip(PHASES, ["#999999", "#0072b2", "#cc79a7", "#d55e00", "#009e73"], strict=True)
)


def label_of(point: Point) -> str:
    return "\n".join([str(point.ranks), *(point.grid or "").split()])


def name_of_axis(points: list[Point]) -> str:
    return "ranks, and their grid" if any(point.grid for point in points) else "ranks"


def series(points: list[Point], column: str) -> tuple[list[int], list[float]]:
    known = [point for point in points if getattr(point, column) is not None]
    return [point.ranks for point in known], [getattr(point, column) for point in known]


def leave_empty(axes: Axes, title: str, why: str) -> None:
    axes.set(xticks=[], yticks=[], title=title)
    axes.text(0.5, 0.5, why, ha="center")


def over_ranks(axes: Axes, points: list[Point], title: str) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks([point.ranks for point in points], [label_of(point) for point in points])
    axes.set_xlim(points[0].ranks / 1.2, points[-1].ranks * 1.2)
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.set(xlabel=name_of_axis(points), title=title)
    axes.grid(alpha=0.3)


def use_plain_logarithms(axes: Axes) -> None:
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(low / 1.3, high * 1.3)
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high / low > 5 else (1, 1.5, 2, 3, 5, 7))
    )
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def draw_time(axes: Axes, points: list[Point], clean: list[Point]) -> None:
    if clean:
        ranks, seconds = [point.ranks for point in clean], [point.seconds for point in clean]
        ideal = [point.seconds * (point.efficiency or 0) for point in clean]
        axes.plot(ranks, ideal, "--", color=IDEAL, label="ideal")
        axes.plot(ranks, seconds, "o-", color=MEASURED, label="median, and range")
        lows, highs = ([end(point.totals) for point in clean] for end in (min, max))
        axes.vlines(ranks, lows, highs, color=MEASURED)
    for what in sorted({point.shared for point in points} - {""}):
        shared = [(point.ranks, point.seconds) for point in points if point.shared == what]
        axes.plot(
            *zip(*shared, strict=True),
            "x",
            color=SHARED,
            label=f"ranks shared a {what}: not scaling",
        )
    if any(point.predicted_seconds for point in points):
        predicted = series(points, "predicted_seconds")
        axes.plot(*predicted, "s:", color=PREDICTED, fillstyle="none", label="model's prediction")
    over_ranks(axes, points, "time")
    use_plain_logarithms(axes)
    axes.set_ylabel("seconds")
    axes.legend(loc="lower left", fontsize="small")


def draw_speedup(speedup: Axes, efficiency: Axes, clean: list[Point], kind: str) -> None:
    ranks = [point.ranks for point in clean]
    speedup.plot(ranks, [count / ranks[0] for count in ranks], "--", color=IDEAL, label="ideal")
    speedup.plot(
        ranks, [point.speedup or 0 for point in clean], "o-", color=MEASURED, label="measured"
    )
    over_ranks(speedup, clean, "speed-up" if kind == "strong" else "speed-up, in work a second")
    use_plain_logarithms(speedup)
    speedup.set_ylabel(f"over {ranks[0]} rank{'s' * (ranks[0] > 1)}")
    speedup.legend()

    shares = [point.efficiency or 0 for point in clean]
    efficiency.axhline(1, linestyle="--", color=IDEAL)
    efficiency.plot(ranks, shares, "o-", color=MEASURED)
    over_ranks(efficiency, clean, "efficiency")
    efficiency.set_ylim(0, 1.1 * max(shares))
    efficiency.yaxis.set_major_formatter(PercentFormatter(1))


def draw_phases(axes: Axes, points: list[Point]) -> None:
    """Side by side, since they overlap and do not add up."""
    width = 0.8 / len(PHASES)
    for order, (phase, colour) in enumerate(PHASE_COLOURS.items()):
        places = [at - 0.4 + (order + 0.5) * width for at in range(len(points))]
        axes.bar(
            places, [point.phases[phase] for point in points], width, color=colour, label=phase
        )
    labels = [f"{point.ranks}\nshared" if point.shared else str(point.ranks) for point in points]
    axes.set_xticks(range(len(points)), labels)
    axes.set(xlabel="ranks", ylabel="seconds", title="time by phase, on the slowest rank")
    axes.margins(y=0.35)
    axes.legend(ncols=3, loc="upper right")


def draw_column(axes: Axes, points: list[Point], column: str, title: str) -> None:
    ranks, values = series(points, column)
    if not ranks:
        leave_empty(axes, title, "none recorded")
        return
    axes.plot(*series([p for p in points if not p.shared], column), "o-", color=MEASURED)
    if shared := [point for point in points if point.shared]:
        axes.plot(*series(shared, column), "x", color=SHARED, label="shared: not scaling")
        axes.legend()
    over_ranks(axes, points, title)
    axes.set_ylim(0, 1.15 * max(values))
    if column == "flops_per_second":
        axes.yaxis.set_major_formatter(EngFormatter())


def draw_traffic(axes: Axes, points: list[Point]) -> None:
    for column, (label, style, colour) in TRAFFIC.items():
        axes.plot(*series(points, column), style, color=colour, label=label)
    over_ranks(axes, points, "bytes moved")
    axes.set_ylim(0, 1.4 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter(EngFormatter(unit="B"))
    axes.legend(ncols=2, loc="upper left", fontsize="small")


def draw(points: list[Point], kind: str, title: str, paths: list[Path]) -> None:
    """An old table gets the first four plots, and a study on CPUs has none of GPU-hours."""
    on_gpus = any(point.on_gpus for point in points)
    rows = 2 + any(point.bytes_read is not None for point in points) + on_gpus
    figure = Figure(figsize=(10, 3.5 * rows), layout="constrained")
    time, speedup, efficiency, phases = (figure.add_subplot(rows, 2, at) for at in range(1, 5))
    clean = [point for point in points if point.speedup]
    draw_time(time, points, clean)
    if len(clean) > 1:
        draw_speedup(speedup, efficiency, clean, kind)
    else:
        for axes, name in ((speedup, "speed-up"), (efficiency, "efficiency")):
            leave_empty(axes, name, "needs two rank counts\nthat share no GPU or core")
    draw_phases(phases, points)
    if rows > 2:
        draw_column(figure.add_subplot(rows, 2, 5), points, "flops_per_second", "FLOP/s, whole run")
        draw_traffic(figure.add_subplot(rows, 2, 6), points)
    if rows > 3:
        draw_column(figure.add_subplot(rows, 2, 7), points, "gpu_hours", "GPU-hours for one run")
    figure.suptitle(title, parse_math=False, fontsize="medium")
    for path in paths:
        figure.savefig(path, dpi=100)
