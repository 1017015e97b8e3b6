"""Draws the speed-ups over mx.compile that run.py saved, one panel for each run."""

import argparse
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from report import Report

PEER_STYLES = {"jax": ("jax.jit", "o", "#e09f3e"), "torch": ("torch.compile", "x", "#d1495b")}


def draw_panel(panel: Axes, report: Report, names: list[str]) -> None:
    def speedups(form: str) -> tuple[list[int], list[float]]:
        ratios = {names.index(r.name): r.speedup("mx.compile", form) for r in report.results}
        known = {place: ratio for place, ratio in ratios.items() if ratio}
        return list(known), list(known.values())

    places, ours = speedups("restride")
    panel.barh(places, [x - 1 for x in ours], left=1, color="#7fa8d6", label="restride.compile")
    for form, (label, marker, colour) in PEER_STYLES.items():
        if form in report.forms:
            places, theirs = speedups(form)
            panel.scatter(theirs, places, s=14, marker=marker, color=colour, label=label, zorder=2)
    panel.axvline(1, color="0.3", linewidth=0.8)
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}x")
    panel.minorticks_off()
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.set_title(report.title, fontsize=9)
    panel.set_xlabel("speed-up over mx.compile", fontsize=9)
    panel.tick_params(labelsize=8)
    panel.spines[["top", "right"]].set_visible(False)


def draw(reports: list[Report], path: Path) -> None:
    """The headline workloads are above a line, and the others below it."""
    needs = {result.name: result.needs for report in reports for result in report.results}
    names = sorted(needs, key=lambda name: needs[name] is not None)
    headline = sum(need is None for need in needs.values())
    figure = Figure(figsize=(2 + 4 * len(reports), 1.5 + 0.17 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(reports), sharex=True, sharey=True, squeeze=False)[0]
    for panel, report in zip(panels, reports, strict=True):
        draw_panel(panel, report, names)
        if 0 < headline < len(names):
            panel.axhline(headline - 0.5, color="0.6", linewidth=0.8, linestyle="--")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3, fontsize=8, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "restride"}):
        figure.savefig(path, dpi=110, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    options = parser.parse_args()
    draw([Report.load(report) for report in options.reports], options.output)
