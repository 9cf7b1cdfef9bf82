"""Presets: named sets of options, some of which depend on the size of the corpus."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

SUBSAMPLING_MIN_COUNT = 100
"""The default `sample` spares words this rare. Otherwise little of a small corpus would be left."""


class CorpusSize(NamedTuple):
    tokens: int
    """It is 0 for counts that were made elsewhere."""
    words: int
    """Of the vocabulary that is trained."""


@dataclass(frozen=True)
class Preset:
    """A value for an option that does not apply to the run is passed over."""

    before_reading: Mapping[str, Any]
    """Only these may include `method`, `min_count`, `max_vocab` and what another option needs."""
    after_reading: Callable[[str, CorpusSize], Mapping[str, Any]]
    """The other options, given the method."""


def _for_items(method: str, size: CorpusSize) -> dict[str, Any]:
    if method in ("glove", "svd"):
        return {}
    return {
        "window": 2,
        "negative": 40,
        "learning_rate": 0.035,
        # A fixed threshold would thin every item of a small catalogue.
        "sample": 1 / size.words,
        "epochs": min(30, max(3, round(6_400_000 / max(1, size.tokens)))),
    }


def _for_text(method: str, size: CorpusSize) -> dict[str, Any]:
    """N-grams give the syntactic analogies; a wide window and the context rows, the semantic."""
    if method in ("glove", "svd"):
        return {}
    return {
        "combine": "sum",
        "window": 15,
        "negative": 10,
        "ns_exponent": 0.5,
        "sample": min(1.0, max(5e-5, SUBSAMPLING_MIN_COUNT / size.tokens)),
        # Nine on 17 million tokens, and twice as many on an eighth of that.
        "epochs": min(40, max(5, round(2300 / size.tokens ** (1 / 3)))),
    }


PRESETS = {
    "text": Preset({"method": "cbow", "subwords": [4, 5]}, _for_text),
    "items": Preset({"min_count": 1}, _for_items),
}
