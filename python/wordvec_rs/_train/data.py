"""The data of a run of `train`, and the base of the methods that train words on it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeAlias, TypeVar

from .. import _core
from .._cooccurrence import counting
from .._cooccurrence.matrix import Cooccurrences
from .._embeddings import Embeddings
from .._model.arrays import ModelArrays
from .._model.report import Report
from .._options import READING, WordOptions
from .._utils.arrays import Doubles, Floats, Rows
from .._utils.resources import Resources
from ..corpus import Corpus
from .initialization import Initialization
from .method import Method, Tables, Training, digest
from .ngram_table import PartTable

_Options = TypeVar("_Options", bound=WordOptions, covariant=True)

StepRule: TypeAlias = Callable[[Any, Any], Floats]
"""From rows' new and old counts to the share of its change that each keeps."""

COUNTED = (*READING, "min_count", "max_vocab", "window", "context")
"""The options that co-occurrence counts were made under."""


@dataclass(frozen=True)
class TrainingData(Generic[_Options]):
    source: Corpus | Cooccurrences
    initial: Initialization
    options: _Options
    source_options: dict[str, Any]
    """Those that the source was made under."""
    report: Report
    resources: Resources

    @property
    def stored_options(self) -> dict[str, Any]:
        own = self.options.stored()
        if isinstance(self.source, Corpus):
            return self.source_options | own
        return {name: own[name] for name in own if name not in COUNTED} | self.source_options

    def identity(self) -> dict[str, Any]:
        old, frozen, features = self.initial.old, self.initial.frozen, self.initial.features
        return {
            **self.stored_options,
            **({"features_hash": digest(repr(features).encode())} if features else {}),
            "corpus_fingerprint": self.report.fingerprint,
            "word_count": len(self.initial.vocabulary),
            "init_hash": old and digest(old.vectors),
            "freeze_hash": None if frozen is None else digest(frozen),
        }

    def cooccurrences(self) -> Cooccurrences:
        source, initial = self.source, self.initial
        if isinstance(source, Cooccurrences):
            return source.reindexed(initial.vocabulary) if initial.old else source
        counts = self.neighbors(self.options.radius, self.options.context)
        self.report.details.update(counts.report.details)
        return counts

    def neighbors(self, window: int | None, context: str = "window") -> Cooccurrences:
        """The corpus's counts in any window."""
        assert isinstance(self.source, Corpus)
        return counting.count(
            self.source,
            self.initial.vocabulary,
            self.initial.rows,
            window=window,
            context=context,
            resources=self.resources,
        )

    def model(self, arrays: ModelArrays, report: Report) -> Embeddings:
        """Trained arrays, with all that says how they were made."""
        pending, phrases = arrays.pending or self.initial.pending, self.source.phrases
        options = self.stored_options
        return Embeddings._from_arrays(
            replace(arrays, options=options, report=report, phrases=phrases, pending=pending)
        )


class WordMethod(Method[Embeddings], Generic[_Options]):
    """A method of `train`."""

    def __init__(self, data: TrainingData[_Options]) -> None:
        self.data, self.keys, self.report = data, data.initial.vocabulary, data.report

    @abstractmethod
    def assemble(self, tables: Tables) -> ModelArrays:
        """The model's arrays, from tables that it may overwrite."""

    def identity(self) -> dict[str, Any]:
        return self.data.identity()

    def finish(self, tables: Tables, report: Report) -> Embeddings:
        return self.data.model(self.assemble(tables), report)


class Updatable(WordMethod[_Options]):
    """A method that takes `init=`. Its table "words" holds the input rows."""

    parts: PartTable | None = None
    """What words are composed of, in the table "ngrams"."""
    has_plain_rows = False
    """Whether a word is its row of "words" and no more, so that a pending one can be trained."""

    @abstractmethod
    def start(self) -> Training: ...

    @abstractmethod
    def start_from(self, trainer: _core.Trainer, old: ModelArrays, rows: Rows) -> None:
        """Take over another model's state. Its word i is now in row `rows[i]`."""

    @abstractmethod
    def steps(self, of_words: Floats, rule: StepRule, before: Doubles) -> dict[str, Floats]:
        """The share of its change that each row of each table keeps, given that of each word and
        how often it was seen `before`. A table that is left out keeps all."""
