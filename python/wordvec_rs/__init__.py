"""Train static embeddings and read their geometry."""

from importlib import import_module
from typing import Any

from ._core import __version__ as __version__

_HOMES = {
    "Corpus": "corpus",
    "Cooccurrences": "counting",
    "Embeddings": "embeddings",
    "Neighbor": "search",
    "Phrases": "corpus",
    "align": "alignment",
    "association": "bias",
    "cooccurrences": "counting",
    "evaluate": "evaluation",
    "hit_rate": "evaluation",
    "load": "embeddings",
    "train": "training",
    "weat": "bias",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
