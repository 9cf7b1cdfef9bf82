"""`evaluate_sessions`: how well a model ranks the next item, beside two baselines."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .._embeddings import Embeddings, require_model
from .._evaluate.next_items import read_sequences, refuse_training_data, rows_of, steps_of
from .._utils.arrays import Rows, blocks, unit
from .._utils.tables import Columns, Table, Tabular, columns_of
from .._utils.validation import check_choice, check_count, check_flag, check_number
from .._vocabulary import Vocabulary
from ..corpus import Corpus
from .baselines import Baselines

Scoring = Literal["predict", "cosine"]
Exclude = Literal["last", "seen", "none"]

RANKERS = ("model", "popularity", "next_counts")


class Scores(NamedTuple):
    """Means over the steps. A step scores 0 unless its item has a rank r of at most k."""

    hit_rate: float
    ndcg: float
    """A hit scores 1 / log2(1 + r)."""
    mrr: float
    """A hit scores 1 / r."""
    coverage: float
    """The share of the catalogue that was recommended at least once."""


@dataclass(frozen=True, repr=False)
class SessionScores(Tabular):
    model: Scores
    popularity: Scores
    next_counts: Scores
    k: int
    steps: int
    unknown: int
    """The steps whose item is not in the model. They are misses."""
    margin: tuple[float, float]
    """The model's hit rate less that of `next_counts`, and the standard error of that."""

    hit_rate = property(lambda self: self.model.hit_rate, doc="The model's.")
    ndcg = property(lambda self: self.model.ndcg, doc="The model's.")
    mrr = property(lambda self: self.model.mrr, doc="The model's.")
    coverage = property(lambda self: self.model.coverage, doc="The model's.")

    def to_columns(self) -> Columns:
        rows = [(name, *getattr(self, name)) for name in RANKERS]
        return columns_of(("ranker", *Scores._fields), rows)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {name: getattr(self, name)._asdict() for name in RANKERS}

    def tables(self) -> list[Table]:
        title = f"{self.steps:,} steps at k={self.k}; hit rate against next_counts "
        title += f"{self.margin[0]:+.4f}, standard error {self.margin[1]:.4f}"
        return [Table.of(self.to_columns(), title=title)]


def evaluate_sessions(
    model: Embeddings,
    sessions: Any,
    *,
    train: Any = None,
    k: int = 10,
    scoring: Scoring | None = None,
    history: int = 5,
    decay: float = 0.3,
    exclude: Exclude = "last",
    last_only: bool = True,
    **reading: Any,
) -> SessionScores:
    """Rank the whole catalogue for the last item of each session, given those before it.

    The baselines count `train`, which should be what the model was trained on. By default it is
    `sessions` without their last items. `last_only=False` scores every step, and needs `train`.

    The query is the mean of the last `history` items, each weighing `decay` times the one after it.
    `scoring` ranks by `model.predict`, the default where the model can, or by cosine. No ranker may
    offer what `exclude` names: the "last" item, all those "seen" in the session, or "none".
    Other keywords are reading options of `Corpus`.
    """
    require_model(model)
    k, history = check_count("k", k), check_count("history", history)
    decay = check_number("decay", decay, 0, 1)
    check_choice("exclude", exclude, ("last", "seen", "none"))
    if scoring is None:
        scoring = "predict" if _can_predict(model) else "cosine"
    check_choice("scoring", scoring, ("predict", "cosine"))
    if not check_flag("last_only", last_only) and train is None:
        raise ValueError("last_only=False needs train=, the sessions that the baselines count")

    held_out = read_sequences(model, sessions, "sessions", reading)
    counted = held_out if train is None else read_sequences(model, train, "train", reading)
    refuse_training_data(model, held_out)
    if train is not None and counted.fingerprint == held_out.fingerprint:
        raise ValueError(
            "train= holds these very sessions, so the baselines would count the answers; "
            "pass what the model was trained on"
        )
    keys = _joined(model._index.vocabulary, counted.vocabulary, held_out.vocabulary)
    items = rows_of(held_out, keys)
    steps, starts = steps_of(held_out, last_only, "sessions")
    baselines, in_train = _baselines(counted, keys, steps if train is None else steps[:0])
    catalogue = len(model) + int(np.count_nonzero(in_train >= len(model)))
    names = list(keys)
    for item in range(len(model), len(names)):  # subwords may give such an item a vector
        vector = model.get(names[item])
        names[item] = names[item] if vector is not None and vector.any() else None

    ranks = np.zeros((len(RANKERS), len(steps)), np.int64)
    offered = np.zeros((len(RANKERS), len(keys)), bool)
    for run in blocks(len(steps), 64 * max(min(k, catalogue), model.dim)):
        at = steps[run]
        firsts = {"last": at - 1, "seen": starts[run], "none": at}[exclude]
        barred = [set(items[a:b].tolist()) - {-1} for a, b in zip(firsts, at, strict=True)]
        oldest = np.maximum(starts[run], at - min(history, len(items)))
        recent = (items[a:b].tolist() for a, b in zip(oldest, at, strict=True))
        queries = [_query(each, names, decay) for each in recent]
        barred_keys = [[names[item] for item in each if item < len(model)] for each in barred]
        present = items[at - 1].tolist()
        rankings = (
            _ranked(model, queries, barred_keys, min(k, catalogue), scoring),
            [baselines.popularity(k, each) for each in barred],
            [baselines.next_counts(i, k, each) for i, each in zip(present, barred, strict=True)],
        )
        for ranker, lists in enumerate(rankings):
            pairs = zip(lists, items[at].tolist(), strict=True)
            ranks[ranker, run] = [top.index(true) + 1 if true in top else 0 for top, true in pairs]
            offered[ranker, [item for top in lists for item in top]] = True

    mine, popular, following = map(_scores, ranks, offered.sum(axis=1) / catalogue)
    unknown = int(np.count_nonzero((items[steps] < 0) | (items[steps] >= len(model))))
    return SessionScores(mine, popular, following, k, len(steps), unknown, _margin(ranks, starts))


