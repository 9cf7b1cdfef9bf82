"""Maps: vectors as labelled points in the plane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import unit
from .._utils.extras import extra
from .._utils.validation import check_choice
from ._figures import add_legend, font_size, group_styles, new_axes, set_texts, settle_layout
from ._labels import label_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Projection: TypeAlias = Literal["pca", "tsne"]

MAX_LABELS = 1000


def project(
    vectors: NDArray[Any], method: Projection = "pca", seed: int = 0
) -> tuple[NDArray[Any], list[str]]:
    """Points in the plane for the unit vectors, and the names of the two axes."""
    check_choice("method", method, ("pca", "tsne"))
    if not 2 <= len(vectors) <= MAX_LABELS:
        raise ValueError(f"a map takes 2 to {MAX_LABELS:,} distinct words, not {len(vectors):,}")
    vectors = unit(vectors)
    centred = vectors - vectors.mean(axis=0)
    points = on_plane(centred, centred)
    if method == "pca":
        shares = np.sum(points**2, axis=0) / (np.sum(centred**2) or 1)
        return points, [f"PC {n} ({s:.0%} of the variance)" for n, s in enumerate(shares, 1)]
    with extra("plot", "t-SNE"):
        from sklearn.manifold import TSNE
    start = points * 1e-4 / (points.std() or 1)
    perplexity = float(np.clip(len(vectors) / 4, 1, 30))
    tsne = TSNE(perplexity=perplexity, init=start, metric="cosine", random_state=seed)
    return tsne.fit_transform(vectors), ["t-SNE 1", "t-SNE 2"]


def on_plane(vectors: NDArray[Any], fitted: NDArray[Any]) -> NDArray[Any]:
    """Coordinates along the first two principal axes of `fitted`. An axis that it lacks gives 0."""
    axes = np.linalg.svd(fitted, full_matrices=False)[2][:2]
    return np.pad(vectors @ axes.T, [(0, 0), (0, 2 - len(axes))])


def draw_map(
    ax: Axes | None,
    points: NDArray[Any],
    labels: Sequence[object],
    axis_names: Sequence[str],
    members: Sequence[int] | None = None,
    *,
    legend: Sequence[object] = (),
    bold: int = 0,
    arrows: Sequence[tuple[int, int]] = (),
    title: str = "",
) -> Axes:
    """`members` has each point's group. The first `bold` labels are bold, and sit best."""
    width = float(np.clip(0.9 * np.sqrt(len(labels) + len(legend)), 7, 24))
    ax = new_axes(ax, (width, 0.8 * width))
    ax.set(ylabel=axis_names[1], xticks=[], yticks=[])
    set_texts(ax, axis_names[0], title)
    member = np.zeros(len(points), int) if members is None else np.array(members)
    styles = group_styles(max(len(legend), member.max() + 1))
    if members is None:
        styles[0]["color"] = "0.3"
    diameter, (x, y) = 0.375 * font_size(), points.T
    dots = [
        ax.scatter(x[member == group], y[member == group], s=diameter**2, zorder=2, **style)
        for group, style in enumerate(styles)
    ]
    colour = "C0" if members is None else "0.25"
    arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 3, "shrinkB": 3}
    for tail, head in arrows:
        ax.annotate("", tuple(points[head]), tuple(points[tail]), arrowprops=arrow)
    ax.margins(0.1)
    ax.autoscale_view()
    if legend:
        add_legend(ax, dots, legend)
    else:
        settle_layout(ax)
    label_points(ax, points, labels, diameter, bold, [points[list(ends)] for ends in arrows])
    return ax
