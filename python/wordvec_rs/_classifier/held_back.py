"""The texts that calibration is fitted to: which they are, and their beginnings."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._formats.keys import RawKeys
from .._utils.arrays import Rows
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from ..corpus._columns import starts_of
from .features import Encoded, encoded

_SHARE = 0.1
_FEWEST_TEXTS, _MOST_TEXTS = 50, 3000
_MOST_SCORES = 1_000_000
_MOST_TOKENS = 1_000_000
_FIRST_TOKENS, _SPREAD_TOKENS = 4, 16
_ODD = np.uint64(0x9E3779B97F4A7C15)
_CUTS = (320, 80, 20)
"""Characters. Users score titles and fragments too, whatever they trained on."""


def most_texts(labels: int) -> int:
    return int(np.clip(_MOST_SCORES // labels, 4 * _FEWEST_TEXTS, _MOST_TEXTS))


def chosen(corpus: Corpus, labels: int, seed: int) -> Rows:
    """A random tenth of the documents, within limits, or none if that is too few to learn from.

    Copies stay together, and so do texts that begin alike, such as the replies in a thread. One
    that was left to train on would make the others look easier than new texts are.
    """
    if not corpus.tokens:
        return np.empty(0, np.int64)
    ends = corpus.document_ends.astype(np.int64)
    lengths = np.diff(ends, prepend=0)
    most = min(most_texts(labels), max(_FEWEST_TEXTS, _MOST_TOKENS * len(ends) // corpus.tokens))
    most = min(most, int(_SHARE * len(ends)))
    hashes = np.full(len(ends), np.random.default_rng(seed).integers(2**63), np.uint64)

    def groups(places: Iterable[Rows]) -> tuple[NDArray[np.uint64], Rows]:
        """Adds these tokens to the hashes, and gives those, and how many texts share each."""
        nonlocal hashes
        for place in places:
            hashes = (
                hashes + corpus.ids[(ends - lengths + place).clip(0, corpus.tokens - 1)]
            ) * _ODD
            hashes ^= hashes >> np.uint64(32)
        _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        return hashes, sizes[group]

    starts, alike = groups(np.minimum(place, lengths - 1) for place in range(_FIRST_TOKENS))
    wholes, copies = groups(
        (lengths - 1) * (n + 1) // _SPREAD_TOKENS for n in range(_SPREAD_TOKENS)
    )
    # A large group would be too much of the sample: a header, or a text that stands for many.
    largest = max(most / 10, 2 * np.median(copies))
    keys = np.where(alike <= largest, starts, wholes)
    eligible = np.flatnonzero(copies <= largest)
    bound = np.sort(keys[eligible])[min(most, len(eligible) - 1)]
    documents: Rows = eligible[keys[eligible] < bound]
    return documents if len(np.unique(wholes[documents])) >= _FEWEST_TEXTS else documents[:0]


def cut_short(corpus: Corpus) -> Iterator[tuple[Encoded, NDArray[np.bool_]]]:
    """The documents whole and then ever shorter, and which of them are shorter than before."""
    yield encoded(corpus), np.ones(corpus.documents, bool)
    words, ends = list(map(str, corpus.vocabulary)), corpus.document_ends.tolist()
    texts: list[list[str]] = [
        [words[at] for at in corpus.ids[start : min(end, start + _CUTS[0] + 1)].tolist()]
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    for characters in _CUTS:
        before, texts = texts, [_first(text, characters) for text in texts]
        numbers: dict[Any, int] = {}
        ids = [numbers.setdefault(word, len(numbers)) for word in chain.from_iterable(texts)]
        keys, ends_now = Vocabulary.from_keys(numbers), starts_of(list(map(len, texts)))[1:]
        is_cut = np.array([new != old for new, old in zip(texts, before, strict=True)])
        if is_cut.any():
            yield Encoded(np.array(ids, np.uint32), ends_now, RawKeys.of(keys)), is_cut


def _first(words: list[str], characters: int) -> list[str]:
    """As if a space stood before each word, and none before punctuation."""
    left = characters + 1
    for count, word in enumerate(words):
        left -= word[:1].isalnum()
        if len(word) > left:
            return words[:count] + [word[:left]] * (left > 0)
        left -= len(word)
    return words
