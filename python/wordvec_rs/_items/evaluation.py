"""`evaluate_sessions`: how well a model recommends, beside simple baselines."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._embeddings import Embeddings, require_model
from .._evaluate.next_items import read_sequences, refuse_training_data
from .._options import COUNT_BASED
from .._query.candidates import Candidates
from .._query.filters import Exclusions
from .._query.recommendation import Histories, recommend
from .._query.top_k import Ranked, TopK
from .._utils.arrays import BLOCK_CELLS, Doubles, Rows, blocks, unit
from .._utils.tables import Columns, Table, Tabular, columns_of
from .._utils.validation import check_choice, check_count, check_flag, check_number
from .._vocabulary import Vocabulary
from .baselines import LARGEST_EASE, NAMES, Baselines, Scorer
from .tasks import TASKS, Cases, Task, hold_out

Scoring = Literal["recommend", "predict", "cosine"]
Exclude = Literal["last", "seen", "none"]
Barred: TypeAlias = tuple[Rows, Rows]
"""Histories, ascending, and an item that each may not be offered."""
Ranker: TypeAlias = Callable[[Histories, Barred, int], Rows]
"""The best items for each history, in rows that may end in -1."""


class Scores(NamedTuple):
    """Means over the cases. An item that is asked for is a hit if its rank r is at most k."""

    hit_rate: float
    """Recall at k: the hits, as a share of the most that there could be."""
    ndcg: float
    """A hit scores 1 / log2(1 + r), and the sum is taken as a share of the most too."""
    mrr: float
    """1 / r for the first hit."""
    coverage: float
    """The share of the catalogue that was recommended at least once."""


@dataclass(frozen=True, repr=False, kw_only=True)
class SessionScores(Tabular):
    """A baseline that was not run is None."""

    model: Scores
    popularity: Scores | None = None
    next_counts: Scores | None = None
    item_knn: Scores | None = None
    ease: Scores | None = None
    task: str
    k: int
    steps: int
    """The cases that were scored: steps, or users."""
    unknown: int
    """The items asked for that are not in the model. They are misses."""
    strongest: str
    """The baseline with the highest hit rate."""
    margin: tuple[float, float]
    """The model's hit rate less that of the `strongest`, and the standard error of that."""

    hit_rate = property(lambda self: self.model.hit_rate, doc="The model's.")
    ndcg = property(lambda self: self.model.ndcg, doc="The model's.")
    mrr = property(lambda self: self.model.mrr, doc="The model's.")
    coverage = property(lambda self: self.model.coverage, doc="The model's.")

    def _rankers(self) -> dict[str, Scores]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Scores)}

    def to_columns(self) -> Columns:
        rows = [(name, *scores) for name, scores in self._rankers().items()]
        return columns_of(("ranker", *Scores._fields), rows)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {name: scores._asdict() for name, scores in self._rankers().items()}

    def tables(self) -> list[Table]:
        title = f"{self.steps:,} {'steps' if self.task == 'next' else 'users'} at k={self.k}; "
        title += f"hit rate against {self.strongest} {self.margin[0]:+.4f}, "
        return [Table.of(self.to_columns(), title=f"{title}standard error {self.margin[1]:.4f}")]


