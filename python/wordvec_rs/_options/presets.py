"""Presets: named sets of options, some of which depend on the size of the corpus."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

SUBSAMPLING_MIN_COUNT = 100
"""The default `sample` spares words this rare. Otherwise little of a small corpus would be left."""
RARE_COUNT = 5
COUNT_BASED = ("glove", "svd", "netmf")
_MOST_NETMF_PAIRS = 1 << 29
_HIGHEST_RATE = 0.14


class CorpusSize(NamedTuple):
    tokens: int
    """It is 0 for counts that were made elsewhere."""
    words: int
    """Of the vocabulary that is trained."""
    rare_share: float = 0.0
    """The share of the tokens whose word is seen at most `RARE_COUNT` times."""
    memory: int = 2**63
    """The bytes that the run may use."""
    set_size: float | None = None
    """If sentences are unordered, the size of the mean token's."""


class WordRun(NamedTuple):
    """What a call has asked for."""

    method: str
    epochs: int | None = None
    merges: bool = False
    """Whether replicas are merged, which raises the learning rate."""


@dataclass(frozen=True)
class Preset:
    """A value for an option that does not apply to the run is passed over."""

    before_reading: Mapping[str, Any]
    """Only these may include `min_count`, `max_vocab` and what another option needs."""
    after_reading: Callable[[WordRun, CorpusSize], Mapping[str, Any]]
    """The other options."""
    method_for: Callable[[CorpusSize], str | None] = lambda _: None
    """A method in the place of the default one. It yields to any option that it does not take."""


def _for_items(run: WordRun, size: CorpusSize) -> dict[str, Any]:
    if run.method in COUNT_BASED:
        return {}
    # A large log needs few passes, unless its events are spread over items that are seldom seen.
    most = min(30, 120 / size.tokens**0.15)
    epochs = round(max(3, min(most, 6_400_000 / size.tokens), size.rare_share * most))
    chosen = {
        "combine": "sum",
        "long_tail": True,
        "factors": True,
        "window": 2,
        "negative": 15,
        "learning_rate": round(0.035 * min(2, max(1, 30 * size.rare_share / epochs)), 3),
        # A fixed threshold would thin every item of a small catalogue, and the mean share alone
        # every popular item of a large one.
        "sample": min(1.0, max(1 / size.words, SUBSAMPLING_MIN_COUNT / size.tokens)),
        "epochs": epochs,
    }
    if size.set_size is None:
        return chosen
    # An event is then paired with up to 100 others, in the place of 3, and is trained as often.
    fewer = max(1, round(epochs * 3 / min(100, max(3, size.set_size - 1))))
    return chosen | {"window": 50, "shrink_windows": False, "epochs": fewer}


def _method_for_graphs(size: CorpusSize) -> str | None:
    """NetMF holds the pairs of nodes within ten steps, and skip-gram only the nodes."""
    most_pairs = min(size.words**2, 20 * size.tokens)
    return "netmf" if most_pairs <= min(_MOST_NETMF_PAIRS, size.memory // 16) else None


def _for_graphs(run: WordRun, size: CorpusSize) -> dict[str, Any]:
    """The walks repeat each edge many times, so one epoch of the default walks is enough."""
    if run.method in COUNT_BASED:
        return {}
    visits = size.tokens / size.words
    return {
        "window": 10,
        "sample": 0,
        "epochs": min(30, max(1, round(800 / visits))),
        "learning_rate": 0.05 if visits < 1600 else 0.025,
    }


def _for_text(run: WordRun, size: CorpusSize) -> dict[str, Any]:
    """N-grams give the syntactic analogies; a wide window and the context rows, the semantic."""
    if run.method in COUNT_BASED:
        return {}
    # Nine on 17 million tokens, and twice as many on an eighth of that.
    own = min(40, max(5, round(2300 / size.tokens ** (1 / 3))))
    # The best rate of SGD falls with the root of the number of steps.
    rate = 0.05 * math.sqrt(own / (run.epochs or own))
    highest = _HIGHEST_RATE if run.method == "cbow" and not run.merges else _HIGHEST_RATE / 2
    chosen = {
        "combine": "sum",
        "negative": 10,
        "ns_exponent": 0.5,
        "sample": min(1.0, max(5e-5, SUBSAMPLING_MIN_COUNT / size.tokens)),
        "epochs": own,
        "learning_rate": round(min(rate, highest), 4),
    }
    # The mean of a narrow window is a long and noisy hidden vector, which wants a low rate.
    return chosen | (
        {"window": 7, "shrink_windows": False} if run.method == "cbow" else {"window": 15}
    )


PRESETS = {
    "text": Preset({"method": "cbow", "subwords": [3, 5]}, _for_text),
    "items": Preset({"min_count": 1}, _for_items),
    "graph": Preset({"min_count": 1}, _for_graphs, _method_for_graphs),
}
