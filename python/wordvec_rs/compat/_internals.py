"""All that `compat` takes from private packages: the plumbing of files, and two fast paths."""

from dataclasses import replace
from typing import Any

from .. import Classifier, Embeddings
from .._classifier.fasttext_files import is_supervised
from .._classifier.fasttext_tables import FastTextTables, classifier_with, word_vectors_with
from .._classifier.retraining import retrained
from .._core import FASTTEXT_FLOOR, incomplete_beta, usable_cpus
from .._documents.options import inference_options
from .._documents.paragraph_vectors import Inference
from .._formats.gensim_settings import ATTRIBUTES, architecture_of, options_of
from .._formats.streams import write_blocks
from .._io import tensorfile
from .._io.atomic import together
from .._io.compression import Stream, open_decompressed
from .._io.text_files import parse_json
from .._model.quantization import decoded
from .._utils.errors import NoTrainingData
from .._vocabulary import Vocabulary

__all__ = [
    "ATTRIBUTES",
    "FASTTEXT_FLOOR",
    "NoTrainingData",
    "Stream",
    "Vocabulary",
    "architecture_of",
    "as_fasttext",
    "fasttext_tables",
    "incomplete_beta",
    "is_supervised",
    "open_decompressed",
    "options_of",
    "parse_json",
    "retrained",
    "tensorfile",
    "text_inference",
    "together",
    "usable_cpus",
    "with_matrices",
    "write_blocks",
]


def fasttext_tables(model: Classifier | Embeddings) -> FastTextTables:
    if isinstance(model, Classifier):
        return FastTextTables.of_classifier(model._arrays)
    return FastTextTables.of_word_vectors(decoded(model._arrays))


def as_fasttext(classifier: Classifier) -> Classifier:
    """It then predicts what fastText would from its exported file."""
    return Classifier(replace(classifier._arrays, from_fasttext=True))


def with_matrices(
    model: Classifier | Embeddings, inputs: Any, outputs: Any
) -> Classifier | Embeddings:
    if isinstance(model, Classifier):
        return Classifier(classifier_with(model._arrays, inputs, outputs))
    return Embeddings._from_arrays(word_vectors_with(decoded(model._arrays), inputs, outputs))


def text_inference(words: Embeddings) -> Inference:
    """`infer_vector` is called text by text, and cannot afford a `Corpus` for each."""
    return Inference(decoded(words._arrays), inference_options(words.options))