def _can_predict(model: Embeddings) -> bool:
    has_outputs = model._arrays.word2vec.tree is not None or model.context_vectors is not None
    return has_outputs and model.options.get("method") not in ("glove", "svd")


def _joined(keys: Vocabulary, *others: Vocabulary) -> Vocabulary:
    """The model's keys in their rows, and then all others."""
    joined = keys
    for other in others:
        is_new = (keys.find_all(other) < 0) & (joined.find_all(other) < 0)
        joined = joined.extended(other.take(np.flatnonzero(is_new)))
    return joined.folding(keys.as_read)


def _baselines(corpus: Corpus, keys: Vocabulary, hidden: Rows) -> tuple[Baselines, Rows]:
    """The baselines of a corpus without the `hidden` positions, and the items that they know."""
    items, steps = rows_of(corpus, keys), steps_of(corpus, last_only=False)[0]
    items[hidden] = -1
    known = np.flatnonzero(np.bincount(items + 1)[1:])
    return Baselines(items, items[steps - 1], items[steps], len(keys)), known


def _query(recent: list[int], names: list[Any], decay: float) -> dict[Any, float]:
    """The weight of each recent item that has a vector, and so a name."""
    weights: dict[Any, float] = {}
    for back, item in enumerate(reversed(recent)):
        if item >= 0 and names[item] is not None and (weight := decay**back):
            weights[names[item]] = weights.get(names[item], 0) + weight
    return weights


def _ranked(
    model: Embeddings,
    queries: list[dict[Any, float]],
    exclude: list[list[Any]],
    k: int,
    scoring: Scoring,
) -> list[list[int]]:
    """The model's best rows for each query, through the calls that would serve them."""
    lists: list[list[int]] = [[] for _ in queries]
    places = [place for place, query in enumerate(queries) if query]
    if not places:
        return lists
    asked, exclude = [queries[at] for at in places], [exclude[at] for at in places]
    if scoring == "predict":
        groups = model.predict_batch(asked, k, exclude=exclude)
    else:
        # As vectors, since a search leaves out the keys that it is given.
        vectors = [np.array([*query.values()]) @ unit(model[[*query]]) for query in asked]
        groups = model.most_similar_batch(np.array(vectors), k=k, exclude=exclude)
    for place, found in zip(places, groups, strict=True):
        lists[place] = model._arrays.vocabulary.find_all(found.words).tolist()
    return lists


def _scores(ranks: Rows, coverage: float) -> Scores:
    hits = ranks[ranks > 0]
    totals = len(hits), (1 / np.log2(1 + hits)).sum(), (1 / hits).sum()
    hit_rate, ndcg, mrr = (float(total / len(ranks)) for total in totals)
    return Scores(hit_rate, ndcg, mrr, float(coverage))


def _margin(ranks: Rows, starts: Rows) -> tuple[float, float]:
    """The steps of a session are not independent, so the error is taken over sessions."""
    gains = (ranks[0] > 0).astype(np.float64) - (ranks[-1] > 0)
    by_session = np.bincount(np.unique(starts, return_inverse=True)[1], gains - gains.mean())
    return float(gains.mean()), math.sqrt(by_session @ by_session) / len(gains)
