"""What word2vec needs for items: care for the long tail, and the factors of the sessions."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._cooccurrence.lanczos import leading_eigenvectors, solver_bytes
from ..._cooccurrence.sessions import session_matrix
from ..._cooccurrence.sparse import WIDTH, Sparse
from ..._model.arrays import ModelArrays
from ..._model.factors import Factors, damped
from ..._options import Word2VecOptions
from ..._utils.arrays import Doubles, Floats, blocks, unit
from ...corpus import Corpus
from ..data import TrainingData
from ..initialization import Initialization
from ..method import Tables, Training
from .word2vec import Word2Vec

_SKETCH_WINDOW = 5
_START_LENGTH = 1.5
_LIFT, _HALF_LIFT = 0.55, 20
"""The most that is added to a vector of length 1, and the count that gets half of that."""
_RIDGE = 4
"""λ over the last eigenvalue that is kept, so that the factors fade out and are not cut off."""


class ItemWord2Vec(Word2Vec):
    _factors: Factors[Floats] | None = None

    def start(self) -> Training:
        data = self.data
        if data.options.factors:  # first, so that the solver's memory is free for the tables
            self._factors = _factors(data)
        training = super().start()
        if data.options.long_tail:
            with data.resources.progress.timing("preparing"):
                _start_warm(training.trainer, data)
        return training

    def assemble(self, tables: Tables) -> ModelArrays:
        arrays = super().assemble(tables)
        state, factors, initial = arrays.word2vec, self._factors, self.data.initial
        if state.centres is not None and self.data.options.long_tail:
            _lift(arrays.vectors, state.centres[0], initial)
            initial.restore_frozen(arrays.vectors)
        if factors and state.centres is None and (contexts := state.context_vectors) is not None:
            directions = contexts - (centre := contexts.mean(axis=0))
            _lift(directions, centre, initial)
            directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(min=1e-30)
            factors = replace(factors, directions=directions)
        return replace(arrays, factors=factors)


def _lift(vectors: Floats, centre: Floats, initial: Initialization) -> None:
    """Turn popular items toward one direction, that of the `centre` which was taken from them all.

    An item that was seen once, beside a best seller, has learnt nothing else, and would be that
    best seller's nearest neighbour. This raises the cosines among popular items above it, and
    leaves those among rare items as they are.
    """
    direction, counts = unit(centre).astype(np.float32), initial.vocabulary.counts
    counts = initial.seen if counts is None else counts
    lifts = (_LIFT * counts / (counts + _HALF_LIFT)).astype(np.float32)
    for run in blocks(*vectors.shape):
        rows = _without(vectors[run], direction)
        vectors[run] = rows + np.outer(lifts[run] * np.linalg.norm(rows, axis=1), direction)


def _without(rows: Floats, direction: Floats) -> Floats:
    return rows - np.outer(rows @ direction, direction)


def _start_warm(trainer: _core.Trainer, data: TrainingData[Word2VecOptions]) -> None:
    """Start each new item's rows near those of the items that it occurs with.

    From word2vec's usual start near zero, a row must grow for some hundred steps before it learns,
    which an item seen twice never gets. Here random vectors, or an earlier model's, are averaged
    over two hops of the co-occurrences, which does for all items at once what those steps would.
    """
    initial, dim = data.initial, data.options.dim
    new = np.setdiff1d(np.arange(len(initial.vocabulary)), initial.old_rows, assume_unique=True)
    if not len(new):
        return
    counts = data.neighbors(_SKETCH_WINDOW)
    pairs = Sparse(counts.cells, len(counts), data.resources.workers)
    own = np.maximum(initial.seen, 1).astype(np.float32)[:, None]
    scales = (counts.totals[0].astype(np.float32)[:, None] + own) ** -0.5

    random = np.random.default_rng(data.options.seed + len(initial.old_rows))
    sketch = random.random((len(counts), dim), np.float32)
    sketch -= 0.5
    sketch *= (12 / dim) ** 0.5  # so that a row's length is about 1
    centres = np.zeros((2, dim), np.float32)
    if old := initial.old:
        centres = centres if old.word2vec.centres is None else old.word2vec.centres
        lifted = unit(centres[0]).astype(np.float32)
        for run in blocks(*old.vectors.shape):
            sketch[initial.old_rows[run]] = unit(_without(old.vectors[run], lifted))
    for first in range(0, dim, WIDTH):
        part = sketch[:, first : first + WIDTH]
        for _ in range(2):
            part = scales * part
            part = scales * (pairs.times(part) + own * part)
        sketch[:, first : first + WIDTH] = part

    for run in blocks(len(new), dim):
        rows = new[run]
        start = (_START_LENGTH * unit(sketch[rows])).astype(np.float32)
        for table, centre in zip(("words", "contexts"), centres, strict=True):
            if table in trainer.shapes():
                trainer.write(table, rows, start + centre)


def _factors(data: TrainingData[Word2VecOptions]) -> Factors[Floats]:
    """An update adds the new sessions' XᵀX to the part of the old one that was kept."""
    corpus, initial, resources = data.source, data.initial, data.resources
    assert isinstance(corpus, Corpus)
    items, old = len(initial.vocabulary), initial.old
    rank, totals = min(data.options.dim, items), initial.vocabulary.counts
    resources.require(
        solver_bytes(items, rank) + 32 * corpus.tokens,
        f"factorising the sessions of {items:,} items",
        "lower dim or max_vocab, or pass factors=False",
    )
    counts = np.ones(items) if totals is None else np.maximum(totals, 1)
    scales = 1 / damped(counts)
    matrix = session_matrix(corpus, initial.rows, items, resources.workers)
    values, owners = damped(matrix.cells.values), matrix.cells.rows()
    values /= np.sqrt(np.bincount(owners, np.square(values)), dtype=np.float32)[owners]
    matrix = matrix.with_values(values * scales[matrix.cells.columns])
    del values, owners

    past = None
    if old and old.factors:
        past = np.zeros((items, len(old.factors.gains)), np.float32)
        past[initial.old_rows] = old.factors.vectors * old.factors.gains
        if (before := old.vocabulary.counts) is not None:
            past[initial.old_rows] *= (damped(before) * scales[initial.old_rows])[:, None]

    def gram(dense: Floats) -> Floats:
        return matrix.gram(dense) if past is None else matrix.gram(dense) + past @ (past.T @ dense)

    with resources.progress.phase("factorizing", None, "products") as phase:
        found = leading_eigenvectors(gram, items, rank, data.options.seed, phase, most_restarts=0)
    return _filtered(*found, counts)


def _filtered(eigenvalues: Doubles, vectors: Floats, counts: Doubles) -> Factors[Floats]:
    eigenvalues = eigenvalues.clip(min=0)
    # A small catalogue keeps every eigenvalue, down to 0.
    ridge = _RIDGE * max(eigenvalues[-1], eigenvalues.sum() / len(vectors))
    vectors *= np.sqrt(eigenvalues / (eigenvalues + ridge)).astype(np.float32)
    own_scores = np.einsum("ij,ij->i", vectors, vectors) / damped(counts)
    scale = np.sqrt(np.average(own_scores, weights=counts))
    vectors /= np.float32(scale)
    return Factors(vectors, (scale * np.sqrt(eigenvalues + ridge)).astype(np.float32))
