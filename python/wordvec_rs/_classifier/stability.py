"""How long a step, how large a batch and how many replicas training can take without harm."""

import math

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.arrays import Floats
from .labels import Labels
from .options import ClassifierOptions

_MOST_EXAMPLES = 16
_MOST_CROWDING = 3
"""Labels for each dimension, beyond which the hinge's steps are shortened."""
_MOST_IN_FLIGHT = 750
"""For the threads times their batch, the rate and the crowding. At twice this, runs oscillate."""
_MOST_REPLICAS = 8
"""Beyond these, a raised rate no longer makes up for merging them."""
_HIGHEST_RATE = 1.0
"""For a mean of rows, whatever the loss."""
_EASY_PUSH = 3
"""One-vs-all of a mean takes a rate of this over √labels with ease, and twice as much at a risk."""


def deterministic_workers(labels: Labels, options: ClassifierOptions, workers: int) -> int:
    """Merging replicas slows a model that learns its output rows, and the core raises the rate to
    match. So there may be only as many as leave that rate stable."""
    if options.weighting == "tfidf":
        return workers
    highest = _HIGHEST_RATE
    if options.loss == "one-vs-all":
        highest = min(highest, 2 * _EASY_PUSH / math.sqrt(len(labels.names)))
    counts = range(1, min(workers, _MOST_REPLICAS) + 1)
    return max((n for n in counts if _raised_rate(options, n) <= highest), default=1)


def _raised_rate(options: ClassifierOptions, workers: int) -> float:
    is_raised = options.deterministic and options.weighting == "mean"
    return options.learning_rate * _core.merge_compensation(workers if is_raised else 1)


def batch_examples(labels: Labels, options: ClassifierOptions, workers: int) -> int:
    """A batch's examples all push from one start, so those with the same label overshoot. Batches
    pay off only where many labels are scored, and there such pairs are rare."""
    if options.loss in ("hierarchical", "negative"):
        return 1
    rate, shares = _raised_rate(options, workers), labels.shares
    most = 0.25 / float(shares @ shares) / rate
    if options.loss == "one-vs-all" and options.weighting == "mean":
        # Here every example also pushes all the labels that it lacks.
        is_easy = rate <= _EASY_PUSH / math.sqrt(len(labels.names))
        most = min(most, (1 if is_easy else 0.5) / rate / rate)
    return int(np.clip(most, 1, _MOST_EXAMPLES))


def _crowding(labels: Labels, options: ClassifierOptions) -> float:
    """Labels that share the directions of fixed output rows add up their gradients."""
    return max(1.0, len(labels.names) / options.dim)


def hinge_damping(labels: Labels, options: ClassifierOptions) -> float:
    """The share of a step to take, given the crowding, and that dropout scales up what it keeps."""
    kept = 1 - options.dropout
    return min(1, _MOST_CROWDING / _crowding(labels, options)) * min(1, 2 * kept)


def overlap(idf: Floats, shares: NDArray[np.float64]) -> float:
    """About the mean product of two texts' weights. `shares` says how many of the texts have each
    feature, of which the first is the bias."""
    means = shares[1:] * idf[1:]
    return float(idf[0] ** 2 + means @ means / max(float(means @ idf[1:]), 1e-9))


def hinge_batches(
    labels: Labels, options: ClassifierOptions, input_rate: float, overlap: float
) -> tuple[int, int]:
    """Whatever their labels, examples push the features that they share. This gives the most
    examples in a batch, and in the batches of all threads, which the core divides among them."""
    rate, crowding = options.learning_rate, _crowding(labels, options)
    alone = 2 / (rate * input_rate * crowding * overlap)
    together = _MOST_IN_FLIGHT / (rate * min(crowding, _MOST_CROWDING))
    return int(np.clip(alone, 1, _MOST_EXAMPLES)), int(min(together, 2**31))
