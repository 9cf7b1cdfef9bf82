"""Held-out sequences as steps from one item to the next, and the hit rate on them."""

from typing import Any, Literal

import numpy as np

from .._embeddings import Embeddings, require_model
from .._io.open_files import is_path
from .._query.in_context import read_for_model
from .._query.index import VectorIndex
from .._query.search import Candidates
from .._utils.arrays import Rows, unit
from .._utils.errors import NoTrainingData
from .._utils.validation import check_choice, check_count
from .._vocabulary import Vocabulary
from ..corpus import Corpus

_QUERIES_PER_BLOCK = 512


def hit_rate(
    model: Embeddings,
    held_out: Any,
    k: int = 10,
    *,
    missing: Literal["zero", "skip"] = "zero",
    last_only: bool = False,
    **reading: Any,
) -> float:
    """The share of steps in some sequences whose next item is among the `k` nearest to this one.

    `held_out` is anything that `train` reads, and is tokenised as the model's corpus was, unless
    `reading` has other options of `Corpus`. A step with an unknown item is a miss, or with
    `missing="skip"` is left out. `last_only` takes just the last step of each sequence.
    """
    require_model(model)
    k = check_count("k", k)
    check_choice("missing", missing, ("zero", "skip"))
    corpus = read_sequences(model, held_out, "held_out", reading)
    refuse_training_data(model, corpus)
    steps, _ = steps_of(corpus, last_only, "held_out")
    rows = rows_of(corpus, model._index.vocabulary)
    items, following = rows[steps - 1], rows[steps]
    known = (items >= 0) & (following >= 0)
    if not known.any():
        raise ValueError("no step of held_out has both of its items in the model")
    hits = _count_hits(model, items[known], following[known], k)
    return hits / (len(steps) if missing == "zero" else int(known.sum()))


def read_sequences(model: Embeddings, source: Any, name: str, options: dict[str, Any]) -> Corpus:
    """`options` are those of `Corpus`, and override the model's own reading."""
    keys = model._index.vocabulary
    quiet = {} if isinstance(source, Corpus) else {"progress": False}
    try:
        corpus = read_for_model(source, model._arrays, quiet | options)
    except NoTrainingData as error:
        raise ValueError(f"{name} is empty ({error})") from None
    may_spell_integers = is_path(source) and corpus.vocabulary.is_text and not keys.is_text
    if may_spell_integers and all(word.removeprefix("-").isdecimal() for word in corpus.words):
        ends = corpus.sentence_ends, corpus.document_ends
        corpus = Corpus.from_ids(map(int, corpus.words), corpus.ids, *ends, weights=corpus.weights)
    if keys.find_all(corpus.vocabulary).max(initial=-1) < 0:
        raise ValueError(
            f"no item of {name} is in the model; the most frequent are "
            f"{corpus.vocabulary[0]!r:.60} there and {keys[0]!r:.60} in the model"
        )
    return corpus


def refuse_training_data(model: Embeddings, held_out: Corpus) -> None:
    if model.report and model.report.fingerprint == held_out.fingerprint:
        raise ValueError(
            "the model was trained on these very sessions, so its score would be too high; train "
            "on others, or on [session[:-1] for session in sessions] and score the last steps"
        )


def rows_of(corpus: Corpus, keys: Vocabulary) -> Rows:
    """Each token's row among `keys`. It is -1 if they lack it, or if the corpus dropped it."""
    return np.append(keys.find_all(corpus.vocabulary), -1).take(corpus.ids, mode="clip")


def steps_of(corpus: Corpus, last_only: bool, name: str | None = None) -> tuple[Rows, Rows]:
    """The position of each item that has one before it, and that of its sequence's first.
    A corpus with a `name` must have some."""
    ends = corpus.sentence_ends.astype(np.int64)
    lengths = np.diff(ends, prepend=0)
    if name and not (lengths > 1).any():
        raise ValueError(f"{name} has no sequence of two items or more")
    if last_only:
        return ends[lengths > 1] - 1, (ends - lengths)[lengths > 1]
    starts = np.repeat(ends - lengths, lengths)
    steps = np.flatnonzero(np.arange(len(starts)) > starts)
    return steps, starts[steps]


def _count_hits(model: Embeddings, items: Rows, following: Rows, k: int) -> int:
    """Search once for each distinct item, a block of items at a time."""
    order = np.argsort(items)
    distinct, starts = np.unique(items[order], return_index=True)
    targets = np.split(following[order], starts[1:])
    candidates, hits = Candidates.select(VectorIndex(model._arrays)), 0
    for start in range(0, len(distinct), _QUERIES_PER_BLOCK):
        rows = distinct[start : start + _QUERIES_PER_BLOCK]
        found = candidates.nearest(unit(model._index.matrix.rows(rows)), rows[:, None], k)
        for place, (neighbors, _) in enumerate(found, start):
            hits += int(np.isin(targets[place], neighbors).sum())
    return hits
