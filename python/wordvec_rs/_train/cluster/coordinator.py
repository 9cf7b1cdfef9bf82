"""The client's hold on the replicas: where each lives, and what happens when a worker is lost."""

from __future__ import annotations

import asyncio
import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from ..._io.atomic import AnyPath
from ..._utils.extras import extra
from ..._utils.progress import log
from ...corpus import Reading, Shard
from .exchange import SECONDS_BETWEEN_LOOKS, Interrupted, Peer, wait
from .merged_vocabulary import ShardCounts
from .replica import Assignment, Replica, abandon, call, is_idle

MAX_LOSSES_IN_A_ROW = 5
SECONDS_FOR_A_WORKER = 60.0
"""How long a cluster may be without any."""
SECONDS_PAUSED = 5.0
"""How long a paused worker that runs no task is given to resume."""
_SECONDS_TO_NOTICE_A_LOSS = 2.0

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _Home:
    address: str
    name: str
    actor: Any
    """The future that keeps the replica alive."""


def check_client(client: Any) -> None:
    with extra("dask", "cluster="):
        import distributed
    if not isinstance(client, distributed.Client):
        raise TypeError(
            f"cluster must be a Dask client, as from distributed.Client(address), "
            f"not {type(client).__name__}"
        )
    if client.asynchronous:
        raise ValueError("cluster must be a blocking client, not one with asynchronous=True")


