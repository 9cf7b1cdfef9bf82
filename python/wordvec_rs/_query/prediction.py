"""The distribution over words that a word2vec model's output layer gives a context."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._model.arrays import StoredArrays
from .._options import COUNT_BASED
from .._utils.arrays import BLOCK_CELLS, Doubles, Floats
from .._utils.validation import check_count, check_flag
from .candidates import Candidates
from .filters import Missing
from .matrix import Selection
from .queries import combine_batch, listed
from .top_k import Ranked


def ranked_batches(
    arrays: StoredArrays,
    candidates: Candidates,
    contexts: Any,
    k: int,
    missing: Missing,
    include_inputs: bool,
) -> Iterator[Ranked]:
    """The likeliest words and their probabilities, a run of contexts at a time."""
    index, contexts, k = candidates.index, listed(contexts, "contexts"), check_count("k", k)
    most = max(1, BLOCK_CELLS // 4 // max(1, index.size))
    for run, allowed in candidates.batches(len(contexts), k, most):
        queries = combine_batch(index.inputs(), contexts[run], "mean", missing)
        if check_flag("include_inputs", include_inputs):
            queries = replace(queries, given=(queries.given[0][:0], queries.given[1][:0]))
        logs = log_probabilities(arrays, queries.vectors.astype(np.float32))
        if np.isnan(logs).any():
            raise ValueError("the model's output vectors are not finite")
        rows, best = allowed.best(partial(_columns, logs), queries, k)
        yield Ranked(rows, np.exp(best))


def _columns(scores: Doubles, rows: Selection) -> Doubles:
    return scores[:, rows]


def log_probabilities(arrays: StoredArrays, hidden: Floats) -> Doubles:
    """ln P(word | hidden) for every word, with a row for each row of `hidden`."""
    state = arrays.word2vec
    if state.tree is not None:
        return state.tree.log_probabilities(hidden)
    if (method := arrays.options.get("method")) in COUNT_BASED:
        raise ValueError(f"a {method} model does not predict words; skipgram and cbow models do")
    if state.context_vectors is None:
        raise ValueError("predict needs the output vectors of training, and this model has none")
    scores = (hidden @ state.context_vectors.T).astype(np.float64)
    if arrays.options.get("loss") != "softmax" and (counts := arrays.vocabulary.counts) is not None:
        # Negative sampling fits u.h = ln P(word | h) - ln noise(word) - ln k: put the noise back.
        scores += arrays.options.get("ns_exponent", 0.75) * np.log(np.maximum(counts, 1))
    scores -= scores.max(axis=-1, keepdims=True)
    scores -= np.log(np.exp(scores).sum(axis=-1, keepdims=True))
    return scores
