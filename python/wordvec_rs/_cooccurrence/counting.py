"""From a corpus to its co-occurrence counts."""

from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.atomic import AnyPath
from .._model.report import Report
from .._options import OPTIONS, CountingOptions, arguments, reading_in, resolve
from .._options.presets import PRESETS
from .._utils.progress import log
from .._utils.resources import Resources, format_bytes
from .._vocabulary import DROPPED, Vocabulary
from ..corpus import Boundary, Corpus, Format, Phrases, Reading, StopWords, Tokenize
from ..corpus._corpus import preset_of
from ..corpus._windows import Stream, window_reach
from .matrix import Budget, Cells
from .matrix import Cooccurrences as Cooccurrences

_BYTES_PER_WORD_AND_WORKER = 16
"""A thread's sums, their marks, and its part of the index."""
_BYTES_PER_WORD = 48
_LEAST_WORKING_MEMORY = 1_000_000


class Window(NamedTuple):
    radius: int
    left: bool
    right: bool


def cooccurrences(
    corpus: Any,
    *,
    window: int | None = None,
    context: Literal["window", "left", "right", "sentence"] | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    field: str | int | None = None,
    format: Format | None = None,
    tokenize: Tokenize | None = None,
    lowercase: bool | None = None,
    stop_words: StopWords | None = None,
    boundary: Boundary | None = None,
    padding: int | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    phrases: Phrases | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    temp_dir: AnyPath | None = None,
    progress: bool | None = None,
    **unknown: NoReturn,
) -> Cooccurrences:
    """Count each word's neighbours, at 1/distance each, in any corpus that `train` takes.

    The options and their defaults are those of `train(method="glove")`.
    """
    for name in unknown.keys() & OPTIONS.keys():
        raise TypeError(f"{name} does not apply to counting; give it to train, with the counts")
    given = arguments(locals())
    preset = preset_of(corpus)
    options = resolve(CountingOptions, given, PRESETS[preset].before_reading if preset else {})
    resources = Resources.resolve(workers, memory, temp_dir, progress)
    cut: dict[str, Any] = {"min_count": options.min_count, "max_vocab": options.max_vocab}
    if isinstance(corpus, Corpus):
        if min_count is None:
            cut["min_count"] = max(cut["min_count"], corpus.options["min_count"])
        if max_vocab is None:
            cut["max_vocab"] = corpus.options["max_vocab"]
    reading = Reading(**reading_in(given))
    encoded = Corpus.read(corpus, resources, reading, **cut)
    return count(
        encoded,
        encoded.vocabulary,
        np.arange(len(encoded.vocabulary), dtype=np.uint32),
        window=options.radius,
        context=options.context,
        resources=resources,
    )


def count(
    corpus: Corpus,
    vocabulary: Vocabulary,
    rows: NDArray[np.uint32],
    *,
    window: int | None,
    context: str,
    resources: Resources,
) -> Cooccurrences:
    """`rows[id]` is the vocabulary's row for a corpus id, or DROPPED, as are ids beyond `rows`."""
    words, budget = len(vocabulary), _budget(len(vocabulary), resources)
    reach = None
    if context != "sentence" and window is not None:
        radius = min(window_reach(corpus, window), corpus.tokens)
        reach = Window(radius, left=context != "right", right=context != "left")
    if spill := _spill_estimate(corpus, words, reach, budget):
        log.info("counting: at most %s of spill files in %s", format_bytes(spill), budget.temp_dir)
    with resources.progress.phase("counting", corpus.tokens) as phase:
        stream = Stream(corpus.ids, corpus.sentence_ends, rows)
        cells = Cells(
            *_core.count_cooccurrences(
                stream, words=words, window=reach, budget=budget, advance=phase.advance
            )
        )

    kept = np.flatnonzero(rows != DROPPED)
    report = Report(
        tokens=corpus.tokens,
        sentences=corpus.sentences,
        words=words,
        words_dropped=corpus.distinct - len(kept),
        tokens_dropped=corpus.tokens - int(corpus.counts[kept].sum()),
        seconds=dict(resources.progress.seconds),
        workers=resources.workers,
        version=_core.__version__,
        fingerprint=corpus.fingerprint,
        details={"pairs": len(cells.values), "spill_estimate": spill},
    )
    options = corpus.options | {"context": context} | ({"window": window} if reach else {})
    return Cooccurrences(vocabulary, cells, options, report, corpus.phrases, resources)


def _budget(words: int, resources: Resources) -> Budget:
    """A quarter of the memory each for arrays by word, the index, the counts, and the corpus."""
    quarter = resources.memory_limit // 4
    least = max(words * (_BYTES_PER_WORD + _BYTES_PER_WORD_AND_WORKER), _LEAST_WORKING_MEMORY)
    resources.require(
        4 * least, f"Counting the pairs of {words:,} words", "lower max_vocab or raise min_count"
    )
    fitting = (quarter // words - _BYTES_PER_WORD) // _BYTES_PER_WORD_AND_WORKER
    return Budget(min(resources.workers, fitting), quarter, quarter, resources.temp_dir)


def _spill_estimate(corpus: Corpus, words: int, reach: Window | None, budget: Budget) -> int:
    """The most bytes that counting may put in temporary files: as if no pair came twice."""
    if reach is None:
        lengths = np.diff(corpus.sentence_ends, prepend=np.uint64(0)).astype(np.float64)
        pairs = int(lengths @ (lengths - 1))
    else:
        radius, left, right = reach
        pairs = corpus.tokens * radius * (left + right)
    length = _core.segment_length(corpus.tokens, corpus.sentences, budget.working)
    segments = -(-corpus.tokens // length)
    partial_sums = 12 * min(pairs, segments * words**2) + 8 * segments * (words + 1)
    final = 8 * min(pairs, words**2)
    return (partial_sums if segments > 1 else 0) + (final if final > budget.resident else 0)
