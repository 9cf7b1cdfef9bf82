"""The options that say how a run goes, whatever it trains."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from .._formats import FORMAT_BY_SUFFIX
from .._io.atomic import require_writable
from .._io.compression import suffix_of
from .._options.resolver import Given, Needs, Option, Options, flag, number
from .._utils.resources import Resources


@dataclass(frozen=True)
class Destination:
    """Where a run's model goes. Its checkpoint is kept until `write` has succeeded."""

    write: Callable[[Any], object]
    check: Callable[[Iterable[Any]], object] = lambda keys: None
    """Refuses, before training, words or labels that `write` could not store."""


def _path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {value!r}")
    return Path(value)


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise TypeError(f"{name} must be a function of one argument, not {value!r}")
    return value


def _destination(name: str, value: Any) -> Destination:
    if isinstance(value, Destination):
        return value
    require_writable(path := _path(name, value))
    return Destination(lambda model: model.save(path))


def _paths_in(source: Any) -> list[Path]:
    """Strings in a list are lines of text."""
    listed = source if isinstance(source, list | tuple) else [source]
    kind = os.PathLike if listed is source else str | os.PathLike
    return [Path(each) for each in listed if isinstance(each, kind) and os.path.exists(each)]  # noqa: PTH110 (long text)


_INPUTS = ("corpus", "source", "validation", "stop_words", "init")
_CHECKED_LATER = Option(object, lambda _, value: value)


@dataclass(frozen=True, kw_only=True)
class Running(Options):
    workers: Annotated[int | None, _CHECKED_LATER] = None
    memory: Annotated[int | str | None, _CHECKED_LATER] = None
    temp_dir: Annotated[Path | None, Option(str, _path)] = None
    progress: Annotated[bool | None, flag("draw bars")] = None
    cluster: Annotated[Any, _CHECKED_LATER] = None
    on_epoch: Annotated[Callable[[Any], object] | None, Option(object, _function)] = None
    output: Annotated[Destination | None, Option(str, _destination)] = None
    checkpoint: Annotated[Path | None, Option(str, _path)] = None
    checkpoint_every: Annotated[
        float, number("in seconds", 0), Needs("checkpoint=", lambda running: running.checkpoint)
    ] = 300.0

    def reconciled(self, given: Given) -> "Running":
        if not isinstance(output := given.get("output"), str | os.PathLike):
            return self
        target = Path(os.path.realpath(output))
        places = [place for place in (target, *target.parents) if place.exists()]
        for name in given.keys() & _INPUTS:
            for path in _paths_in(given[name]):
                if any(map(path.samefile, places)):
                    raise ValueError(f"output={str(output)!r} is the input {path}, or lies in it")
        if (suffix := suffix_of(output)) in FORMAT_BY_SUFFIX.keys() - {".safetensors", ".bin"}:
            raise ValueError(
                f"output= saves the native format, which {suffix} does not stand for; end the "
                "name with .safetensors, and export() the model to any other format"
            )
        return self

    def resources(self) -> Resources:
        # On a cluster, temp_dir is a folder of the workers.
        folder = self.temp_dir if self.cluster is None else None
        return Resources.resolve(self.workers, self.memory, folder, self.progress)
