"""What turns the hinge's scores into probabilities that come true, and how it is fitted.

`src/classifier/calibration.rs` applies it. A label's logit is

    slope · s + low_bend · S(s, 0.3) + high_bend · S(s - 0.17, 0.1) + offset

for its score s, where S(x, w) = x / (|x| + w). The same score means less in a short text, so the
four terms depend on how many features the text has, and are interpolated between a few lengths.

Held-out texts cannot show what an off-topic text deserves. But such a text has a low best score and
many unknown features, and `familiarity` multiplies the two. Below `familiar`, which few held-out
texts of that length fall under, the probabilities fade towards an even share.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Doubles, Floats

_BENDS = (0.0, 0.3), (0.17, 0.1)
_UNFAMILIAR_TEXTS, _UNFAMILIAR_FRAGMENTS = (0.06, 0.09), 0.01
"""The share that fades. The fewer the errors, the more of the risk lies in foreign texts, and the
more is spent on it. An unfamiliar fragment is hardly different from any other."""
_MOST_FAMILIAR = 0.5
_LEAST_GAP = 0.5
"""Between the logarithms of two lengths."""
_LEAST_SLOPE = 0.1
_PENALTY = 0.15
"""On the squared distance from the prior, in nats. It decides only where texts are few."""
_NEWTON_STEPS = 12


class Knot(NamedTuple):
    length: float
    """The logarithm of 1 plus a text's words and n-grams."""
    slope: float
    low_bend: float
    high_bend: float
    offset: float
    familiar: float


class Sample(NamedTuple):
    """Texts that the scores' model has not seen."""

    scores: Floats
    evidence: NDArray[np.uint32]
    """Each text's known words, unknown words, known n-grams and unknown n-grams."""
    targets: Floats
    weights: Doubles


def prior(is_exclusive: bool, is_soft: bool) -> Knot:
    """For too few texts to fit to. A score estimates a soft label, so it needs no sharpening."""
    if is_exclusive:
        return Knot(0, 1.5, 3.5, 0, 0, 0) if is_soft else Knot(0, 4, 4, 0, 0, 0)
    return Knot(0, 3, 3, 0, -3.4, 0) if is_soft else Knot(0, 4, 2, 2, -3.8, 0)


def familiarity(scores: Floats, evidence: NDArray[np.uint32]) -> Doubles:
    known, unknown = evidence[:, ::2] + 1.0, evidence[:, 1::2]
    return np.asarray(scores.max(axis=1) * (known / (known + unknown)).prod(axis=1))


def fitted(samples: list[Sample], start: Knot, is_exclusive: bool) -> list[Knot]:
    """Each sample has the same texts, cut shorter than in the one before."""
    knots: list[float] = []
    for middle in (float(np.median(_lengths(sample))) for sample in samples if len(sample.scores)):
        if middle and all(abs(middle - other) >= _LEAST_GAP for other in knots):
            knots.append(middle)
    whole = Sample(*map(np.concatenate, zip(*samples, strict=True)))
    whole = Sample._make(np.asarray(part)[whole.evidence[:, ::2].any(axis=1)] for part in whole)
    if not knots or not len(whole.scores):
        return [start]
    scores, _, targets, _ = samples[0]
    errors = np.mean(scores.argmax(axis=1) != targets.argmax(axis=1))
    share = np.interp(errors, (0.01, 0.11), _UNFAMILIAR_TEXTS[::-1])
    shares = np.where(np.sort(knots) >= knots[0], share, _UNFAMILIAR_FRAGMENTS)
    knots.sort()
    # How much of each knot each text takes.
    parts = np.array([np.interp(_lengths(whole), knots, own) for own in np.eye(len(knots))]).T
    terms = _most_likely(whole, parts, np.array(start[1:-1], float), is_exclusive)
    # Where no label need apply, a low best score is an answer.
    familiar = _familiar(whole, parts, shares) if is_exclusive else np.zeros(len(knots))
    return [Knot(*row) for row in np.column_stack([knots, terms, familiar]).tolist()]


def _lengths(sample: Sample) -> Doubles:
    return np.asarray(np.log1p(sample.evidence.sum(axis=1, dtype=float)))


def _familiar(sample: Sample, parts: Doubles, shares: Doubles) -> Doubles:
    values = familiarity(sample.scores, sample.evidence)
    order = np.argsort(values)
    below = parts[order].cumsum(axis=0)
    quantiles = values[order][(below >= shares * below[-1]).argmax(axis=0)]
    return np.asarray(quantiles.clip(0, _MOST_FAMILIAR))


def _most_likely(sample: Sample, parts: Doubles, start: Doubles, is_exclusive: bool) -> Doubles:
    """(knots, 4), by Newton's method on the cross-entropy, which is convex in them."""
    scores, _, targets, weights = sample
    if is_exclusive:  # a validation text may have several labels, or none
        weights, targets = (
            weights * targets.any(axis=1),
            targets / targets.sum(axis=1, keepdims=True).clip(min=1e-9),
        )
    bends = [(scores - middle) / (np.abs(scores - middle) + width) for middle, width in _BENDS]
    basis = np.stack([scores, *bends, np.ones_like(scores)], axis=1)
    wanted = (basis @ targets[:, :, None])[:, :, 0]
    weighted = parts * (weights / (weights.mean() or 1))[:, None]

    def measure(terms: Doubles) -> tuple[float, Floats]:
        """The loss, and the probabilities."""
        own = parts @ terms
        logits = (own[:, None].astype(np.float32) @ basis)[:, 0]
        shift = logits.max(axis=1, keepdims=True) if is_exclusive else np.maximum(logits, 0)
        odds = np.exp(np.maximum(logits - shift, -60))
        sums = odds.sum(axis=1, keepdims=True) if is_exclusive else odds + np.exp(-shift)
        losses = (np.log(sums) + shift).sum(axis=1) - (own * wanted).sum(axis=1)
        penalty = _PENALTY / 2 * np.square(terms - start).sum()
        return float(weighted.sum(axis=1) @ losses + penalty), odds / sums

    terms, least = np.tile(start, (parts.shape[1], 1)), np.array([_LEAST_SLOPE, 0, 0, -np.inf])
    loss, chances = measure(terms)
    for _ in range(_NEWTON_STEPS):
        means = (basis @ chances[:, :, None])[:, :, 0]
        spreads = chances if is_exclusive else chances * (1 - chances)
        moments = (basis * spreads[:, None]) @ basis.transpose(0, 2, 1)
        if is_exclusive:
            moments -= means[:, :, None] * means[:, None]
        gradient = weighted.T @ (means - wanted) + _PENALTY * (terms - start)
        hessian = np.einsum("nk,nl,nij->kilj", weighted, parts, moments).reshape(terms.size, -1)
        hessian += _PENALTY * np.eye(terms.size)
        # Bounds keep the labels in the order of their scores.
        free, step = ((terms > least) | (gradient < 0)).ravel(), np.zeros(terms.size)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient.ravel()[free])
        if step @ gradient.ravel() < 0.1:
            break
        for share in 0.5 ** np.arange(8):
            tried = np.maximum(terms - share * step.reshape(terms.shape), least)
            if (found := measure(tried))[0] < loss:
                terms, (loss, chances) = tried, found
                break
    return terms
