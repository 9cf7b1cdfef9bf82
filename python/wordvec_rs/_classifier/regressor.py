"""The regressor that users hold: a classifier's features, with one output and a squared loss."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from .._evaluate.evaluation import spearman
from .._io.atomic import AnyPath
from .._io.tensorfile import kind_of
from .._utils.arrays import Floats
from .._utils.resources import Resources
from .._utils.tables import Columns, Table, Tabular, figure
from ..corpus import Column, Format, Reading
from . import native
from .examples import LabeledTexts, Labeling, labeled_batches
from .graded import VALUE
from .model import Classifier
from .predictor import Tokenize
from .quantization import pruned
from .text_model import TextModel, checked_tokenize

_DEFAULT_FEATURES = 30_000


@dataclass(frozen=True, repr=False)
class RegressorEvaluation(Tabular):
    """A figure is None where the values or the predictions are all the same."""

    examples: int
    spearman: float | None
    r2: float | None
    """The share of the values' variance that the predictions explain."""
    rmse: float
    mae: float

    def to_columns(self) -> Columns:
        return {name: [value] for name, value in asdict(self).items()}

    def tables(self) -> list[Table]:
        row = [f"{self.examples:,}", *map(figure, list(asdict(self).values())[1:])]
        return [Table([row], ">" * len(row), list(asdict(self)))]


class Regressor(TextModel):
    """Gives each text a number. It comes from `train_regressor` or `Regressor.load`.

    It takes texts as a `Classifier` does.
    """

    @classmethod
    def load(
        cls, path: AnyPath, *, mmap: bool = True, tokenize: Tokenize | None = None
    ) -> Regressor:
        """No file holds a function: pass `tokenize` again if it was trained with one."""
        arrays = native.read(path, mmap, native.REGRESSOR)
        return cls(arrays, checked_tokenize(tokenize, arrays, path))

    def save(self, path: AnyPath) -> None:
        """Write the native file, atomically."""
        native.check_regressor_name(path)
        native.write(path, self._arrays)

    def quantize(self, *, max_features: int | None = None) -> Regressor:
        """A smaller regressor, of the words and n-grams that matter most. Each has only one number,
        which is kept as it is."""
        most = _DEFAULT_FEATURES if max_features is None else max_features
        return Regressor(pruned(self._arrays, most), self._tokenize)

    def __repr__(self) -> str:
        return f"<Regressor: {len(self._arrays.features):,} features>"

    def predict(
        self,
        texts: Any,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Floats:
        """A number for each text. `reading` is a file's `format`, `encoding` and `errors`."""
        predictor = self._predictor
        return predictor.scores(predictor.batches(texts, field, workers, reading)).reshape(-1)

    def evaluate(
        self,
        source: Any,
        values: Any = None,
        *,
        field: str | int | None = None,
        label: str | int | None = None,
        unlabeled: Literal["error", "skip"] = "error",
        format: Format | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        workers: int | None = None,
    ) -> RegressorEvaluation:
        """Spearman's rho, R² and the errors, on examples given as to `train_regressor`."""
        resources = Resources.resolve(workers, progress=False)
        labeling = Labeling(label, unlabeled=unlabeled, check_labels=False, is_regression=True)
        reading = Reading(field=field, format=format, encoding=encoding, errors=errors)
        batches = labeled_batches(source, values, labeling, reading, resources)
        return self._evaluate(batches, resources.workers)

    def _evaluate(self, batches: Iterable[LabeledTexts], workers: int) -> RegressorEvaluation:
        predictor, parts = self._predictor, []
        for texts, labels, where, _ in batches:
            rows: Any = labels
            found = predictor.scores([predictor.batch(Column(texts, where), workers)])
            parts.append(np.column_stack([[own.values[VALUE] for own in rows], found]))
        pairs = np.concatenate(parts)
        errors = pairs[:, 1] - pairs[:, 0]
        squared = float(np.mean(errors**2))
        r2 = 1 - squared / float(pairs[:, 0].var()) if np.ptp(pairs[:, 0]) else None
        mae = float(np.abs(errors).mean())
        return RegressorEvaluation(len(pairs), spearman(pairs), r2, math.sqrt(squared), mae)


def load_either(path: AnyPath) -> Classifier | Regressor:
    return (Regressor if kind_of(path) == native.REGRESSOR else Classifier).load(path)
