"""The one way from texts to what a model makes of them. `src/classifier/predictor.rs` does it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._formats.keys import RawKeys
from .._quantization.int8 import Int8Matrix
from .._utils.arrays import Doubles, Floats, Rows
from .._utils.resources import Resources
from .._utils.warning import warn
from ..corpus import Column, Corpus, Reading
from ..corpus._columns import Kind, Packed
from ..corpus._reading import Tokenizer
from .arrays import ClassifierArrays
from .calibration import Knot
from .features import Encoded, encoded
from .results import Prediction, Predictions
from .texts import PREFIX, blank_texts, text_batches, with_nulls, without_labels

Tokenize: TypeAlias = Callable[[str], Iterable[Any]]
Texts: TypeAlias = list[str] | RawKeys | Encoded
Batch: TypeAlias = tuple[Texts, int]
"""Texts as the core takes them, and how many threads may work on them."""

_FEW_TEXTS = 64
_ONLY_STRINGS = frozenset([str])
_new_prediction: Callable[[Any], Prediction] = partial(tuple.__new__, Prediction)


class Calibration(NamedTuple):
    knots: list[Knot]
    is_exclusive: bool
    has_subwords: bool


class PredictorSetup(NamedTuple):
    featurizer: _core.Featurizer
    inputs: NDArray[np.uint8]
    """The bytes of rows of float32, or with `scales`, of int8. They need not be aligned."""
    scales: Floats | None
    outputs: Floats
    tree: Rows | None
    link: str
    calibration: Calibration | None
    as_fasttext: bool
    tokenizer: Tokenizer | None
    """None is fastText's way."""
    label_prefix: str
    dropped: RawKeys


