"""The rounds of an epoch on a cluster, in place of the core's own."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..checkpoint import Tally
from ..methods import copy_of_tables
from ..methods.word2vec import Word2Vec
from ..parts import Floats
from .post import aligned
from .replica import Replica
from .team import Team

MIN_ROUNDS = 32
"""Merging holds quality only while an epoch has about this many."""
LEAST_TOKENS_PER_ROUND = 8192
MOST_TOKENS_PER_ROUND = 1 << 20
SECONDS_BETWEEN_FETCHES = 120.0
"""The most work that a lost worker undoes."""


class Rounds:
    """Moves the method's own trainer forward, which has the tables and none of the text."""

    def __init__(self, team: Team, method: Word2Vec, details: dict[str, Any]) -> None:
        self._team, self._trainer, self._blueprint = team, method.trainer, method.blueprint
        self._details, self._tokens = details, method.work_per_epoch
        longest = max(count.tokens for count in team.counts)
        self.steps_per_epoch = max(
            min(MIN_ROUNDS, math.ceil(longest / LEAST_TOKENS_PER_ROUND)),
            math.ceil(longest / MOST_TOKENS_PER_ROUND),
        )
        self._started_attempt = -1
        self._bytes = self._tokens_read = self._shown = 0

    def run(
        self, epoch: int, seconds: float, workers: int, advance: Callable[[int, float | None], None]
    ) -> None:
        deadline = time.monotonic() + min(seconds, SECONDS_BETWEEN_FETCHES)
        self._shown = self._tokens_before(self._trainer.step)
        state = self._team.persevere(lambda: self._train(epoch, deadline, advance))
        try:
            self._adopt(*state)
        except (KeyboardInterrupt, SystemExit):
            self._adopt(*state)  # the checkpoint that follows must not hold half of each state
            raise
        self._details |= {
            "shards": self._team.shards,
            "rounds_per_epoch": self.steps_per_epoch,
            "workers_lost": self._team.losses,
            "bytes_exchanged": self._bytes,
            "bytes_per_token": self._bytes / max(1, self._tokens_read),
        }

    def _train(
        self, epoch: int, deadline: float, advance: Callable[[int, float | None], None]
    ) -> tuple[dict[str, Floats], int, Tally]:
        team, step, tally = self._team, self._trainer.step, self._trainer.tally
        if self._started_attempt != team.attempt:
            self._start()
        while step < self.steps_per_epoch:
            tally = _added(tally, *self._round(epoch, step))
            step += 1
            self._tokens_read += self._tokens_before(step) - self._tokens_before(step - 1)
            # Rounds that are done again after a loss have been shown already.
            news = max(0, self._tokens_before(step) - self._shown)
            self._shown += news
            advance(news, tally[0] / max(1, tally[1]))
            if time.monotonic() >= deadline or not math.isfinite(tally[0]):
                break
        [(tables, fetched)] = team.gather([team.call(0, Replica.tables)])
        self._bytes += fetched
        return tables, step, tally

    def _start(self) -> None:
        team, compensation = self._team, _core.merge_compensation
        replicas = sum(count.tokens > 0 for count in team.counts)
        # Deterministic threads are replicas too, for which the core already makes up.
        inner = team.threads if self._blueprint.options["deterministic"] else 1
        factor = compensation(replicas * inner) / compensation(inner)
        blueprint, tables = team.share(self._blueprint), team.share(copy_of_tables(self._trainer))
        team.gather(
            [
                team.call(
                    shard, Replica.start, blueprint, tables, team.peers, count.fingerprint, factor
                )
                for shard, count in enumerate(team.counts)
            ]
        )
        self._started_attempt = team.attempt

    def _round(self, epoch: int, step: int) -> list[Tally]:
        trained = self._team.ask_all(Replica.train, epoch, step, self.steps_per_epoch)
        merged = self._team.ask_all(Replica.merge)
        self._bytes += sum(fetched for _, fetched in trained) + sum(merged)
        return [tally for tally, _ in trained]

    def _adopt(self, tables: dict[str, Floats], step: int, tally: Tally) -> None:
        for name, values in tables.items():
            self._trainer.write(name, np.arange(len(values)), aligned(values))
        self._trainer.step, self._trainer.tally = step, tally

    def _tokens_before(self, step: int) -> int:
        return self._tokens * step // self.steps_per_epoch


def _added(*tallies: Tally) -> Tally:
    loss, predictions, tokens = map(sum, zip(*tallies, strict=True))
    return loss, predictions, tokens
