"""`Phrases` and `FrozenPhrases`.

One corpus under a built-in score is counted and joined by `wordvec_rs.Phrases`. The dict of all
counts is built only for what needs it: more corpora, a custom score, `vocab` itself or `save`.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, combinations_with_replacement, islice
from types import MappingProxyType
from typing import Any

import numpy as np

from ... import Corpus
from ... import Phrases as NativePhrases
from ...corpus import ENGLISH_CONNECTOR_WORDS
from .. import sentences as corpora
from .._internals import Vocabulary, open_decompressed, parse_json, tensorfile
from .._types import AnyPath, Array, PathOrFile
from ..scorers import SCORERS, checked_scorer, name_of, npmi_scorer, original_scorer, scorer_named
from ..storage import SaveLoad

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "FrozenPhrases",
    "Phraser",
    "Phrases",
    "npmi_scorer",
    "original_scorer",
]

_VERSION = 1


class _PhrasesTransformation(SaveLoad):
    """Joins whatever `score_candidate` accepts, which programs and subclasses may change."""

    _kind = "gensim-phrases"
    min_count: int
    threshold: float
    delimiter: str
    scoring: Callable[..., float] | None

    def __init__(self, connector_words: Iterable[str]) -> None:
        self.connector_words = frozenset(connector_words)

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[Any, Any]:
        """The phrase and its score, or (None, None) if these words are not one."""
        raise NotImplementedError

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each resulting token, with its score if it is a phrase."""
        waiting: list[str] = []  # a word, then any connectors since
        for word in sentence:
            if word in self.connector_words:
                if waiting:
                    waiting.append(word)
                else:
                    yield word, None
                continue
            if waiting and (found := self.score_candidate(waiting[0], word, waiting[1:]))[0]:
                yield found
                waiting = []
            else:
                for passed in waiting:
                    yield passed, None
                waiting = [word]
        for passed in waiting:
            yield passed, None

    def _join(self, sentence: Iterable[str]) -> list[str]:
        return [token for token, _ in self.analyze_sentence(sentence)]

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """One sentence with its phrases joined, or a lazy corpus of many."""
        items = iter(sentence)
        first = list(islice(items, 1))
        if not first or isinstance(first[0], str):
            return self._join([*first, *items])
        return TransformedCorpus(self, chain(first, items) if items is sentence else sentence)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        """The phrases that occur in these sentences, with their scores."""
        analysed = chain.from_iterable(map(self.analyze_sentence, sentences))
        return {token: score for token, score in analysed if score is not None}

    def _write_table(
        self, path: PathOrFile, table: Mapping[str, Any], tensors: dict[str, Array], **more: Any
    ) -> None:
        names = ("min_count", "threshold", "delimiter")
        settings = {name: np.asarray(getattr(self, name)).item() for name in names} | more
        settings["connector_words"] = sorted(self.connector_words)
        settings["scoring"] = name_of(self.scoring)
        tensors |= Vocabulary.from_keys(table).to_tensors()
        tensors["values"] = np.array(list(table.values()), np.float64)
        tensorfile.write_tensors(path, self._kind, _VERSION, tensors, settings)

    @classmethod
    def _read(cls, path: AnyPath, mmap: bool) -> Any:
        with open_decompressed(path) as file:
            start = file.read(9)
        if start.startswith(b"\x80") and not start.endswith(b"\0{"):
            raise ValueError(
                f"{path} is a pickle, such as gensim saves, and opening one can run any code. "
                "If you trust it, convert it where gensim is installed:\n"
                "    wordvec-rs convert --trust-pickle PATH phrases.safetensors"
            )
        tensors, settings, _ = tensorfile.read_tensors(path, cls._kind, _VERSION, mmap=False)
        keys = Vocabulary.from_tensors(tensors)
        values = tensorfile.checked(tensors, "values", np.float64, (len(keys),))
        phrases: Any = Phrases()
        scoring = scorer_named(settings["scoring"])
        if "corpus_word_count" in settings:
            if scoring is None:
                raise ValueError(f"{path} is scored by {settings['scoring']}; import that first")
            phrases.vocab.update(dict(zip(keys, values.astype(np.int64).tolist(), strict=True)))
        else:
            phrases = FrozenPhrases(phrases)
            phrases.phrasegrams = dict(zip(keys, values.tolist(), strict=True))
            phrases._ends = parse_json(bytes(tensors.get("ends", b"{}")), str(path))
        vars(phrases).update(settings, scoring=scoring)
        phrases.connector_words = frozenset(phrases.connector_words)
        return phrases


