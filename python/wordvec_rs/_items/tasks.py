"""The two tasks of a recommender: what is held out of sessions, and the cases that score it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._cooccurrence.sessions import session_ends
from .._evaluate.next_items import rows_of, steps_of
from .._query.filters import owners
from .._query.recommendation import Histories
from .._utils.arrays import Rows
from .._utils.validation import check_choice, check_integer
from .._vocabulary import Vocabulary
from ..corpus import Corpus

Task = Literal["next", "history"]
TASKS = ("next", "history")


def hold_out(sessions: Any, *, task: Task = "next", seed: int = 0) -> Corpus:
    """The sessions to train on, without what `evaluate_sessions` will ask for.

    For "next" that is the last event of each session that has two. For "history" it is a random
    fifth of each one's different items, rounded to the nearest.
    """
    check_choice("task", task, TASKS)
    random = np.random.default_rng(check_integer("seed", seed, 0, 2**64 - 1))
    corpus = sessions if isinstance(sessions, Corpus) else Corpus(sessions, progress=False)
    ends, kept = session_ends(corpus), corpus.ids < len(corpus.vocabulary)
    if task == "next":
        kept[steps_of(corpus, last_only=True)[0]] = False
    else:
        numbers = owners(np.diff(ends, prepend=0))
        cells, inverse = np.unique(numbers << 32 | corpus.ids, return_inverse=True)
        numbers = cells >> 32
        ranks = np.empty(len(cells))
        ranks[np.lexsort((random.random(len(cells)), numbers))] = np.arange(len(cells))
        ranks -= np.searchsorted(numbers, numbers)
        kept &= (ranks >= np.round(np.bincount(numbers)[numbers] / 5))[inverse]
    train = Corpus.from_ids(
        corpus.vocabulary,
        corpus.ids[kept],
        np.append(0, kept.cumsum())[ends],
        preset="items",
        weights=None if corpus.weights is None else corpus.weights[kept],
        ordered=corpus.stream.ordered,
    )
    return Corpus._of(train.stream, train.options | corpus.reading.stored, corpus.phrases)


@dataclass(frozen=True)
class Cases:
    """Case c shows the events `firsts[c]:ends[c]`, and asks for some items."""

    events: Histories
    firsts: Rows
    ends: Rows
    answers: tuple[Rows, Rows]
    """Cases, ascending, and an item that each asks for, or -1 for one that a corpus dropped."""

    @classmethod
    def next_items(cls, sessions: Corpus, keys: Vocabulary, last_only: bool) -> "Cases":
        events = Histories.of_corpus(sessions, keys.find_all(sessions.vocabulary))
        steps, starts = steps_of(sessions, last_only, "sessions")
        return cls(events, starts, steps, (np.arange(len(steps)), events.rows[steps]))

    @classmethod
    def whole_histories(cls, sessions: Corpus, train: Corpus, keys: Vocabulary) -> "Cases":
        """A user's answers are the items in `sessions` that are not in `train`."""
        events, ends = (
            Histories.of_corpus(train, keys.find_all(train.vocabulary)),
            session_ends(sessions),
        )
        if len(ends) != len(events):
            raise ValueError(
                f"task='history' needs the same users in the same order, but sessions has "
                f"{len(ends):,} and train {len(events):,}; pass the whole sessions, and "
                "train=wv.hold_out(sessions, task='history')"
            )
        numbers, rows = events.seen()
        whole = owners(np.diff(ends, prepend=0)) << 32 | rows_of(sessions, keys) + 1
        cells = np.setdiff1d(whole, numbers << 32 | rows + 1)
        if not len(cells):
            raise ValueError("train has every item of every session, so nothing is held out")
        users, numbers = np.unique(cells >> 32, return_inverse=True)
        answers = numbers, (cells & 0xFFFFFFFF) - 1
        return cls(events, events.starts[users], events.starts[users + 1], answers)

    def __len__(self) -> int:
        return len(self.firsts)

    def histories(self, run: slice) -> Histories:
        lengths = self.ends[run] - self.firsts[run]
        starts = np.append(0, lengths.cumsum())
        at = np.arange(starts[-1]) + np.repeat(self.firsts[run] - starts[:-1], lengths)
        return Histories(self.events.rows[at], self.events.weights[at], starts)

    def hits(self, run: slice, offered: Rows) -> Any:
        """Whether each item that was offered in these cases is one of their answers."""
        numbers, rows = self.answers
        span = slice(*np.searchsorted(numbers, [run.start, run.stop]))
        asked = np.arange(run.start, run.stop)[:, None] << 32 | offered + 1
        return np.isin(asked, numbers[span] << 32 | rows[span] + 1) & (offered >= 0)
