"""The table of side features, which trains as that of n-grams does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.arrays import ModelArrays
from .._model.features import Features, feature_list
from .._utils.arrays import Floats
from .._vocabulary import Vocabulary
from .ngram_table import PartTable


def checked_features(given: Any) -> dict[Any, list[Any]]:
    """`features=`, from a mapping or a pandas Series."""
    if not hasattr(given, "items") or hasattr(given, "columns"):
        raise TypeError(
            f"features must map each item to its features, and cannot be a {type(given).__name__}"
        )
    lists: dict[Any, list[Any]] = {}
    for item, features in given.items():  # a Series may repeat an item
        lists[item] = feature_list([*lists.get(item, ()), *feature_list(features)])
    if len({isinstance(name, str) for name in chain.from_iterable(lists.values())}) > 1:
        raise TypeError("features must be all strings or all integers; write 17 as 'size=17'")
    return lists


@dataclass(frozen=True)
class FeatureTable(PartTable):
    names: Vocabulary

    @classmethod
    def of(
        cls,
        items: Vocabulary,
        counts: NDArray[np.int64],
        given: Mapping[Any, list[Any]],
        old: ModelArrays | None,
    ) -> FeatureTable:
        """An item that `given` leaves out keeps the features that it has in `old`."""
        before = old.features if old else None
        known = dict(zip(old.vocabulary, before.lists(), strict=True)) if old and before else {}
        lists = [given.get(item, known.get(item, [])) for item in items]
        listed = list(chain.from_iterable(lists))
        names = Vocabulary.from_keys(dict.fromkeys(chain(before.names if before else (), listed)))
        if not len(names) or (given and (items.find_all(list(given)) < 0).all()):
            example = f"its first key is {next(iter(given))!r}" if given else "it is empty"
            raise ValueError(
                f"features gives no feature to any item that is trained, such as {items[0]!r}; "
                f"{example}"
            )
        lengths, places = list(map(len, lists)), names.find_all(listed)
        frequency = np.bincount(places, np.repeat(counts, lengths), len(names))
        order = np.argsort(-frequency, kind="stable")
        rows = np.argsort(order)[places].astype(np.uint32)
        return cls(rows, np.cumsum([0, *lengths], dtype=np.uint64), names.take(order))

    def __len__(self) -> int:
        return len(self.names)

    def with_vectors(self, vectors: Floats) -> Features:
        return Features(self.names, vectors, self.rows, self.starts)
