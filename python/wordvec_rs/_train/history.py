"""What a run has done so far, which a checkpoint keeps beside the trainer's tables."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .method import LossTotals, Tables


class Best(NamedTuple):
    epoch: int
    tables: Tables


@dataclass
class History:
    finished: list[LossTotals] = field(default_factory=list)
    stopped: bool = False
    """Whether a callback or the validation has ended the run early."""
    scores: dict[int, float] = field(default_factory=dict)
    """On the held-out data, by the number of the epoch."""
    best: Best | None = None
