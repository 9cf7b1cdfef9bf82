"""Where training starts: the fixed output rows, and input rows from pretrained vectors."""

import math
from collections.abc import Iterator

import numpy as np

from .. import _core
from .._embeddings import Embeddings
from .._formats.keys import converted
from .._utils.arrays import Floats, Rows, blocks
from ..corpus import Corpus
from .features import BIAS_WEIGHT, TextFeatures, encoded
from .labels import Labels
from .options import SQUARED, ClassifierOptions

_LOGITS_PER_MARGIN = 5
_SHARED_COORDINATE = 0.3
_MOST_TEXTS = 50_000
_RIDGE = 10
"""The penalty, in texts of average squared length."""


def fix_outputs(trainer: _core.Trainer, options: ClassifierOptions, tree: Rows | None) -> Floats:
    """Write the output rows, and give for each label a hidden vector that predicts it."""
    name = "contexts" if tree is None else "nodes"
    rows, dim = trainer.shapes()[name]
    outputs = _orthogonal(rows, dim, options.seed)
    if options.loss in ("one-vs-all", "negative"):
        # From even odds, the many absent labels would make the first steps huge.
        if rows > dim:
            outputs[:, 0] = _SHARED_COORDINATE
        odds = np.full(rows, -math.log(options.negative if options.loss == "negative" else rows))
        bias = np.linalg.lstsq(outputs, odds, rcond=None)[0] / BIAS_WEIGHT
        trainer.write("inputs", np.arange(1), bias[None].astype(np.float32))
    trainer.write(name, np.arange(rows), outputs)
    return _label_codes(
        outputs * (1 if options.loss in ("hinge", SQUARED) else _LOGITS_PER_MARGIN), tree
    )


def _orthogonal(rows: int, dim: int, seed: int) -> Floats:
    """Unit rows that are orthogonal, or as nearly so as `dim` allows. Over orthogonal ones, the
    classifier is an ordinary linear model."""
    draws = np.random.default_rng(seed).standard_normal((max(rows, dim), min(rows, dim)))
    if rows <= dim:
        return np.linalg.qr(draws)[0].T.astype(np.float32)
    codes = np.linalg.qr(draws)[0]
    codes /= np.linalg.norm(codes, axis=1, keepdims=True)
    return codes.astype(np.float32)


def copied(init: Embeddings, features: TextFeatures) -> Iterator[tuple[Rows, Floats]]:
    """Runs of input rows, with their words' pretrained vectors."""
    theirs = converted(init._arrays.vocabulary, str, "init")
    rows = features.rows_of(features.words.find_all(theirs))
    for run in blocks(len(rows), init.dim):
        yield rows[run], init._index.matrix.rows(run)


def regressed(
    init: Embeddings, features: TextFeatures, corpus: Corpus, labels: Labels, codes: Floats
) -> tuple[Rows, Floats]:
    """The pretrained words' input rows, and their start where the output rows are fixed.

    Ridge regression maps a text's weighted sum of pretrained vectors to the sum of its labels'
    `codes`. The map is linear, so it can be applied to each word instead.
    """
    table, runs = np.zeros((len(features), init.dim), np.float32), []
    for rows, vectors in copied(init, features):
        table[rows] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-20)
        runs.append(rows)
    rows = np.concatenate(runs)
    rows = rows[rows > 0]  # the bias is no word
    table[0], table[rows] = 0, table[rows] - table[rows].mean(axis=0)

    weights = np.ones(corpus.documents) if labels.weights is None else labels.weights
    texts = np.flatnonzero(weights)[:: -(-corpus.documents // _MOST_TEXTS)]
    sums, _ = features.featurizer.embed_encoded(encoded(corpus.select(texts)), table, 1)
    parts = blocks(len(texts), len(codes))
    targets = np.concatenate([labels.select(texts[run]).targets() @ codes for run in parts])
    roots = np.sqrt(weights[texts, None], dtype=np.float32)
    sums -= np.average(sums, 0, weights[texts])
    sums, targets = roots * sums, roots * targets
    gram = (sums.T @ sums).astype(np.float64)
    gram += (_RIDGE * gram.trace() / len(texts) + 1e-9) * np.eye(init.dim)
    return rows, table[rows] @ np.linalg.solve(gram, sums.T @ targets).astype(np.float32)


def _label_codes(outputs: Floats, tree: Rows | None) -> Floats:
    """For each label, the direction in which a hidden vector favours it."""
    if tree is None:
        return outputs
    # As in `tree`, label r is row ~r. Parents come before their children.
    codes = np.zeros((2 * len(tree) + 1, outputs.shape[1]), np.float32)
    for node, children in enumerate(tree):
        codes[children] = codes[node] + outputs[node], codes[node] - outputs[node]
    return codes[::-1][: len(tree) + 1]
