"""A Dask cluster as the place where a run reads and trains."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._io.atomic import AnyPath
from ..._utils.resources import Resources
from ...corpus import Corpus, Reading
from ..host import Host
from ..method import Training
from ..running import Running
from .coordinator import Coordinator
from .merged_vocabulary import MergedVocabulary
from .rounds import Rounds


class Cluster(Host):
    def __init__(self, running: Running, resources: Resources, settled: Mapping[str, Any]) -> None:
        self._coordinator = Coordinator(
            running.cluster, running.workers, running.temp_dir, settled.get("shards")
        )
        self.shards = self._coordinator.shards
        super().__init__(replace(resources, workers=self._coordinator.threads), settled)

    def read(
        self, source: Any, reading: Reading, min_count: int = 1, max_vocab: int | None = None
    ) -> Corpus:
        """Every word is kept: one that is rare in a shard may be frequent in all."""
        with self.resources.progress.phase("reading") as phase:
            self._coordinator.count(_paths(source), reading, self.resources.memory)
            merged = MergedVocabulary(self._coordinator.counts, reading.phrases)
            phase.advance(merged.tokens)
        merged.kept(min_count, max_vocab)
        return merged

    def runner(self, training: Training) -> Rounds:
        return Rounds(self._coordinator, training)

    def close(self) -> None:
        self._coordinator.close()


def _paths(source: Any) -> list[AnyPath]:
    if isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, list | tuple) and all(isinstance(each, os.PathLike) for each in source):
        return list(source)
    raise TypeError(
        "with cluster=, the corpus is a path, or a list of Path objects, that every worker can "
        f"read; write this {type(source).__name__} to a shared folder as text first"
    )
