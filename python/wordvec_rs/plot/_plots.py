"""Maps of words, and plots of singular values and loss."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._embeddings import Embeddings, require_model
from .._query.index import as_list
from .._utils.arrays import blocks
from ._figures import new_axes
from ._maps import Projection, draw_map, project

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .._vocabulary import Key


def words(
    model: Embeddings,
    words: Iterable[Key] | Mapping[Any, Iterable[Key]] | int = 100,
    *,
    method: Projection = "pca",
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Map a list of words, named groups of them in colours, or the N most frequent."""
    require_model(model)
    if isinstance(words, int):
        words = model._arrays.vocabulary.head(max(words, 0))
    if not isinstance(words, Mapping):
        return _map(model, [as_list(words)], [], set(), method, seed, ax)
    groups = [as_list(group) for group in words.values()]
    return _map(model, groups, list(words), set(), method, seed, ax)


def neighborhoods(
    model: Embeddings,
    words: Iterable[Key] | Key,
    *,
    k: int = 10,
    method: Projection = "pca",
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Map some words, in bold, each with its `k` nearest neighbours in its own colour."""
    require_model(model)
    centres = list(dict.fromkeys(as_list(words)))
    groups = [
        [centre, *(word for word, _ in model.most_similar(centre, k=k) if word not in centres)]
        for centre in centres
    ]
    return _map(model, groups, [], set(centres), method, seed, ax)


def analogies(model: Embeddings, pairs: Iterable[Sequence[Key]], *, ax: Axes | None = None) -> Axes:
    """Draw an arrow for each pair of words. The projection is linear, so parallels stay so."""
    require_model(model)
    pairs = list(pairs)
    if not pairs or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise ValueError('pairs must be pairs of words, as in [("man", "woman"), ("boy", "girl")]')
    keys = list(dict.fromkeys(word for pair in pairs for word in pair))
    points, axis_names = project(model[keys])
    arrows = [(keys.index(tail), keys.index(head)) for tail, head in pairs]
    return draw_map(ax, points, keys, axis_names, arrows=arrows)


def scree(model: Embeddings, *, ax: Axes | None = None) -> Axes:
    """Plot the singular values: of the PPMI matrix for an SVD model, else of centred vectors."""
    require_model(model)
    values: NDArray[Any] | None = model.singular_values
    share: NDArray[Any] | None = model.singular_share
    subject = "PPMI matrix"
    if values is None or share is None:
        values, subject = _singular_values(model._vectors), "centred vectors"
        share = np.cumsum(values**2) / (np.sum(values**2) or 1)
    ax = new_axes(ax, (7, 4.5))
    ax.plot(np.arange(1, len(values) + 1), values, marker=".")
    for goal in (0.5, 0.9):
        if (needed := int(np.searchsorted(share, goal)) + 1) <= len(share):
            label = f"{goal:.0%} of the squared norm by dimension {needed}"
            ax.axvline(needed, color="0.5", lw=1, ls=":" if goal == 0.5 else "--", label=label)
            ax.legend(loc="upper right", framealpha=1)
    ax.set(xlabel="dimension", ylabel=f"singular value of the {subject}", ylim=(0, None))
    ax.locator_params("x", integer=True)
    return ax


def loss(model: Embeddings, *, ax: Axes | None = None) -> Axes:
    """Plot the mean loss of each epoch."""
    require_model(model)
    if model.report is None or not model.report.loss:
        raise ValueError("this model has no loss curve: it was made elsewhere, or by SVD")
    ax = new_axes(ax, (7, 4.5))
    ax.plot(np.arange(1, len(model.report.loss) + 1), model.report.loss, marker="o")
    ax.set(xlabel="epoch", ylabel="mean loss")
    ax.locator_params("x", integer=True, min_n_ticks=1)
    return ax


def _map(
    model: Embeddings,
    groups: list[list[Key]],
    names: list[Any],
    bold: set[Key],
    method: Projection,
    seed: int,
    ax: Axes | None,
) -> Axes:
    group_of: dict[Key, int] = {}
    for number, group in enumerate(groups):
        for word in group:
            group_of.setdefault(word, number)
    keys = sorted(group_of, key=lambda word: word not in bold)
    points, axis_names = project(model[keys], method, seed)
    members = [group_of[word] for word in keys]
    return draw_map(ax, points, keys, axis_names, members, legend=names, bold=len(bold))


def _singular_values(vectors: NDArray[Any]) -> NDArray[np.float64]:
    """From the scatter matrix, summed in blocks so that the vectors are never copied whole."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    scatter = np.zeros((len(mean), len(mean)))
    for rows in blocks(*vectors.shape):
        centred = vectors[rows] - mean
        scatter += centred.T @ centred
    return np.asarray(np.sqrt(np.linalg.eigvalsh(scatter)[::-1].clip(0))[: len(vectors)])
