"""The model that users hold: its contents, lookups and files. Its searches are `QueryMethods`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _formats as formats
from ._formats import native
from ._formats.key_files import Words as KeySource
from ._io.open_files import PathOrFile
from ._model import construction, retirement
from ._model.arrays import StoredArrays
from ._model.quantization import decoded, quantized
from ._model.report import Report
from ._model.states import GloveState, SvdState
from ._model.summation import exported
from ._quantization.matrix import QuantizedMatrix
from ._query import encoding
from ._query.encoding import Sentences, Unknown, Weighting
from ._query.filters import Among, Missing, choose
from ._query.index import VectorIndex, Word, Words, as_list, is_word
from ._query.methods import QueryMethods
from ._utils.arrays import Floats, Rows, read_only
from ._utils.resources import count_workers
from ._utils.validation import check_choice
from .corpus import Phrases

ExportFormat = Literal[
    "word2vec", "word2vec-binary", "glove", "fasttext", "projector", "csv", "tsv", "parquet", "npy"
]
_Default = TypeVar("_Default")


class Embeddings(QueryMethods):
    """Words and their vectors. A model never changes, so threads may share it.

    `Embeddings(words, vectors)` wraps vectors made elsewhere. `words` is a list of strings or of
    integers, or a {word: row} mapping. `copy=False` shares a C-contiguous float32 matrix, and
    searches then see any change that is made to it.
    """

    def __init__(
        self,
        words: Iterable[Word] | Mapping[Any, int],
        vectors: ArrayLike,
        copy: bool = True,
        *,
        counts: ArrayLike | None = None,
    ) -> None:
        arrays = construction.from_vectors(words, vectors, counts, copy)
        self._hold(arrays)
        self._index.is_lent = not copy and np.may_share_memory(arrays.vectors, vectors)

    @classmethod
    def _from_arrays(cls, arrays: StoredArrays) -> Embeddings:
        """Take over arrays that nothing else will write, without checking or copying them."""
        model = cls.__new__(cls)
        model._hold(arrays)
        return model

    def _hold(self, arrays: StoredArrays) -> None:
        self._arrays = construction.as_read_only(arrays)
        self._index = VectorIndex(self._arrays)
        self._words: list[Any] | None = None
        self._decoded: Floats | None = None

    def __getstate__(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        return native.to_tensors(self._arrays)

    def __setstate__(self, state: Any) -> None:
        self._hold(native.from_tensors(*state))

    def __copy__(self) -> Embeddings:
        return self

    def __repr__(self) -> str:
        keys = "words" if self._arrays.vocabulary.is_text else "integer keys"
        facts = [f"{len(self):,} {keys}", f"dim {self.dim}"]
        if method := self._arrays.options.get("method"):
            facts.append(str(method))
        if loss := self._arrays.options.get("loss"):
            facts.append(f"{' + '.join(map(str, as_list(loss)))} loss")
        if ngrams := self._arrays.subwords:
            facts.append(f"subwords {ngrams.min_n} to {ngrams.max_n}")
        if self.quantization:
            facts.append(self.quantization)
        return f"<Embeddings: {', '.join(facts)}>"

    # What the model holds

    @property
    def words(self) -> list[Any]:
        """The keys by row: in a trained model, most frequent first."""
        if self._words is None:
            self._words = construction.ReadOnlyList(self._arrays.vocabulary)
        return self._words

    @property
    def counts(self) -> NDArray[np.int64] | None:
        """How often each word occurred in the corpus, if that is known."""
        return self._arrays.vocabulary.counts

    @property
    def pending(self) -> dict[Any, int]:
        """The words that updates have seen too rarely so far to join, with their counts."""
        words = self._arrays.pending_or_empty().words
        return {} if words.counts is None else dict(zip(words, words.counts.tolist(), strict=True))

    @property
    def dim(self) -> int:
        return self._index.dim

    @property
    def vectors(self) -> Floats:
        """float32 (V, dim), read-only. Row `index(word)` is `model[word]`.

        A quantised model decodes them all on first use, and keeps them. No search needs that.
        """
        self._index.is_lent = not self._index.matrix.is_quantized
        return self._vectors

    @property
    def _vectors(self) -> Floats:
        """The same for our own code, which never writes them, so searches may keep their norms."""
        if not isinstance(vectors := self._arrays.vectors, QuantizedMatrix):
            return vectors
        if self._decoded is None:
            self._decoded = read_only(vectors, np.float32)
        return self._decoded

    @property
    def quantization(self) -> str | None:
        """How `quantize` stored the vectors, such as "int8". None for float32."""
        vectors = self._arrays.vectors
        return vectors.kind if isinstance(vectors, QuantizedMatrix) else None

    @property
    def input_vectors(self) -> Floats:
        """What training multiplies by `context_vectors`: `vectors`, unless `combine="sum"`."""
        if self._arrays.word2vec.centres is None:
            return self.vectors
        return read_only(self._index.inputs().matrix.rows(slice(None)), np.float32)

    @property
    def context_vectors(self) -> Floats | None:
        """The output rows, or None where a model has none per word."""
        return self._arrays.context_vectors

    @property
    def biases(self) -> Floats | None:
        """GloVe, (V, 2): each word's bias as a word and as a context."""
        state = self._arrays.state(GloveState)
        return state.biases if state else None

    @property
    def singular_values(self) -> Floats | None:
        """SVD: one for each dimension, largest first."""
        state = self._arrays.state(SvdState)
        return state.singular_values if state else None

    @property
    def singular_share(self) -> Floats | None:
        """SVD: the cumulative share of the PPMI matrix's squared norm, by dimension."""
        state = self._arrays.state(SvdState)
        return state.singular_share if state else None

    @property
    def phrases(self) -> Phrases | None:
        """The phrase table that the corpus was read with."""
        return self._arrays.phrases

    @property
    def options(self) -> dict[str, Any]:
        """A copy of the resolved training options. Empty for bare vectors."""
        return deepcopy(self._arrays.options)

    @property
    def report(self) -> Report | None:
        """What happened in training. None for bare vectors."""
        return self._arrays.report

    # Lookup

    def __len__(self) -> int:
        return len(self._arrays.vocabulary)

    def __iter__(self) -> Iterator[Any]:
        yield from self._arrays.vocabulary

    def __reversed__(self) -> Iterator[Any]:
        yield from reversed(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._index.vocabulary

    def index(self, word: Word) -> int:
        """The word's row."""
        return self._index.vocabulary.index(word)

    def count(self, word: Word) -> int:
        """How often the word occurred in the corpus."""
        row = self.index(word)
        if self.counts is None:
            raise ValueError(
                "this model has no counts, since its file or matrix came without them; "
                "model.index(word) is a word's rank if the rows are in order of frequency"
            )
        return int(self.counts[row])

    def __getitem__(self, words: Words) -> Floats:
        """A fresh vector for a word, or a matrix for several. An integer is a key, not a row."""
        if is_word(words) or isinstance(words, bytes) or not isinstance(words, Iterable):
            return self._index.lookup(words).copy()
        return self._index.lookup_all(as_list(words))[0]

    @overload
    def get(self, word: Word) -> Floats | None: ...
    @overload
    def get(self, word: Word, default: _Default) -> Floats | _Default: ...
    def get(self, word: Word, default: object = None) -> object:
        """`model[word]`, or `default` where that would raise KeyError."""
        if (row := self._index.vocabulary.find(word)) >= 0:
            return self._index.matrix.rows(row).copy()
        return default if (vector := self._index.compose(word)) is None else vector

    def subwords(self, word: str) -> list[str]:
        """The character n-grams of `<word>`. A model without subwords has none."""
        if not isinstance(word, str):
            raise TypeError(f"only a string has n-grams, not {word!r}")
        ngrams, word = self._arrays.subwords, self._index.vocabulary.as_read(word)
        return [ngram for ngram, _ in ngrams.ngrams(word)] if ngrams else []

    def compose(
        self, features: Iterable[Any] | Mapping[Any, Any], *, missing: Missing = "skip"
    ) -> Floats:
        """A vector for a new item, from its features; or a matrix, for a list or mapping of such.

        A feature that no trained item has is passed over, unless `missing="error"`.
        """
        check_choice("missing", missing, ("error", "skip"))
        if self._arrays.features is None:
            raise ValueError("this model has no features; train it with features={item: [...]}")
        return self._arrays.features.compose(features, missing)

    # Inputs for other models

    def encode(
        self,
        sentences: Sentences,
        unknown: Unknown | int = "error",
        *,
        field: str | int | None = None,
        **reading: Any,
    ) -> list[Rows]:
        """The row ids of each text of any source, tokenised as the corpus was.

        A word outside the vocabulary is an "error", is left out ("skip"), or gets the id given.
        """
        return encoding.encode(self._index, sentences, unknown, field=field, **reading)

    def mean_vectors(
        self,
        sentences: Sentences,
        *,
        normalize: bool = False,
        unknown: Unknown = "skip",
        weighting: Weighting = "equal",
        field: str | int | None = None,
        **reading: Any,
    ) -> Floats:
        """A row for each sentence: the mean of its words' vectors. One with no known word gets
        zeros, with a warning.

        `normalize` scales each word's vector to length 1 first. `weighting="sif"` multiplies it by
        0.001 / (0.001 + p), where p is the word's share of the corpus.
        """
        return encoding.mean_vectors(
            self._index,
            sentences,
            normalize,
            unknown,
            weighting,
            field=field,
            **reading,
        )

    def matrix_for(
        self, vocabulary: Iterable[Word] | Mapping[Any, int]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The table for another's list of words or {word: id} mapping, and which rows were found.

        The other rows are zeros. `found.mean()` is the coverage.
        """
        return encoding.matrix_for(self._index, vocabulary)

    def unit_vectors(self) -> Floats:
        """A fresh, writable copy of `vectors`, each scaled to length 1. Zeros stay zeros."""
        return encoding.unit_vectors(self._index)

    def to_pandas(self) -> Any:
        """A copy of `vectors` as a `pandas.DataFrame`, indexed by word."""
        return encoding.to_pandas(self._index)

    # Files and other libraries

    def slim(self, words: Among = None, *, subwords: bool = True) -> Embeddings:
        """A model for serving, without the training state.

        It keeps the given words, or that many of the most frequent, in their present order.
        `subwords=False` drops the n-grams too.
        """
        count, rows = choose(self._index.vocabulary, words, "words")
        if rows is not None and not count:
            raise ValueError("words is a mask that keeps no row")
        rows = np.arange(count) if rows is None else rows
        return self._from_arrays(construction.for_serving(self._arrays, rows, subwords))

    def quantize(
        self,
        bytes_per_row: int | None = None,
        *,
        bytes_per_ngram: int | None = None,
        workers: int | None = None,
    ) -> Embeddings:
        """A `slim` model whose vectors and n-grams are int8, and are searched and saved that way.

        `bytes_per_row`, from 2 to dim + 1, makes it smaller still, by product quantisation.
        An n-gram then gets half as many bytes as a word, unless `bytes_per_ngram` says otherwise.
        """
        small = quantized(self._arrays, bytes_per_row, bytes_per_ngram, count_workers(workers))
        return self._from_arrays(small)

    def retire(
        self, words: Iterable[Word], *, missing: Literal["error", "skip"] = "error"
    ) -> Embeddings:
        """A model without these words, which keeps its training state and so can be updated.

        A word that the model lacks is an "error", or is passed over ("skip").
        """
        return self._from_arrays(
            retirement.without(self._arrays, self._index.vocabulary, words, missing)
        )

    def save(self, path: PathOrFile, *, dtype: DTypeLike = "float32") -> None:
        """Write the native file, to a path atomically or to an open binary file.

        "float16" halves it, and is widened on loading.
        """
        native.write(path, self._arrays, dtype)

    def export(
        self,
        path: PathOrFile,
        format: ExportFormat | None = None,
        *,
        replace_spaces: str | None = None,
    ) -> None:
        """Write the vectors for another tool, to a path or an open binary file.

        Without `format`, the name decides: .csv, .tsv, .parquet, .npy, .safetensors, .bin for
        word2vec's binary format, and otherwise its text. `replace_spaces="_"` writes "New York" as
        "New_York".
        """
        formats.write(path, self._arrays, format, replace_spaces)

    def to_gensim(self) -> Any:
        """A copy as gensim's KeyedVectors."""
        from ._formats.gensim_objects import to_gensim

        return to_gensim(exported(decoded(self._arrays)))

    @classmethod
    def from_gensim(cls, model: Any) -> Embeddings:
        """A copy of gensim's KeyedVectors, Word2Vec or FastText, with a model's settings."""
        from ._formats.gensim_objects import from_gensim

        return cls._from_arrays(from_gensim(model))


def require_model(model: object, name: str = "model") -> None:
    if not isinstance(model, Embeddings):
        raise TypeError(
            f"{name} must be an Embeddings, not {type(model).__name__}; make one with "
            "wv.load(path), wv.Embeddings(words, vectors) or wv.Embeddings.from_gensim(keyed)"
        )


def load(
    path: PathOrFile,
    mmap: bool = True,
    *,
    format: str | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    errors: str = "strict",
    words: KeySource | None = None,
    keys: type[int] | type[str] | None = None,
    member: str | None = None,
    header: bool | None = None,
) -> Embeddings:
    """Open a model or a file of vectors, which is recognised by its content.

    `path` may also be a projector's folder or an open binary file. `limit` keeps only the first
    rows. `words`, a file or a list, labels a matrix without keys. `keys=int` makes the keys
    integers. `member` picks a file in a zip archive, and `header` says whether a table has one.
    """
    return Embeddings._from_arrays(formats.read(**locals()))
