"""The models of a run, and the columns that each adds.

A batch's results are one matrix of float64, with a column for each new one: a label is its number,
and a null is NaN.
"""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._classifier import native
from .._classifier.model import Classifier
from .._classifier.regressor import load_either
from .._classifier.texts import is_null
from .._train.method import digest
from .._utils.arrays import Doubles
from ..corpus import Column
from ..corpus._columns import Kind, Packed

_ROWS_HASHED = 4096
"""Of each tensor. Training moves nearly every row, and hashing gigabytes would take seconds."""


class NewColumn(NamedTuple):
    name: str
    labels: list[Any] | None = None
    """What its numbers stand for, if it holds labels."""
    is_probability: bool = False


@dataclass(frozen=True)
class Scorer:
    name: str
    model: Any
    label: int | None
    """The one label whose probability is wanted, by its number."""

    @classmethod
    def of(cls, name: str, given: Any) -> "Scorer":
        is_pair = isinstance(given, tuple) and len(given) == 2
        model = _model(name, given[0] if is_pair else given)
        if not is_pair:
            return cls(name, model, None)
        if not isinstance(model, Classifier):
            raise TypeError(f"{name!r} is a regressor, which has no label {given[1]!r}")
        label = {str(label): label for label in model.labels}.get(str(given[1]), given[1])
        return cls(name, model, model._predictor.columns([label])[0])

    @property
    def columns(self) -> list[NewColumn]:
        if not isinstance(self.model, Classifier):
            return [NewColumn(self.name)]
        if self.label is not None:
            return [NewColumn(self.name, is_probability=True)]
        chance = NewColumn(f"{self.name}_probability", is_probability=True)
        return [NewColumn(self.name, self.model.labels), chance]

    @property
    def fingerprint(self) -> str:
        tensors, facts = native.to_tensors(self.model._arrays)
        facts |= {"report": None, "name": self.name, "label": self.label}
        rows = (np.asarray(tensors[name]) for name in sorted(tensors))
        sampled = (each[:: 1 + len(each) // _ROWS_HASHED] for each in rows if each.size)
        return digest(json.dumps(facts, sort_keys=True).encode(), *sampled)

    def values(self, texts: Column) -> list[NDArray[Any]]:
        predictor = self.model._predictor
        core, batch = predictor.core, predictor.batch(texts, 1)
        if not isinstance(self.model, Classifier):
            return [core.scores(*batch)]
        if self.label is not None:
            return [core.probabilities(*batch, None, self.label)]
        return list(core.likeliest(*batch, None, 1, 0.0)[:2])

    def saved(self, path: Path) -> "SavedScorer":
        self.model.save(path)
        return SavedScorer(replace(self, model=type(self.model)), path, self.model._tokenize)


class SavedScorer(NamedTuple):
    """What goes to a cluster's workers, which map the one file."""

    outline: Scorer
    """It has the model's class in place of the model."""
    path: Path
    tokenize: Any

    def loaded(self) -> Scorer:
        model = self.outline.model.load(self.path, tokenize=self.tokenize)
        return replace(self.outline, model=model)


def scorers_of(models: Mapping[str, Any]) -> list[Scorer]:
    if not isinstance(models, Mapping) or not models or not all(map(_is_a_name, models)):
        raise TypeError(
            'models must give each new column its model, as in {"language": classifier}, not '
            f"{models!r:.60}"
        )
    scorers = [Scorer.of(name, given) for name, given in models.items()]
    names = [column.name for column in columns_of(scorers)]
    for name in (name for name in names if names.count(name) > 1):
        raise ValueError(f"two models would both write the column {name!r}; rename one")
    return scorers


def columns_of(scorers: list[Scorer]) -> list[NewColumn]:
    return [column for scorer in scorers for column in scorer.columns]


def scored(scorers: list[Scorer], texts: Column) -> Doubles:
    """A probability of fastText's may pass 1 here, so that the likeliest texts keep their order."""
    is_missing = np.fromiter(_nulls(texts), bool) if _is_mixed(texts) else _packed_nulls(texts)
    values = np.column_stack([each for scorer in scorers for each in scorer.values(texts)])
    values = values.astype(np.float64, copy=False)
    values[is_missing] = np.nan
    return values


def as_written(values: Doubles, columns: list[NewColumn]) -> Doubles:
    most = [1 if column.is_probability else np.inf for column in columns]
    return np.asarray(np.minimum(values, most))


def _is_mixed(texts: Column) -> bool:
    return not isinstance(texts.values, Packed) or Kind.OTHER in texts.values.kinds


def _packed_nulls(texts: Column) -> NDArray[np.bool_]:
    assert isinstance(texts.values, Packed)
    return np.asarray(texts.values.kinds <= Kind.NULL)


def _nulls(texts: Column) -> Iterator[bool]:
    for at, text in enumerate(texts.to_list()):
        if not (is_missing := is_null(text)) and not isinstance(text, str | list):
            raise ValueError(f"{texts.where(at)}: {text!r:.60} is not a text; check field=")
        yield is_missing


def _is_a_name(name: object) -> bool:
    return isinstance(name, str) and bool(name.strip())


def _model(name: str, given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return load_either(given)
    model = getattr(given, "native", given)  # of the fasttext package's stand-in
    if not hasattr(type(model), "_predictor"):
        raise TypeError(
            f"the model for {name!r} must be a classifier, a regressor, the path of either, or a "
            f"classifier and one of its labels, not {given!r:.60}"
        )
    return model
