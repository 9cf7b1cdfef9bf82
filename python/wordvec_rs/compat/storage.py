"""`save` and `load`, without pickles. Models are native files, with gensim's attributes among their
options."""

from collections.abc import Container, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import Embeddings
from ..weights import Weights
from ._internals import tensorfile
from ._types import AnyPath, Array, PathOrFile
from .attachments import detach, reattach, storable

_Self = TypeVar("_Self", bound="SaveLoad")
_Model = TypeVar("_Model", bound="StoredModel")
_VERSION = 1


class SaveLoad:
    """The base of everything that is saved. A program's own subclass keeps its attributes."""

    _kind: ClassVar[str] = "gensim-object"
    """The kind of file that the class writes."""
    _classes: ClassVar[dict[str, type[Any]]] = {}
    _readers: ClassVar[dict[str, type[Any]]] = {}

    def __init_subclass__(cls) -> None:
        cls._classes.setdefault(cls.__name__, cls)
        if "_kind" in vars(cls):
            cls._readers[cls._kind] = cls

    def add_lifecycle_event(self, event_name: str, log_level: int = 0, **event: Any) -> None:
        """Add to `lifecycle_events`, unless that has been set to None."""
        if (events := vars(self).setdefault("lifecycle_events", [])) is not None:
            events.append({**event, "datetime": datetime.now().isoformat(), "event": event_name})

    def save(
        self,
        fname_or_handle: PathOrFile,
        separately: object = None,
        sep_limit: object = None,
        ignore: Any = (),
        pickle_protocol: object = None,
    ) -> None:
        """Write one file, without the attributes in `ignore`. The other arguments tune pickling."""
        self._write(fname_or_handle, (ignore,) if isinstance(ignore, str) else tuple(ignore or ()))

    @classmethod
    def load(
        cls: type[_Self], fname: AnyPath, mmap: str | None = None, rethrow: bool = False
    ) -> _Self:
        """Open what `save` wrote. With `mmap="r"` a model's arrays are mapped, and read-only."""
        if mmap not in (None, "r", "c"):
            raise NotImplementedError(f"mmap={mmap!r} would write to the file; use 'r' or 'c'")
        reader: Any = cls
        if cls is SaveLoad and (kind := tensorfile.kind_of(fname)) != cls._kind:
            reader = cls._readers.get(kind or "", StoredModel)
        loaded: _Self = reader._read(fname, mmap == "r")
        return loaded

    def _write(self, path: PathOrFile, ignore: tuple[str, ...]) -> None:
        attributes = plain_attributes(self, ignore) | {n: None for n in ignore if n in vars(self)}
        state, attachments = detach({"class": type(self).__name__, "attributes": attributes})
        tensorfile.write_tensors(path, self._kind, _VERSION, attachments, state)

    @classmethod
    def _read(cls, path: AnyPath, mmap: bool) -> Any:
        attachments, stored, _ = tensorfile.read_tensors(path, cls._kind, _VERSION, mmap=False)
        state = _reattached(path, stored, attachments)
        loaded = object.__new__(cls._class_for(state))
        vars(loaded).update(state.get("attributes", {}))
        return loaded

    @classmethod
    def _class_for(cls, state: Mapping[str, Any]) -> type[Any]:
        """As with a pickle, the object is of the class that saved it."""
        saved = cls._classes.get(state.get("class", ""), cls)
        return cls if issubclass(cls, saved) or saved._kind != cls._kind else saved


class StoredModel(SaveLoad):
    """Vectors that pass to and from `Embeddings`, in files that `wordvec_rs.load` opens too."""

    _kind = "model"
    _is_trainable: ClassVar[bool] = False
    """Whether it takes the trained rows of a model with `combine="sum"`, and not their sums."""

    def _weights(self) -> Weights:
        """The arrays as they stand, not copied."""
        raise NotImplementedError

    def _state(self, ignore: tuple[str, ...]) -> dict[str, Any]:
        """What the arrays do not say: JSON values, and an array for whatever can be large."""
        raise NotImplementedError

    @classmethod
    def _restore(cls: type[_Model], weights: Weights, state: dict[str, Any]) -> _Model:
        """Take over the arrays. `state` is empty if they were not saved from here."""
        raise NotImplementedError

    def to_embeddings(self) -> Embeddings:
        """A copy with the native API."""
        return self._weights().to_embeddings()

    @classmethod
    def from_embeddings(cls: type[_Model], model: Embeddings) -> _Model:
        """A copy of a native model."""
        return cls._restore(Weights.of(model, combined=not cls._is_trainable).writable(), {})

    def _write(self, path: PathOrFile, ignore: tuple[str, ...]) -> None:
        weights = self._weights()
        state, attachments = detach({"class": type(self).__name__, **self._state(ignore)})
        options = {**weights.options, "gensim": state}
        replace(weights, options=options, attachments=attachments).to_embeddings(False).save(path)

    @classmethod
    def _read(cls, path: AnyPath, mmap: bool) -> Any:
        weights = Weights.load(path, combined=cls is not StoredModel and not cls._is_trainable)
        state = _reattached(path, weights.options.get("gensim", {}), weights.attachments)
        maker = cls._class_for(state)
        if maker is StoredModel:  # the file names no class that is known
            models = "Word2Vec", "FastText"
            names = (
                models if "loss" in weights.options else ("KeyedVectors", "FastTextKeyedVectors")
            )
            maker = cls._classes[names[bool(weights.subwords)]]
        return maker._restore(weights if mmap else weights.writable(), state)


def _reattached(
    path: AnyPath, state: dict[str, Any], attachments: Mapping[str, Array]
) -> dict[str, Any]:
    try:
        return reattach(state, attachments)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is corrupt: {error}") from None


def overwritten(old: Array | None, new: Array) -> Array:
    """gensim trains in place, so whoever holds the old array expects to see the new values."""
    if old is None or old.shape != new.shape or not old.flags.writeable:
        return np.array(new)
    old[...] = new
    return old


def plain_attributes(owner: object, skip: Container[str]) -> dict[str, Any]:
    """An object's attributes, as a file holds them."""
    plain = {}
    for name in (name for name in vars(owner) if name not in skip):
        try:
            plain[name] = storable(vars(owner)[name])
        except (TypeError, RecursionError) as error:
            raise TypeError(f"the attribute {name!r}: {error}; pass ignore=[{name!r}]") from None
    return plain
