"""What the plots share: new figures, the styles of groups, legends and rows of names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._utils.extras import extra
from .._utils.tables import printable
from .._utils.warning import warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which `$x$` is drawn as three characters."""

_MARKERS = "o^sDvPX*<>ph"
_MOST_ROWS = 500
_LEGEND: dict[str, Any] = {
    "loc": "upper center",
    "framealpha": 1,
    "columnspacing": 1,
    "handletextpad": 0.4,
    "handlelength": 1,
}
_LEGEND_SHARE = 0.45
"""Of the Axes' height. A larger legend gets smaller type."""
_SMALLEST_TYPE = 4.0


def setting(name: str) -> Any:
    with extra("plot", "plotting"):
        import matplotlib
    params: Any = matplotlib.rcParams
    return params[name]


def font_size() -> float:
    return float(setting("font.size"))


def new_axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    """`ax`, or a new figure. The size is for type of 10 points, and follows `font.size`."""
    with extra("plot", "plotting"):
        import matplotlib.pyplot as plt
    if ax is not None:
        return ax
    width, height = (length * font_size() / 10 for length in inches)
    return plt.subplots(figsize=(width, height), layout="constrained")[1]


def row_axes(ax: Axes | None, names: Sequence[object]) -> Axes:
    """Axes with a named row for each, from the top, at heights 0, 1, 2 and so on."""
    if not 1 <= len(names) <= _MOST_ROWS:
        raise ValueError(f"this plot takes 1 to {_MOST_ROWS} rows, not {len(names):,}")
    ax = new_axes(ax, (7, 1.5 + 0.22 * len(names)))
    ax.set_yticks(range(len(names)), [printable(str(name)) for name in names], **AS_TYPED)
    ax.set_ylim(len(names) - 0.2, -0.8)
    ax.locator_params("x", nbins=5)  # more numbers than these collide at a column's width
    return ax


def set_texts(ax: Axes, xlabel: str, title: str = "") -> None:
    """They wrap at the figure's edge, which a narrow figure needs."""
    for text, value in ((ax.xaxis.label, xlabel), (ax.title, title)):
        # Matplotlib measures wrapped text as mathematics if it has two dollar signs.
        text.set(text=printable(value), wrap="$" not in value, **AS_TYPED)


def group_styles(groups: int) -> list[dict[str, Any]]:
    """A colour and a marker for each group. Each time the colours run out, the marker changes."""
    colours = setting("axes.prop_cycle").by_key().get("color", ["black"])
    if groups > (most := len(colours) * len(_MARKERS)):
        warn(f"{groups} groups share {most} pairs of a colour and a marker, so some look alike")
    return [
        {"color": colours[n % len(colours)], "marker": _MARKERS[n // len(colours) % len(_MARKERS)]}
        for n in range(groups)
    ]


def settle_layout(ax: Axes) -> None:
    """Fix the Axes' size, on which the legend and the places of labels depend."""
    figure: Any = ax.get_figure()
    if engine := figure.figure.get_layout_engine():
        engine.execute(figure.figure)


def add_legend(ax: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    """In columns along the top of the Axes, whose limits make room, so that it covers nothing.

    Being inside the Axes, it stays in the figure under any layout.
    """
    settle_layout(ax)

    def draw(columns: int, size: Any) -> Any:
        # The names go in afterwards: matplotlib hides an entry that begins with an underscore.
        legend = ax.legend(handles, ["group"] * len(names), ncols=columns, fontsize=size, **_LEGEND)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=printable(str(name)), **AS_TYPED)
        legend.set_in_layout(False)
        return legend

    size = draw(1, None).get_texts()[0].get_fontsize()
    while True:
        widest = draw(1, size).get_window_extent().width * 1.05
        columns = max(1, min(len(names), math.floor(ax.bbox.width / widest)))
        box = draw(columns, size).get_window_extent()
        share = (ax.bbox.y1 - box.y0) / ax.bbox.height
        if (share <= _LEGEND_SHARE and box.width <= ax.bbox.width) or size <= _SMALLEST_TYPE:
            break
        size = max(_SMALLEST_TYPE, 0.85 * size)
    if share > _LEGEND_SHARE or box.width > ax.bbox.width:
        warn("the legend needs a larger figure, or shorter names")
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, bottom + (top - bottom) / (1 - min(share, 0.8)))
