"""Where a run reads and trains: on this machine, unless `cluster.Cluster` takes its place."""

from collections.abc import Mapping
from typing import Any

from .._utils.resources import Resources
from ..corpus import Corpus, Reading
from .method import Runner, Training


class Host:
    shards: int | None = None

    def __init__(self, resources: Resources, settled: Mapping[str, Any]) -> None:
        self.resources = resources
        self.settled = settled
        """What a checkpoint has decided for the call that resumes it."""

    def read(
        self, source: Any, reading: Reading, min_count: int = 1, max_vocab: int | None = None
    ) -> Corpus:
        return Corpus.read(
            source, self.resources, reading, min_count=min_count, max_vocab=max_vocab
        )

    def runner(self, training: Training) -> Runner:
        return training.trainer

    def close(self) -> None:
        pass
