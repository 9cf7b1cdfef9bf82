"""What runs on a worker: one shard of the corpus, and a copy of the model that trains on it."""

import math
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ... import _core
from ..._io.atomic import AnyPath
from ..._utils.arrays import Floats
from ..._utils.resources import Resources
from ..._vocabulary import DROPPED
from ...corpus import Corpus, Reading, Shard
from ..method import LossTotals, copy_of_tables
from ..methods.word2vec import TrainerSpec
from . import exchange
from .exchange import Interrupted, Peer, RowUpdates
from .merged_vocabulary import ShardCounts

_HOSTED: WeakValueDictionary[str, "Replica"] = WeakValueDictionary()
"""Dask owns each, as an actor: it never spills or moves one, and frees it with its client."""


@dataclass(frozen=True)
class Assignment:
    shard: Shard
    reading: Reading
    threads: int
    memory: int | None
    temp_dir: AnyPath | None


def call(name: str, attempt: int, method: Callable[..., Any], *arguments: Any) -> Any:
    """The task that runs a method of one of this worker's replicas."""
    try:
        return _hosted(name).perform(attempt, method, *arguments)
    except Exception as error:
        # Dask keeps the error, whose frames would keep the replica's memory.
        traceback.clear_frames(error.__traceback__)
        raise


def abandon(names: Iterable[str], attempt: int) -> None:
    """End the tasks of earlier attempts, which may be waiting for a lost worker."""
    for name in names:
        if replica := _HOSTED.get(name):
            replica.oldest_attempt = attempt


def is_idle(dask_worker: Any) -> bool:
    return not dask_worker.state.executing_count


def _hosted(name: str) -> "Replica":
    if (replica := _HOSTED.get(name)) is None:
        raise Interrupted(f"{name} is gone")
    return replica


class Replica:
    def __init__(self, name: str, assignment: Assignment) -> None:
        self._lock, self._attempt, self.oldest_attempt = threading.Lock(), 0, 0
        self.updates: dict[int | None, RowUpdates] = {}
        """What peers fetch: the changes to each part of the rows, and at None the merged part."""
        self._shard, self._assignment = assignment.shard, assignment
        self._corpus: Corpus | None = None
        self._trainer: _core.Trainer
        self._peers: list[Peer] = []
        self._is_behind = False
        _HOSTED[name] = self

    def perform(self, attempt: int, method: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            self._attempt = attempt
            self._require_current()
            return method(self, *arguments)

    def _require_current(self) -> None:
        if self._attempt < self.oldest_attempt:
            raise Interrupted("the client has started again")

    def count(self) -> ShardCounts:
        return ShardCounts.of(self._read())

    def start(
        self,
        spec: TrainerSpec,
        tables: dict[str, Floats],
        peers: Sequence[Peer],
        fingerprint: str,
        rate_factor: float,
    ) -> None:
        corpus, resources = self._read(), self._resources()
        if corpus.fingerprint != fingerprint:
            raise ValueError(f"the corpus changed during the run: {self._shard} is not as it was")
        if not hasattr(self, "_trainer"):
            own = replace(
                spec.options,
                seed=(spec.options.seed + self._shard.index) % 2**64,
                learning_rate=spec.options.learning_rate * rate_factor,
                min_learning_rate=spec.options.min_learning_rate * rate_factor,
            )
            found = spec.vocabulary.find_all(corpus.vocabulary)
            rows = np.where(found < 0, DROPPED, found).astype(np.uint32)
            # Beside its own tables, a replica holds the agreed ones, and once those that arrive.
            self._trainer = replace(spec, options=own).trainer(corpus, rows, resources, copies=3)
        for name, values in tables.items():
            self._trainer.write(name, np.arange(len(values)), exchange.aligned(values))
        self._trainer.agree()
        self._peers = [peer for part, peer in enumerate(peers) if part != self._shard.index]
        self._is_behind = False
        exchange.serve(lambda name, part: _hosted(name).updates[part])

    def train(self, epoch: int, step: int, steps: int) -> tuple[LossTotals, int]:
        """Train round `step` of an epoch's `steps`. The integer counts the bytes fetched."""
        fetched = self._catch_up()
        trainer, threads, parts = self._trainer, self._assignment.threads, self._shard.count
        trainer.step, until = (trainer.steps_per_epoch * at // steps for at in (step, step + 1))
        trainer.loss_totals = (0.0, 0, 0)
        trainer.run(epoch, math.inf, threads, None, until)
        changes = {name: trainer.changes(name, parts, threads) for name in trainer.shapes()}
        for part in range(parts):
            self.updates[part] = {name: changes[name][part] for name in changes}
        return trainer.loss_totals, fetched

    def merge(self) -> int:
        """Merge this replica's part of the rows, once all replicas have trained."""
        updates, fetched = self._collect(self._shard.index)
        self.updates[None] = {
            name: _core.merge_changes([update[name] for update in updates], dim)
            for name, (_, dim) in self._trainer.shapes().items()
        }
        self._is_behind = True
        return fetched

    def tables(self) -> tuple[dict[str, Floats], int]:
        fetched = self._catch_up()
        return copy_of_tables(self._trainer), fetched

    def _catch_up(self) -> int:
        """Apply every merged part, once all replicas have merged."""
        if not self._is_behind:
            return 0
        updates, fetched = self._collect(None)
        for update in updates:
            for name, changes in update.items():
                self._trainer.apply(name, changes)
        self._is_behind = False
        return fetched

    def _collect(self, part: int | None) -> tuple[list[RowUpdates], int]:
        """Every replica's update, in the order of the shards, and the bytes of those fetched."""
        updates = exchange.fetch(self._peers, part, self._require_current)
        fetched = sum(array.nbytes for each in updates for pair in each.values() for array in pair)
        updates.insert(self._shard.index, self.updates[part])
        return updates, fetched

    def _resources(self) -> Resources:
        given = self._assignment
        return Resources.resolve(given.threads, given.memory, given.temp_dir, progress=False)

    def _read(self) -> Corpus:
        if self._corpus is None:
            # A word that is rare here may be frequent elsewhere, so none is dropped.
            self._corpus = Corpus.read(self._shard, self._resources(), self._assignment.reading)
        return self._corpus
