"""The model of the `fasttext` package. Programs name this module, and its private class."""

import math
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ... import Classifier, ClassifierEvaluation, Embeddings, load
from .._internals import fasttext_tables, is_supervised, retrained
from .._types import AnyPath, Array

EOS, BOW, EOW = "</s>", "<", ">"
PREFIX = "__label__"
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
_TOKEN = re.compile(r"[^ \t\n\v\f\r\0]+|\n")


def eprint(*args: Any, **how: Any) -> None:
    """Programs replace this to silence fastText. Nothing here calls it."""
    print(*args, file=sys.stderr, **how)


def tokenize(text: str) -> list[str]:
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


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
        for cached in ("words", "labels", "_tables"):
            vars(self).pop(cached, None)
        vars(self).update(
            {name: options[ours] for name, ours in OPTIONS.items() if ours in options}
        )
        lengths: list[int] = options.get("subwords") or [0, 0]
        self.minn, self.maxn = lengths
        self.loss = next((name for name in LOSSES if LOSSES[name] == options.get("loss")), "hs")
        self._prefix = options.get("label_prefix") or ""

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
        return self.labels.index(label) if label in self.labels else -1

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

    def get_word_vector(self, word: str) -> Array:
        if isinstance(self.native, Embeddings) and word in self.native:
            return np.array(self.native[word])
        rows = self._tables.input_rows(self.get_subwords(word)[1])
        return np.asarray(rows.sum(axis=0) / max(1, len(rows)), np.float32)

    def get_sentence_vector(self, text: str) -> Array:
        if isinstance(self.native, Classifier):
            with _quiet_for([text]):
                return np.asarray(self.native.vectors([_line(text)])[0])
        vectors = [self.get_word_vector(word) for word in tokenize(_line(text))]
        units = [vector / norm for vector in vectors if (norm := np.linalg.norm(vector))]
        return np.asarray(sum(units, np.zeros(self.native.dim)) / max(1, len(units)), np.float32)

    def get_line(self, text: Any, on_unicode_error: str = "strict") -> Any:
        if isinstance(text, list):
            lines = [self.get_line(line) for line in text]
            return [line[0] for line in lines], [line[1] for line in lines]
        tokens, prefix = tokenize(_line(text) + "\n"), self._prefix or PREFIX
        words = [token for token in tokens if not token.startswith(prefix)]
        return words, [
            token for token in tokens if token.startswith(prefix) and token in self.labels
        ]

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
        texts = [_line(each) for each in (text if isinstance(text, list) else [text])]
        with _quiet_for(texts):
            found = self._classifier.predict(texts, k, max(threshold, 0))
        labels = [[f"{self._prefix}{label}" for label, _ in own] for own in found]
        if not isinstance(text, list):
            return tuple(labels[0]), np.array([chance for _, chance in found[0]])
        return labels, [np.array([chance for _, chance in own], np.float32) for own in found]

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
        with ignoring_empty_texts():
            return self._classifier.evaluate(
                Path(path),
                k=k,
                threshold=max(threshold, 0),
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
            with ignoring_empty_texts():
                native = retrained(
                    native,
                    Path(input),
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


def _line(text: str) -> str:
    if "\n" in text:
        raise ValueError("predict processes one line at a time (remove '\\n')")
    return text.replace("\0", " ")


def _quiet_for(texts: list[str]) -> Any:
    """Changing the warning filters is slow, and not safe among threads, so it is done seldom."""
    return nullcontext() if all(map(str.strip, texts)) else ignoring_empty_texts()


@contextmanager
def ignoring_empty_texts() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is empty")
        yield
