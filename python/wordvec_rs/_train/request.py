"""From what a call of `train` asks for to the data and the options that it trains with."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._cooccurrence.matrix import Cooccurrences
from .._model.arrays import ModelArrays
from .._model.report import Report
from .._options import (
    OPTIONS,
    READING,
    Given,
    Word2VecOptions,
    WordOptions,
    reading_in,
    word_options,
)
from .._options.presets import RARE_COUNT, CorpusSize
from .._options.words import valid_options
from .._utils.resources import Resources
from .._vocabulary import DROPPED, Key
from ..corpus import Corpus, Reading
from ..corpus._reading import SPLITTING
from .data import COUNTED, TrainingData
from .feature_table import checked_features
from .host import Host
from .initialization import (
    Initialization,
    Updating,
    from_model,
    from_scratch,
    with_provisional_rows,
)


@dataclass(frozen=True)
class Request:
    """What a call asks for, before its data is known."""

    given: Given
    inherited: dict[str, Any] = field(default_factory=dict)
    """These take the place of the defaults."""
    old: ModelArrays | None = None
    updating: Updating = field(default_factory=Updating)
    settled: dict[str, Any] = field(default_factory=dict)
    """These take the place of the preset's."""

    def __post_init__(self) -> None:
        _ = self.features  # a wrong option is refused before any work

    @cached_property
    def options(self) -> WordOptions:
        """As far as they are known without the data."""
        return word_options(self.given, self.inherited, self.settled)

    def resuming(self, host: Host, preset: str | None) -> "Request":
        """A run of an earlier release goes on with what its `preset`, if any, chose then."""
        earlier = host.settled.get("earlier_options")
        if earlier is None or "preset" not in self.given:
            return self
        given = {name: value for name, value in self.given.items() if name != "preset" or preset}
        if preset and preset == earlier.get("preset"):
            own = {name: value for name, value in earlier.items() if name in OPTIONS}
            chosen = {"long_tail": False, "factors": False} | valid_options(own)
            return replace(self, given=given, settled=chosen)
        return replace(self, given=given)

    def read(self, source: Any, host: Host) -> Corpus | Cooccurrences:
        options, old = self.options, self.old
        reading = reading_in(self.given)
        if isinstance(source, Corpus | Cooccurrences) and host.shards is None:
            self._refuse_changes(source, options)
            return _as_for(old, source, host) if old and isinstance(source, Corpus) else source
        if old:
            # Its words train however rare they are now, so none may be dropped yet.
            return host.read(source, old.reading(host.settled, **reading))
        how = Reading.of(host.settled, **reading)
        return host.read(source, how, options.min_count, options.max_vocab)

    def data(self, source: Corpus | Cooccurrences, resources: Resources) -> TrainingData[Any]:
        if isinstance(source, Cooccurrences):
            return self._of_counts(source, resources)
        cut = {
            "min_count": max(self.options.min_count, source.options["min_count"]),
            "max_vocab": source.options["max_vocab"],
        }
        options = word_options(self.given, self.inherited, cut)
        initial = self._initialization(source, options)
        size = _size(source, initial, resources)
        settled = self.settled | cut | ({} if self.features is None else {"combine": "input"})
        options = word_options(self.given, self.inherited, settled, size)
        report = Report(
            tokens=source.tokens,
            sentences=source.sentences,
            words=len(initial.vocabulary),
            words_dropped=source.distinct - int(np.count_nonzero(initial.rows != DROPPED)),
            tokens_dropped=source.tokens - int(initial.seen.sum()),
            fingerprint=source.fingerprint,
            details={"nulls": source.nulls} if source.nulls else {},
        )
        if initial.past is not None and self.updating.grow and _trains_pending(options, initial):
            initial = with_provisional_rows(initial, source.vocabulary)
        return TrainingData(source, initial, options, self._read_as(source), report, resources)

    def _read_as(self, corpus: Corpus) -> dict[str, Any]:
        """An update on a Corpus of ready tokens does not change how the model splits text."""
        options = corpus.options
        if self.old and options["tokenize"] == "whitespace" and not options["lowercase"]:
            kept = self.old.options.keys() & set(SPLITTING)
            if not self.given.keys() & set(SPLITTING):
                return options | {name: self.old.options[name] for name in sorted(kept)}
        return options

    def _initialization(self, corpus: Corpus, options: WordOptions) -> Initialization:
        cut, words = (options.min_count, options.max_vocab), corpus.vocabulary
        if self.old:
            initial = from_model(self.old, words, self.updating, self._is_scaled, *cut)
        else:
            initial = from_scratch(words, corpus.kept(*cut))
        if len(initial.vocabulary) < 2:
            raise ValueError(
                f"the vocabulary has one word, {initial.vocabulary[0]!r}, and training needs two; "
                f"the corpus has {corpus.distinct:,} before min_count={cut[0]} and max_vocab"
            )
        return replace(initial, features=self.features)

    @property
    def _is_scaled(self) -> bool:
        """An update with an explicit rate is plain SGD at that rate."""
        return "learning_rate" not in self.given

    @cached_property
    def features(self) -> dict[Key, list[Key]] | None:
        options = self.options
        has_features = "features" in self.given or (self.old and self.old.features)
        if not has_features or not isinstance(options, Word2VecOptions):
            return None
        if options.subwords:
            raise ValueError("a model has features or subwords, not both; list n-grams as features")
        if self.given.get("combine") == "sum":
            raise ValueError(
                "combine='sum' does not apply with features: a new item has no context row"
            )
        return checked_features(self.given.get("features", {}))

    def _of_counts(self, counts: Cooccurrences, resources: Resources) -> TrainingData[Any]:
        words = counts.vocabulary
        if self.old:
            initial = from_model(self.old, words, self.updating, self._is_scaled)
        else:
            initial = from_scratch(words, len(words))
        report = replace(counts.report, words=len(initial.vocabulary))
        size = CorpusSize(report.tokens, report.words)
        options = word_options(self.given, self.inherited, size=size)
        return TrainingData(counts, initial, options, counts.options, report, resources)

    def _refuse_changes(self, source: Corpus | Cooccurrences, options: WordOptions) -> None:
        is_counts, settled = isinstance(source, Cooccurrences), source.options
        if is_counts and isinstance(options, Word2VecOptions):
            raise TypeError(
                f"method={options.method!r} needs a corpus; "
                "co-occurrence counts serve 'glove' and 'svd'"
            )
        if is_counts and options.method == "netmf":
            raise TypeError("method='netmf' needs the walks themselves, not their counts")
        if is_counts and not self.updating.grow:
            raise ValueError(
                "grow=False needs a corpus: co-occurrence counts bring their own words"
            )
        for name in self.given.keys() & set(COUNTED if is_counts else READING):
            value = self.given[name]
            if name == "stop_words":
                value = Reading.of(settled, stop_words=value).stored.get(name)
            if value != (source.phrases if name == "phrases" else settled.get(name)):
                kind = type(source).__name__
                raise ValueError(f"{name} was settled when this {kind} was made; give it there")


