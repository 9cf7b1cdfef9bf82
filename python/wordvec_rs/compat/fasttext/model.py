"""The model of the `fasttext` package."""

import math
import operator
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import Classifier, ClassifierEvaluation, Embeddings, load
from .._internals import (
    FASTTEXT_FLOOR,
    fasttext_tables,
    is_supervised,
    retrained,
    usable_cpus,
    with_matrices,
)
from .._types import AnyPath, Array
from .lines import EOS, PREFIX, one_line, plain_lines, tokenize

LOSSES = {"softmax": "softmax", "hs": "hierarchical", "ova": "one-vs-all", "ns": "negative"}
OPTIONS = {
    "lr": "learning_rate",
    "dim": "dim",
    "ws": "window",
    "epoch": "epochs",
    "minCount": "min_count",
    "minCountLabel": "min_label_count",
    "neg": "negative",
    "wordNgrams": "word_ngrams",
    "bucket": "buckets",
    "t": "sample",
    "label": "label_prefix",
    "seed": "seed",
}
"""Our name for each of fastText's settings."""

_RETRAINING_RATE = 0.05
"""fastText's for a loaded model. A high rate of the first run would undo that run, or diverge:
a mean of fewer rows moves further in a step."""
_FEW_LINES = 64
"""Counting the CPUs would take longer than predicting so many."""
_CACHED = ("words", "labels", "_label_ids", "_tables", "_core")


def load_model(path: AnyPath) -> "_FastText":
    """Open a `.bin` or `.ftz` file."""
    return _FastText(path)