def evaluate_sessions(
    model: Embeddings,
    sessions: Any,
    *,
    train: Any = None,
    task: Task = "next",
    k: int = 10,
    baselines: Collection[str] | None = None,
    scoring: Scoring | None = None,
    history: int | None = None,
    decay: float | None = None,
    exclude: Exclude | None = None,
    last_only: bool = True,
    **reading: Any,
) -> SessionScores:
    """Rank the whole catalogue for what was held out of each session, and score the first k.

    `train` is what the model was trained on, which the baselines count too. The task "next" asks
    for each session's last item, or with `last_only=False` for each of its items, given those
    before. "history" asks for a user's items that `train` lacks, given those that it has. By
    default `train` is `hold_out(sessions)`, which serves only for the last items.

    `baselines` lists some of "popularity", "next_counts", "item_knn" and "ease". No ranker may
    offer what `exclude` names: the "last" item, all those "seen" (as in "history"), or "none".

    `scoring` ranks by "recommend", or by "predict" or "cosine" from the mean of the last `history`
    items (5), each weighing `decay` (0.3) times the one after it. Other keywords are reading
    options of `Corpus`.
    """
    require_model(model)
    k, ordered = check_count("k", k), check_choice("task", task, TASKS) == "next"
    default_exclude = "last" if ordered else "seen"
    barring = check_choice("exclude", exclude or default_exclude, ("last", "seen", "none"))
    if not ordered and (barring != "seen" or not last_only):
        raise ValueError("exclude and last_only apply only to task='next'")
    if train is None and not (check_flag("last_only", last_only) and ordered):
        asked = "last_only=False" if ordered else "task='history'"
        raise ValueError(f"{asked} needs train=, the sessions that the model was trained on")
    names = _baseline_names(baselines, ordered)
    ranker_for = _model_ranker(model, scoring, ordered, history, decay)

    whole = read_sequences(model, sessions, "sessions", reading)
    counted = hold_out(whole) if train is None else read_sequences(model, train, "train", reading)
    refuse_training_data(model, whole)
    keys = _joined(model._index.vocabulary, counted.vocabulary, whole.vocabulary)
    if train is not None and counted.fingerprint == whole.fingerprint:
        raise ValueError(
            "train= holds these very sessions, so the baselines would count the answers; "
            "pass what the model was trained on"
        )
    if ordered:
        cases = Cases.next_items(whole, keys, last_only)
    else:
        cases = Cases.whole_histories(whole, counted, keys)
    fitted = Baselines(counted, keys, ordered)
    if baselines is None and fitted.ease_size > LARGEST_EASE:
        names.remove("ease")
    catalogue = len(model) + int(np.count_nonzero(fitted.counts[len(model) :]))

    rankers = {"model": ranker_for(keys)}
    rankers |= {name: partial(_top, getattr(fitted, name)(), fitted.tie_break) for name in names}
    scores, recalls = {}, {}
    for name, ranker in rankers.items():
        by_case, offered = _scored(ranker, cases, barring, min(k, catalogue), len(keys))
        hit_rate, ndcg, mrr = by_case.mean(axis=1).tolist()
        scores[name], recalls[name] = Scores(hit_rate, ndcg, mrr, offered / catalogue), by_case[0]
    strongest, answers = max(names, key=lambda name: scores[name].hit_rate), cases.answers[1]
    return SessionScores(
        **scores,
        task=task,
        k=k,
        steps=len(cases),
        unknown=int(np.count_nonzero((answers < 0) | (answers >= len(model)))),
        strongest=strongest,
        margin=_margin(recalls["model"] - recalls[strongest], cases.firsts),
    )


def _baseline_names(given: Collection[str] | None, ordered: bool) -> list[str]:
    allowed = [name for name in NAMES if ordered or name != "next_counts"]
    if given is None:
        return allowed
    chosen = [given] if isinstance(given, str) else list(given)
    if not chosen:
        raise ValueError("baselines is empty; the quickest is 'popularity'")
    return [check_choice("each of baselines", name, allowed) for name in chosen]


def _joined(keys: Vocabulary, *others: Vocabulary) -> Vocabulary:
    """The model's keys in their rows, and then all others."""
    joined = keys
    for other in others:
        is_new = (keys.find_all(other) < 0) & (joined.find_all(other) < 0)
        joined = joined.extended(other.take(np.flatnonzero(is_new)))
    return joined.folding(keys.as_read)


def _model_ranker(
    model: Embeddings, scoring: str | None, ordered: bool, history: int | None, decay: float | None
) -> Callable[[Vocabulary], Ranker]:
    """The model ranks through the calls that would serve it."""
    is_shaped = history is not None or decay is not None
    if scoring is None and not is_shaped and (model._arrays.factors or not ordered):
        scoring = "recommend"
    elif scoring is None:
        has_outputs = model._arrays.word2vec.tree is not None or model.context_vectors is not None
        can_predict = has_outputs and model.options.get("method") not in COUNT_BASED
        scoring = "predict" if can_predict else "cosine"
    if check_choice("scoring", scoring, ("recommend", "predict", "cosine")) == "recommend":
        if is_shaped:
            raise ValueError("history and decay apply only to scoring='predict' and 'cosine'")
        return lambda _: partial(_recommended, model, ordered)
    recent = (5 if ordered else 2**62) if history is None else check_count("history", history)
    fading = (0.3 if ordered else 1) if decay is None else check_number("decay", decay, 0, 1)
    return lambda keys: partial(_searched, model, scoring, _names(model, keys), recent, fading)


