"""The pictures that `sthog eval` draws."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

RANKS = 20


def _figure(panels: int) -> tuple[Figure, list[Any]]:
    across = min(panels, 3)
    figure = Figure((5 * across, 3.8 * -(-panels // across)), layout="constrained")
    return figure, [figure.add_subplot(-(-panels // across), across, n + 1) for n in range(panels)]


def plot_cmc(cases: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    figure, panels = _figure(len(cases))
    for axes, (name, case) in zip(panels, cases.items(), strict=True):
        for cue, figures in {**case["cues"], "fused": case}.items():
            style = {"color": "black", "linewidth": 2.5} if cue == "fused" else {}
            axes.plot(range(1, len(figures["cmc"][:RANKS]) + 1), figures["cmc"][:RANKS], label=cue, **style)
        axes.set(xlabel="rank", ylabel="probes matched, %", ylim=(0, 102))
        axes.set_title(name, parse_math=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)


def plot_bars(panels: Mapping[str, Mapping[str, float | None]], unit: str, path: Path) -> None:
    figure, all_axes = _figure(len(panels))
    for axes, (name, values) in zip(all_axes, panels.items(), strict=True):
        axes.bar_label(axes.barh(list(values), [value or 0 for value in values.values()]), padding=3)
        axes.set(xlabel=unit, xmargin=0.15)
        axes.set_title(name, parse_math=False)
        axes.invert_yaxis()
    figure.savefig(path, dpi=110)
