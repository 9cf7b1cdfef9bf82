"""What a classifier and a regressor have in common."""

import copy
from functools import cached_property
from typing import Any

from .._io.atomic import AnyPath
from .._model.report import Report
from . import native
from .arrays import ClassifierArrays
from .predictor import Predictor, Tokenize


class TextModel:
    def __init__(self, arrays: ClassifierArrays, tokenize: Tokenize | None = None) -> None:
        if not isinstance(arrays, ClassifierArrays):
            name = type(self).__name__
            raise TypeError(f"a {name} comes from wv.train_{name.lower()} or wv.{name}.load")
        self._arrays, self._tokenize = arrays, tokenize

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was trained with, including those chosen from the data."""
        return copy.deepcopy(self._arrays.options)

    @property
    def report(self) -> Report | None:
        return self._arrays.report

    def __getstate__(self) -> tuple[Any, ...]:
        return *native.to_tensors(self._arrays), self._tokenize

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._arrays, self._tokenize = native.from_tensors(*state[:2]), state[2]

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._arrays, self._tokenize)


def checked_tokenize(
    tokenize: Tokenize | None, arrays: ClassifierArrays, path: AnyPath
) -> Tokenize | None:
    if tokenize is not None and arrays.options["tokenize"] != "custom":
        raise ValueError(f"{path} was not trained with a function; leave out tokenize=")
    return tokenize
