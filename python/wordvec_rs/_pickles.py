"""Pickles name classes by module, so private modules must stay out of new ones, and the modules
that release 0.1 named must still be found."""

import sys
from collections.abc import Iterable
from types import ModuleType

from . import _alignment, _embeddings, _vocabulary, bias, corpus
from ._cooccurrence import matrix
from ._evaluate import evaluation
from ._model import arrays, report, subwords
from ._query import matrix as searched
from ._query import neighbors
from .bias import _word_lists
from .corpus import _id_stream


class _Discarded:
    """Stands for the resources of the machine that counted some co-occurrences."""


def _named(module: ModuleType, *names: str) -> dict[str, type]:
    return {name: getattr(module, name) for name in names}


_FORMER_MODULES: dict[str, dict[str, type]] = {
    "alignment": _named(_alignment, "Alignment", "Drift"),
    "corpus.corpus": _named(corpus, "Corpus"),
    "corpus.phrases": _named(corpus, "Phrases"),
    "corpus.shards": _named(corpus, "Shard"),
    "corpus.stream": _named(_id_stream, "IdStream"),
    "counts": _named(matrix, "Cooccurrences", "Cells"),
    "embeddings": _named(_embeddings, "Embeddings"),
    "evaluation": _named(evaluation, "Evaluation", "Section", "Answer"),
    "neighbors": _named(neighbors, "Neighbor", "Neighbors", "NeighborGroups"),
    "parts": {"ModelParts": arrays.ModelArrays, "Tree": arrays.Tree},
    "progress": {"Progress": _Discarded},
    "report": _named(report, "Report"),
    "resources": {"Resources": _Discarded},
    "subwords": _named(subwords, "Subwords"),
    "vocabulary": _named(_vocabulary, "Vocabulary"),
    "wordlists": _named(_word_lists, "WordList", "WordLists"),
}


def register(package: str, public_names: Iterable[str]) -> None:
    """Have each public class give its public module, and make the former modules importable."""
    exports = [(sys.modules[package], public_names), (bias, bias.__all__), (corpus, corpus.__all__)]
    for module, names in exports:
        for value in (getattr(module, name) for name in names):
            if isinstance(value, type) and "._" in value.__module__:
                value.__module__ = module.__name__
    for name, classes in _FORMER_MODULES.items():
        former = ModuleType(f"{package}.{name}")
        vars(former).update(classes)
        sys.modules.setdefault(former.__name__, former)
    vars(searched).update(DenseMatrix=searched.Matrix, CodedMatrix=searched.Matrix)
