"""The classifier that users hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._embeddings import Embeddings
from .._io.atomic import AnyPath
from .._utils.arrays import Doubles, Floats, Rows
from .._utils.resources import Resources
from .._utils.validation import check_choice, check_count, check_number
from .._utils.warning import warn
from ..corpus import Column, Format, Reading
from . import fasttext_files, native
from .examples import LabeledTexts, Labeling, labeled_batches
from .labels import with_known_labels
from .predictor import Tokenize
from .quantization import quantized
from .results import ClassifierEvaluation, Predictions, score
from .slimming import slimmed
from .text_model import TextModel, checked_tokenize
from .texts import PREFIX
from .word_vectors import word_arrays


class Classifier(TextModel):
    """Gives texts their labels. It comes from `train_classifier` or `Classifier.load`.

    `texts` are strings or lists of tokens, in any iterable or column; or the `pathlib.Path` of a
    file with a text on each line; or records, with `field`. They are split as the training texts
    were.
    """

    @classmethod
    def load(
        cls, path: AnyPath, *, mmap: bool = True, tokenize: Tokenize | None = None
    ) -> Classifier:
        """Open a saved classifier, or a supervised `.bin` or `.ftz` file of fastText's.

        With `mmap`, the rows stay in the file, and all processes that load it share them.
        No file holds a function: pass `tokenize` again if the classifier was trained with one.
        """
        is_ours = native.is_native(path)
        arrays = native.read(path, mmap) if is_ours else fasttext_files.read(Path(path), mmap)
        return cls(arrays, checked_tokenize(tokenize, arrays, path))

    def save(self, path: AnyPath) -> None:
        """Write the native file, atomically."""
        fasttext_files.check_name(path, is_quantized=False, is_exported=False)
        native.write(path, self._arrays)

    def export(self, path: AnyPath) -> None:
        """Write a file that fastText reads: a `.bin`, or after `quantize`, a `.ftz`.

        The classifier must come from fastText, or from training with `preset="fasttext"`.
        """
        fasttext_files.write(Path(path), self._arrays)

    def slim(self) -> Classifier:
        """The smallest classifier that gives the same predictions.

        With fewer labels than `dim`, its two matrices are multiplied together, so that a feature
        takes one number for each label. Its `vectors` are then its scores.
        """
        return Classifier(slimmed(self._arrays), self._tokenize)

    def quantize(
        self,
        bytes_per_row: int | None = None,
        *,
        max_features: int | None = None,
        workers: int | None = None,
    ) -> Classifier:
        """A much smaller classifier, of the `max_features` words and n-grams that matter most,
        each product-quantised to `bytes_per_row`."""
        threads = Resources.resolve(workers).workers
        arrays = quantized(self._arrays, bytes_per_row, max_features, threads)
        return Classifier(arrays, self._tokenize)

    @property
    def labels(self) -> list[Any]:
        """Most frequent first, without a prefix. These are the columns of `probabilities`."""
        return list(self._arrays.labels)

    @property
    def label_counts(self) -> NDArray[np.int64]:
        """How many training texts had each label."""
        return self._arrays.label_counts.copy()

    @property
    def dim(self) -> int:
        return int(self._arrays.inputs.shape[1])

    @cached_property
    def words(self) -> Embeddings:
        """The word vectors that it learnt. Words lie close if they point to the same labels."""
        return Embeddings._from_arrays(word_arrays(self._arrays))

    def __repr__(self) -> str:
        arrays = self._arrays
        stored = f", {arrays.quantization}" if arrays.quantization else ""
        return (
            f"<Classifier: {len(arrays.labels):,} labels, {len(arrays.features):,} features, "
            f"dim {self.dim}, {arrays.options['loss']}{stored}>"
        )

    def predict(
        self,
        texts: Any,
        k: int | None = 1,
        threshold: float = 0.0,
        *,
        among: Iterable[Any] | None = None,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Predictions:
        """For each text, up to `k` pairs of a label and its probability, likeliest first.

        Labels less likely than `threshold` are left out, and `k=None` keeps all the others.
        With `among`, only those labels compete, and share the whole probability.
        `reading` is a file's `format`, `encoding` and `errors`.
        """
        predictor, (k, threshold) = self._predictor, self._checked(k, threshold)
        columns = None if among is None else predictor.columns(among)
        batches = predictor.batches(texts, field, workers, reading)
        return predictor.predictions(batches, columns, k, threshold)

    def probabilities(
        self,
        texts: Any,
        *,
        among: Iterable[Any] | None = None,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Doubles:
        """A row for each text and a column for each of `labels`, or of `among`. A row sums to 1,
        unless each label is judged by itself, as under one-vs-all and negative sampling."""
        predictor = self._predictor
        columns = None if among is None else predictor.columns(among)
        return predictor.probabilities(predictor.batches(texts, field, workers, reading), columns)

    def scores(
        self,
        texts: Any,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Floats:
        """A row for each text and a column for each of `labels`, before they are squashed into
        probabilities. Under the hierarchical loss, they are the probabilities' logarithms."""
        return self._predictor.scores(self._predictor.batches(texts, field, workers, reading))

    def vectors(
        self,
        texts: Any,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Floats:
        """Each text's hidden vector, from which its labels are predicted."""
        return self._predictor.vectors(self._predictor.batches(texts, field, workers, reading))

    def evaluate(
        self,
        source: Any,
        labels: Any = None,
        *,
        k: int | None = 1,
        threshold: float = 0.0,
        field: str | int | None = None,
        label: str | int | None = None,
        label_prefix: str | None = None,
        label_separator: str | None = None,
        unlabeled: Literal["error", "skip", "keep"] = "error",
        check_labels: bool = True,
        unseen: Literal["warn", "error", "skip"] = "warn",
        format: Format | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        workers: int | None = None,
    ) -> ClassifierEvaluation:
        """Precision, recall and F1 of `predict(texts, k, threshold)`, in all and for each label.

        The examples are given as to `train_classifier`. A label that training never saw counts as
        missed, with a warning; `unseen="skip"` leaves it out, as fastText does.
        """
        options, resources = self._arrays.options, Resources.resolve(workers, progress=False)
        prefix = label_prefix or options.get("label_prefix") or PREFIX
        separator = label_separator or options.get("label_separator")
        labeling = Labeling(label, prefix, separator, unlabeled, check_labels, set(self.labels))
        reading = Reading(field=field, format=format, encoding=encoding, errors=errors)
        batches = labeled_batches(source, labels, labeling, reading, resources)
        if check_choice("unseen", unseen, ("warn", "error", "skip")) != "warn":
            batches = with_known_labels(batches, self._arrays.labels, unseen == "error")
        result = self._evaluate(batches, k, threshold, resources.workers)
        if result.unseen:
            shown = ", ".join(map(repr, result.unseen[:5])) + ", ..." * (len(result.unseen) > 5)
            if not any(each.support for each in result.labels[: len(self._arrays.labels)]):
                raise ValueError(
                    f"the classifier has none of these texts' labels ({shown}); its own are such "
                    f"as {', '.join(map(repr, self._arrays.labels[:5]))}"
                )
            warn(f"labels unseen in training ({len(result.unseen):,}) count as missed: {shown}")
        return result

    def _evaluate(
        self, batches: Iterable[LabeledTexts], k: int | None, threshold: float, workers: int
    ) -> ClassifierEvaluation:
        most, threshold = self._checked(k, threshold)

        def ranked() -> Iterator[tuple[Rows, Doubles, list[list[Any]]]]:
            for batch in batches:
                texts = self._predictor.batch(Column(batch.texts, batch.where), workers)
                columns, chances, _ = self._predictor.core.likeliest(*texts, None, most, 0.0)
                shape = len(batch.labels), most
                yield columns.astype(np.int64).reshape(shape), chances.reshape(shape), batch.labels

        return score(self._arrays.labels, ranked(), threshold)

    def _checked(self, k: int | None, threshold: float) -> tuple[int, float]:
        labels = len(self._arrays.labels)
        if type(k) is not int or k < 1:
            is_all = k is None or (isinstance(k, int | np.integer) and k == -1)
            k = labels if is_all else check_count("k", k)
        if type(threshold) is not float or not 0 <= threshold <= 1:
            threshold = check_number("threshold", threshold, 0, 1)
        return min(k, labels), threshold
