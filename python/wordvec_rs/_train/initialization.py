"""Initialisation of a run: its vocabulary, and what it takes over from an earlier model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._model.pending import Pending, vector_capacity
from .._options.resolver import Given, Needs, Option, Options, flag
from .._utils.arrays import Floats, Rows
from .._utils.errors import NoTrainingData
from .._vocabulary import DROPPED, Key, Vocabulary
from ..corpus import Reading

PRIOR_TOKENS = 1_000_000
"""How many tokens of the old data an update's word frequencies are smoothed with."""
_LEAST_ASSUMED_COUNT = 5
"""Of the last word of vectors that came without counts. Trainers drop rarer words by default."""


def _model(name: str, value: Any) -> Embeddings:
    if not isinstance(value, Embeddings):
        raise TypeError(
            f"{name} must be a model, as from wv.load(path), not {type(value).__name__}"
        )
    return value


def _words_or_flag(name: str, value: Any) -> bool | list[Key]:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be True or a list of words, not {value!r}")
    return list(value)


_FROM_A_MODEL = Needs("init=", lambda updating: updating.init is not None)


@dataclass(frozen=True, kw_only=True)
class Updating(Options):
    """The options of a run that goes on from an earlier model."""

    init: Annotated[Embeddings | None, Option(object, _model)] = None
    freeze: Annotated[bool | list[Key], Option(object, _words_or_flag), _FROM_A_MODEL] = False
    grow: Annotated[bool, flag("add new words"), _FROM_A_MODEL] = True


@dataclass(frozen=True)
class Initialization:
    vocabulary: Vocabulary
    rows: NDArray[np.uint32]
    """The row of each of the corpus's words, or DROPPED. Words beyond its end are dropped too."""
    seen: NDArray[np.int64]
    """How often each row occurs in the corpus."""
    counts: NDArray[np.int64]
    """The counts that negative sampling, subsampling and a new tree go by."""
    old: ModelArrays | None = None
    old_rows: Rows = field(default_factory=lambda: np.empty(0, np.int64))
    frozen: NDArray[np.bool_] | None = None
    pending: Pending | None = None
    """The words that are still too rare after this run."""
    past: NDArray[np.int64] | None = None
    """How often each old word was seen before, if each row's change is to be scaled by that."""
    provisional: int = 0
    """How many of the last rows are the first words of `pending`, which the model leaves out."""
    features: Mapping[Key, list[Key]] | None = None
    """The side features given for this run. It is empty if only the old model has any."""

    def restore_frozen(self, vectors: Floats) -> None:
        """Give frozen words back every bit of their vectors."""
        if self.old and self.frozen is not None:
            held = self.frozen[self.old_rows]
            vectors[self.old_rows[held]] = self.old.vectors[held]


def inherited_options(old: ModelArrays, given: Given) -> dict[str, Any]:
    """What `init=` changes the defaults to: its own options, unless the method is another."""
    fixed: dict[str, Any] = {"dim": old.vectors.shape[1]}
    if old.subwords:
        fixed |= {"subwords": list(old.subwords.rule[:2]), "buckets": old.subwords.buckets}
    for name, value in fixed.items():
        if name in given and not np.array_equal(given[name], value):
            raise ValueError(f"{name}={given[name]!r}, but the model in init= has {name}={value}")
    method = old.options.get("method")
    same_method = method not in ("svd", "netmf") and given.get("method", method) == method
    inherited = (old.options if same_method else {}) | {"max_vocab": None} | fixed
    # Sums that came without their two parts, as from `slim`, can only be trained as input rows.
    inherited["combine"] = "input" if old.word2vec.centres is None else "sum"
    if same_method and (rate := base_learning_rate(old)):
        inherited["learning_rate"] = rate
    return inherited


def base_learning_rate(model: ModelArrays) -> float | None:
    """The rate that the model was first trained at, whatever rates its updates were given."""
    details = model.report.details if model.report else {}
    rate: float | None = details.get("base_learning_rate", model.options.get("learning_rate"))
    return rate


def updates_of(model: ModelArrays) -> int:
    """How many runs with `init=` lie behind the model."""
    return int(model.report.details.get("updates", 0)) if model.report else 0


def from_scratch(words: Vocabulary, kept: int) -> Initialization:
    """Train the first `kept` of a corpus's words."""
    vocabulary = words.head(kept)
    counts = _counts(vocabulary)
    return Initialization(vocabulary, np.arange(kept, dtype=np.uint32), counts, counts)