class TransformedCorpus:
    """A corpus whose phrases are joined as it is read."""

    def __init__(self, obj: _PhrasesTransformation, corpus: Any) -> None:
        self.obj, self.corpus = obj, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj._join, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: int | slice) -> Any:
        return self.obj[self.corpus[index]]


class Phrases(_PhrasesTransformation):
    """Finds pairs of words that belong together. Counts are exact, whatever `max_vocab_size`."""

    def __init__(
        self,
        sentences: Any = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        if min_count < 1:
            raise ValueError(f"min_count must be at least 1, not {min_count}")
        if (scoring == "default" and threshold <= 0) or (scoring == "npmi" and abs(threshold) > 1):
            bounds = "above 0" if scoring == "default" else "from -1 to 1"
            raise ValueError(f"threshold must be {bounds} for this score, not {threshold}")
        super().__init__(connector_words)
        self.scoring = checked_scorer(scoring)
        self.min_count, self.threshold, self.max_vocab_size = min_count, threshold, max_vocab_size
        self.delimiter = delimiter
        self.corpus_word_count = 0
        self._counts: Counter[str] = Counter()
        self._uncounted: Corpus | None = None
        self._found: tuple[object, NativePhrases] | None = None
        if sentences is not None:
            self.add_vocab(sentences)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_counts": self.vocab, "_uncounted": None, "_found": None}

    def __repr__(self) -> str:
        facts = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{self.corpus_word_count} tokens, {facts}>"

    def add_vocab(self, sentences: Any) -> None:
        """Add a corpus's counts."""
        if (corpus := corpora.read(corpora.choose(sentences, None), None).corpus) is not None:
            self._count()
            self._uncounted = corpus
            self.corpus_word_count += corpus.tokens
            self._native()

    @property
    def vocab(self) -> Counter[str]:
        """The count of every word and of every pair."""
        self._count()
        return self._counts

    def _count(self) -> None:
        if self._uncounted is not None:
            self._counts.update(_counts_of(self._uncounted, self.connector_words, self.delimiter))
        self._uncounted = self._found = None

    def _native(self) -> NativePhrases | None:
        """The fast table, if it can stand for these counts and settings."""
        if self._counts or self._uncounted is None or self.scoring not in SCORERS.values():
            return None
        if type(self).score_candidate is not Phrases.score_candidate:
            return None
        settings: dict[str, Any] = {
            "min_count": self.min_count,
            "threshold": self.threshold,
            "scoring": "npmi" if self.scoring is npmi_scorer else "mikolov",
            "delimiter": self.delimiter,
            "connector_words": self.connector_words,
        }
        if self._found is None or self._found[0] != settings:
            self._found = settings, NativePhrases(self._uncounted, progress=False, **settings)
        return self._found[1]

    def _join(self, sentence: Iterable[str]) -> list[str]:
        native = self._native()
        return super()._join(sentence) if native is None else native.join(list(sentence))

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        if (native := self._native()) is None:
            return super().analyze_sentence(sentence)
        return iter(native.analyze(list(sentence)))

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[Any, Any]:
        phrase, vocab = self.delimiter.join([word_a, *in_between, word_b]), self.vocab
        if not (phrase in vocab and word_a in vocab and word_b in vocab):
            return None, None
        assert self.scoring is not None
        score = self.scoring(
            worda_count=vocab[word_a],
            wordb_count=vocab[word_b],
            bigram_count=vocab[phrase],
            len_vocab=len(vocab),
            min_count=self.min_count,
            corpus_word_count=self.corpus_word_count,
        )
        return (phrase, score) if score > self.threshold else (None, None)

    def export_phrases(self) -> dict[str, float]:
        """Every phrase with its score.

        gensim scores a spelling by its first and last parts, which are the pair's own words only
        while no word holds the delimiter.
        """
        native, corpus = self._native(), self._uncounted
        words = () if corpus is None else corpus.vocabulary
        if native is not None and not any(self.delimiter in word for word in words):
            return native.scores
        spellings = (token.split(self.delimiter) for token in self.vocab if self.delimiter in token)
        scored = (self.score_candidate(parts[0], parts[-1], parts[1:-1]) for parts in spellings)
        return {phrase: score for phrase, score in scored if phrase}

    def _accepted(self) -> Mapping[tuple[str, ...], float]:
        """The words of every phrase that would be joined, with its score."""
        if (native := self._native()) is not None:
            return native.passes[0]
        join = self.delimiter.join
        accepted: dict[tuple[str, ...], float] = {}
        for parts in (token.split(self.delimiter) for token in self.vocab):
            # Either word may be a phrase already, and so hold the delimiter.
            for end, start in combinations_with_replacement(range(1, len(parts)), 2):
                first, between, last = join(parts[:end]), parts[end:start], join(parts[start:])
                if self.connector_words.issuperset(between):
                    phrase, score = self.score_candidate(first, last, between)
                    accepted |= {(first, *between, last): score} if phrase else {}
        return accepted

    def freeze(self) -> FrozenPhrases:
        return FrozenPhrases(self)

    def _write(self, path: PathOrFile, ignore: tuple[str, ...]) -> None:
        if name_of(self.scoring) is None:
            raise NotImplementedError(
                "a scoring function is saved by its name, so it must be at the top level of a "
                "module; or save freeze()'s result"
            )
        self._write_table(path, self.vocab, {}, corpus_word_count=self.corpus_word_count)


class FrozenPhrases(_PhrasesTransformation):
    """The phrases alone, without the counts. It takes gensim's own objects too."""

    _ends: Mapping[str, list[list[str]]] = MappingProxyType({})
    """For a spelling that several pairs could make, the first and last words of those accepted."""

    def __init__(self, phrases_model: Any) -> None:
        super().__init__(phrases_model.connector_words)
        for name in ("threshold", "min_count", "delimiter", "scoring"):
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams: dict[str, float] = {}
        if hasattr(phrases_model, "phrasegrams"):
            self.phrasegrams |= phrases_model.phrasegrams
            self._ends = dict(getattr(phrases_model, "_ends", {}))
        elif isinstance(phrases_model, Phrases):
            self._ends = {}
            for words, score in phrases_model._accepted().items():
                self.phrasegrams.setdefault(phrase := self.delimiter.join(words), score)
                if phrase.count(self.delimiter) > 1:
                    self._ends.setdefault(phrase, []).append([words[0], words[-1]])
        else:
            self.phrasegrams |= phrases_model.export_phrases()

    def __repr__(self) -> str:
        facts = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{len(self.phrasegrams)} phrases, {facts}>"

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[Any, Any]:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        if (score := self.phrasegrams.get(phrase, -math.inf)) <= self.threshold:
            return None, None
        is_accepted = phrase not in self._ends or [word_a, word_b] in self._ends[phrase]
        return (phrase, score) if is_accepted else (None, None)

    def _write(self, path: PathOrFile, ignore: tuple[str, ...]) -> None:
        ends = np.frombuffer(json.dumps(dict(self._ends)).encode(), np.uint8)
        self._write_table(path, self.phrasegrams, {"ends": ends})


Phraser = FrozenPhrases


def _counts_of(corpus: Corpus, connectors: frozenset[str], delimiter: str) -> dict[str, int]:
    """Words and pairs by their spelling, so the token `a_b` and the pair `a b` are one entry."""
    pairs = NativePhrases(
        corpus,
        min_count=1,
        scoring=lambda a, b, together, *_: together,
        threshold=0,
        connector_words=connectors,
        delimiter=delimiter,
        progress=False,
    )
    words = {word: count for word, count in corpus.most_common() if word not in connectors}
    return words | {pair: int(count) for pair, count in pairs.scores.items()}
