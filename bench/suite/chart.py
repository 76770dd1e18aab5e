"""A bar chart of speed ratios."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


def draw(series: dict[str, dict[str, float]], label: str, path: Path) -> None:
    """Writes an SVG with a group of bars for each model, and a bar for each series."""
    names = list(dict.fromkeys(name for ratios in series.values() for name in ratios))
    figure = Figure(figsize=(8, 1.2 + 0.2 * len(names) * len(series)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(series)
    for index, (title, ratios) in enumerate(series.items()):
        places = [names.index(name) - 0.4 + (index + 0.5) * height for name in ratios]
        bars = axes.barh(places, list(ratios.values()), height, label=title)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(names)), names)
    axes.margins(x=0.08, y=0.01)
    axes.invert_yaxis()
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=len(series), frameon=False)
    # Text stays text, and equal figures give equal files.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "circlet"}):
        figure.savefig(path, metadata={"Date": None})
