"""A corpus that is encoded once and feeds any number of runs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._options.presets import PRESETS
from .._utils.arrays import read_only
from .._utils.errors import NoTrainingData
from .._utils.resources import Resources
from .._utils.validation import check_choice, check_flag, check_integer
from .._vocabulary import Vocabulary
from . import _storage as storage
from ._id_stream import IdStream
from ._indices import checked_ends, checked_ids, checked_indices, checked_weights
from ._phrases import Phrases
from ._pipeline import read_source, refuse_empty
from ._reading import Boundary, Format, Reading, StopWords, Tokenize
from ._shards import Shard
from ._sources import Source


class Corpus:
    """Sentences as token ids, with the count of every word kept.

    `source` is a path (a file, compressed or not, a folder or an archive), an open file, an
    iterable of paths, lines or token lists, a column, or a 2-D array of integers. With `field`, it
    holds records: JSON Lines, CSV, Parquet, CoNLL-U or a table. It is read once.
    """

    _stream: IdStream
    _options: dict[str, Any]
    _phrases: Phrases | None

    def __init__(
        self,
        source: Source,
        *,
        min_count: int = 1,
        max_vocab: int | None = None,
        field: str | int | None = None,
        format: Format | None = None,
        tokenize: Tokenize | None = None,
        lowercase: bool | None = None,
        stop_words: StopWords | None = None,
        boundary: Boundary = "line",
        padding: int | str | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        phrases: Phrases | None = None,
        workers: int | None = None,
        memory: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        progress: bool | None = None,
    ) -> None:
        reading = Reading(
            tokenize, lowercase, boundary, padding, encoding, errors, field, format, stop_words
        )
        resources = Resources.resolve(workers, memory, temp_dir, progress)
        reading = replace(reading, phrases=phrases)
        read = Corpus.read(source, resources, reading, min_count=min_count, max_vocab=max_vocab)
        vars(self).update(vars(read))

    @classmethod
    def _of(cls, stream: IdStream, options: dict[str, Any], phrases: Phrases | None) -> Corpus:
        corpus = cls.__new__(cls)
        corpus._stream, corpus._options, corpus._phrases = stream, options, phrases
        return corpus

    @classmethod
    def read(
        cls,
        source: Source,
        resources: Resources,
        reading: Reading,
        *,
        min_count: int = 1,
        max_vocab: int | None = None,
    ) -> Corpus:
        """The constructor, for a run that has already settled its resources."""
        cut = _checked_cut(min_count, max_vocab)
        corpus = _read(source, reading, resources, *cut, for_a_model=False)
        if not isinstance(source, Shard):  # which may be empty
            refuse_empty(source, corpus._stream)
            corpus.kept(*cut)
        return corpus

    @classmethod
    def read_new(
        cls, source: Source, reading: Reading, resources: Resources | None = None
    ) -> Corpus:
        """New documents for a model with this reading. Every word is kept; there may be none."""
        if isinstance(source, str) and not os.path.exists(source):  # noqa: PTH110 (long text)
            raise TypeError(
                f"expected a list of texts, not one string; pass [text]. As a path, "
                f"{source[:60]!r} does not exist"
            )
        if reading.tokenize is None:  # a text's tokens must not depend on the texts beside it
            reading = replace(
                reading, tokenize="whitespace", inherited=reading.inherited | {"tokenize"}
            )
        resources = resources or Resources.resolve(progress=False)
        return _read(source, reading, resources, 1, None, for_a_model=True)

    @classmethod
    def from_ids(
        cls,
        keys: Iterable[Any],
        ids: ArrayLike,
        sentence_ends: ArrayLike,
        document_ends: ArrayLike | None = None,
        *,
        nulls: int = 0,
        preset: str | None = None,
        weights: ArrayLike | None = None,
        ordered: bool = True,
        temp_dir: str | os.PathLike[str] | None = None,
    ) -> Corpus:
        """A corpus of tokens that are numbered already: token i is `keys[ids[i]]`.

        Each end is the position in `ids` after a sentence or a document, and repeats for an empty
        one. By default each sentence is a document. Keys that never occur are left out. `nulls` is
        how many missing values the caller skipped. `preset` is what `train` will default to,
        `weights` has a number above 0 for each token, and sets are not `ordered`.
        """
        vocabulary = keys if isinstance(keys, Vocabulary) else Vocabulary.from_keys(keys)
        tokens = checked_ids(ids, len(vocabulary))
        sentences = checked_ends("sentence_ends", sentence_ends, len(tokens))
        documents = None
        if document_ends is not None:
            documents = checked_ends("document_ends", document_ends, len(tokens))
        unsorted = IdStream(vocabulary, tokens, sentences, len(vocabulary), 0, "", documents)
        stream = unsorted.select(None, Resources.resolve(temp_dir=temp_dir).temp_dir)
        options = {"min_count": 1, "max_vocab": None} | Reading().stored
        stream = replace(
            stream,
            nulls=check_integer("nulls", nulls, 0),
            preset=preset and check_choice("preset", preset, PRESETS),
            weights=None if weights is None else checked_weights(weights, len(tokens)),
            ordered=check_flag("ordered", ordered),
        )
        return cls._of(stream, options, None)

    def select(
        self, indices: ArrayLike | slice, *, temp_dir: str | os.PathLike[str] | None = None
    ) -> Corpus:
        """A corpus of these documents, in this order, without reading them again.

        `indices` are numbers from 0, which may repeat, or a slice, or a mask. Words are counted
        and numbered afresh. Those that this corpus dropped stay dropped.
        """
        documents = checked_indices(indices, self.documents)
        folder = Resources.resolve(temp_dir=temp_dir).temp_dir
        return Corpus._of(self._stream.select(documents, folder), self._options, self._phrases)

    @property
    def stream(self) -> IdStream:
        return self._stream

    @property
    def vocabulary(self) -> Vocabulary:
        """The words kept, most frequent first, ties by first occurrence."""
        return self._stream.vocabulary

    @property
    def words(self) -> list[Any]:
        return list(self.vocabulary)

    @property
    def counts(self) -> NDArray[np.int64]:
        """How often each of `words` occurs."""
        return self._stream.counts

    def count(self, word: str | int) -> int:
        """How often the word occurs. It is 0 for a word that was never seen, or was dropped."""
        row = self.vocabulary.folding(self.reading.fold).find(word)
        return 0 if row < 0 else int(self.counts[row])

    def most_common(self, n: int | None = None) -> list[tuple[Any, int]]:
        kept = self.vocabulary if n is None else self.vocabulary.head(check_integer("n", n, 0))
        return list(zip(kept, self.counts[: len(kept)].tolist(), strict=True))

    @property
    def ids(self) -> NDArray[np.uint32]:
        """Each token's row in the vocabulary. An id past its end stands for a dropped word."""
        return self._stream.ids

    @property
    def sentence_ends(self) -> NDArray[np.uint64]:
        """The position in `ids` after each sentence's last token."""
        return self._stream.sentence_ends

    @property
    def document_ends(self) -> NDArray[np.uint64]:
        """The position in `ids` after each document. An empty one repeats the end before it."""
        return self._stream.document_ends

    @property
    def documents(self) -> int:
        """How many records, files, elements of an iterable or else lines there were."""
        return len(self.document_ends)

    @property
    def nulls(self) -> int:
        """How many null values were skipped. A null record stays as an empty document."""
        return self._stream.nulls

    @property
    def preset(self) -> str | None:
        """The preset that `train` defaults to: "items" for `sessions`, and "graph" for `walks`."""
        return self._stream.preset

    @property
    def weights(self) -> NDArray[np.float32] | None:
        """The weight of each token of `ids`, if `sessions` was given any."""
        return self._stream.weights

    @property
    def tokens(self) -> int:
        """How many tokens were read, those of dropped words too."""
        return len(self.ids)

    @property
    def sentences(self) -> int:
        return len(self.sentence_ends)

    @property
    def distinct(self) -> int:
        """How many different words were seen, dropped ones too."""
        return self._stream.distinct

    @property
    def fingerprint(self) -> str:
        """A hash of the tokens and sentence ends, whatever their source and `min_count`."""
        return self._stream.fingerprint

    @property
    def options(self) -> dict[str, Any]:
        return dict(self._options)

    @cached_property
    def reading(self) -> Reading:
        """What splits other text as this was split."""
        return Reading.of(self._options, self._phrases)

    @property
    def phrases(self) -> Phrases | None:
        return self._phrases

    def kept(self, min_count: int = 1, max_vocab: int | None = None) -> int:
        """How many of the leading words a run with these options keeps."""
        min_count, max_vocab = _checked_cut(min_count, max_vocab)
        frequent = int(np.count_nonzero(self.counts >= min_count))
        kept = frequent if max_vocab is None else min(frequent, max_vocab)
        if not self.tokens:
            raise NoTrainingData("the corpus is empty: it has 0 tokens")
        if min_count > self._stream.highest_count:
            raise ValueError(
                f"no word is left after min_count={min_count}: the corpus has {self.tokens:,} "
                f"tokens of {self.distinct:,} words, and the highest count is "
                f"{self._stream.highest_count:,}; lower min_count"
            )
        if kept == len(self.vocabulary) < self.distinct and kept != max_vocab:
            for name, is_too_tight in (
                ("max_vocab", kept == self._options["max_vocab"]),
                ("min_count", min_count < self._options["min_count"]),
            ):
                if is_too_tight:
                    raise ValueError(
                        f"this Corpus was built with {name}={self._options[name]}, so it may lack "
                        f"words that min_count={min_count} and max_vocab={max_vocab} keep; "
                        f"pass the same {name}, or read its source again"
                    )
        return kept

    def __len__(self) -> int:
        return self.sentences

    def __iter__(self) -> Iterator[list[Any]]:
        """Each sentence as a list of tokens, without the dropped words."""
        return self._stream.token_lists(self.sentence_ends)

    def token_lists(self) -> Iterator[list[Any]]:
        """Each document as a list of tokens, without the dropped words."""
        return self._stream.token_lists(self.document_ends)

    def __repr__(self) -> str:
        words = f"{len(self.vocabulary):,}"
        if len(self.vocabulary) < self.distinct:
            words += f" of {self.distinct:,}"
        sizes = f"{self.tokens:,} tokens, {self.sentences:,} sentences"
        if self.documents != self.sentences:
            sizes += f" in {self.documents:,} documents"
        nulls = f"; {self.nulls:,} null{'s' * (self.nulls > 1)} skipped" if self.nulls else ""
        return f"<Corpus: {sizes}, {words} words{nulls}>"

    def __getstate__(self) -> dict[str, Any]:
        stream = {each.name: getattr(self._stream, each.name) for each in fields(IdStream)}
        stream["vocabulary"] = self.vocabulary.to_tensors()
        return {"_stream": stream, "_options": self._options, "_phrases": self._phrases}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        words = Vocabulary.from_tensors(state["_stream"]["vocabulary"])
        self._stream = IdStream(**state["_stream"] | {"vocabulary": words})
        ids, ends = read_only(self.ids, np.uint32), read_only(self.sentence_ends, np.uint64)
        own = self._stream.own_document_ends
        documents = None if own is None else read_only(own, np.uint64)
        weights = None if self.weights is None else read_only(self.weights, np.float32)
        self._stream = replace(
            self._stream, ids=ids, sentence_ends=ends, own_document_ends=documents, weights=weights
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, atomically."""
        phrases = {} if self._phrases is None else self._phrases.to_tensors()
        storage.write(path, self._stream, self._options, phrases)

    @classmethod
    def load(cls, path: str | os.PathLike[str], mmap: bool = True) -> Corpus:
        stream, options, phrases = storage.read(path, mmap)
        try:
            return cls._of(stream, options, Phrases.from_tensors(phrases) if phrases else None)
        except ValueError as error:
            raise ValueError(f"{path} is a corrupt corpus file: {error}") from None


def preset_of(source: Any) -> str | None:
    """That of a Corpus, or of the file of a saved one."""
    if storage.is_saved(source):
        source = Corpus.load(source)
    return source.preset if isinstance(source, Corpus) else None


def _read(
    source: Source,
    reading: Reading,
    resources: Resources,
    min_count: int,
    max_vocab: int | None,
    for_a_model: bool,
) -> Corpus:
    phrases, cut = reading.phrases, {"min_count": min_count, "max_vocab": max_vocab}
    if not isinstance(phrases, Phrases | None):
        raise TypeError(f"phrases must be a wordvec_rs.Phrases, not {type(phrases).__name__}")
    if storage.is_saved(source):
        source = Corpus.load(source)

    if isinstance(source, Corpus):
        stream, options = source.stream, source.options | cut
        reading.check_matches(options, for_a_model)
        if phrases is None or phrases == source.phrases:
            if for_a_model:
                return source
            words = stream.vocabulary.head(source.kept(min_count, max_vocab))
            return Corpus._of(replace(stream, vocabulary=words), options, source.phrases)
        if source.phrases is not None:
            raise ValueError("this Corpus already has phrases; for others, read its source again")
    elif phrases is None:
        stream, reading = read_source(source, reading, resources, min_count, max_vocab)
        return Corpus._of(stream, cut | reading.stored, None)
    else:
        # A rare word may be part of a phrase, so nothing is dropped before they are joined.
        stream, reading = read_source(source, phrases.settle(reading), resources)
        options = cut | reading.stored
    return Corpus._of(
        phrases.join_stream(stream, resources, min_count, max_vocab), options, phrases
    )


def _checked_cut(min_count: int, max_vocab: int | None) -> tuple[int, int | None]:
    most = None if max_vocab is None else check_integer("max_vocab", max_vocab, least=1)
    return max(1, check_integer("min_count", min_count, least=0)), most
