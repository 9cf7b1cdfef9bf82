"""All that `compat` takes from private packages: the plumbing of files, and two fast paths."""

from .. import Classifier, Embeddings
from .._classifier.fasttext_files import is_supervised
from .._classifier.fasttext_tables import FastTextTables
from .._classifier.retraining import retrained
from .._core import incomplete_beta, usable_cpus
from .._documents.options import inference_options
from .._documents.paragraph_vectors import Inference
from .._formats.gensim_settings import ATTRIBUTES, architecture_of, options_of
from .._formats.streams import write_blocks
from .._io import tensorfile
from .._io.atomic import together
from .._io.compression import open_decompressed
from .._io.text_files import parse_json
from .._model.quantization import decoded
from .._utils.errors import NoTrainingData
from .._vocabulary import Vocabulary

__all__ = [
    "ATTRIBUTES",
    "NoTrainingData",
    "Vocabulary",
    "architecture_of",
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
    "write_blocks",
]


def fasttext_tables(model: Classifier | Embeddings) -> FastTextTables:
    if isinstance(model, Classifier):
        return FastTextTables.of_classifier(model._arrays)
    return FastTextTables.of_word_vectors(decoded(model._arrays))


def text_inference(words: Embeddings) -> Inference:
    """`infer_vector` is called text by text, and cannot afford a `Corpus` for each."""
    return Inference(decoded(words._arrays), inference_options(words.options))
