"""A call's arguments, and what to write in the place of one that is unknown."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

_ELSEWHERE = {
    "dim=": "vector_size size dims dimensions",
    "method='skipgram' or method='cbow'": "sg model cbow",
    "loss='hierarchical'": "hs",
    "learning_rate=": "alpha lr eta",
    "min_learning_rate=": "min_alpha",
    "window=": "ws window_size",
    "epochs=": "epoch iter",
    "min_count=": "minCount",
    "negative=": "neg",
    "sample=": "t",
    "workers=": "thread threads n_jobs",
    "subwords=(min_n, max_n)": "min_n max_n minn maxn",
    "buckets=": "bucket",
    "max_vocab=": "max_final_vocab",
    "max_vocab= or memory=": "max_vocab_size",
    "on_epoch=": "callbacks",
    "progress=": "verbose",
    "init=": "pretrainedVectors",
    "the corpus as the first argument": "sentences corpus_file corpus_iterable input",
    "nothing: the loss is always in model.report.loss": "compute_loss",
    "nothing: it has no counterpart": "batch_words lrUpdateRate sorted_vocab hashfxn",
}
"""What to write for each of gensim's and fastText's names."""


def arguments(
    parameters: Mapping[str, Any], elsewhere: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """What a caller gave. `parameters` are the `locals()` of a function that ends in `**unknown`,
    which spells its options out so that editors show them."""
    known = {name: value for name, value in parameters.items() if name != "unknown"}
    for name in parameters["unknown"]:
        raise refuse_unknown(name, known, elsewhere)
    return {name: value for name, value in known.items() if value is not None}


def refuse_unknown(
    name: str, known: Collection[str], elsewhere: Mapping[str, str] | None = None
) -> TypeError:
    """`elsewhere` has what to write for more of gensim's and fastText's names."""
    names = [*(elsewhere or {}).items(), *_ELSEWHERE.items()]
    ours = [instead for instead, theirs in names if name in theirs.split()]
    near = difflib.get_close_matches(name, known, n=1)
    hint = f"; write {ours[0]}" if ours else f"; did you mean {near[0]}=?" if near else ""
    return TypeError(f"unknown option {name!r}{hint}")