class _FastText:
    """`native` is the `wordvec_rs.Classifier` or `wordvec_rs.Embeddings` behind it."""

    def __init__(self, model_path: AnyPath | Classifier | Embeddings) -> None:
        if isinstance(model_path, Classifier | Embeddings):
            self._hold(model_path)
        elif not Path(model_path).exists():
            raise ValueError(f"{model_path} cannot be opened for loading!")
        elif is_supervised(Path(model_path)):
            self._hold(Classifier.load(model_path))
        else:
            self._hold(load(model_path, format="fasttext", errors="surrogateescape"))

    def _hold(self, native: Classifier | Embeddings) -> None:
        self.native, options = native, native.options
        for cached in _CACHED:
            vars(self).pop(cached, None)
        vars(self).update(
            {name: options[ours] for name, ours in OPTIONS.items() if ours in options}
        )
        lengths: list[int] = options.get("subwords") or [0, 0]
        self.minn, self.maxn = lengths
        self.loss = next((name for name in LOSSES if LOSSES[name] == options.get("loss")), "hs")
        self._prefix = options.get("label_prefix") or ""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    @property
    def f(self) -> "_Compiled":
        return _Compiled(self)

    @property
    def _classifier(self) -> Classifier:
        if not isinstance(self.native, Classifier):
            raise ValueError("Model needs to be supervised for prediction!")
        return self.native

    @property
    def _vectors(self) -> Embeddings:
        return self.native.words if isinstance(self.native, Classifier) else self.native

    @cached_property
    def _tables(self) -> Any:
        return fasttext_tables(self.native)

    @cached_property
    def _core(self) -> tuple[Any, tuple[str, ...]]:
        """What predicts, and the labels that it gives."""
        return self._classifier._predictor.core, tuple(self.labels)

    @cached_property
    def _label_ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def words(self) -> list[str]:
        return list(self._tables.words)

    @cached_property
    def labels(self) -> list[str]:
        if not isinstance(self.native, Classifier):
            return self.words
        return [f"{self._prefix}{label}" for label in self.native.labels]

    def __getitem__(self, word: str) -> Array:
        return self.get_word_vector(word)

    def __contains__(self, word: object) -> bool:
        return word in self._tables.words

    def is_quantized(self) -> bool:
        return bool(self._tables.is_quantized)

    def get_dimension(self) -> int:
        return self.native.dim

    def get_words(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        words, counts = list(self.words), self._tables.words.counts
        if not include_freq:
            return words
        return words, np.ones(len(words), np.int64) if counts is None else np.array(counts)

    def get_labels(self, include_freq: bool = False, on_unicode_error: str = "strict") -> Any:
        if not isinstance(self.native, Classifier):
            return self.get_words(include_freq)
        return (list(self.labels), self.native.label_counts) if include_freq else list(self.labels)

    def get_word_id(self, word: str) -> int:
        return int(self._tables.words.find(word))

    def get_label_id(self, label: str) -> int:
        return self._label_ids.get(label, -1)

    def get_subword_id(self, subword: str) -> int:
        """The row of the input matrix that an n-gram hashes to, before any pruning."""
        return int(self._tables.subword_id(subword))

    def get_subwords(self, word: str, on_unicode_error: str = "strict") -> tuple[list[str], Array]:
        found = self._tables.subwords(word)
        return [text for text, _ in found], np.array([row for _, row in found], np.int64)

    def get_input_vector(self, ind: int) -> Array:
        if not 0 <= ind < len(self._tables):
            raise IndexError(f"the input matrix has no row {ind}")
        return np.array(self._tables.input_rows(np.array([ind]))[0])

    def get_input_matrix(self) -> Array:
        if self.is_quantized():
            raise ValueError("Can't get quantized Matrix")
        return np.asarray(self._tables.input_rows(np.arange(len(self._tables))))

    def get_output_matrix(self) -> Array:
        if self.is_quantized():
            raise ValueError("Can't get quantized Matrix")
        return np.array(self._tables.outputs())

    def set_matrices(self, input_matrix: Array, output_matrix: Array) -> None:
        """Replace both matrices with copies of these, which may have another number of columns."""
        self._hold(with_matrices(self.native, input_matrix, output_matrix))

    def get_word_vector(self, word: str) -> Array:
        if isinstance(self.native, Embeddings) and word in self.native:
            return np.array(self.native[word])
        rows = self._tables.input_rows(self.get_subwords(word)[1])
        return np.asarray(rows.sum(axis=0) / max(1, len(rows)), np.float32)

    def get_sentence_vector(self, text: str) -> Array:
        if isinstance(self.native, Classifier):
            return np.asarray(self._core[0].vectors([one_line(text)], 1))
        vectors = [self.get_word_vector(word) for word in tokenize(one_line(text))]
        units = [vector / norm for vector in vectors if (norm := np.linalg.norm(vector))]
        return np.asarray(sum(units, np.zeros(self.native.dim)) / max(1, len(units)), np.float32)

    def get_line(self, text: Any, on_unicode_error: str = "strict") -> Any:
        if isinstance(text, list):
            lines = [self.get_line(line) for line in text]
            return [line[0] for line in lines], [line[1] for line in lines]
        tokens, prefix = tokenize(one_line(text) + "\n"), self._prefix or PREFIX
        tokens = tokens[: tokens.index(EOS) + 1]
        known = self._label_ids if isinstance(self.native, Classifier) else {}
        words = [token for token in tokens if token not in known and not token.startswith(prefix)]
        return words, [token for token in tokens if token in known]

    def get_nearest_neighbors(
        self, word: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        return self._nearest(self.get_word_vector(word), {word}, k)

    def get_analogies(
        self, wordA: str, wordB: str, wordC: str, k: int = 10, on_unicode_error: str = "strict"
    ) -> list[tuple[float, str]]:
        """The words nearest to A - B + C."""
        vectors = np.array([self.get_word_vector(word) for word in (wordA, wordB, wordC)])
        a, b, c = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-8)
        return self._nearest(a - b + c, {wordA, wordB, wordC}, k)

    def _nearest(self, query: Array, banned: set[str], k: int) -> list[tuple[float, str]]:
        if not query.any():
            return [(0.0, word) for word in self.words[: k + 1] if word not in banned][:k]
        found = self._vectors.most_similar(query, k=k + len(banned))
        return [(score, word) for word, score in found if word not in banned][:k]

    def predict(
        self, text: Any, k: int = 1, threshold: float = 0.0, on_unicode_error: str = "strict"
    ) -> Any:
        """The labels and their probabilities; for a list of texts, a list of each."""
        core, names = self._core
        if type(k) is not int or not 0 < k <= len(names):
            k = _most(k, len(names))
        if not isinstance(text, list):
            return core.predict_line(one_line(text), True, k, threshold, names)
        lines, least = list(map(one_line, text)), threshold + FASTTEXT_FLOOR
        workers = usable_cpus() if len(lines) > _FEW_LINES else 1
        found, chances, counts = core.likeliest(lines, workers, None, k, least)
        labels = list(map(names.__getitem__, found.tolist()))
        chances = np.minimum(chances, 1, dtype=np.float32)
        runs = [slice(*bounds) for bounds in pairwise([0, *accumulate(counts.tolist())])]
        return list(map(labels.__getitem__, runs)), list(map(chances.__getitem__, runs))

    def test(self, path: AnyPath, k: int = 1, threshold: float = 0.0) -> tuple[int, float, float]:
        """The number of examples, the precision and the recall."""
        result = self._evaluate(path, k, threshold)
        is_made = any(each.predicted for each in result.labels)
        return result.examples, result.precision if is_made else math.nan, result.recall

    def test_label(
        self, path: AnyPath, k: int = 1, threshold: float = 0.0
    ) -> dict[str, dict[str, float]]:
        names = ("precision", "recall", "f1score")
        return {
            name: {
                key: math.nan if x is None else x for key, x in zip(names, each[1:4], strict=True)
            }
            for name, each in zip(
                self.labels, self._evaluate(path, k, threshold).labels, strict=True
            )
        }

    def _evaluate(self, path: AnyPath, k: int, threshold: float) -> ClassifierEvaluation:
        if not Path(path).exists():
            raise ValueError("Test file cannot be opened!")
        classifier = self._classifier
        with plain_lines(path, () if self._prefix else self.labels) as lines:
            return classifier.evaluate(
                lines,
                k=_most(k, len(self.labels)),
                threshold=min(1, max(threshold + FASTTEXT_FLOOR, 0)),
                unseen="skip",
                unlabeled="skip",
                check_labels=False,
                format="text",
                errors="surrogateescape",
            )

    def quantize(
        self,
        input: AnyPath | None = None,
        qout: bool = False,
        cutoff: int = 0,
        retrain: bool = False,
        epoch: int | None = None,
        lr: float | None = None,
        thread: int | None = None,
        verbose: int | None = None,
        dsub: int = 2,
        qnorm: bool = False,
    ) -> None:
        """In place. With `retrain`, the rows that `cutoff` keeps are first trained on `input`."""
        if not isinstance(self.native, Classifier):
            raise ValueError("For now we only support quantization of supervised models")
        if retrain and not input:
            raise ValueError("Need input file path if retraining")
        native, workers = self.native, thread or None
        if input and retrain and 0 < cutoff < len(self._tables):
            settings = vars(self)
            verbose = settings.get("verbose", 2) if verbose is None else verbose
            with plain_lines(input, () if self._prefix else self.labels) as lines:
                native = retrained(
                    native,
                    lines,
                    cutoff,
                    epochs=epoch or settings["epoch"],
                    learning_rate=lr or _RETRAINING_RATE,
                    workers=workers or settings.get("thread") or None,
                    progress=None if verbose > 1 else False,
                )
        size, most = 1 + math.ceil(native.dim / dsub), cutoff or len(self._tables)
        self._hold(native.quantize(size, max_features=most, workers=workers))

    def save_model(self, path: AnyPath) -> None:
        """Write fastText's own format."""
        if isinstance(self.native, Classifier):
            self.native.export(path)
        else:
            self.native.export(path, "fasttext")


class _Compiled:
    """What programs call on `model.f`, the object of fastText's C++ extension."""

    def __init__(self, model: _FastText) -> None:
        self._model = model

    def predict(
        self, text: str, k: int, threshold: float, on_unicode_error: str
    ) -> list[tuple[float, str]]:
        """Of the first line. Only one that a line break ends has the end mark among its words."""
        (core, names), (line, line_break, _) = self._model._core, text.partition("\n")
        most = _most(k, len(names))
        labels, chances = core.predict_line(line, bool(line_break), most, threshold, names)
        return list(zip(chances.tolist(), labels, strict=True))

    def multilinePredict(
        self, lines: list[str], k: int, threshold: float, on_unicode_error: str
    ) -> tuple[list[list[str]], list[Array]]:
        found = [self.predict(line, k, threshold, on_unicode_error) for line in lines]
        chances = [np.array([chance for chance, _ in own], np.float32) for own in found]
        return [[label for _, label in own] for own in found], chances

    def getArgs(self) -> SimpleNamespace:
        settings = vars(self._model).items()
        return SimpleNamespace(**{n: v for n, v in settings if n[0] != "_" and np.isscalar(v)})

    def isQuant(self) -> bool:
        return self._model.is_quantized()


def _most(k: int, labels: int) -> int:
    if (k := operator.index(k)) < 1 and k != -1:
        raise ValueError("k needs to be 1 or higher!")
    return labels if k == -1 else min(k, labels)