def from_model(
    old: ModelArrays,
    words: Vocabulary,
    updating: Updating,
    scaled: bool,
    min_count: int = 0,
    max_vocab: int | None = None,
) -> Initialization:
    """Train the old words, and unless `grow` is off, the new ones that pass the cut.

    A new word's count includes what earlier updates saw of it. `scaled` asks for steps that go by
    the counts, in the place of plain SGD.
    """
    if words.is_text != old.vocabulary.is_text:
        kinds = ("strings", "integers") if words.is_text else ("integers", "strings")
        raise TypeError(f"the corpus holds {kinds[0]}, but the keys of init= are {kinds[1]}")
    grow, freeze = updating.grow, updating.freeze
    pending = old.pending_or_empty()
    rows, counted = old.vocabulary.find_all(words), pending.counted_with(words)
    joins = (rows < 0) & (_counts(counted) >= min_count) & grow
    joins[max_vocab or len(joins) :] = False
    new = np.flatnonzero(joins)
    rows[new] = len(old.vocabulary) + np.arange(len(new))
    vocabulary = old.vocabulary.extended(counted.take(new))
    found = rows >= 0
    if not found.any():
        kind = NoTrainingData if grow else ValueError
        raise kind("no word of the corpus is in init=, and no new word is kept")
    seen = np.zeros(len(vocabulary), np.int64)
    seen[rows[found]] = _counts(words)[found]
    before = np.pad(_counts(old.vocabulary), (0, len(new)))

    order = np.arange(len(vocabulary))
    if grow and old.vocabulary.counts is not None:
        totals = before + seen
        totals[rows[new]] = _counts(counted)[new]
        order = np.argsort(-totals, kind="stable")
        vocabulary = vocabulary.with_counts(totals).take(order)
    place = np.argsort(order)
    past = None
    if scaled and words.counts is not None:
        past = old.vocabulary.counts
        past = _assumed_counts(seen[: len(old.vocabulary)]) if past is None else past
    if past is not None and vocabulary.counts is not None:
        # A small day says little about which words are frequent, and a large one is its own guide.
        counts = before + seen * max(1, int(before.sum()) // PRIOR_TOKENS)
    else:
        counts = seen if grow or vocabulary.counts is None else before.clip(min=1)
    if grow and words.counts is not None:
        pending = pending.after(words, np.flatnonzero(~found), len(vocabulary))
    initial = Initialization(
        vocabulary,
        np.where(found, place[rows], DROPPED).astype(np.uint32),
        seen[order],
        counts[order],
        old,
        place[: len(old.vocabulary)],
        pending=pending or None,
        past=past,
    )
    if freeze is False:
        return initial
    frozen = np.zeros(len(vocabulary), bool)
    frozen[initial.old_rows[_rows_to_freeze(old, freeze)]] = True
    return replace(initial, frozen=frozen)


def _assumed_counts(seen: NDArray[np.int64]) -> NDArray[np.int64]:
    """For vectors that came without counts, which plain training would overwrite.

    Their files list the commonest word first, and by Zipf's law a count is inverse to its rank. In
    case this file does not, a word was also at least as frequent as it is `seen` to be now.
    """
    by_rank = _LEAST_ASSUMED_COUNT * len(seen) / np.arange(1, len(seen) + 1)
    by_share = seen * (by_rank.sum() / max(1, int(seen.sum())))
    return np.asarray(np.maximum(by_rank, by_share), np.int64)


def with_provisional_rows(initial: Initialization, words: Vocabulary) -> Initialization:
    """Train the corpus's pending words too, or each would lose the occurrences before it joins."""
    size, pending = len(initial.vocabulary), initial.pending
    if pending is None:
        return initial
    left_out = np.flatnonzero(initial.rows == DROPPED)[: min(len(pending), vector_capacity(size))]
    rows, added = initial.rows.copy(), pending.words.head(len(left_out))
    rows[left_out] = size + np.arange(len(added))
    return replace(
        initial,
        vocabulary=initial.vocabulary.extended(added),
        rows=rows,
        seen=np.concatenate([initial.seen, _counts(words)[left_out]]),
        counts=np.concatenate([initial.counts, _counts(added)]),
        frozen=None if initial.frozen is None else np.pad(initial.frozen, (0, len(added))),
        provisional=len(added),
    )


def _rows_to_freeze(old: ModelArrays, words: bool | list[Key]) -> Rows:
    vocabulary = old.vocabulary
    if isinstance(words, bool):
        return np.arange(len(vocabulary))
    rows, fold = vocabulary.find_all(words), Reading.of(old.options).fold
    rows = np.where(rows < 0, vocabulary.find_all(list(map(fold, words))), rows)
    if (rows < 0).any():
        raise vocabulary.unknown(words[rows.argmin()], "is in freeze=, but not in init=")
    return rows


def _counts(vocabulary: Vocabulary) -> NDArray[np.int64]:
    """A matrix of counts made elsewhere has none for its words."""
    return np.zeros(len(vocabulary), np.int64) if vocabulary.counts is None else vocabulary.counts
