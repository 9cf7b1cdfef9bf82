"""What runs on a worker: one shard of the corpus, and a copy of the model that trains on it."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..checkpoint import Tally
from ..corpus import Corpus, Shard
from ..files import AnyPath
from ..methods import copy_of_tables
from ..methods.word2vec import Blueprint
from ..parts import Floats
from ..resources import Resources
from ..starting import DROPPED
from .census import Count

Parcel: TypeAlias = dict[str, tuple[NDArray[np.uint32], NDArray[np.uint16]]]
"""For each table, some rows and their changes."""

_HOSTED: WeakValueDictionary[str, "Replica"] = WeakValueDictionary()
"""Dask owns each replica, as an actor: it never spills or moves one, and frees it with its client."""


class Superseded(Exception):
    """A task outlived its replica, or the attempt that it was part of."""


@dataclass(frozen=True)
class Assignment:
    shard: Shard
    reading: Mapping[str, Any]
    threads: int
    memory: int | None
    temp_dir: AnyPath | None


def call(name: str, attempt: int, method: Callable[..., Any], *arguments: Any) -> Any:
    """The task that runs a method of this worker's replica."""
    if (replica := _HOSTED.get(name)) is None:
        raise Superseded(name)
    with replica.lock:
        if attempt < replica.attempt:
            raise Superseded(name)
        replica.attempt = attempt
        return method(replica, *arguments)


class Replica:
    def __init__(self, name: str, assignment: Assignment) -> None:
        self.lock, self.attempt = threading.Lock(), 0
        self._shard, self._assignment = assignment.shard, assignment
        self._corpus: Corpus | None = None
        self._trainer: _core.Trainer
        _HOSTED[name] = self

    def count(self) -> Count:
        return Count.of(self._read())

    def start(
        self, blueprint: Blueprint, tables: dict[str, Floats], fingerprint: str, rate_factor: float
    ) -> None:
        corpus, resources = self._read(), self._resources()
        if corpus.fingerprint != fingerprint:
            raise ValueError(f"the corpus changed during the run: {self._shard} is not as it was")
        if not hasattr(self, "_trainer"):
            own = dict(blueprint.options)
            own["seed"] = (own["seed"] + self._shard.index) % 2**64
            own["learning_rate"] *= rate_factor
            own["min_learning_rate"] *= rate_factor
            # Beside its own tables, a replica holds the agreed ones, and once those that arrive.
            blueprint.require_memory(resources, copies=3)
            rows = blueprint.vocabulary.find_all(corpus.vocabulary)
            rows = np.where(rows < 0, DROPPED, rows).astype(np.uint32)
            self._trainer = replace(blueprint, options=own).trainer(corpus, rows, resources.workers)
        for name, values in tables.items():
            self._trainer.write(name, np.arange(len(values)), _aligned(values))
        self._trainer.agree()

    def train(self, epoch: int, step: int, steps: int) -> list[Any]:
        """Train round `step` of an epoch's `steps`. Returns a parcel for each replica to merge,
        and last the tally and the bytes that leave."""
        trainer, threads, parts = self._trainer, self._assignment.threads, self._shard.count
        trainer.step, until = (trainer.steps_per_epoch * at // steps for at in (step, step + 1))
        trainer.tally = (0.0, 0, 0)
        trainer.run(epoch, math.inf, threads, None, until)
        changes = {name: trainer.changes(name, parts, threads) for name in trainer.shapes()}
        parcels = [{name: changes[name][part] for name in changes} for part in range(parts)]
        outcome: tuple[Tally, int] = trainer.tally, self._bytes_of_others(parcels)
        return [*parcels, outcome]

    def apply(self, *merged: Parcel) -> int:
        """Returns the bytes that arrived."""
        for parcel in merged:
            for name, (rows, values) in parcel.items():
                self._trainer.apply(name, (_aligned(rows), _aligned(values)))
        return self._bytes_of_others(merged)

    def tables(self) -> dict[str, Floats]:
        return copy_of_tables(self._trainer)

    def _resources(self) -> Resources:
        given = self._assignment
        return Resources.resolve(given.threads, given.memory, given.temp_dir, progress=False)

    def _read(self) -> Corpus:
        if self._corpus is None:
            # A word that is rare here may be frequent elsewhere, so none is dropped.
            self._corpus = Corpus.read(self._shard, self._resources(), **self._assignment.reading)
        return self._corpus

    def _bytes_of_others(self, parcels: Iterable[Parcel]) -> int:
        return sum(
            rows.nbytes + values.nbytes
            for part, parcel in enumerate(parcels)
            if part != self._shard.index
            for rows, values in parcel.values()
        )


def merge(dim: int, *parcels: Parcel) -> Parcel:
    def versions(name: str) -> Sequence[Any]:
        return [tuple(map(_aligned, parcel[name])) for parcel in parcels]

    return {name: _core.merge_changes(versions(name), dim) for name in parcels[0]}


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """An array that came over the network may lie at any address of its message."""
    return np.require(array, requirements=["C", "A"])
