"""The module of the `fasttext` package that programs name, often for its private class."""

import sys
from typing import Any

from .lines import BOW, EOS, EOW, tokenize
from .model import _FastText, load_model
from .training import train_supervised, train_unsupervised

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "_FastText",
    "eprint",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]


def eprint(*args: Any, **how: Any) -> None:
    """Programs replace this to silence fastText. Nothing here calls it."""
    print(*args, file=sys.stderr, **how)
