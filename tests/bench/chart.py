"""Draws docs/pictures/kernels.png from the table in docs/performance.md. Needs Matplotlib."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
ROW = re.compile(r"^\| `(\w+)` \| (?:map|group) \| [^|]+ \| [\d.]+ \| ([\d.]+) \|", re.MULTILINE)

names, figures = zip(*ROW.findall((DOCS / "performance.md").read_text()))
ratios = [float(figure) for figure in figures]
chart = Figure(figsize=(7, 1 + 0.2 * len(names)), layout="tight")
axes = chart.subplots()
bars = axes.barh(names, ratios, color=["#c4572e" if ratio > 1 else "#2e7bc4" for ratio in ratios])
axes.bar_label(bars, figures, padding=3, fontsize=8)
axes.axvline(1, color="black", linewidth=0.8)
axes.invert_yaxis()
axes.margins(y=0.01)
axes.set_xlim(0, max(1, *ratios) + 0.15)
axes.set_xlabel("Ambi's time over its CUDA baseline's on an H200 (shorter is faster)")
axes.spines[["top", "right"]].set_visible(False)
chart.savefig(DOCS / "pictures" / "kernels.png", dpi=100)
