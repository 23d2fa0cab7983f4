"""Draws a report's chart. Only this module needs the `bench` dependency group."""

from itertools import cycle
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from benchmarks.report import Chart

# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers help where lines overlap.
_STYLES = (("#0072B2", "o-"), ("#56B4E9", "s-"), ("#D55E00", "^--"), ("#E69F00", "v--"), ("#CC79A7", "x--"))


def draw(chart: Chart, path: Path) -> None:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    for (label, values), (colour, style) in zip(chart.lines.items(), cycle(_STYLES)):
        axes.loglog(chart.sizes, values, style, color=colour, label=label)
    axes.set_title(chart.title, loc="left")
    axes.set_xlabel("Operations")
    axes.set_xticks(chart.sizes, [f"{size:,}" for size in chart.sizes])
    axes.yaxis.set_major_formatter(EngFormatter(unit=chart.unit))
    axes.minorticks_off()
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # A fixed salt and no date: the same figures give the same file.
    with rc_context({"svg.hashsalt": "rushlight", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
