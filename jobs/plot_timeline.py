#!/usr/bin/env python3
"""Draws the file that `rowblock --timeline` wrote. Needs Matplotlib."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

COLOURS = {
    "startup": "#999999",
    "read": "#0072b2",
    "upload": "#56b4e9",
    "exchange": "#cc79a7",
    "compute": "#d55e00",
    "combine": "#e69f00",
    "download": "#7fcdbb",
    "write": "#009e73",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timeline", type=Path)
    parser.add_argument("picture", type=Path, help="a .png, .svg or .pdf file")
    parser.add_argument("--title", default="")
    options = parser.parse_args()

    lanes: dict[tuple[int, int, str], list[tuple[float, float]]] = defaultdict(list)
    for event in json.loads(options.timeline.read_text()):
        lane = (event["pid"], event["tid"], event["name"])
        lanes[lane].append((event["ts"] / 1e6, event["dur"] / 1e6))
    several_ranks = any(rank for rank, _, _ in lanes)

    figure = Figure(figsize=(9, 1 + 0.3 * len(lanes)), layout="constrained")
    axes = figure.subplots()
    labels = []
    for place, ((rank, _, phase), spans) in enumerate(sorted(lanes.items())):
        axes.broken_barh(spans, (place - 0.4, 0.8), facecolor=COLOURS[phase], linewidth=0)
        labels.append(f"rank {rank} {phase}" if several_ranks else phase)
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.set_xlim(left=0)
    axes.set_xlabel("seconds")
    axes.set_title(options.title, parse_math=False)
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()
