"""Pickles of earlier versions, which name classes and attributes that are no longer there.

Each class reads only the state that it writes today. An earlier state is brought up to date here.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from . import _alignment, _vocabulary, bias, corpus
from ._cooccurrence import matrix
from ._embeddings import Embeddings
from ._evaluate import evaluation
from ._formats import native
from ._model import arrays, report, states
from ._model.subwords import Subwords
from ._model.tree import Tree
from ._query import matrix as searched
from ._query import neighbors
from ._query.index import VectorIndex
from .bias import _word_lists


class _Attributes:
    """Stands for a class of which no more than the attributes are wanted."""


class _Subwords(Subwords):
    """It also unpacks to the pair that `compat` pickles in its place."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.used, self.vectors))


def _upgraded(present: type[Any], upgrade: Callable[[Any], Any]) -> type:
    """A class whose objects turn into the `present` one's as they are unpickled."""

    def become(self: Any, state: Any) -> None:
        self.__class__ = present
        self.__setstate__(upgrade(state))

    return type(present.__name__, (present,), {"__setstate__": become})


def _arrays(old: Any) -> arrays.StoredArrays:
    """A model's arrays, from when each method's were attributes of the model itself."""
    held = {name: value for name, value in vars(old).items() if value is not None}
    tensors = held | (states.Word2VecState(tree=old.tree).to_tensors())
    found = (kind.from_tensors(tensors, *old.vectors.shape) for kind in states.STATES)
    kept = {name: held[name] for name in held.keys() & arrays.ModelArrays.__annotations__}
    return arrays.ModelArrays(states=tuple(filter(None, found)), **kept)


def _with_plain_keys(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"vocabulary": state["vocabulary"].to_tensors()}


def _corpus(state: dict[str, Any]) -> dict[str, Any]:
    return state | {"_stream": _with_plain_keys(vars(state["_stream"]))}


def _index(self: VectorIndex, state: dict[str, Any]) -> None:
    """An axis or a usage holds one, which was pickled with all its attributes."""
    VectorIndex.__init__(self, _arrays(state["_arrays"]))


def _named(module: ModuleType, *names: str) -> dict[str, type]:
    return {name: getattr(module, name) for name in names}


_FORMER_MODULES: dict[str, dict[str, type]] = {
    "alignment": _named(_alignment, "Alignment", "Drift"),
    "corpus.corpus": {"Corpus": _upgraded(corpus.Corpus, _corpus)},
    "corpus.phrases": _named(corpus, "Phrases"),
    "corpus.shards": _named(corpus, "Shard"),
    "corpus.stream": {"IdStream": _Attributes},
    "counts": {
        "Cooccurrences": _upgraded(matrix.Cooccurrences, _with_plain_keys),
        "Cells": matrix.Cells,
    },
    "embeddings": {
        "Embeddings": _upgraded(Embeddings, lambda old: native.to_tensors(_arrays(old)))
    },
    "evaluation": _named(evaluation, "Evaluation", "Section", "Answer"),
    "neighbors": _named(neighbors, "Neighbor", "Neighbors", "NeighborGroups"),
    "parts": {"ModelParts": _Attributes, "Tree": Tree},
    "progress": {"Progress": _Attributes},
    "report": _named(report, "Report"),
    "resources": {"Resources": _Attributes},
    "subwords": {"Subwords": _Subwords},
    "vocabulary": _named(_vocabulary, "Vocabulary"),
    "wordlists": _named(_word_lists, "WordList", "WordLists"),
}


def publish(values: Iterable[object], module: str) -> None:
    """Have public classes give their public module, so that pickles outlast a move of the code."""
    for value in values:
        if isinstance(value, type) and "._" in value.__module__:
            value.__module__ = module


def register(package: ModuleType) -> None:
    """Publish the classes that are loaded, and make the former modules importable."""
    for module in (package, bias, corpus):
        publish(map(vars(module).get, module.__all__), module.__name__)
    for name, classes in _FORMER_MODULES.items():
        former = ModuleType(f"{package.__name__}.{name}")
        vars(former).update(classes)
        sys.modules.setdefault(former.__name__, former)
    vars(arrays).update(Tree=Tree)
    vars(searched).update(DenseMatrix=_Attributes, CodedMatrix=_Attributes)
    VectorIndex.__setstate__ = _index  # type: ignore[attr-defined]
