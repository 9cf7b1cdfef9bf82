"""`bootstrap`: train again on resampled documents, and see how far a statistic moves."""

from __future__ import annotations

import logging
import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._options import ITERATIVE, OPTIONS
from .._query.index import as_list
from .._train.epochs import Epoch
from .._train.training import train
from .._utils.arrays import Rows
from .._utils.inference import check_confidence
from .._utils.progress import log
from .._utils.resources import Resources
from .._utils.validation import check_count, check_integer
from .._utils.warning import warn
from .._vocabulary import Key
from ..corpus import Corpus
from .bootstrap_result import Bootstrap, summarize
from .groups import encode_units, field_labels
from .measurement import Measurement, Measurer
from .reading import read_once
from .threads import THREAD_NAME, map_on_threads


def bootstrap(
    corpus: Any,
    statistic: Callable[[Embeddings], Any] | None = None,
    runs: int = 50,
    *,
    neighbors: Iterable[Key] | Key | None = None,
    k: int = 10,
    units: Iterable[Any] | int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    workers: int | None = None,
    threads_per_run: int = 1,
    cluster: Any = None,
    **options: Any,
) -> Bootstrap:
    """Give `statistic(model)` an interval, from `runs` models trained on resampled documents.

    It may return a number, an array, a dict of numbers, a WEAT or scores on an axis. For the words
    in `neighbors`, the result says how often each of their `k` nearest recurs. Documents that share
    a label in `units`, such as an author, are drawn together. `options` are those of `train`.

    Runs go side by side on `workers` threads in all, or on the Dask client `cluster`.
    """
    runs, confidence = check_integer("runs", runs, 2), check_confidence(confidence)
    seed = check_integer("seed", seed, 0, 2**64 - 1)
    threads = check_count("threads_per_run", threads_per_run)
    words = [] if neighbors is None else as_list(neighbors)
    if not callable(statistic) and (statistic is not None or not words):
        raise TypeError(
            f"bootstrap needs a statistic that is a function of a model, or neighbors=; "
            f"got {statistic!r:.80}"
        )
    for name in ("checkpoint", "checkpoint_every", "on_epoch"):
        if options.get(name) is not None:
            raise ValueError(f"{name} is for one run, and bootstrap makes many")
    if cluster is not None:
        from .._train.cluster import check_client  # asyncio is slow to import

        check_client(cluster)
    measurer = Measurer(statistic, words, check_count("k", k))
    resources = Resources.resolve(workers, *map(options.get, ("memory", "temp_dir", "progress")))
    if isinstance(units, str | int):
        units = field_labels(corpus, units, options)
    corpus, training = read_once(corpus, options | {"workers": workers}, options.get("init"))
    codes = _checked_units(units, corpus)
    resampler = _Resampler(corpus, codes, seed, training, threads, measurer)

    if cluster is None:
        trained = _on_threads(resampler, runs, resources)
    else:
        trained = _on_cluster(resampler, runs, cluster)
    with resources.progress.phase("resampling", runs + 1, "runs") as phase, closing(trained):
        measurements = []
        for measurement in trained:
            measurements.append(measurement)
            phase.advance(1)
    result = summarize(measurements[0], measurements[1:], int(codes.max()) + 1, confidence)
    if result.missing:
        lost = ", ".join(f"{word} ({n})" for word, n in Counter(result.missing).most_common(10))
        warn(
            f"some of the {runs} resamples lack a word: {lost}. An interval that needs it is wider "
            "for that, or NaN; lower min_count, or choose more frequent words"
        )
    return result


@dataclass(frozen=True)
class _Resampler:
    corpus: Corpus
    units: Rows
    seed: int
    options: dict[str, Any]
    threads: int
    measurer: Measurer

    def documents(self, run: int) -> Rows:
        """As many units as there are, drawn with replacement, in the random order of the draws."""
        sizes = np.bincount(self.units)
        drawn = np.random.default_rng([self.seed, run]).integers(len(sizes), size=len(sizes))
        starts, lengths = (np.cumsum(sizes) - sizes)[drawn], sizes[drawn]
        places = np.arange(lengths.sum()) + np.repeat(
            starts - np.cumsum(lengths) + lengths, lengths
        )
        return np.asarray(np.argsort(self.units, kind="stable")[places])

    def train(self, run: int, **running: Any) -> Embeddings:
        """Run 0 has the corpus as it is. Each run has a seed of its own, as a new study would."""
        corpus = self.corpus
        if run:
            corpus = corpus.select(self.documents(run), temp_dir=self.options.get("temp_dir"))
        running |= {"seed": (self.seed + run) % 2**64, "workers": self.threads, "progress": False}
        return train(corpus, **self.options | running)

    def measure(self, run: int, model: Embeddings) -> Measurement:
        return self.measurer.measure(model, self.corpus if run else None)


_Runs = Generator[Measurement, None, None]


def _on_threads(resampler: _Resampler, runs: int, resources: Resources) -> _Runs:
    """Training releases the GIL. The statistic runs in the caller's thread, one call at a time."""
    side_by_side = min(runs + 1, max(1, resources.workers // resampler.threads))
    abandoned = threading.Event()

    def stop_if_abandoned(epoch: Epoch) -> None:
        if abandoned.is_set():
            epoch.stop()

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO or not str(record.threadName).startswith(THREAD_NAME)

    running: dict[str, Any] = {}
    if resampler.options.get("method", OPTIONS["method"].default) in ITERATIVE:
        running["on_epoch"] = stop_if_abandoned
    if resources.memory is not None:
        running["memory"] = resources.memory // side_by_side
    work = partial(resampler.train, **running)
    log.addFilter(is_from_another_thread)
    try:
        with closing(map_on_threads(work, range(runs + 1), side_by_side, side_by_side)) as models:
            for run, model in enumerate(models):
                yield resampler.measure(run, model)
    finally:
        abandoned.set()
        log.removeFilter(is_from_another_thread)


def _on_cluster(resampler: _Resampler, runs: int, client: Any) -> _Runs:
    """Every worker gets the encoded corpus once, so the loss of one costs only its current runs."""
    [shared] = client.scatter([resampler], broadcast=True, hash=False)
    futures = [client.submit(_run, shared, run, pure=False) for run in range(runs + 1)]
    try:
        for future in futures:
            yield future.result()
    finally:
        client.cancel([*futures, shared])


def _run(resampler: _Resampler, run: int) -> Measurement:
    return resampler.measure(run, resampler.train(run))


def _checked_units(units: Iterable[Any] | None, corpus: Corpus) -> Rows:
    codes = encode_units(units, corpus.documents)
    count, kind = int(codes.max()) + 1, "document" if units is None else "unit"
    if count < 2:
        raise ValueError(
            f"the corpus is one {kind}, so every resample would be the same; give it as a folder "
            "of files, a list of texts or a text on each line"
        )
    return codes