def _size(corpus: Corpus, initial: Initialization, resources: Resources) -> CorpusSize:
    rare, set_size = initial.seen[initial.seen <= RARE_COUNT].sum(), None
    if not corpus.stream.ordered:
        lengths = np.diff(corpus.sentence_ends.astype(np.float64), prepend=0)
        set_size = float(lengths @ lengths / corpus.tokens)
    words, memory = len(initial.vocabulary), resources.memory_limit
    return CorpusSize(corpus.tokens, words, float(rare / corpus.tokens), memory, set_size)


def _as_for(old: ModelArrays, corpus: Corpus, host: Host) -> Corpus:
    """A Corpus of new text, with whatever the model's own had done to its tokens."""
    own, theirs = old.reading(), corpus.reading
    if theirs.lowercase and old.options.get("lowercase") is False and old.is_cased:
        raise ValueError(
            "this Corpus was lower-cased, and the words of init= keep their case; pass its source, "
            "which is then read as the model's corpus was"
        )
    lacks_phrases = own.phrases is not None and theirs.phrases is None
    has_rules = (own.lowercase and not theirs.lowercase) or not own.dropped <= theirs.dropped
    if lacks_phrases or (has_rules and any(own.split([w]) != [w] for w in corpus.vocabulary)):
        return host.read(iter(corpus), own)
    return corpus


def _trains_pending(options: WordOptions, initial: Initialization) -> bool:
    """A word with parts starts from those, and softmax scores every row at each step."""
    if not isinstance(options, Word2VecOptions) or initial.features is not None:
        return False
    return not options.subwords and options.loss != "softmax"
