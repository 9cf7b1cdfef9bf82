"""Plots of bias tests, axes, comparisons of groups and bootstraps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._query.axis import AxisScores
from .._query.in_context import Usage
from .._query.word_lists import check_names
from .._statistics.bootstrap_result import Bootstrap
from .._statistics.comparison import Comparison, WordComparison
from .._utils.arrays import unit
from .._utils.validation import check_count, check_number
from .._vocabulary import Key
from ..bias import SingleCategoryWeat, Weat
from ._figures import add_legend, group_styles, row_axes, set_texts
from ._maps import draw_map, on_plane, project

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ZERO_LINE: dict[str, Any] = {"color": "0.2", "lw": 0.8}


def weat(
    result: Weat | SingleCategoryWeat, *, names: Iterable[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each target word's score in a WEAT, or its effect size in a single-category one.

    `names` replaces the names of the lists: X, Y, A and B, or for one category, A and B.
    """
    _require(result, (Weat, SingleCategoryWeat), "weat or single_category_weat")
    if isinstance(result, SingleCategoryWeat):
        a, b = check_names((result.A.name, result.B.name) if names is None else names, 2)
        ax = _intervals(ax, result.words, result.effect_size, result.interval)
        what = f"effect size, {100 * result.confidence:g}% interval over the attribute words"
        _set_poles(ax, a, b, what)
        return ax
    x, y, a, b = check_names((each.name for each in result.lists) if names is None else names, 4)
    ranked = sorted(result.scores, key=result.scores.__getitem__, reverse=True)
    ax = row_axes(ax, ranked)
    bars = [
        ax.barh([ranked.index(word) for word in group], [result.scores[word] for word in group])
        for group in result.lists[:2]
    ]
    title = f"effect size {result.effect_size:.2f}, p = {result.p_value:.2g}"
    _set_poles(ax, a, b, "difference of cosines", title)
    add_legend(ax, bars, [x, y])
    return ax


def axis(scores: AxisScores, *, ax: Axes | None = None) -> Axes:
    """Plot the places of words or documents on an axis, from `Axis.project`, with intervals."""
    _require(scores, AxisScores, "model.axis(A, B).project")
    ax = _intervals(ax, scores.labels, scores.scores, scores.interval)
    what = f"cosine, {100 * scores.confidence:g}% interval over the pole words"
    _set_poles(ax, *scores.names, what)
    return ax


def usages(
    usages: Usage | Iterable[Usage] | Mapping[Any, Usage], *, k: int = 10, ax: Axes | None = None
) -> Axes:
    """Map terms in context, in bold, each with its `k` nearest words. A dict gives them names."""
    if not isinstance(usages, Mapping):
        listed = list(usages) if isinstance(usages, Iterable) else [usages]
        named = [(getattr(each, "term", None), each) for each in listed]
    else:
        named = list(usages.items())
    for _, each in named:
        _require(each, Usage, "model.in_context(corpus).usage")
    if not named:
        raise ValueError("usages is empty")
    near = _nearest_owner([each.neighbors(k) for _, each in named])
    words = named[0][1]._source.context._index.lookup_all(list(near))[0]
    points, axis_names = project(np.vstack([*(each.vector for _, each in named), words]))
    members = [*range(len(named)), *near.values()]
    labels = [name for name, _ in named] + list(near)
    return draw_map(ax, points, labels, axis_names, members, bold=len(named))


def comparison(
    result: Comparison, *, top: int = 20, q: float = 0.05, ax: Axes | None = None
) -> Axes:
    """Plot the distances of the first `top` words of a comparison, marking those below `q`."""
    _require(result, Comparison, "compare")
    q = check_number("q", q, 0, 1)
    tested = [each for each in result if each.permutations][: check_count("top", top)]
    tested.sort(key=lambda each: -each.distance)
    ax = row_axes(ax, [each.word for each in tested])
    ax.axvline(0, **_ZERO_LINE)
    set_texts(ax, "squared distance between the groups, less its bias")
    found = [each.q_value < q for each in tested]
    _filled_bars(ax, [each.distance for each in tested], found, f"q < {q:g}", f"q ≥ {q:g}")
    return ax


def contrast(result: Comparison, word: Key, *, k: int = 8, ax: Axes | None = None) -> Axes:
    """Plot, for each group of a comparison, the `k` neighbours of a word that set it apart."""
    one, k = _compared_word(result, word), check_count("k", k)
    found = {group: near[:k] for group, near in one.neighbors.items() if near}
    ax = row_axes(ax, [each.word for near in found.values() for each in near])
    bars, start = [], 0
    for near, style in zip(found.values(), group_styles(len(found)), strict=True):
        rows = np.arange(start, start := start + len(near))
        ax.hlines(rows, 0, near.scores, color=style["color"], lw=1)
        bars.append(ax.scatter(near.scores, rows, **style))
    ax.set_xlim(0, None)
    set_texts(ax, "cosine in this group, less that in the others", _title(one))
    add_legend(ax, bars, list(found))
    return ax


