"""All that `compat` takes from private packages. The rest of it uses the public API.

gensim's objects own writable arrays, so `compat` works with the arrays behind `Embeddings.parts`,
and reads files without the read-only wrapper.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import Classifier, Corpus, Embeddings, Evaluation, Report, _core
from .._classifier.fasttext_files import is_supervised
from .._classifier.fasttext_tables import FastTextTables
from .._core import usable_cpus
from .._documents.options import inference_options
from .._documents.paragraph_vectors import Inference, Tags, paragraph_training
from .._evaluate.datasets import Item, Items
from .._evaluate.evaluation import score_items
from .._formats import keys, streams, word2vec
from .._formats import read as read_stored
from .._formats.gensim_settings import architecture_of, attributes_of, options_of
from .._io import tensorfile
from .._io.atomic import together
from .._io.compression import open_decompressed
from .._model import huffman
from .._model.arrays import ModelArrays, Tree
from .._model.quantization import decoded
from .._model.subwords import Subwords, ngram_buckets
from .._model.summation import exported, separated
from .._options import resolve
from .._query.top_k import top_k
from .._train.driver import drive
from .._train.method import Method, Tables, Training
from .._train.methods.word2vec import TrainerSpec
from .._train.running import Running
from .._utils.errors import NothingCovered, NoTrainingData
from .._utils.extras import extra
from .._utils.warning import warn
from .._vocabulary import Vocabulary

__all__ = [
    "AnyPath",
    "Array",
    "ModelArrays",
    "NoTrainingData",
    "Subwords",
    "Tags",
    "Tree",
    "Vocabulary",
    "architecture_of",
    "attributes_of",
    "correlation_p_value",
    "exported",
    "extra",
    "fasttext_tables",
    "grown_tree",
    "is_supervised",
    "ngram_buckets",
    "open_decompressed",
    "options_of",
    "paragraph_vectors",
    "read_arrays",
    "score_rows",
    "separated",
    "tensorfile",
    "text_inference",
    "together",
    "top_k",
    "usable_cpus",
    "warn",
    "word2vec_blocks",
    "write_blocks",
]

AnyPath: TypeAlias = str | PathLike[str]
Array: TypeAlias = NDArray[Any]


def read_arrays(path: AnyPath, **how: Any) -> ModelArrays:
    """A file's arrays in float32, which is all that gensim's objects hold."""
    return decoded(read_stored(path, **how))


def fasttext_tables(model: Classifier | Embeddings) -> FastTextTables:
    if isinstance(model, Classifier):
        return FastTextTables.of_classifier(model._arrays)
    return FastTextTables.of_word_vectors(model.parts)


def grown_tree(children: Array | None, counts: Array) -> Array:
    """gensim's tree for these counts, or an existing tree with leaves for the words it lacks."""
    if children is None:
        return huffman.gensim_tree(counts)
    return huffman.extended_tree(children, np.arange(len(children) + 1), counts)


def paragraph_vectors(
    corpus: Corpus,
    tags: Tags,
    words: ModelArrays,
    documents: Array,
    given: dict[str, Any],
    train_words: bool,
    describe: Callable[[Tables, Report], Embeddings],
) -> Embeddings:
    """Go on from these rows. `given` are options of `train`."""
    options, counts = inference_options(given), words.vocabulary.counts
    tree = words.tree if "hierarchical" in options.losses else None
    assert counts is not None
    spec = TrainerSpec(
        options, words.vocabulary, counts, None, None, tree.children if tree else None
    )
    running = resolve(Running, {name: v for name, v in given.items() if v is not None})
    tables: dict[str, Any] = {"documents": documents, "words": words.vectors}
    tables |= {"contexts": words.context_vectors, "nodes": tree and tree.vectors}

    class Continued(Method[Embeddings]):
        report = Report()

        def start(self) -> Training:
            training = paragraph_training(corpus, tags, spec, train_words, running.resources())
            for name, (rows, _) in training.trainer.shapes().items():
                training.trainer.write(name, np.arange(rows), tables[name])
            return training

        def finish(self, tables: Tables, report: Report) -> Embeddings:
            return describe(tables, report)

    return drive(lambda host: Continued(), running)


def text_inference(words: ModelArrays) -> Inference:
    return Inference(words, inference_options(words.options))


def score_rows(
    model: Embeddings,
    kind: Literal["analogy", "similarity"],
    rows: Iterable[tuple[tuple[str, ...], float | None]],
    path: AnyPath,
    ignore_case: bool,
    unknown_is_zero: bool,
) -> Evaluation | None:
    """`evaluate` for rows of words and a rating that were read from `path`. None if the model
    covers no row."""
    if not (items := [Item(words, rating, "") for words, rating in rows]):
        return None
    missing = "zero" if unknown_is_zero else "skip"
    try:
        return score_items(model, Items(kind, items, []), path, None, ignore_case, missing, "add")
    except NothingCovered:
        return None


def correlation_p_value(r: float, pairs: int) -> float:
    """Two-sided: I(1 - r^2; (n - 2) / 2, 1 / 2)."""
    return _core.incomplete_beta(1 - r * r, pairs / 2 - 1, 0.5) if pairs > 2 else 1.0


def word2vec_blocks(words: Sequence[str], vectors: Array, binary: bool) -> Iterator[bytes]:
    """The rows of a word2vec file, without its header."""
    raw = keys.encode(Vocabulary.from_keys(words), "word2vec")
    return word2vec.blocks(raw, vectors, binary=binary, header=False)


def write_blocks(path: AnyPath, blocks: Iterable[bytes], append: bool = False) -> None:
    """Write a file atomically, compressed as its name says."""
    if append and Path(path).exists():
        blocks = chain(_content(path), blocks)
    streams.write_blocks(Path(path), blocks)


def _content(path: AnyPath) -> Iterator[bytes]:
    with open_decompressed(path) as file:
        while block := file.read(streams.BLOCK_BYTES):
            yield block
