"""The work on one shard, and the receipt by which a later run knows that it is done.

A receipt is written before its shard takes its name. So a shard that is there has a receipt, and
whenever a run is killed, each shard is either done or absent.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import numpy as np

from .._io.atomic import replacing
from .._train.method import digest
from .._utils.arrays import Doubles
from ..corpus import Column
from ..corpus._records import Layout
from .conditions import Conditions, Cut
from .formats import Shard, open_shard
from .scorers import Scorer, as_written, scored

_ROWS_READ = 1 << 16


class Crew(Protocol):
    """The threads that a task may use."""

    def map(self, work: Callable[..., Any], jobs: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
        """In order, and only a few jobs ahead of the results that are taken."""

    def advance(self, size: int) -> None:
        """So many more bytes of the shard have been read."""


class Counts(NamedTuple):
    records: int
    kept: int


@dataclass(frozen=True)
class Job:
    """What is done to every shard."""

    layout: Layout
    conditions: Conditions
    scoring: str
    """A hash of all that the values depend on."""
    state: Path
    """The folder of the receipts, and of the values that a share is chosen from."""

    @property
    def fingerprint(self) -> str:
        return digest(repr((self.scoring, self.conditions)).encode())


@dataclass(frozen=True)
class Task:
    job: Job
    name: str
    source: Path
    output: Path
    size: int
    modified: int
    cut: Cut | None = None

    @property
    def receipt_path(self) -> Path:
        return self.job.state / f"{digest(ascii(self.name).encode())}.json"

    @property
    def values_path(self) -> Path:
        identity = ascii((self.job.scoring, self.name, self.size, self.modified))
        return self.job.state / f"{digest(identity.encode())}.values"

    def receipt(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.receipt_path.read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return {}

    def done(self) -> Counts | None:
        receipt = self.receipt()
        if not self.output.is_file() or receipt.get("of") != self._facts(
            self.output.stat().st_size
        ):
            return None
        return Counts(*receipt["counts"])

    def _facts(self, written: int) -> list[Any]:
        return [self.job.fingerprint, self.size, self.modified, list(self.cut or ()), written]

    def stored_values(self) -> Iterator[Doubles]:
        with self.values_path.open("rb") as file:
            while len(values := self._read_values(file, _ROWS_READ)):
                yield values

    def _read_values(self, file: IO[bytes], rows: int) -> Doubles:
        width = len(self.job.conditions.columns)
        return np.frombuffer(file.read(8 * rows * width), np.float64).reshape(-1, width)

    def score(self, scorers: list[Scorer], crew: Crew) -> None:
        """The first of the two passes that a share needs."""
        with self._open() as shard, replacing(self.values_path) as file:
            jobs = ((scorers, texts) for _, texts in self._batches(shard, crew))
            file.writelines(values.tobytes() for values in crew.map(scored, jobs))

    def write(self, scorers: list[Scorer], crew: Crew) -> Counts:
        conditions, records, kept = self.job.conditions, 0, 0

        def jobs() -> Iterator[tuple[Any, ...]]:
            nonlocal records
            for own, texts in self._batches(shard, crew):
                yield own, texts, records, stored and self._read_values(stored, len(texts))
                records += len(texts)

        def extend(own: Any, texts: Column, first: int, values: Doubles | None) -> tuple[Any, int]:
            values = scored(scorers, texts) if values is None else values
            if len(values) != len(texts):
                raise self._changed()
            mask = conditions.kept(values, first, self.cut)
            written = as_written(values[mask], conditions.columns)
            return shard.extended(own, mask, written), len(written)

        def parts() -> Iterator[Any]:
            nonlocal kept
            for part, count in crew.map(extend, jobs()):
                kept += count
                yield part

        self.output.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as files:
            shard = files.enter_context(self._open())
            stored = files.enter_context(self.values_path.open("rb")) if self.cut else None
            output = files.enter_context(replacing(self.output))
            shard.write(output, parts())
            self.output.unlink(missing_ok=True)  # an older one must not pass under the new receipt
            receipt = {"shard": self.name, "job": self.job.fingerprint, "counts": [records, kept]}
            with replacing(self.receipt_path) as file:
                file.write(json.dumps(receipt | {"of": self._facts(output.tell())}).encode())
        return Counts(records, kept)

    def _open(self) -> Any:
        return open_shard(self.source, self.job.layout, self.job.conditions.columns)

    def _batches(self, shard: Shard, crew: Crew) -> Iterator[tuple[Any, Column]]:
        done = 0
        for batch in shard.batches():
            crew.advance(-done + (done := shard.bytes_read()))
            yield batch
        crew.advance(self.size - done)
        if self.source.stat().st_size != self.size:
            raise self._changed()

    def _changed(self) -> OSError:
        return OSError(f"{self.source} changed while it was being read; run again to go on")
