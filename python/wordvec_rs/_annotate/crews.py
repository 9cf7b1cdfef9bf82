"""Where the tasks run: on this machine's threads, or on a Dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from typing import Any, TypeAlias

from .scorers import SavedScorer, Scorer
from .tasks import Crew, Task

Step: TypeAlias = Callable[[Task, list[Scorer], Crew], Any]
"""`Task.score` or `Task.write`."""


class _Threads:
    """Each thread takes a shard of its own. Where too few are left, those share out their batches.
    Reading, predicting and compressing all release the GIL."""

    def __init__(self, workers: int, shards: int, advance: Callable[[int], None]) -> None:
        self._workers, self._shards_left, self._advance = workers, shards, advance
        self._helpers, self._lock = ThreadPoolExecutor(workers), threading.Lock()
        self._is_stopped = False

    def run(self, step: Step, tasks: list[Task], scorers: list[Scorer]) -> list[Any]:
        with self._helpers, ThreadPoolExecutor(self._workers) as readers:
            try:
                futures = [readers.submit(self._run, step, task, scorers) for task in tasks]
                for future in as_completed(futures):
                    future.result()
            finally:
                self._is_stopped = True
                readers.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def _run(self, step: Step, task: Task, scorers: list[Scorer]) -> Any:
        result = step(task, scorers, self)
        with self._lock:
            self._shards_left -= 1
        return result

    def map(self, work: Callable[..., Any], jobs: Iterator[tuple[Any, ...]]) -> Iterator[Any]:
        ahead: deque[Future[Any]] = deque()
        for job in jobs:
            if self._is_stopped:
                raise CancelledError
            if (threads := -(-self._workers // self._shards_left)) == 1:
                yield work(*job)
                continue
            ahead.append(self._helpers.submit(work, *job))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()

    def advance(self, size: int) -> None:
        with self._lock:
            self._advance(size)


def on_threads(
    step: Step,
    tasks: list[Task],
    scorers: list[Scorer],
    workers: int,
    advance: Callable[[int], None],
) -> list[Any]:
    return _Threads(workers, len(tasks), advance).run(step, tasks, scorers)


def on_cluster(
    step: Step,
    tasks: list[Task],
    scorers: list[SavedScorer],
    workers: int,
    advance: Callable[[int], None],
    client: Any,
) -> list[Any]:
    """A Dask task for each shard. It holds only paths, so Dask can run it again on any worker."""
    import distributed

    futures = client.map(_remotely, tasks, step=step, saved=scorers, workers_=workers, pure=False)
    sizes = {future.key: task.size for future, task in zip(futures, tasks, strict=True)}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            future.result()
            advance(sizes[future.key])
        return list(client.gather(futures))
    except BaseException:
        client.cancel(futures)
        raise


def _remotely(task: Task, step: Step, saved: list[SavedScorer], workers_: int) -> Any:
    if not task.job.state.is_dir():
        raise FileNotFoundError(
            f"a worker cannot see {task.job.state.parent}; with cluster=, the shards and the "
            "output must be in folders that every machine has at the same path"
        )
    return on_threads(step, [task], [each.loaded() for each in saved], workers_, lambda _: None)[0]