class Coordinator:
    def __init__(
        self, client: Any, workers: int | None, temp_dir: AnyPath | None, shards: int | None
    ) -> None:
        """`shards` is one for each of the cluster's workers, unless a checkpoint has settled it."""
        check_client(client)
        self._client: Any = client
        self._temp_dir = temp_dir
        threads = self._workers()
        self.shards = shards or len(threads)
        # Every worker sees all of its machine's CPUs, and a round waits for the slowest.
        self.threads: int = min(threads.values()) if workers in (None, -1) else workers
        self.counts: list[ShardCounts] = []
        self.losses = 0
        self.attempt = 0
        """Grows whenever the replicas need the client's tables again."""
        self._assignments: list[Assignment] = []
        self._homes: dict[int, _Home] = {}
        self._paused_since: dict[str, float] = {}

    def count(self, paths: list[AnyPath], reading: Reading, memory: int | None) -> None:
        """Have each worker read its shard."""
        shards = (Shard(paths, index, self.shards) for index in range(self.shards))
        self._assignments = [
            Assignment(shard, reading, self.threads, memory, self._temp_dir) for shard in shards
        ]
        self.counts = self.retrying(lambda: self.ask_all(Replica.count))

    def retrying(self, work: Callable[[], _Result]) -> _Result:
        """Do `work` with a replica for every shard, and again if it loses a worker."""
        for _ in range(MAX_LOSSES_IN_A_ROW):
            try:
                self._place()
                return work()
            except Exception as error:
                if not (self._explained_by_a_loss(error) or isinstance(error, Interrupted)):
                    raise
                cause = str(error)
            self._abandon_attempt()
        raise ConnectionError(
            f"the cluster failed {MAX_LOSSES_IN_A_ROW} times in a row ({cause}). If Dask kills "
            "workers for their memory, raise its limit, which counts mapped files too"
        )

    @property
    def peers(self) -> list[Peer]:
        return [(home.address, home.name) for _, home in sorted(self._homes.items())]

    def call(self, shard: int, method: Callable[..., Any], *arguments: Any) -> Any:
        """The future of a method of the shard's replica."""
        home = self._homes[shard]
        task = call, home.name, self.attempt, method, *arguments
        return self._client.submit(*task, workers=[home.address], pure=False)

    def ask_all(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.gather([self.call(shard, method, *arguments) for shard in range(self.shards)])

    def share(self, value: object) -> Any:
        """Send a large value to one worker, from which the others fetch it."""
        where = [self._homes[0].address]
        while self._paused():  # such a worker takes no data
            time.sleep(SECONDS_BETWEEN_LOOKS)
            self._require_everyone()
        return self._client.scatter([value], workers=where, hash=False, timeout=5)[0]

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        async def fetch() -> list[Any]:
            return list(await asyncio.gather(*futures))

        return wait(fetch(), self._client.loop, self._require_everyone)

    def close(self) -> None:
        """Free the workers' memory, even while a traceback holds on to this object."""
        with suppress(Exception):  # the scheduler may be what has gone
            self._client.cancel([home.actor for home in self._homes.values()])
        self._homes.clear()

    def _abandon_attempt(self) -> None:
        self.attempt += 1
        names = [home.name for home in self._homes.values()]
        self._client.run(abandon, names, self.attempt, on_error="ignore")

    def _require_everyone(self) -> None:
        if self._lost():
            raise Interrupted("a worker was lost")
        self._refuse_paused()

    def _paused(self) -> list[str]:
        """The replicas' workers to which Dask gives no tasks."""
        running = self._client.sync(self._client.scheduler.ncores_running)
        return sorted({home.address for home in self._homes.values()} - running.keys())

    def _refuse_paused(self) -> None:
        """A task that is running may yet free memory. A replica never does: it cannot spill."""
        paused, now = self._paused(), time.monotonic()
        idle = self._client.run(is_idle, workers=paused, on_error="ignore") if paused else {}
        self._paused_since = {at: self._paused_since.get(at, now) for at in idle if idle[at]}
        if stuck := [
            at for at, since in self._paused_since.items() if now - since > SECONDS_PAUSED
        ]:
            raise MemoryError(
                f"Dask has paused the worker {' and '.join(stuck)}, as it does at 80% of a "
                "worker's memory limit, so training cannot go on. Raise the limit, which counts "
                "mapped files too, or lower dim or max_vocab"
            )

    def _lost(self) -> list[int]:
        alive = self._client.nthreads()
        return [
            shard
            for shard, home in self._homes.items()
            if home.address not in alive or home.actor.status not in ("pending", "finished")
        ]

    def _explained_by_a_loss(self, error: Exception) -> bool:
        """An error may reach the client a moment before the news of its cause."""
        if isinstance(error, ValueError | TypeError | MemoryError | FileNotFoundError):
            return bool(self._lost())
        deadline = time.monotonic() + _SECONDS_TO_NOTICE_A_LOSS
        while not (lost := self._lost()) and time.monotonic() < deadline:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        return bool(lost)

    def _workers(self) -> dict[str, int]:
        """Each worker's address and threads."""
        deadline = time.monotonic() + SECONDS_FOR_A_WORKER
        while not (threads := self._client.nthreads()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster has had no worker for {SECONDS_FOR_A_WORKER:g} s")
            time.sleep(SECONDS_BETWEEN_LOOKS)
        return dict(sorted(threads.items()))

    def _place(self) -> None:
        """Give every shard a home, and move some from crowded workers to any that have joined."""
        for address in {self._homes.pop(shard).address for shard in self._lost()}:
            self.losses += 1
            log.warning("lost the worker %s; others take over its part", address)
        load = Counter(dict.fromkeys(self._workers(), 0))
        fair = math.ceil(self.shards / len(load))
        for shard, home in list(self._homes.items()):
            if load[home.address] < fair:
                load[home.address] += 1
            else:
                del self._homes[shard]
        for shard in sorted(set(range(self.shards)) - self._homes.keys()):
            address, name = min(load, key=load.__getitem__), f"replica-{uuid.uuid4().hex}"
            actor = self._client.submit(
                Replica, name, self._assignments[shard], workers=[address], actor=True, pure=False
            )
            self._homes[shard] = _Home(address, name, actor)
            load[address] += 1
            self.attempt += 1
        while any(home.actor.status == "pending" for home in self._homes.values()):
            time.sleep(0.01)
            self._require_everyone()
        for home in self._homes.values():
            if home.actor.status == "error":
                raise home.actor.exception()
