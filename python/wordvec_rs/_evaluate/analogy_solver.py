"""The best answer to each question of an analogy set.

A set asks thousands of questions about a few dozen words at a time. So each word's cosines to the
vocabulary are computed once, and a question costs one addition for each candidate, where a search
costs a dot product. 3CosMul is the same sum, in logarithms.
"""

from collections import defaultdict

import numpy as np

from .._query.index import VectorIndex
from .._query.search import COSMUL_EPSILON, AnalogyMethod
from .._utils.arrays import Floats, Rows, blocks, unit

_QUESTIONS_PER_BATCH = 1024
_FEWEST_WORDS = 512
"""Blocks are cut as for this many words at least, so that a block of scores stays in the cache."""


def best_answers(
    index: VectorIndex, questions: Rows, spellings: Rows, method: AnalogyMethod
) -> Rows:
    """For each (a, b, c), the row of the best answer that is none of the three, or -1.

    The candidates are the first `len(spellings)` rows. Those with equal `spellings` are one word,
    and the questions name it by that number.
    """
    starts = range(_QUESTIONS_PER_BATCH, len(questions), _QUESTIONS_PER_BATCH)
    batches = np.split(questions, starts)
    return np.concatenate([_answer(index, batch, spellings, method) for batch in batches])


def _answer(index: VectorIndex, questions: Rows, spellings: Rows, method: AnalogyMethod) -> Rows:
    words, places = np.unique(questions.ravel(), return_inverse=True)
    directions = unit(index.matrix.rows(words)).astype(np.float32)
    inverse_norms = index.inverse_norms()
    place_of = np.full(len(spellings), -1)
    place_of[words] = np.arange(len(words))
    asked: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for number, (a, b) in enumerate(places.reshape(-1, 3)[:, :2].tolist()):
        asked[a, b].append(number)
    groups = [(a, b, np.array(each), places[2::3][each]) for (a, b), each in asked.items()]

    answers, best = np.full(len(questions), -1), np.full(len(questions), -np.inf, np.float32)
    columns, tops = np.empty_like(answers), np.empty_like(best)
    for run in blocks(len(spellings), max(len(words), _FEWEST_WORDS)):
        cosines = index.matrix.products(directions, run, inverse_norms[run])
        toward, away = _terms(cosines, method)
        # No word may answer a question that it is in.
        owners = place_of[spellings[run]]
        own = owners[owners >= 0], np.flatnonzero(owners >= 0)
        toward[own] = away[own] = -np.inf
        for a, b, numbers, thirds in groups:
            scores = toward[thirds]
            scores += toward[b] + away[a]
            columns[numbers] = found = scores.argmax(axis=1)
            tops[numbers] = scores[np.arange(len(found)), found]
        better = tops > best
        answers[better], best[better] = columns[better] + run.start, tops[better]
    return answers


def _terms(cosines: Floats, method: AnalogyMethod) -> tuple[Floats, Floats]:
    """What a word adds to each candidate's score as b or c, and as a."""
    if method == "add":
        return cosines, -cosines
    shifted = ((1 + cosines) / 2).clip(np.finfo(np.float32).tiny, 1)
    return np.log(shifted), -np.log(shifted + COSMUL_EPSILON)