def path(result: Comparison, word: Key, *, k: int = 4, ax: Axes | None = None) -> Axes:
    """Map a word's vector from group to group, in their order, among `k` neighbours for each."""
    one, k = _compared_word(result, word), check_count("k", k)
    places = np.flatnonzero(one.documents >= 2).tolist()
    groups = [one.groups[place] for place in places]
    near = _nearest_owner([one.neighbors[group][:k] for group in groups])
    vectors = unit(np.vstack([one.vectors[places], result.model[list(near)]]))
    # The plane that shows the path best. The neighbours lend it a second direction if it has none.
    centred = vectors - vectors[: len(groups)].mean(axis=0)
    weights = np.where(np.arange(len(vectors)) < len(groups), 1, 1e-3)
    points = on_plane(centred, centred * weights[:, None])
    if points[0, 0] > points[len(groups) - 1, 0]:
        points[:, 0] *= -1  # so that the path runs from left to right
    return draw_map(
        ax,
        points,
        groups + list(near),
        ["PC 1 of the path", "PC 2"],
        [*range(len(groups)), *near.values()],
        bold=len(groups),
        arrows=[(step, step + 1) for step in range(len(groups) - 1)],
        title=_title(one),
    )


def bootstrap(result: Bootstrap, *, ax: Axes | None = None) -> Axes:
    """Plot each number of a statistic with its interval, over a grey mark for each resample."""
    _require(result, Bootstrap, "bootstrap")
    if not result.labels:
        raise ValueError("this bootstrap has no statistic; plot.recurrence draws its neighbours")
    ends = np.ravel(result.interval[0]), np.ravel(result.interval[1])
    ax = _intervals(ax, result.labels, np.ravel(result.estimate), ends, ranked=False)
    samples = result.samples.reshape(len(result.samples), -1)
    rows = np.broadcast_to(np.arange(samples.shape[1]), samples.shape)
    ax.scatter(samples, rows + 0.25, s=12, marker="|", color="0.55", linewidths=0.6)
    if ax.get_xlim()[0] < 0 < ax.get_xlim()[1]:
        ax.axvline(0, **_ZERO_LINE)
    confidence = f"{100 * result.confidence:g}% interval"
    set_texts(ax, f"estimate and {confidence}, from {len(samples)} resamples of the documents")
    return ax


def recurrence(
    result: Bootstrap, word: Key | None = None, *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """Plot how often each neighbour of a word, by default the first, recurs in a bootstrap."""
    _require(result, Bootstrap, "bootstrap")
    word = next(iter(result.neighbors), None) if word is None else word
    if word not in result.neighbors:
        raise KeyError(f"this bootstrap followed the neighbours of {list(result.neighbors)} only")
    found = result.neighbors[word][: check_count("top", top)]
    ax = row_axes(ax, [each.word for each in found])
    ax.set_xlim(0, 1)
    set_texts(ax, f"share of {len(result.samples)} resamples", f"neighbours of {word}")
    shares, ranked = [each.share for each in found], [each.rank is not None for each in found]
    _filled_bars(ax, shares, ranked, "in the whole corpus too", "in resamples only")
    return ax


def _intervals(
    ax: Axes | None,
    names: Sequence[object],
    values: NDArray[Any],
    interval: tuple[NDArray[Any], NDArray[Any]],
    ranked: bool = True,
) -> Axes:
    order = np.argsort(-values, kind="stable") if ranked else np.arange(len(values))
    ax, rows = row_axes(ax, [names[at] for at in order]), np.arange(len(order))
    ax.hlines(rows, interval[0][order], interval[1][order], color="C0", lw=1.2)
    ax.plot(values[order], rows, "o", color="C0", markersize=4.5)
    return ax


def _filled_bars(ax: Axes, values: list[float], filled: list[bool], yes: str, no: str) -> None:
    """A bar for each row, filled or hollow, and a legend that says what each kind means."""
    bars = {
        name: ax.barh(rows, np.take(values, rows), facecolor=colour, edgecolor="C0")
        for name, kind, colour in ((yes, True, "C0"), (no, False, "none"))
        if len(rows := np.flatnonzero(np.equal(filled, kind)))
    }
    add_legend(ax, list(bars.values()), list(bars))


def _set_poles(ax: Axes, a: str, b: str, what: str, title: str = "") -> None:
    ax.axvline(0, **_ZERO_LINE)
    set_texts(ax, f"← nearer {b}     nearer {a} →", title)
    ax.xaxis.label.set_text(f"{ax.get_xlabel()}\n{what}")


def _nearest_owner(lists: Sequence[Sequence[tuple[Key, float]]]) -> dict[Key, int]:
    """Each word of some lists of neighbours, with the list in which it scores highest."""
    entries = [(score, word, at) for at, near in enumerate(lists) for word, score in near]
    owners: dict[Key, int] = {}
    for _, word, owner in sorted(entries, key=lambda entry: -entry[0]):
        owners.setdefault(word, owner)
    return owners


def _compared_word(result: Comparison, word: Key) -> WordComparison:
    _require(result, Comparison, "compare")
    if not result[word].permutations:
        raise ValueError(f"{word!r} was not compared: it needs two documents in each of two groups")
    return result[word]


def _title(one: WordComparison) -> str:
    return f"{one.word}: distance {one.distance:.2f}, p = {one.p_value:.2g}"


def _require(result: object, kinds: Any, maker: str) -> None:
    if not isinstance(result, kinds):
        raise TypeError(f"expected the result of {maker}, not a {type(result).__name__}")
