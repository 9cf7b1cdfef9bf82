"""The names, defaults and behaviour of the `fasttext` package, on top of wordvec_rs.

Write `from wordvec_rs.compat import fasttext` in place of `import fasttext`, or call `install()`.
"""

from . import FastText
from .FastText import BOW, EOS, EOW, load_model, tokenize, train_supervised, train_unsupervised
from .installing import install

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "FastText",
    "install",
    "load_model",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]
