"""From a corpus to its co-occurrence counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from .counts import Allowance, Cells
from .counts import Cooccurrences as Cooccurrences
from .progress import log
from .report import Report
from .resources import Resources, format_bytes
from .vocabulary import Vocabulary

if TYPE_CHECKING:
    from .corpus import Corpus

DROPPED = 0xFFFFFFFF

_BYTES_PER_WORD_AND_WORKER = 16
"""A thread's sums, their marks, and its part of the index."""
_BYTES_PER_WORD = 48
_LEAST_WORKING_MEMORY = 1_000_000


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
    words, allowance = len(vocabulary), _allowance(len(vocabulary), resources)
    reach = None
    if context != "sentence" and window is not None:
        reach = min(window, corpus.tokens), context != "right", context != "left"
    if spill := spill_estimate(corpus, words, reach, allowance):
        log.info("counting: at most %s of spill files in %s", format_bytes(spill), allowance.folder)
    with resources.progress.phase("counting", corpus.tokens) as phase:
        text = corpus.ids, corpus.sentence_ends
        cells = Cells(
            *_core.count_cooccurrences(text, rows, words, reach, allowance, phase.advance)
        )

    kept = np.flatnonzero(rows != DROPPED)
    occurrences = corpus.vocabulary.counts
    assert occurrences is not None
    report = Report(
        tokens=corpus.tokens,
        sentences=len(corpus.sentence_ends),
        words=words,
        words_dropped=corpus.distinct - len(kept),
        tokens_dropped=corpus.tokens - int(occurrences[kept].sum()),
        seconds=dict(resources.progress.seconds),
        workers=resources.workers,
        version=_core.__version__,
        fingerprint=corpus.fingerprint,
        details={"pairs": len(cells.values), "spill_estimate": spill},
    )
    options = {**corpus.options, "window": window, "context": context}
    return Cooccurrences(vocabulary, cells, options, report, corpus.phrases, resources)


def _allowance(words: int, resources: Resources) -> Allowance:
    """A quarter of the memory each for arrays by word, the index, the counts, and the corpus."""
    quarter = resources.memory_limit // 4
    least = max(words * (_BYTES_PER_WORD + _BYTES_PER_WORD_AND_WORKER), _LEAST_WORKING_MEMORY)
    resources.require(
        4 * least, f"Counting the pairs of {words:,} words", "lower max_vocab or raise min_count"
    )
    fitting = (quarter // words - _BYTES_PER_WORD) // _BYTES_PER_WORD_AND_WORKER
    return Allowance(min(resources.workers, fitting), quarter, quarter, resources.temp_dir)


def spill_estimate(
    corpus: Corpus, words: int, reach: tuple[int, bool, bool] | None, allowance: Allowance
) -> int:
    """The most bytes that counting may put in temporary files: as if no pair came twice."""
    if reach is None:
        lengths = np.diff(corpus.sentence_ends, prepend=np.uint64(0)).astype(np.float64)
        pairs = int(lengths @ (lengths - 1))
    else:
        radius, left, right = reach
        pairs = corpus.tokens * radius * (left + right)
    length = _core.segment_length(corpus.tokens, len(corpus.sentence_ends), allowance.working)
    segments = -(-corpus.tokens // length)
    partial_sums = 12 * min(pairs, segments * words**2) + 8 * segments * (words + 1)
    final = 8 * min(pairs, words**2)
    return (partial_sums if segments > 1 else 0) + (final if final > allowance.resident else 0)
