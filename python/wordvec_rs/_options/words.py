"""The options of `train`: a structure for each method, and what presets and updates change."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from .._utils.validation import check_choice
from .presets import PRESETS, SUBSAMPLING_MIN_COUNT, CorpusSize, WordRun
from .resolver import (
    Given,
    Needs,
    Option,
    Options,
    catalogue,
    choice,
    declared,
    flag,
    integer,
    number,
    refused_by,
    resolve_method,
)
from .shared import (
    Buckets,
    Cut,
    Decaying,
    Epochs,
    Iterative,
    LearningRate,
    Negative,
    Subwords,
    Trained,
)

READING = (
    *("field", "format", "tokenize", "lowercase", "stop_words", "boundary"),
    *("padding", "encoding", "errors", "phrases"),
)
"""The options that `corpus.Reading` holds and checks."""
LOSSES = ("negative", "hierarchical", "softmax")
_SHAPE = ("method", "loss", "dim", "subwords", "buckets", "combine")
"""These decide which tables a model has, and their sizes."""
_FOR_ITEMS = ("long_tail", "factors")
"""These need the whole corpus on one machine."""


def _loss(name: str, value: Any) -> str | tuple[str, str]:
    if not isinstance(value, tuple | list):
        return check_choice(name, value, LOSSES)
    if sorted(map(str, value)) != ["hierarchical", "negative"]:
        raise ValueError(f"the only pair of losses is ('hierarchical', 'negative'), not {value!r}")
    return "hierarchical", "negative"


def losses(stored: Mapping[str, Any]) -> list[str]:
    loss = stored.get("loss", [])
    return [loss] if isinstance(loss, str) else list(loss)


_WINDOWED = Needs("a context other than 'sentence'", lambda options: options.context != "sentence")
_SAMPLED = Needs("loss='negative'", lambda options: "negative" in options.losses)
_HASHED = Needs("subwords=", lambda options: options.subwords)
_CONTEXT_ROWS = Needs(
    "a loss that has context vectors, which 'hierarchical' lacks",
    lambda options: options.loss != "hierarchical",
)

Method: TypeAlias = Annotated[str, Option(str, lambda _, method: str(method))]
"""`resolve_method` has checked it."""
_Window: TypeAlias = Annotated[
    int, integer("neighbours on each side; above 10,000, the whole sentence", 1), _WINDOWED
]
_Exponent: TypeAlias = Annotated[
    float, number("power of the counts, for negative sampling or PPMI's contexts", -10, 10)
]


@dataclass(frozen=True, kw_only=True)
class _Named(Options):
    preset: Annotated[
        str | None,
        choice(PRESETS, f"a named set of options, which flags override: {', '.join(PRESETS)}"),
    ] = None
    method: Method = "skipgram"


@dataclass(frozen=True, kw_only=True)
class CountingOptions(Cut):
    """Which pairs of words occur together."""

    context: Annotated[str, choice(("window", "left", "right", "sentence"))] = "window"
    window: _Window = 10

    @property
    def radius(self) -> int | None:
        """None is the whole sentence."""
        return None if self.context == "sentence" else self.window


@dataclass(frozen=True, kw_only=True)
class WordOptions(CountingOptions, Trained, _Named):
    pass


@dataclass(frozen=True, kw_only=True)
class Word2VecOptions(WordOptions, Decaying):
    also_takes = ("init", "checkpoint", "on_epoch", "cluster", "features")

    window: _Window = 5
    shrink_windows: Annotated[bool, flag("draw a smaller window at each word"), _WINDOWED] = True
    loss: Annotated[
        str | tuple[str, str], Option(str, _loss, f"one of {', '.join(LOSSES)}, or the first two")
    ] = "negative"
    negative: Annotated[Negative, _SAMPLED] = 5
    ns_exponent: Annotated[_Exponent, _SAMPLED] = 0.6
    sample: Annotated[
        float,
        number(
            "subsample words more frequent than this share; 0 is off; "
            f"the default is at least {SUBSAMPLING_MIN_COUNT}/tokens",
            0,
            1,
        ),
    ] = 1e-4
    subwords: Subwords = None
    buckets: Annotated[Buckets, _HASHED] = 2_000_000
    combine: Annotated[
        str,
        choice(("input", "sum"), "a word's vector: its input row, or that plus its context row"),
        _CONTEXT_ROWS,
    ] = "input"
    long_tail: Annotated[bool, flag("treat rare words as the items of a shop need")] = False
    factors: Annotated[bool, flag("also factorise the sessions, for recommend")] = False

    def stored(self) -> dict[str, Any]:
        """The options for items are left out where they are off."""
        return {n: value for n, value in super().stored().items() if value or n not in _FOR_ITEMS}

    @property
    def losses(self) -> tuple[str, ...]:
        return (self.loss,) if isinstance(self.loss, str) else self.loss


@dataclass(frozen=True, kw_only=True)
class CbowOptions(Word2VecOptions):
    method: Method = "cbow"
    cbow_mean: Annotated[bool, flag("average a window's vectors, rather than sum them")] = True


@dataclass(frozen=True, kw_only=True)
class FastTextOptions(Word2VecOptions):
    method: Method = "fasttext"
    epochs: Epochs = 5
    ns_exponent: Annotated[_Exponent, _SAMPLED] = 0.75
    subwords: Subwords = (3, 6)

    def __post_init__(self) -> None:
        if self.subwords is None:
            raise ValueError("method='fasttext' without subwords is method='skipgram'")


@dataclass(frozen=True, kw_only=True)
class GloveOptions(WordOptions, Iterative):
    also_takes = ("init", "checkpoint", "on_epoch")

    method: Method = "glove"
    epochs: Epochs = 10
    learning_rate: LearningRate = 0.1
    x_max: Annotated[float, number("the count that gives a pair full weight", 0, above=True)] = 10.0
    power: Annotated[float, number("the exponent of the weighting function", 0, 10)] = 0.75


@dataclass(frozen=True, kw_only=True)
class SvdOptions(WordOptions):
    method: Method = "svd"
    ns_exponent: _Exponent = 0.75
    shift: Annotated[float, number("the k of max(0, PMI - log k)", 0, above=True)] = 1.0


@dataclass(frozen=True, kw_only=True)
class NetMfOptions(SvdOptions):
    method: Method = "netmf"
    dim: Annotated[int, declared(SvdOptions)["dim"]] = 200
    ns_exponent: _Exponent = 1.0


METHODS: dict[str, type[WordOptions]] = {
    "skipgram": Word2VecOptions,
    "cbow": CbowOptions,
    "fasttext": FastTextOptions,
    "glove": GloveOptions,
    "svd": SvdOptions,
    "netmf": NetMfOptions,
}
WORD2VEC = tuple(name for name, kind in METHODS.items() if issubclass(kind, Word2VecOptions))
ITERATIVE = tuple(name for name, kind in METHODS.items() if issubclass(kind, Iterative))
OPTIONS = catalogue(METHODS)


def word_options(
    given: Given,
    inherited: Mapping[str, Any] | None = None,
    settled: Mapping[str, Any] | None = None,
    size: CorpusSize | None = None,
) -> WordOptions:
    """An option that is not given is the one that the data has `settled`, or else the preset's, or
    else `inherited` from an earlier model. Some depend on the `size` of the corpus, once known."""
    inherited, settled = inherited or {}, settled or {}
    chosen: dict[str, Any] = {}
    name = OPTIONS["preset"].check("preset", given["preset"]) if "preset" in given else None
    # A model that was trained with the same preset hands down what it chose.
    if name and name != inherited.get("preset"):
        chosen |= PRESETS[name].before_reading
        if size:
            method = PRESETS[name].method_for(size)
            if not method or "method" in given or refused_by(METHODS, method, given):
                method = word_options(given, inherited).method
            chosen["method"] = method
            merges = bool(given.get("deterministic")) or "cluster" in given
            run = WordRun(method, given.get("epochs"), merges)
            chosen |= PRESETS[name].after_reading(run, size)
        if "features" in given:  # which take the place of n-grams
            chosen.pop("subwords", None)
        if inherited:
            chosen = {name: value for name, value in chosen.items() if name not in _SHAPE}
    if "cluster" in given:
        for name in filter(given.get, _FOR_ITEMS):
            raise ValueError(
                f"{name} does not apply with cluster=, where no worker has every event"
            )
        settled = {**settled, **dict.fromkeys(_FOR_ITEMS, False)}
    floor = {}
    if size and size.tokens:
        floor["sample"] = min(1, max(Word2VecOptions.sample, SUBSAMPLING_MIN_COUNT / size.tokens))
    return resolve_method(METHODS, given, settled, chosen, inherited, floor)


def reading_in(given: Given) -> dict[str, Any]:
    return {name: given[name] for name in READING if name in given}


def valid_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of another program's settings that `train` takes, as JSON values."""
    valid = {}
    for name, value in options.items():
        with suppress(TypeError, ValueError):
            checked = OPTIONS[name].check(name, value)
            valid[name] = list(checked) if isinstance(checked, tuple) else checked
    return valid