def _recommended(
    model: Embeddings, ordered: bool, histories: Histories, barred: Barred, k: int
) -> Rows:
    known = replace(histories, rows=np.where(histories.rows < len(model), histories.rows, -1))
    excluded = Exclusions(barred[1], np.searchsorted(barred[0], np.arange(len(known) + 1)))
    candidates = Candidates(model._index, len(model), None, excluded)
    return recommend(candidates, known, k, ordered, "none").rows


def _names(model: Embeddings, keys: Vocabulary) -> list[Any]:
    """Each key that has a vector, which subwords may give it, or else None. So is the last."""
    vectors = map(model.get, others := keys.keys_at(np.arange(len(model), len(keys))))
    pairs = zip(others, vectors, strict=True)
    return [*model.words, *(k if v is not None and v.any() else None for k, v in pairs), None]


def _searched(
    model: Embeddings,
    scoring: str,
    names: list[Any],
    recent: int,
    decay: float,
    histories: Histories,
    barred: Barred,
    k: int,
) -> Rows:
    offered, queries = np.full((len(histories), k), -1), {}
    for place, (start, end) in enumerate(pairwise(histories.starts.tolist())):
        weights: dict[Any, float] = {}
        for back, item in enumerate(histories.rows[max(start, end - recent) : end][::-1].tolist()):
            if names[item] is not None and (weight := decay**back):
                weights[names[item]] = weights.get(names[item], 0) + weight
        if weights:
            queries[place] = weights
    if not queries:
        return offered
    lists = np.split(barred[1], np.searchsorted(barred[0], np.arange(1, len(histories))))
    exclude = [
        [names[row] for row in lists[at].tolist() if 0 <= row < len(model)] for at in queries
    ]
    if scoring == "predict":
        groups = model.predict_batch(list(queries.values()), k, exclude=exclude)
    else:
        # As vectors, since a search leaves out the keys that it is given.
        vectors = [np.array([*each.values()]) @ unit(model[[*each]]) for each in queries.values()]
        groups = model.most_similar_batch(np.array(vectors), k=k, exclude=exclude)
    for place, found in zip(queries, groups, strict=True):
        offered[place, : len(found)] = model._arrays.vocabulary.find_all(found.words)
    return offered


def _top(scorer: Scorer, tie_break: Doubles, histories: Histories, barred: Barred, k: int) -> Rows:
    top = TopK(len(histories), k, (*barred, np.empty(0, np.int64)))
    top.offer(np.add(scorer(histories).T, tie_break, order="C"), 0)
    return Ranked.of(top, len(histories)).rows


def _scored(ranker: Ranker, cases: Cases, barring: str, k: int, items: int) -> tuple[Doubles, int]:
    """The recall, NDCG and reciprocal rank of each case, and how many items were ever offered."""
    by_case, was_offered = np.zeros((3, len(cases))), np.zeros(items + 1, bool)
    most, discounts = np.bincount(cases.answers[0]).clip(max=k), 1 / np.log2(np.arange(k) + 2)
    for run in blocks(len(cases), 1, 16 * min(64, max(1, BLOCK_CELLS // 16 // items))):
        histories = cases.histories(run)
        offered = ranker(histories, histories.seen(barring), k)
        hits, was_offered[offered] = cases.hits(run, offered), True
        by_case[0, run] = hits.sum(axis=1) / most[run]
        by_case[1, run] = hits @ discounts / discounts.cumsum()[most[run] - 1]
        by_case[2, run] = hits.any(axis=1) / (hits.argmax(axis=1) + 1)
    return by_case, int(np.count_nonzero(was_offered[:-1]))


def _margin(gains: Doubles, sessions: Rows) -> tuple[float, float]:
    """The steps of a session are not independent, so the error is taken over sessions."""
    by_session = np.bincount(np.unique(sessions, return_inverse=True)[1], gains - gains.mean())
    return float(gains.mean()), math.sqrt(by_session @ by_session) / len(gains)
