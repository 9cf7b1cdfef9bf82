"""How long a step, and how large a batch, training can take without overshooting."""

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats
from .labels import Labels
from .options import ClassifierOptions

_MOST_EXAMPLES = 16
_MOST_CROWDING = 3
"""Labels for each dimension, beyond which the hinge's steps are shortened."""
_MOST_IN_FLIGHT = 750
"""For the threads times their batch, the rate and the crowding. At twice this, runs oscillate."""
_MOST_PUSH = 200
"""At the start of one-vs-all, each example pushes every label down, and their sum comes back to the
inputs. This bounds the labels times the batch and the rate squared. Near twice this, runs fail."""
_FEWEST_THREADS, _EXAMPLES_PER_THREAD = 8, 1920
"""The core uses as many of the workers as the larger of these allows."""


def _crowding(labels: Labels, options: ClassifierOptions) -> float:
    """Labels that share the directions of fixed output rows add up their gradients."""
    return max(1.0, len(labels.names) / options.dim)


def hinge_damping(labels: Labels, options: ClassifierOptions) -> float:
    """The share of a step to take, given the crowding, and that dropout scales up what it keeps."""
    kept = 1 - options.dropout
    return min(1, _MOST_CROWDING / _crowding(labels, options)) * min(1, 2 * kept)


def batch_examples(labels: Labels, options: ClassifierOptions) -> int:
    """A batch's examples all push from one start, so those with the same label overshoot. Batches
    pay off only where many labels are scored, and there such pairs are rare."""
    if options.loss in ("hierarchical", "negative"):
        return 1
    rate = options.learning_rate
    shares = labels.counts / labels.counts.sum()
    most = 0.25 / (shares @ shares) / rate
    if options.loss == "one-vs-all" and options.weighting == "mean":
        # Where one example passes the bound it may diverge too, and a pair is twice as fast.
        most = min(most, 1 / rate / rate, max(2, _MOST_PUSH / len(labels.names) / rate / rate))
    return int(np.clip(most, 1, _MOST_EXAMPLES))


def overlap(idf: Floats, shares: NDArray[np.float64]) -> float:
    """About the mean product of two texts' weights. `shares` says how many of the texts have each
    feature, of which the first is the bias."""
    means = shares[1:] * idf[1:]
    return float(idf[0] ** 2 + means @ means / max(float(means @ idf[1:]), 1e-9))


def hinge_batch(
    labels: Labels, options: ClassifierOptions, input_rate: float, overlap: float, workers: int
) -> int:
    """Whatever their labels, examples push the features that they share: those of a batch, and
    those of all the threads' batches."""
    rate, crowding = options.learning_rate, _crowding(labels, options)
    examples = len(labels.starts) - 1
    threads = min(workers, max(_FEWEST_THREADS, examples // _EXAMPLES_PER_THREAD))
    alone = 2 / (rate * input_rate * crowding * overlap)
    together = _MOST_IN_FLIGHT / (threads * rate * min(crowding, _MOST_CROWDING))
    return int(np.clip(min(alone, together), 1, _MOST_EXAMPLES))
