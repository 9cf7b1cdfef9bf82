"""The attributes of a gensim model as our options. `compat`'s have those names."""

import math
from typing import Any

from .._options import valid_options

ATTRIBUTES = {
    "window": "window",
    "shrink_windows": "shrink_windows",
    "negative": "negative",
    "ns_exponent": "ns_exponent",
    "cbow_mean": "cbow_mean",
    "sample": "sample",
    "learning_rate": "alpha",
    "min_learning_rate": "min_alpha",
    "epochs": "epochs",
    "min_count": "min_count",
    "max_vocab": "max_final_vocab",
    "seed": "seed",
}
"""gensim's name for each of our options."""


def options_of(model: Any) -> dict[str, Any]:
    """The options of a `Word2Vec` or `FastText`, leaving out any that `train` would refuse."""
    options = {ours: getattr(model, theirs, None) for ours, theirs in ATTRIBUTES.items()}
    if model.sg:
        del options["cbow_mean"]
    if not model.negative:
        del options["negative"], options["ns_exponent"]
    return valid_options(options | architecture_of(model))


def architecture_of(model: Any) -> dict[str, Any]:
    """The options that say what one step of training does."""
    names = [name for name, on in (("hierarchical", model.hs), ("negative", model.negative)) if on]
    options: dict[str, Any] = {
        "method": "skipgram" if model.sg else "cbow",
        "loss": names[0] if len(names) == 1 else names,
        "dim": model.vector_size,
        "window": model.window,
        "shrink_windows": bool(getattr(model, "shrink_windows", True)),
        "sample": _sample_share(model),
    }
    if model.negative:
        options |= {"negative": model.negative, "ns_exponent": model.ns_exponent}
    if not model.sg:
        options["cbow_mean"] = bool(model.cbow_mean)
    if has_subwords(keyed := model.wv):
        options |= {"subwords": [max(keyed.min_n, 1), keyed.max_n], "buckets": keyed.bucket}
        options["method"] = "fasttext" if model.sg else "cbow"
    return options


def has_subwords(keyed: Any) -> bool:
    return bool(getattr(keyed, "bucket", 0)) and bool(keyed.max_n >= max(keyed.min_n, 1))


def _sample_share(model: Any) -> float:
    if (sample := float(model.sample or 0)) < 1:
        return sample
    # From 1 up, it is the count above which words are subsampled.
    tokens = int(model.wv.expandos["count"].sum()) if len(model.wv) else 1
    return min(1.0, int(sample * (3 + math.sqrt(5)) / 2) / tokens)