class Predictor:
    def __init__(self, arrays: ClassifierArrays, tokenize: Tokenize | None) -> None:
        options = arrays.options
        self._reading = Reading.of(options, tokenize=tokenize)
        self._prefix = options.get("label_prefix") or PREFIX
        self._splits = options["tokenize"] != "custom"
        self._dim, self.labels = arrays.inputs.shape[1], tuple(arrays.labels)
        # A fastText file does not say what prefix its labels had, so they are known by name.
        is_by_name = arrays.from_fasttext and not options.get("label_prefix")
        dropped = self.labels if is_by_name else self._reading.dropped
        setup = PredictorSetup(
            arrays.features.featurizer,
            *_in_place(arrays),
            arrays.dense_outputs,
            arrays.tree,
            _link(arrays),
            _calibration(arrays),
            arrays.from_fasttext,
            None if arrays.from_fasttext else self._reading.tokenizer,
            self._prefix,
            RawKeys.of_text(map(str, dropped)),
        )
        self.core = _core.Predictor(setup)

    def batches(
        self, texts: Any, field: str | int | None, workers: int | None, reading: dict[str, Any]
    ) -> Iterable[Batch]:
        """Of any source of texts. `reading` is a file's `format`, `encoding` and `errors`."""
        # For a few plain strings, finding out what they are would take longer than the work.
        if (
            type(texts) is list
            and len(texts) <= _FEW_TEXTS
            and (field is None and workers in (None, 1) and not reading and self._splits)
            and _ONLY_STRINGS.issuperset(map(type, texts))
            and (all(texts) and not any(map(str.isspace, texts)))
        ):
            return ((texts, 1),)
        return self._read(texts, field, workers, reading)

    def _read(
        self, texts: Any, field: str | int | None, workers: int | None, reading: dict[str, Any]
    ) -> Iterator[Batch]:
        for name in reading.keys() - {"format", "encoding", "errors"}:
            raise TypeError(f"unknown option {name!r}; texts are split as in training")
        if isinstance(texts, str) and field is None:
            raise TypeError(
                "expected a list of texts, not one string; pass [text], or for the lines of a "
                "file, pathlib.Path(name)"
            )
        resources, done, first_empty = Resources.resolve(workers, progress=False), 0, ""
        for column in text_batches(texts, Reading(field=field, **reading), resources):
            if blank := blank_texts(column.to_list()):
                done, first_empty = done + len(blank), first_empty or column.where(blank[0])
            yield self.batch(column, resources.workers)
        if done:
            warn(f"{first_empty} is empty ({done:,} in all), so its result is only a guess")

    def batch(self, column: Column, workers: int) -> Batch:
        """The core splits strings. Token lists, and what a function splits, become a corpus."""
        values = column.values
        if self._splits and isinstance(values, Packed) and _are_strings(values):
            return RawKeys(values.data, values.bounds), workers
        texts = with_nulls(column.to_list())
        if self._splits and set(map(type, texts)) <= {str, type(None)}:
            return [text or "" for text in texts], workers
        column = Column(without_labels(texts, self._prefix), column.where)
        resources = Resources.resolve(workers, progress=False)
        return encoded(Corpus.read_new([column], self._reading, resources)), workers

    @cached_property
    def _columns(self) -> dict[Any, int]:
        return {label: column for column, label in enumerate(self.labels)}

    def columns(self, labels: Any) -> list[int]:
        """The column of each of some labels, which may have their prefix."""
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise TypeError(f"among must be a list of labels, such as [{labels!r}]")
        found = []
        for label in labels:
            plain = label.removeprefix(self._prefix) if isinstance(label, str) else label
            if (column := self._columns.get(label, self._columns.get(plain))) is None:
                shown = ", ".join(map(repr, self.labels[:10])) + ", ..." * (len(self.labels) > 10)
                raise ValueError(f"{label!r} is not a label of this classifier, which has {shown}")
            found.append(column)
        if not found or len(set(found)) < len(found):
            raise ValueError("among must list at least one label, and none twice")
        return found

    def vectors(self, batches: Iterable[Batch]) -> Floats:
        return _stacked([self.core.vectors(*batch) for batch in batches], self._dim, np.float32)

    def scores(self, batches: Iterable[Batch]) -> Floats:
        parts = [self.core.scores(*batch) for batch in batches]
        return _stacked(parts, len(self.labels), np.float32)

    def probabilities(self, batches: Iterable[Batch], among: list[int] | None) -> Doubles:
        parts = [self.core.probabilities(*batch, among, None) for batch in batches]
        chances = _stacked(parts, len(among or self.labels), np.float64)
        np.minimum(chances, 1, out=chances)
        return chances

    def predictions(
        self, batches: Iterable[Batch], among: list[int] | None, k: int, threshold: float
    ) -> Predictions:
        found = Predictions()
        for texts, workers in batches:
            found += self.core.predictions(
                texts, workers, among, k, threshold, self.labels, _new_prediction
            )
        return found


def _are_strings(values: Packed) -> bool:
    return values.is_scalar and values.kinds.max(initial=0) <= Kind.TEXT


def _stacked(parts: list[NDArray[Any]], width: int, dtype: type[np.generic]) -> NDArray[Any]:
    whole = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])
    return whole.reshape(-1, width)


def _in_place(arrays: ClassifierArrays) -> tuple[NDArray[np.uint8], Floats | None]:
    """The input rows and their scales, with no copy of those that may be mapped."""
    inputs = arrays.inputs
    if isinstance(inputs, Int8Matrix) and inputs.basis is None:
        return inputs.codes.ravel().view(np.uint8), inputs.scales
    rows = inputs if isinstance(inputs, np.ndarray) else arrays.dense_inputs
    return rows.ravel().view(np.uint8), None


def _calibration(arrays: ClassifierArrays) -> Calibration | None:
    if arrays.calibration is None:
        return None
    is_exclusive = not arrays.options.get("multi_label")
    return Calibration(arrays.calibration, is_exclusive, arrays.features.rule.max_n > 0)


def _link(arrays: ClassifierArrays) -> str:
    """The name of a variant of `Link`, in `src/classifier/link.rs`."""
    match arrays.options["loss"]:
        case "hinge":
            return "own_margins" if arrays.options.get("multi_label") else "margins"
        case "softmax" | "hierarchical":
            return "softmax"
    return "tabled_sigmoid" if arrays.from_fasttext else "sigmoid"
