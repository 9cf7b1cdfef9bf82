"""The rounds of an epoch on a cluster, in place of the core's own."""

import math
import time

import numpy as np

from ... import _core
from ..._utils.arrays import Floats
from ..method import Advance, LossTotals, Training, copy_of_tables
from ..methods.word2vec import TrainerSpec
from .coordinator import Coordinator
from .exchange import aligned
from .replica import Replica

MIN_ROUNDS = 32
"""Merging holds quality only while an epoch has about this many."""
LEAST_TOKENS_PER_ROUND = 8192
MOST_TOKENS_PER_ROUND = 1 << 20
SECONDS_BETWEEN_FETCHES = 120.0
"""The most work that a lost worker undoes."""


class Rounds:
    """Moves the method's own trainer forward, which has the tables and none of the text."""

    def __init__(self, coordinator: Coordinator, training: Training) -> None:
        self._coordinator, self._trainer = coordinator, training.trainer
        self._spec: TrainerSpec = training.spec
        self._tokens = training.work_per_epoch
        longest = max(count.tokens for count in coordinator.counts)
        self.steps_per_epoch = max(
            min(MIN_ROUNDS, math.ceil(longest / LEAST_TOKENS_PER_ROUND)),
            math.ceil(longest / MOST_TOKENS_PER_ROUND),
        )
        self._started_attempt = -1
        self._bytes = self._tokens_read = self._shown = 0

    def run(self, epoch: int, seconds: float, workers: int, advance: Advance) -> None:
        deadline = time.monotonic() + min(seconds, SECONDS_BETWEEN_FETCHES)
        self._shown = self._tokens_before(self._trainer.step)
        state = self._coordinator.retrying(lambda: self._train(epoch, deadline, advance))
        try:
            self._adopt(*state)
        except (KeyboardInterrupt, SystemExit):
            self._adopt(*state)  # the checkpoint that follows must not hold half of each state
            raise

    def facts(self) -> dict[str, float]:
        return {
            "shards": self._coordinator.shards,
            "rounds_per_epoch": self.steps_per_epoch,
            "workers_lost": self._coordinator.losses,
            "bytes_exchanged": self._bytes,
            "bytes_per_token": self._bytes / max(1, self._tokens_read),
        }

    def _train(
        self, epoch: int, deadline: float, advance: Advance
    ) -> tuple[dict[str, Floats], int, LossTotals]:
        coordinator, step, totals = self._coordinator, self._trainer.step, self._trainer.loss_totals
        if self._started_attempt != coordinator.attempt:
            self._start()
        while step < self.steps_per_epoch:
            totals = _added(totals, *self._round(epoch, step))
            step += 1
            self._tokens_read += self._tokens_before(step) - self._tokens_before(step - 1)
            # Rounds that are done again after a loss have been shown already.
            news = max(0, self._tokens_before(step) - self._shown)
            self._shown += news
            advance(news, totals[0] / max(1, totals[1]))
            if time.monotonic() >= deadline or not math.isfinite(totals[0]):
                break
        [(tables, fetched)] = coordinator.gather([coordinator.call(0, Replica.tables)])
        self._bytes += fetched
        return tables, step, totals

    def _start(self) -> None:
        coordinator, compensation = self._coordinator, _core.merge_compensation
        replicas = sum(count.tokens > 0 for count in coordinator.counts)
        # Deterministic threads are replicas too, for which the core already makes up.
        inner = coordinator.threads if self._spec.options.deterministic else 1
        factor = compensation(replicas * inner) / compensation(inner)
        spec, tables = (
            coordinator.share(self._spec),
            coordinator.share(copy_of_tables(self._trainer)),
        )
        coordinator.gather(
            [
                coordinator.call(
                    shard, Replica.start, spec, tables, coordinator.peers, count.fingerprint, factor
                )
                for shard, count in enumerate(coordinator.counts)
            ]
        )
        self._started_attempt = coordinator.attempt

    def _round(self, epoch: int, step: int) -> list[LossTotals]:
        trained = self._coordinator.ask_all(Replica.train, epoch, step, self.steps_per_epoch)
        merged = self._coordinator.ask_all(Replica.merge)
        self._bytes += sum(fetched for _, fetched in trained) + sum(merged)
        return [totals for totals, _ in trained]

    def _adopt(self, tables: dict[str, Floats], step: int, totals: LossTotals) -> None:
        for name, values in tables.items():
            self._trainer.write(name, np.arange(len(values)), aligned(values))
        self._trainer.step, self._trainer.loss_totals = step, totals

    def _tokens_before(self, step: int) -> int:
        return self._tokens * step // self.steps_per_epoch


def _added(*addends: LossTotals) -> LossTotals:
    loss, predictions, tokens = map(sum, zip(*addends, strict=True))
    return loss, predictions, tokens
