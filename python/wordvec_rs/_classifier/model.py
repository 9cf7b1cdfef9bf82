"""The classifier that users hold."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._embeddings import Embeddings
from .._io.atomic import AnyPath
from .._model.report import Report
from .._utils.arrays import Floats, Rows, blocks
from .._utils.resources import Resources
from .._utils.validation import check_choice, check_count, check_number
from .._utils.warning import warn
from ..corpus import Column, Corpus, Format, Reading
from . import fasttext_files, native
from .arrays import ClassifierArrays
from .examples import LabeledTexts, Labeling, labeled_batches
from .features import encoded
from .labels import with_known_labels
from .probabilities import likeliest, probabilities
from .quantization import quantized
from .results import ClassifierEvaluation, Prediction, Predictions, score
from .texts import PREFIX, blank_texts, text_batches, without_labels
from .word_vectors import word_arrays

Tokenizer = Callable[[str], Iterable[Any]]

_FEW_TEXTS = 64
_CACHED_SHARE = 32
"""Probabilities are found in blocks this much smaller than usual, which stay in the cache."""
_new_prediction: Callable[[Any], Prediction] = partial(tuple.__new__, Prediction)


class Classifier:
    """Gives texts their labels. It comes from `train_classifier` or `Classifier.load`.

    `texts` are strings or lists of tokens, in any iterable or column; or the `pathlib.Path` of a
    file with a text on each line; or records, with `field`. They are split as the training texts
    were.
    """

    def __init__(self, arrays: ClassifierArrays, tokenize: Tokenizer | None = None) -> None:
        if not isinstance(arrays, ClassifierArrays):
            raise TypeError("a Classifier comes from wv.train_classifier or wv.Classifier.load")
        self._arrays, self._tokenize = arrays, tokenize

    @classmethod
    def load(
        cls, path: AnyPath, *, mmap: bool = True, tokenize: Tokenizer | None = None
    ) -> Classifier:
        """Open a saved classifier, or a supervised `.bin` or `.ftz` file of fastText's.

        No file holds a function: pass `tokenize` again if the classifier was trained with one.
        """
        is_ours = native.is_native(path)
        arrays = native.read(path, mmap) if is_ours else fasttext_files.read(Path(path))
        if tokenize is not None and arrays.options["tokenize"] != "custom":
            raise ValueError(f"{path} was not trained with a function; leave out tokenize=")
        return cls(arrays, tokenize)

    def save(self, path: AnyPath) -> None:
        """Write the native file, atomically."""
        fasttext_files.check_name(path, is_quantized=False, is_exported=False)
        native.write(path, self._arrays)

    def export(self, path: AnyPath) -> None:
        """Write a file that fastText reads: a `.bin`, or after `quantize`, a `.ftz`.

        The classifier must come from fastText, or from training with `preset="fasttext"`.
        """
        fasttext_files.write(Path(path), self._arrays)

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

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was trained with, including those chosen from the data."""
        return copy.deepcopy(self._arrays.options)

    @property
    def report(self) -> Report | None:
        return self._arrays.report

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

    def __getstate__(self) -> tuple[Any, ...]:
        return *native.to_tensors(self._arrays), self._tokenize

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._arrays, self._tokenize = native.from_tensors(*state[:2]), state[2]

    def predict(
        self,
        texts: Any,
        k: int | None = 1,
        threshold: float = 0.0,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Predictions:
        """For each text, up to `k` pairs of a label and its probability, likeliest first.

        Labels less likely than `threshold` are left out, and `k=None` keeps all the others.
        `reading` is a file's `format`, `encoding` and `errors`.
        """
        k, threshold = self._checked(k, threshold)
        names, found = np.array(self._arrays.labels, object), Predictions()
        for hidden in self._in_blocks(self._hidden_of(texts, field, workers, reading)):
            columns, chances = likeliest(self._arrays, hidden, k)
            kept = chances >= threshold
            pairs = zip(names[columns[kept]].tolist(), chances[kept].tolist(), strict=True)
            flat, ends = list(map(_new_prediction, pairs)), kept.sum(axis=1).cumsum().tolist()
            found.extend(map(flat.__getitem__, map(slice, [0, *ends], ends)))
        return found

    def probabilities(
        self,
        texts: Any,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Floats:
        """A row for each text and a column for each of `labels`. A row sums to 1, unless the loss
        judges each label by itself, as one-vs-all and negative sampling do."""
        batches = self._hidden_of(texts, field, workers, reading)
        parts = [probabilities(self._arrays, hidden) for hidden in self._in_blocks(batches)]
        return np.concatenate([np.empty((0, len(self._arrays.labels)), np.float32), *parts])

    def vectors(
        self,
        texts: Any,
        *,
        field: str | int | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> Floats:
        """Each text's hidden vector, from which its labels are predicted."""
        batches = self._hidden_of(texts, field, workers, reading)
        return np.concatenate([np.empty((0, self.dim), np.float32), *batches])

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

        def ranked() -> Iterator[tuple[Rows, Floats, list[list[Any]]]]:
            for batch in batches:
                hidden, done = self._hidden(Column(batch.texts, batch.where), workers), 0
                for block in self._in_blocks([hidden]):
                    columns, chances = likeliest(self._arrays, block, most)
                    yield columns, chances, batch.labels[done : (done := done + len(columns))]

        return score(self._arrays.labels, ranked(), threshold)

    def _checked(self, k: int | None, threshold: float) -> tuple[int, float]:
        is_all = k is None or (isinstance(k, int) and k == -1)
        most = len(self._arrays.labels) if is_all else check_count("k", k)
        return most, check_number("threshold", threshold, 0, 1)

    def _hidden_of(
        self, texts: Any, field: str | int | None, workers: int | None, reading: dict[str, Any]
    ) -> Iterator[Floats]:
        for name in reading.keys() - {"format", "encoding", "errors"}:
            raise TypeError(f"unknown option {name!r}; texts are split as in training")
        if isinstance(texts, str) and field is None:
            raise TypeError(
                "expected a list of texts, not one string; pass [text], or for the lines of a "
                "file, pathlib.Path(name)"
            )
        if workers is None and isinstance(texts, list) and len(texts) <= _FEW_TEXTS:
            workers = 1  # counting the CPUs would take longer than the work
        resources, done, first_empty = Resources.resolve(workers, progress=False), 0, ""
        for column in text_batches(texts, Reading(field=field, **reading), resources):
            if blank := blank_texts(column.to_list()):
                done, first_empty = done + len(blank), first_empty or column.where(blank[0])
            yield self._hidden(column, resources.workers)
        if done:
            warn(f"{first_empty} is empty ({done:,} in all), so its labels are only a guess")

    @cached_property
    def _reading(self) -> Reading:
        return Reading.of(self._arrays.options, tokenize=self._tokenize)

    def _hidden(self, column: Column, workers: int) -> Floats:
        arrays, options = self._arrays, self._arrays.options
        prefix, texts = options.get("label_prefix") or PREFIX, column.to_list()
        featurizer, inputs = arrays.features.featurizer, arrays.dense_inputs
        is_plain = options["tokenize"] != "custom" and not options.get("stop_words")
        if is_plain and set(map(type, texts)) <= {str}:
            tokenizer = self._reading.tokenizer
            hidden = featurizer.embed_texts(texts, tokenizer, prefix, inputs, workers)
        else:
            resources = Resources.resolve(workers, progress=False)
            column = Column(without_labels(texts, prefix), column.where)
            corpus = Corpus.read_new([column], self._reading, resources)
            hidden = featurizer.embed_encoded(encoded(corpus), inputs, workers)
        if not np.isfinite(hidden).all():
            raise ValueError("the classifier is corrupt: its input rows are not all finite")
        return hidden.reshape(-1, self.dim)

    def _in_blocks(self, batches: Iterable[Floats]) -> Iterator[Floats]:
        width = _CACHED_SHARE * len(self._arrays.labels)
        return (hidden[run] for hidden in batches for run in blocks(len(hidden), width))
