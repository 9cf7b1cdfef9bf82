"""`annotate`: shards in, and the same shards out with the scores of some models."""

import errno
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .._io.atomic import AnyPath, discard_temporaries
from .._io.compression import suffix_of
from .._io.locking import locked
from .._train.cluster import check_client
from .._train.method import digest
from .._utils.resources import Resources
from .._utils.tables import Records
from .._utils.validation import check_flag
from ..corpus import Format, Reading
from ..corpus._files import paths_at
from ..corpus._records import Layout
from .conditions import Conditions
from .crews import Step, on_cluster, on_threads
from .scorers import columns_of, scorers_of
from .tasks import Job, Task

STATE_FOLDER = ".annotate"
_SHARD_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".arrow", ".feather")


class AnnotatedShard(NamedTuple):
    shard: str
    """Its path within the output."""
    records: int
    kept: int
    resumed: bool
    """Whether an earlier run had written it."""


class Annotation(Records[AnnotatedShard]):
    """A row for each shard, in order of name."""

    fields = AnnotatedShard._fields

    @property
    def records(self) -> int:
        return sum(shard.records for shard in self)

    @property
    def kept(self) -> int:
        return sum(shard.kept for shard in self)


def annotate(
    source: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    models: Mapping[str, Any],
    *,
    field: str | int = "text",
    keep: str | Sequence[str] | None = None,
    overwrite: bool = False,
    format: Format | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
    workers: int | None = None,
    cluster: Any = None,
    progress: bool | None = None,
) -> Annotation:
    """Score the `field` of every record in some files or folders, and write each shard to the
    folder `output`, in its own name and format, with every column that it had and the new ones.

    `models` names the new columns. A classifier adds NAME, its likeliest label, and
    NAME_probability; a pair `(classifier, label)` adds that label's probability as NAME; and a
    regressor adds its value. A path does for a model.

    `keep` is a condition on them or a list, such as "language = en,de", "quality >= 0.5" or
    "quality top 10%". A share is of the rows in all shards that meet the other conditions.

    The same call goes on from where an earlier one stopped. Files that it did not write are
    replaced only with `overwrite`. `cluster` is a Dask client whose workers share the folders.
    """
    if field is None:
        raise TypeError("field must name the column of texts")
    reading = Reading(field=field, format=format, encoding=encoding, errors=errors)
    assert reading.field is not None
    layout = Layout(format, encoding, errors, [reading.field], trim=False)
    resources = Resources.resolve(workers, progress=progress)
    overwrite = check_flag("overwrite", overwrite)
    if cluster is not None:
        check_client(cluster)
    folder, scorers = Path(output).absolute(), scorers_of(models)
    scoring = digest(repr([layout, *(scorer.fingerprint for scorer in scorers)]).encode())
    job = Job(layout, Conditions.of(keep, columns_of(scorers)), scoring, folder / STATE_FOLDER)
    tasks = _tasks(source, folder, job)

    with ExitStack() as stack:
        job.state.mkdir(parents=True, exist_ok=True)
        stack.enter_context(locked(job.state / "lock", "output"))
        for task in () if overwrite else tasks:
            _refuse_another_file(task)
        _tidy(job, tasks)
        stack.callback(_tidy, job, tasks)
        crew: Callable[..., list[Any]] = partial(
            on_threads, scorers=scorers, workers=resources.workers
        )
        if cluster is not None:
            saved = [each.saved(job.state / f"{at}.model") for at, each in enumerate(scorers)]
            # A worker runs as many tasks as it has threads.
            threads = 1 if workers in (None, -1) else resources.workers
            crew = partial(on_cluster, scorers=saved, workers=threads, client=cluster)

        def run(name: str, step: Step, left: list[Task]) -> dict[str, Any]:
            # A stray file fails at once, and a large shard that came last would run alone.
            left = sorted(left, key=lambda t: (suffix_of(t.name) in _SHARD_SUFFIXES, -t.size))
            total = sum(task.size for task in tasks)
            done = total - sum(task.size for task in left)
            with resources.progress.phase(name, total, "bytes", done) as phase:
                results = crew(step, left, advance=phase.advance) if left else []
            return {task.name: result for task, result in zip(left, results, strict=True)}

        if job.conditions.share:
            run("scoring", Task.score, [task for task in tasks if not task.values_path.exists()])
            cuts = job.conditions.cuts([task.stored_values for task in tasks])
            tasks = [replace(task, cut=cut) for task, cut in zip(tasks, cuts, strict=True)]
        earlier = {task.name: found for task in tasks if (found := task.done())}
        left = [task for task in tasks if task.name not in earlier]
        counts = sorted((earlier | run("annotating", Task.write, left)).items())
    return Annotation(
        AnnotatedShard(name, records, kept, name in earlier) for name, (records, kept) in counts
    )


def _tasks(source: Any, folder: Path, job: Job) -> list[Task]:
    """A shard's name is its path within its folder, or within the one that all sources share."""
    given = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    )
    if not given or not all(isinstance(each, str | os.PathLike) and each for each in given):
        raise TypeError(
            f"source must be the path of a shard or of a folder, or a list of them, not "
            f"{source!r:.60}; for texts in memory, call the model's predict"
        )
    if not folder.is_dir() and suffix_of(folder) in _SHARD_SUFFIXES:
        raise ValueError(f"{folder} names a file, but the output is a folder that gets each shard")
    roots = [Path(os.path.abspath(each)) for each in given]  # noqa: PTH100 (links keep their names)
    for root in roots:
        if folder.resolve().is_relative_to(root.resolve()):
            raise ValueError(f"the output {folder} lies in the source {root}; choose another")
    base = os.path.commonpath([root if root.is_dir() else root.parent for root in roots])
    paths, tasks = sorted({path for root in roots for path in paths_at(root)}), []
    sources = {path.resolve() for path in paths}
    for path in paths:
        name, facts = path.relative_to(base).as_posix(), path.stat()
        if not path.is_file():
            raise ValueError(f"{path} is not a regular file; write the records to shards first")
        if (folder / name).resolve() in sources:
            raise ValueError(f"the output would replace its source {path}; choose another folder")
        tasks.append(Task(job, name, path, folder / name, facts.st_size, facts.st_mtime_ns))
    if not tasks:
        raise ValueError(f"there are no shards in {roots[0]}")
    return tasks


def _refuse_another_file(task: Task) -> None:
    if task.output.exists() and (job := task.receipt().get("job")) != task.job.fingerprint:
        origin = "was written with other models or options" if job else "is there already"
        reason = f"it {origin}; choose another output, or pass overwrite=True"
        raise FileExistsError(errno.EEXIST, reason, str(task.output))


def _tidy(job: Job, tasks: list[Task]) -> None:
    """Delete what killed runs and workers left, the copies of the models, and outdated values."""
    discard_temporaries(*(task.output for task in tasks))
    wanted = {task.values_path for task in tasks}
    for path in job.state.iterdir():
        if path.suffix in (".tmp", ".model", ".values") and path not in wanted:
            with suppress(OSError):
                path.unlink()
