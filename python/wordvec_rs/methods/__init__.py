"""One module a method. Each turns counts or a corpus into `ModelParts`."""

from typing import Protocol

from .. import _core
from ..arrays import Rows
from ..parts import Floats, ModelParts


class Iterative(Protocol):
    """A method that trains in epochs."""

    @property
    def trainer(self) -> _core.Trainer: ...

    @property
    def work_per_epoch(self) -> int: ...

    @property
    def unit(self) -> str:
        """What the progress bar counts."""

    def start_from(self, old: ModelParts, rows: Rows) -> None:
        """Take over another model's state. Its word i is now in row `rows[i]`."""

    def assemble(self, tables: dict[str, Floats]) -> ModelParts:
        """Make a model of the trainer's tables, which it may overwrite."""
