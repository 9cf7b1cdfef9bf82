"""A table gives columns by name or by position, whatever it is stored in."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from .._columns import Column, numbered
from .._fields import Field, find_fields
from .._tables import batches_of, field_names, slices_of

Batches: TypeAlias = Iterator[list[Column]]

RECORDS_PER_BATCH = 512


class Table(ABC):
    """The records of one file or frame. Its columns can be read once, before the next table."""

    name: str
    partitions: Mapping[str, str | int | None] = {}
    """The columns that folders such as `day=1` give to every row."""

    @property
    @abstractmethod
    def own_names(self) -> list[str] | None: ...

    @abstractmethod
    def own_columns(self, fields: Sequence[Field]) -> Batches: ...

    @property
    def names(self) -> list[str] | None:
        """None if there is no header."""
        own = self.own_names
        return own and [*own, *(name for name in self.partitions if name not in own)]

    @property
    def width(self) -> int:
        return len(self.names or ())

    def columns(self, fields: Sequence[Field]) -> Batches:
        """Batch by batch, a column for each field."""
        if not self.partitions or not (names := self.names):
            yield from self.own_columns(fields)
            return
        fields = [names[f] if isinstance(f, int) and f < len(names) else f for f in fields]
        constants = {n: self.partitions[n] for n in names[len(self.own_names or ()) :]}
        own = [field for field in fields if field not in constants] or [0]
        for batch in self.own_columns(own):
            read, rows, where = dict(zip(own, batch, strict=True)), len(batch[0]), batch[0].where
            yield [
                read[f] if f in read else Column([constants[str(f)]] * rows, where) for f in fields
            ]


class Frame(Table):
    """A data frame, an Arrow table or stream, or a dict of columns."""

    def __init__(self, frame: Any, name: str = "the table") -> None:
        self.name, self._frame, self._labels = name, frame, field_names(frame)

    @property
    def own_names(self) -> list[str]:
        return list(map(str, self._labels))

    def own_columns(self, fields: Sequence[Field]) -> Batches:
        # An integer is a position, unless a column has it for its label.
        fields = [str(field) if field in self._labels else field for field in fields]
        labels = [self._labels[at] for at in find_fields(fields, self.own_names, self.name)]
        rows = 0
        for batch in self._batches(list(dict.fromkeys(labels))):
            for arrays in slices_of([batch[label] for label in labels]):
                yield [Column(each, numbered(f"{self.name}, row", rows)) for each in arrays]
                rows += len(arrays[0])

    def _batches(self, labels: list[Any]) -> Iterable[Any]:
        return batches_of(self._frame, labels)
