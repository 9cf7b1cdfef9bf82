"""The options of `train_documents`: those of `train` that apply, its own, and their defaults."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from .._options import OPTIONS, Option, number, refuse_unknown, resolve
from .._query.sif import SMOOTHING
from .._utils.validation import check_choice, check_flag, check_integer

METHODS = ("sif", "dbow", "dm")
WORD_METHODS = {"sif": "skipgram", "dbow": "skipgram", "dm": "cbow"}
"""The method of `train` whose options each takes."""
_WINDOWS = ("context", "window", "shrink_windows")

SHARED = (
    *("loss", "dim", "min_count", "max_vocab", "epochs", *_WINDOWS, "negative", "ns_exponent"),
    *("sample", "learning_rate", "min_learning_rate", "cbow_mean", "subwords", "buckets"),
    *("seed", "deterministic"),
)
OWN = {
    "method": Option(
        str, partial(check_choice, choices=METHODS), f"one of {', '.join(METHODS)}", "sif"
    ),
    "train_words": Option(
        bool, check_flag, "train skip-gram beside the documents", False, methods=("dbow",)
    ),
    "word_method": Option(
        str,
        partial(check_choice, choices=("dbow", "skipgram")),
        "what trains the word vectors: dbow, or skipgram, which an option of its own implies",
        "dbow",
        methods=("sif",),
    ),
    "smoothing": Option(
        float,
        number(0, above=True),
        "the a in a word's weight, a / (a + its frequency)",
        SMOOTHING,
        methods=("sif",),
    ),
    "whiten": Option(
        float,
        number(0, 1),
        "how far to even out the variance of the directions; 0 only centres",
        0.4,
        methods=("sif",),
    ),
    "sublinear_tf": Option(
        bool,
        check_flag,
        "count a word n times in a document as 1 + ln n; off unless dbow trains the words",
        True,
        methods=("sif",),
    ),
    "refine": Option(
        int,
        partial(check_integer, least=0),
        "rounds that move each of dbow's words to the centroid of its documents",
        2,
        methods=("sif",),
    ),
}
AFTER_TRAINING = ("sublinear_tf", "refine")
"""A checkpoint does not depend on these."""
_DBOW_DEFAULTS = {
    "dbow": {"min_count": 2, "learning_rate": 0.075},
    "sif": {"min_count": 2, "learning_rate": 0.075, "dim": 200},
}
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_TOKENS = 20, 100, 10**7
_GENSIMS_NAMES = {
    "method='dm' or method='dbow'": "dm",
    "train_words=": "dbow_words",
    "cbow_mean=": "dm_mean",
    "keys=": "tags",
    "the corpus as the first argument": "documents",
    "nothing: it has no counterpart": "dm_concat dm_tag_count",
}


def resolve_own(given: Mapping[str, Any], unknown: Mapping[str, Any]) -> dict[str, Any]:
    """The method and its own options. `given` has every argument, with None for the absent."""
    for name in unknown:
        if name in OPTIONS or name in ("init", "freeze", "grow", "cluster", "features"):
            raise TypeError(f"{name} is an option of train, and not of train_documents")
        raise refuse_unknown(name, given, _GENSIMS_NAMES)
    method = given["method"]
    if method is None:
        method = "sif" if given["words"] is not None else OWN["method"].default
    own = {"method": OWN["method"].check("method", method)}
    only_for = {name: option.methods for name, option in OWN.items() if name != "method"}
    only_for |= {"cbow_mean": ("dm",)} | dict.fromkeys(("words", "subwords", "buckets"), ("sif",))
    for name, methods in only_for.items():
        if given[name] is not None and method not in methods:
            raise ValueError(f"{name} does not apply to method={method!r}, only to {methods[0]}")
        if name in OWN and method in methods:
            option = OWN[name]
            own[name] = option.default if given[name] is None else option.check(name, given[name])
    if given["words"] is not None:
        for name in (*SHARED, "word_method", "refine", "checkpoint", "on_epoch"):
            if given[name] is not None:
                raise ValueError(f"{name} does not apply with words=, since no word is trained")
        return own | {"word_method": None} | _without_dbow(given)
    for name in (*_WINDOWS, "subwords", "buckets"):
        if given[name] is None or has_windows(own):
            continue
        if method == "dbow":
            raise ValueError(f"{name} applies to method='dbow' only with train_words=True")
        if given["word_method"] is not None:
            raise ValueError(f"{name} applies only with word_method='skipgram'")
        own["word_method"] = "skipgram"
    return own | _without_dbow(given) if own.get("word_method") == "skipgram" else own


def _without_dbow(given: Mapping[str, Any]) -> dict[str, Any]:
    """Other words are averaged as they are."""
    if given["refine"]:
        raise ValueError("refine applies only with word_method='dbow'")
    return {"refine": 0, "sublinear_tf": bool(given["sublinear_tf"])}


def has_windows(own: Mapping[str, Any]) -> bool:
    """All but DBOW by itself."""
    return "dbow" not in (own["method"], own.get("word_method")) or own.get("train_words", False)


def word_options(own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options as `train` would hold them. `epochs_for` completes them."""
    shared = {name: given.get(name) for name in SHARED}
    defaults = {} if has_windows(own) else _DBOW_DEFAULTS[own["method"]]
    return resolve(WORD_METHODS[own["method"]], shared, defaults)


def epochs_for(tokens: int) -> int:
    """The default of DBOW and DM. A small corpus needs more passes to leave its random start."""
    return min(_MOST_EPOCHS, max(_LEAST_EPOCHS, _LEAST_TOKENS // tokens))


def combined(own: Mapping[str, Any], of_words: Mapping[str, Any]) -> dict[str, Any]:
    """What `DocumentVectors.options` shows."""
    hidden = () if has_windows(own) else _WINDOWS
    return {name: of_words[name] for name in of_words if name not in hidden} | dict(own)
