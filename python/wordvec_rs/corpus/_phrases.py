"""Collocations, such as `new york`, that become single tokens."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.tensorfile import checked, read_tensors, write_tensors
from .._io.text_files import parse_json
from .._utils.resources import Resources
from .._utils.tables import Columns, columns_of, data_frame
from .._utils.validation import check_integer
from . import _storage as storage
from ._id_stream import IdStream
from ._pipeline import read_source, refuse_empty
from ._reading import SPLITTING, Boundary, Format, Reading, StopWords, Tokenize
from ._shards import Shard
from ._sources import Source

Scores: TypeAlias = dict[tuple[str, ...], float]
Scoring: TypeAlias = Literal["mikolov", "npmi"] | Callable[..., Any]

VERSION = 1
ENGLISH_CONNECTOR_WORDS = frozenset(
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"]
) | {"without"}


def mikolov_score(a: Any, b: Any, ab: Any, distinct: int, min_count: int, tokens: int) -> Any:
    """The score of `scoring="mikolov"`, from the counts of two words and of their pair."""
    return (ab - min_count) / (a * b) * distinct


def npmi_score(a: Any, b: Any, ab: Any, distinct: int, min_count: int, tokens: int) -> Any:
    """The score of `scoring="npmi"`: normalised pointwise mutual information, from -1 to 1."""
    return np.log(ab / tokens / ((a / tokens) * (b / tokens))) / -np.log(ab / tokens)


# Each score with its default threshold.
_SCORINGS = {"mikolov": (mikolov_score, 10.0), "npmi": (npmi_score, 0.5)}


class Phrases:
    """Pairs of words that occur together more than chance would have them.

    A pair seen at least `min_count` times is a phrase if its score is above `threshold`. Connector
    words may stand between the two, as in `bank of america`. Each further pass looks for pairs in
    the text as the passes before it joined it, and so finds longer phrases.
    """

    def __init__(
        self,
        source: Source,
        *,
        min_count: int = 5,
        threshold: float | Sequence[float] | None = None,
        scoring: Scoring = "mikolov",
        passes: int = 1,
        connector_words: Iterable[str] = (),
        delimiter: str = "_",
        field: str | int | None = None,
        format: Format | None = None,
        tokenize: Tokenize | None = None,
        lowercase: bool | None = None,
        stop_words: StopWords | None = None,
        boundary: Boundary = "line",
        padding: str | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        workers: int | None = None,
        memory: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> None:
        thresholds = _thresholds(threshold, scoring, check_integer("passes", passes, least=1))
        reading = Reading(
            tokenize, lowercase, boundary, padding, encoding, errors, field, format, stop_words
        )
        resources = Resources.resolve(workers, memory, temp_dir, progress)
        self._options: dict[str, Any] = {
            "min_count": max(1, check_integer("min_count", min_count, least=0)),
            "threshold": thresholds,
            "scoring": "custom" if callable(scoring) else scoring,
            **_joining(connector_words, delimiter),
        }
        stream, stored = _read(source, reading, resources)
        self._options |= {name: stored[name] for name in SPLITTING if name in stored}
        self._passes: list[Scores] = []
        score = scoring if callable(scoring) else _SCORINGS[scoring][0]
        for least in thresholds:
            if self._passes:
                stream = stream.joined(self._table(self._passes[-1]), resources)
            self._passes.append(self._find(stream, score, least, resources))

    def _find(
        self, stream: IdStream, score: Callable[..., Any], threshold: float, resources: Resources
    ) -> Scores:
        stream.check_for_phrases()
        min_count = self._options["min_count"]
        connectors = np.zeros(len(stream.vocabulary), bool)
        rows = stream.vocabulary.find_all(self.connector_words)
        connectors[rows[rows >= 0]] = True
        with resources.progress.phase("counting phrases", len(stream.ids)) as phase:
            found = _core.count_phrases(
                stream,
                connectors=connectors,
                delimiter=self.delimiter,
                min_count=min_count,
                resources=resources,
                advance=phase.advance,
            )
        ids, lengths, distinct = found["ids"], found["lengths"], found["distinct"]
        first, last, together = found["counts"].reshape(-1, 3).T.astype(np.float64)
        scores = np.asarray(score(first, last, together, distinct, min_count, len(stream.ids)))
        if scores.shape != together.shape:
            raise ValueError("a scoring function must return an array with one score for each pair")
        chosen = scores > threshold
        words = iter(stream.vocabulary.keys_at(ids[np.repeat(chosen, lengths)]))
        phrases = [tuple(islice(words, length)) for length in lengths[chosen].tolist()]
        values = scores[chosen].astype(np.float64)
        order = np.argsort(-values, kind="stable")
        return dict(
            zip([phrases[at] for at in order.tolist()], values[order].tolist(), strict=True)
        )

    @classmethod
    def from_scores(
        cls,
        passes: Iterable[Mapping[tuple[str, ...], float]],
        *,
        connector_words: Iterable[str] = (),
        delimiter: str = "_",
    ) -> Phrases:
        """Phrases found elsewhere: for each pass, a mapping from a phrase's words to its score."""
        phrases = cls.__new__(cls)
        phrases._options = _joining(connector_words, delimiter)
        phrases._passes = [{k: float(score) for k, score in each.items()} for each in passes]
        if not phrases._passes:
            raise ValueError("phrases need at least one pass")
        connectors = phrases.connector_words
        for words in (words for each in phrases._passes for words in each):
            if not isinstance(words, tuple) or not all(isinstance(word, str) for word in words):
                raise TypeError(f"a phrase must be a tuple of strings, not {words!r}")
            inner = [word in connectors for word in words]
            if inner != [False, *[True] * (len(words) - 2), False]:
                raise ValueError(
                    f"{words!r} is not two words with only connector_words between them; "
                    "build longer phrases over several passes"
                )
        return phrases

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._options)

    @property
    def delimiter(self) -> str:
        return str(self._options["delimiter"])

    @property
    def connector_words(self) -> frozenset[str]:
        return frozenset(self._options["connector_words"])

    @property
    def passes(self) -> list[Scores]:
        """For each pass, the words of each phrase with its score, best first."""
        return [dict(each) for each in self._passes]

    @property
    def scores(self) -> dict[str, float]:
        """Each phrase, as the token that it becomes, with its score. Earlier passes come first."""
        return dict(self._scores)

    @cached_property
    def _scores(self) -> dict[str, float]:
        scores: dict[str, float] = {}
        for each in self._passes:
            for words, score in each.items():
                scores.setdefault(self.delimiter.join(words), score)
        return scores

    def to_columns(self) -> Columns:
        """Each phrase with its score, best first."""
        best = sorted(self._scores.items(), key=lambda each: -each[1])
        return columns_of(("phrase", "score"), best)

    def to_pandas(self) -> Any:
        """`to_columns`, as a `pandas.DataFrame`."""
        return data_frame(self.to_columns())

    def __len__(self) -> int:
        return len(self._scores)

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __contains__(self, phrase: object) -> bool:
        return phrase in self._scores

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Phrases):
            return NotImplemented
        return (self._passes, self._options) == (other._passes, other._options)

    def __repr__(self) -> str:
        examples = "".join(f", {phrase!r}" for phrase in islice(self, 3))
        return f"<Phrases: {len(self):,} phrases{examples}{', ...' if len(self) > 3 else ''}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Phrases.from_tensors, (self.to_tensors(),)

    def _table(self, scores: Scores) -> _core.PhraseTable:
        return _core.PhraseTable(list(scores), self._options["connector_words"], self.delimiter)

    @cached_property
    def _tables(self) -> list[_core.PhraseTable]:
        return [self._table(each) for each in self._passes]

    @cached_property
    def _reading(self) -> Reading:
        return Reading.of(self._options)

    def settle(self, reading: Reading) -> Reading:
        """A corpus is split as the phrases' source was, unless its options say otherwise."""
        own = self._reading
        if reading.tokenize is not None or not isinstance(own.tokenize, str):
            return reading
        lowercase = own.lowercase if reading.lowercase is None else reading.lowercase
        return replace(reading, tokenize=own.tokenize, lowercase=lowercase, segmenter=own.segmenter)

    def apply(self, sentence: str | Iterable[str]) -> list[str]:
        """One line or token list, split as the phrases' source was, with its phrases joined."""
        return self.join(self._reading.split(sentence))

    def join(self, tokens: Sequence[str]) -> list[str]:
        """Join the phrases in one sentence's tokens, from left to right."""
        for table in self._tables:
            tokens = joined = table.join(tokens)
        return joined

    def analyze(self, tokens: Sequence[str]) -> list[tuple[str, float | None]]:
        """The result of `join`, each token with its score if it was joined, or else None."""
        scored: list[tuple[str, float | None]] = [(token, None) for token in tokens]
        for table, scores in zip(self._tables, self._passes, strict=True):
            rest, lengths, scored = iter(scored), table.lengths([each[0] for each in scored]), []
            for length in lengths:
                if length == 1:
                    scored.append(next(rest))
                else:
                    words = tuple(word for word, _ in islice(rest, length))
                    scored.append((self.delimiter.join(words), scores[words]))
        return scored

    def join_stream(
        self, stream: IdStream, resources: Resources, min_count: int, max_vocab: int | None
    ) -> IdStream:
        for table in self._tables[:-1]:
            stream = stream.joined(table, resources)
        return stream.joined(self._tables[-1], resources, min_count, max_vocab)

    def to_tensors(self) -> dict[str, NDArray[Any]]:
        """The words and options as JSON in one tensor, and the scores in another."""
        table = {"version": VERSION, "options": self._options, "passes": [*map(list, self._passes)]}
        scores = [score for each in self._passes for score in each.values()]
        return {
            "table": np.frombuffer(json.dumps(table, separators=(",", ":")).encode(), np.uint8),
            "scores": np.array(scores, np.float64),
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, NDArray[Any]]) -> Phrases:
        try:
            table = parse_json(checked(tensors, "table", np.uint8, (None,)).tobytes(), "its text")
            if table["version"] > VERSION:
                raise ValueError(f"it has format {table['version']}; upgrade wordvec_rs")
            count, options = sum(map(len, table["passes"])), table["options"]
            scores = iter(checked(tensors, "scores", np.float64, (count,)).tolist())
            phrases = cls.from_scores(
                [{tuple(words): next(scores) for words in each} for each in table["passes"]],
                connector_words=options["connector_words"],
                delimiter=options["delimiter"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the phrase table cannot be read: {error}") from None
        phrases._options = options
        return phrases

    def save(self, path: str | os.PathLike[str]) -> None:
        write_tensors(path, "phrases", VERSION, self.to_tensors(), {})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Phrases:
        tensors = read_tensors(path, "phrases", VERSION, mmap=False)[0]
        try:
            return cls.from_tensors(tensors)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _read(source: Any, reading: Reading, resources: Resources) -> tuple[IdStream, dict[str, Any]]:
    """Every word of the source, and the options that it was read with."""
    if storage.is_saved(source):
        stream, options, phrases = storage.read(source, mmap=True)
        has_phrases = bool(phrases)
    elif isinstance(getattr(source, "stream", None), IdStream):  # a Corpus, which imports Phrases
        stream, options, has_phrases = source.stream, source.options, source.phrases is not None
    else:
        stream, reading = read_source(source, reading, resources)
        options, has_phrases = reading.stored, False
    reading.check_matches(options)
    if has_phrases:
        raise ValueError("this Corpus already has phrases; for longer ones, raise passes=")
    if not isinstance(source, Shard):
        refuse_empty(source, stream)
    return stream, options


def _joining(connector_words: Iterable[str], delimiter: str) -> dict[str, Any]:
    connectors = [connector_words] if isinstance(connector_words, str) else list(connector_words)
    if isinstance(connector_words, str) or not all(isinstance(word, str) for word in connectors):
        raise TypeError('connector_words must be a collection of strings, such as {"of", "the"}')
    if not isinstance(delimiter, str):
        raise TypeError(f"delimiter must be a string, not {delimiter!r}")
    return {"connector_words": sorted(set(connectors)), "delimiter": delimiter}


def _thresholds(threshold: Any, scoring: Scoring, passes: int) -> list[float]:
    """One threshold for each pass."""
    if not callable(scoring) and scoring not in tuple(_SCORINGS):
        raise ValueError(f'scoring must be "mikolov", "npmi" or a function, not {scoring!r}')
    if threshold is None:
        if callable(scoring):
            raise ValueError("a scoring function needs a threshold=")
        threshold = _SCORINGS[scoring][1]
    values = list(threshold) if isinstance(threshold, list | tuple) else [threshold] * passes
    if len(values) != passes:
        raise ValueError(f"{len(values)} thresholds need passes={len(values)}, not {passes}")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"threshold must be a number, or a list of them, not {value!r}")
        low, high = {"mikolov": (0, math.inf), "npmi": (-1, 1)}.get(
            str(scoring), (-math.inf, math.inf)
        )
        if not low <= float(value) <= high:
            raise ValueError(f"threshold must be from {low} to {high} for this score, not {value}")
    return [float(value) for value in values]
