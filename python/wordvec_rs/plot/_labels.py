"""Labels for the points of a matplotlib Axes, placed by textalloc so that they can be read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._utils.extras import extra
from .._utils.tables import printable
from .._utils.warning import warn
from ._figures import AS_TYPED, font_size, setting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In ems: the space around a label, and its least and greatest distance.
_MARGIN, _NEAREST, _FURTHEST = 0.12, 0.4, 12
_CANDIDATES = 800


def label_points(
    ax: Axes,
    points: NDArray[Any],
    labels: Sequence[object],
    diameter: float,
    bold: int = 0,
    avoid: Sequence[NDArray[Any]] = (),
) -> None:
    """Give each label, in turn, the nearest place that covers no point and no earlier label.

    Markers are `diameter` typographic points wide. `avoid` has lines to keep clear, each a matrix
    of points. A thin line joins each label to its point.
    """
    with extra("plot", "plotting"):
        import textalloc

    figure = ax.get_figure()
    assert figure is not None
    size = font_size() * (1 if len(labels) <= 50 else 0.9 if len(labels) <= 150 else 0.8)
    pixels = figure.dpi / 72
    em = size * pixels / ax.bbox.width  # textalloc takes distances as shares of the width
    radius = (diameter / 2 + 0.5) * pixels  # with the marker's edge
    obstacles: dict[str, Any] = {
        "x_lines": [line[:, 0] for line in avoid] or None,
        "y_lines": [line[:, 1] for line in avoid] or None,
    }
    if legend := ax.get_legend():  # which runs along the top
        below = ax.transData.inverted().transform(legend.get_window_extent().min)[1]
        obstacles["ylims"] = ax.get_ylim()[0], below
    texts: list[Any] = textalloc.allocate(
        ax,
        points[:, 0],
        points[:, 1],
        [printable(str(label)) for label in labels],
        x_scatter=points[:, 0],
        y_scatter=points[:, 1],
        scatter_sizes=[np.array(radius)] * len(points),
        textsize=size,
        fontweight=["bold" if place < bold else "normal" for place in range(len(labels))],
        textcolor=[setting("text.color")] * len(labels),
        margin=_MARGIN * em,
        min_distance=_NEAREST * em,
        max_distance=_FURTHEST * em,
        nbr_candidates=_CANDIDATES,
        linecolor="0.6",
        linewidth=0.5,
        plot_kwargs={"scalex": False, "scaley": False},
        va="bottom",
        **obstacles,
        **AS_TYPED,
    )[2]
    for text, point in zip(texts, points.tolist(), strict=True):
        text.xy = tuple(point)  # the point that it names, as in an annotation
    if crowded := _count_crowded(texts, ax.transData.transform(points)):
        warn(
            f"{crowded} of {len(labels)} labels found no free place; use a larger figure, fewer "
            'words or a smaller rcParams["font.size"]'
        )


def _count_crowded(texts: Sequence[Any], points: NDArray[Any]) -> int:
    """How many labels lie on an earlier label, or on the point of another word."""
    boxes = np.array([text.get_window_extent().padded(-1).extents for text in texts])
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    on_label = ((low < boxes[:, 2:]) & (boxes[:, :2] < high)).all(axis=2)
    on_point = ((low < points) & (points < high)).all(axis=2) & ~np.eye(len(points), dtype=bool)
    return int(np.count_nonzero((np.tril(on_label, -1) | on_point).any(axis=1)))
