"""The vocabulary of a corpus that was read in shards, with their counts added up."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.arrays import blocks
from ..._vocabulary import Vocabulary
from ...corpus import Corpus
from ...corpus._id_stream import IdStream


@dataclass(frozen=True)
class ShardCounts:
    """What a worker tells the client of its shard."""

    words: Vocabulary
    """All of them, in the order of their first occurrence."""
    tokens: int
    sentences: int
    fingerprint: str
    options: dict[str, Any]

    @classmethod
    def of(cls, shard: Corpus) -> "ShardCounts":
        first = np.full(len(shard.vocabulary), shard.tokens)
        for run in blocks(shard.tokens, 4):
            np.minimum.at(first, shard.ids[run], np.arange(run.start, run.stop))
        words = shard.vocabulary.take(np.argsort(first))
        return cls(words, shard.tokens, shard.sentences, shard.fingerprint, shard.options)


class MergedVocabulary(Corpus):
    """A corpus as the client knows it: every word with its count, and none of the text."""

    def __init__(self, shards: Sequence[ShardCounts], phrases: Any) -> None:
        words, totals = shards[0].words.head(0), np.zeros(0, np.int64)
        for shard in shards:
            rows = words.find_all(shard.words)
            new = np.flatnonzero(rows < 0)
            rows[new] = len(words) + np.arange(len(new))
            words = words.extended(shard.words.take(new)) if len(words) else shard.words
            totals = np.pad(totals, (0, len(new)))
            assert shard.words.counts is not None
            totals[rows] += shard.words.counts
        hashes = "".join(shard.fingerprint for shard in shards).encode()
        self._stream = IdStream(
            words.with_counts(totals).take(np.argsort(-totals, kind="stable")),
            np.empty(0, np.uint32),
            np.empty(0, np.uint64),
            len(words),
            int(totals.max(initial=0)),
            hashlib.blake2b(hashes, digest_size=8).hexdigest(),
        )
        self._options, self._phrases = shards[0].options, phrases
        self._tokens = sum(shard.tokens for shard in shards)
        self._sentences = sum(shard.sentences for shard in shards)

    @property
    def tokens(self) -> int:
        return self._tokens

    @property
    def sentences(self) -> int:
        return self._sentences
