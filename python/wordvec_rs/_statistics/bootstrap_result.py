"""The result of `bootstrap`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._embeddings import Embeddings
from .._utils.arrays import Doubles
from .._utils.inference import t_critical
from .._utils.tables import Columns, Records, Table, Tabular, columns_of
from .._vocabulary import Key
from .measurement import RETURNED, Measurement


class Recurrence(NamedTuple):
    word: Key
    share: float
    """Of the resamples that have the query, those in which this word is among its neighbours."""
    rank: int | None
    """Its place among the neighbours in the model of the whole corpus, from 1."""


class Recurrences(Records[Recurrence]):
    """Every word that was a neighbour in some run, the most regular first."""

    __slots__ = ()
    fields = Recurrence._fields


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Tabular):
    """Each figure is a float, or an array of the statistic's shape."""

    estimate: Any
    """The statistic of the model of the whole corpus."""
    interval: tuple[Any, Any]
    """Around the estimate, by Student's t. It is NaN if too many runs lacked a word."""
    standard_error: Any
    """The standard deviation of the samples."""
    samples: Doubles
    """The statistic in each run, along the first axis. It is NaN where a word was missing."""
    labels: list[Any]
    """A name for each number of the statistic."""
    confidence: float
    neighbors: dict[Key, Recurrences]
    missing: dict[Key, int]
    """The words that some resamples lacked, with how many did."""
    model: Embeddings
    """Trained on the whole corpus."""

    def to_columns(self) -> Columns:
        """A row for each number of the statistic or, if there is none, for each neighbour."""
        if not self.labels:
            rows = ((query, *each) for query, found in self.neighbors.items() for each in found)
            return columns_of(("query", *Recurrence._fields), rows)
        return {
            "name": self.labels,
            "estimate": np.ravel(self.estimate),
            "low": np.ravel(self.interval[0]),
            "high": np.ravel(self.interval[1]),
            "standard_error": np.ravel(self.standard_error),
            "runs": np.isfinite(self.samples).sum(axis=0).ravel(),
        }

    def tables(self) -> list[Table]:
        runs, tables = len(self.samples), []
        if self.labels:
            title = f"{100 * self.confidence:g}% intervals, from {runs} resamples of the documents"
            tables.append(Table.of(self.to_columns(), 50, title))
        for query, found in self.neighbors.items():
            title = f"how often the neighbours of {query} recur in {runs} resamples"
            shown = [each for each in found if each.rank or each.share >= 0.5]
            tables.append(Table.of(Recurrences(shown).to_columns(), 50, title))
        if self.missing:
            lost: Columns = {
                "missing word": list(self.missing),
                "resamples": list(self.missing.values()),
            }
            tables.append(Table.of(lost))
        return tables


def summarize(
    whole: Measurement, runs: Sequence[Measurement], units: int, confidence: float
) -> Bootstrap:
    """The interval is centred on the estimate, and takes only its width from the samples.

    A resample repeats documents and so has less distinct text, which shifts cosines. Percentiles
    of the samples would inherit that shift, and need hundreds of runs besides.
    """
    assert whole.model is not None
    estimate = np.empty(0) if whole.values is None else whole.values
    samples = np.array([_matched(run, whole, estimate) for run in runs])
    error = np.ma.filled(np.ma.masked_invalid(samples).std(axis=0, ddof=1), np.nan)
    counts = np.isfinite(samples).sum(axis=0).ravel().tolist()
    widths = [half_width(confidence, units, len(runs), count) for count in counts]
    margin = np.reshape(widths, estimate.shape) * error
    places = [at[0] if len(at) == 1 else at or RETURNED for at in np.ndindex(estimate.shape)]
    lost = Counter(word for run in runs for word in sorted(run.missing - whole.missing, key=str))
    return Bootstrap(
        estimate=_plain(estimate),
        interval=(_plain(estimate - margin), _plain(estimate + margin)),
        standard_error=_plain(error),
        samples=samples,
        labels=whole.labels or places,
        confidence=confidence,
        neighbors={query: _recurrences(query, whole, runs) for query in whole.neighbors},
        missing=dict(lost.most_common()),
        model=whole.model,
    )


def half_width(confidence: float, units: int, runs: int, measured: int) -> float:
    """Half an interval in standard errors, when only `measured` of the runs gave a value.

    A run without one counts as a miss, so the others must cover more, and may be unable to.
    Resamples of n units have (n - 1) / n of the true variance. Its estimate is uncertain for
    the few units and for the few runs, so the reciprocals of their degrees of freedom add.
    """
    if measured < 2 or (level := confidence * runs / measured) >= 1:
        return math.nan
    freedom = 1 / (1 / (units - 1) + 1 / (measured - 1))
    return t_critical(level, freedom) * math.sqrt(units / (units - 1))


def _matched(run: Measurement, whole: Measurement, estimate: Doubles) -> Doubles:
    """A run's values in the places of the estimate's: by name, if the names differ."""
    if run.values is None:
        return np.full(estimate.shape, np.nan)
    if run.labels is not None and whole.labels is not None and run.labels != whole.labels:
        named = dict(zip(run.labels, run.values.ravel().tolist(), strict=True))
        return np.reshape([named.get(label, np.nan) for label in whole.labels], estimate.shape)
    if run.values.shape != estimate.shape:
        raise ValueError(
            f"the statistic has the shape {estimate.shape} on the corpus and {run.values.shape} on "
            "a resample, whose vocabulary differs; name the words, or return a dict"
        )
    return run.values


def _recurrences(query: Key, whole: Measurement, runs: Sequence[Measurement]) -> Recurrences:
    lists = [run.neighbors[query].words for run in runs if query in run.neighbors]
    ranks = {word: rank for rank, word in enumerate(whole.neighbors[query].words, 1)}
    counts = Counter(dict.fromkeys(ranks, 0))
    counts.update(word for words in lists for word in words)
    return Recurrences(
        Recurrence(word, count / len(lists) if lists else np.nan, ranks.get(word))
        for word, count in counts.most_common()
    )


def _plain(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values
