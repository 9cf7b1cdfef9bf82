"""What the driver asks of a way to train."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._model.report import Report
from .._options.shared import Iterative
from .._utils.arrays import Floats

Model = TypeVar("Model")
Tables: TypeAlias = dict[str, Floats]
LossTotals: TypeAlias = tuple[float, int, int]
"""An epoch's summed loss, its predictions and its trained tokens."""
Advance: TypeAlias = Callable[[int, float | None], None]
"""Takes the work just done, and the epoch's mean loss so far."""


class Method(ABC, Generic[Model]):
    """One way to train. It is made from data that has been read, and `drive` does the rest."""

    keys: Iterable[Any]
    """The words or labels that a file of the model will have to hold."""
    report: Report
    """What is known of the data. The driver adds what happened in the run."""
    validation: "Validation[Model] | None" = None

    def identity(self) -> dict[str, Any]:
        """What a checkpoint must share with the call that resumes it. Files hold these keys."""
        raise ValueError("checkpoint does not apply to this method")

    @abstractmethod
    def start(self) -> "Training | None":
        """Make the trainer. A method without epochs does its work here, and gives None."""

    def conclude(self, trainer: _core.Trainer, epochs: int) -> _core.Trainer:
        """Any training that follows the epochs. The result has the tables."""
        return trainer

    @abstractmethod
    def finish(self, tables: Tables, report: Report) -> Model:
        """A model of the trainer's tables, which it may overwrite. Snapshots come here too."""

    def draft(self, tables: Tables, report: Report) -> Model:
        """The same for validation, which may leave out work that does not change its score."""
        return self.finish(tables, report)


@dataclass(frozen=True)
class Training:
    trainer: _core.Trainer
    options: Iterative
    untrained_loss: float
    """About the mean loss before the first step. Several times this is divergence."""
    work_per_epoch: int
    unit: str = "tokens"
    """What the progress bar counts."""
    tokens_per_unit: int = 1
    """The core counts its progress in tokens."""
    spec: Any = None
    """What a cluster's workers make trainers of their own from, if the method runs there."""


@dataclass(frozen=True)
class Validation(Generic[Model]):
    """Training stops after `patience` epochs without a better score, and keeps the best."""

    score: Callable[[Model], float]
    patience: int
    fingerprint: str
    """Of the held-out data."""
    name: str = "accuracy"


class Runner(Protocol):
    """What moves a trainer through an epoch: the trainer itself, or a cluster."""

    @property
    def steps_per_epoch(self) -> int: ...

    def facts(self) -> dict[str, float]: ...

    def run(self, epoch: int, seconds: float, workers: int, advance: Advance) -> None:
        """Train whole rounds, and stop at the epoch's end or after `seconds`, or sooner."""


def copy_of_tables(trainer: _core.Trainer) -> Tables:
    return {
        name: trainer.read(name, np.arange(rows)) for name, (rows, _) in trainer.shapes().items()
    }


def mean_loss(totals: LossTotals) -> float:
    return totals[0] / max(1, totals[1])


def digest(*parts: NDArray[Any] | bytes) -> str:
    """A short hash, for an identity."""
    hashed = hashlib.blake2b(digest_size=8)
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return hashed.hexdigest()
