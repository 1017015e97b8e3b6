"""Draws the speed-ups that run.py saved, one panel for each run."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

TICKS = [1, 2, 4, 8, 16, 32, 64, 128]


def draw(reports: list[dict[str, Any]], path: Path) -> None:
    names = [result["name"] for result in reports[0]["results"]]
    figure = Figure(figsize=(2 + 3.8 * len(reports), 1.3 + 0.2 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(reports), sharex=True, sharey=True, squeeze=False)[0]
    for panel, report in zip(panels, reports, strict=True):
        runs = [result["forms"] for result in report["results"]]
        ours = [run["written"]["seconds"] / run["restride"]["seconds"] for run in runs]
        known = [
            run["written"]["seconds"] / run.get("fastest", run["written"])["seconds"]
            for run in runs
        ]
        panel.barh(names, [x - 1 for x in ours], left=1, color="#2f6fb2", label="restride.compile")
        panel.scatter(known, names, marker="|", color="#d1495b", label="fastest form known")
        panel.axvline(1, color="0.3", linewidth=0.8)
        panel.set_xscale("log")
        panel.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
        panel.minorticks_off()
        panel.set_ylim(len(names) - 0.4, -0.6)
        panel.set_title(report["title"], fontsize=9)
        panel.set_xlabel("speed-up over mx.compile", fontsize=9)
        panel.tick_params(labelsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].legend(loc="lower right", fontsize=8, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "restride"}):
        figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    options = parser.parse_args()
    draw([json.loads(report.read_text()) for report in options.reports], options.output)
