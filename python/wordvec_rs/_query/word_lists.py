"""Checks of the word lists that a measure rests on."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np

from .._utils.validation import check_choice
from .._vocabulary import Key, Vocabulary, about_words
from .index import as_list

Missing: TypeAlias = Literal["error", "skip", "drop"]
"""Of these, "drop" is the same as "skip"."""

MISSING = ("error", "skip", "drop")


def as_keys(vocabulary: Vocabulary, given: Any, role: str, *, repeats: bool = False) -> list[Key]:
    """One word or several, as a list that is not empty, spelled as the model has them."""
    words = [word.item() if isinstance(word, np.generic) else word for word in as_list(given)]
    if not vocabulary.is_text:  # a text file can only spell an integer key
        words = [int(w) if isinstance(w, str) and w.lstrip("-").isdecimal() else w for w in words]
    if not words:
        raise ValueError(f"the word list {role} is empty")
    if odd := [word for word in words if not isinstance(word, str | int)]:
        raise TypeError(f"the word list {role} holds {odd[0]!r}, which is not a word")
    words = [vocabulary.as_read(word) if word in vocabulary else word for word in words]
    if not repeats and (repeated := [word for word, count in Counter(words).items() if count > 1]):
        raise ValueError(f"the word list {role} repeats {joined(repeated)}")
    return words


def unknown_words(
    vocabulary: Vocabulary, lists: Mapping[str, Sequence[Key]], missing: str
) -> dict[str, list[Key]]:
    """By list, the words to drop. Lists may not overlap, and each must keep a word."""
    check_choice("missing", missing, MISSING)
    for first, second in combinations(lists, 2):
        if shared := sorted(set(lists[first]) & set(lists[second]), key=lists[first].index):
            raise ValueError(f"{first} and {second} overlap: both hold {joined(shared)}")
    unknown = {role: [w for w in words if w not in vocabulary] for role, words in lists.items()}
    unknown = {role: words for role, words in unknown.items() if words}
    every = [word for words in unknown.values() for word in words]
    if unknown and missing == "error":
        message = f'not in the vocabulary: {by_list(unknown)}; missing="skip" leaves such words out'
        raise about_words(KeyError(message), every)
    for role, words in unknown.items():
        if len(words) == len(lists[role]):
            message = f"no word of {role} is in the vocabulary: {joined(words)}"
            raise about_words(ValueError(message), every)
    return unknown


def check_names(names: Iterable[object], count: int) -> list[str]:
    """A name to print for each of some lists."""
    if len(listed := list(map(str, as_list(names)))) != count:
        raise ValueError(f"names must have a name for each of the {count} lists, not {names!r}")
    return listed


def joined(words: Iterable[object]) -> str:
    return ", ".join(map(str, words))


def by_list(words: Mapping[str, Sequence[Key]]) -> str:
    return "; ".join(f"{joined(each)} (in {role})" for role, each in words.items())
