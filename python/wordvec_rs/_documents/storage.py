"""The file of document vectors, which docs/native-format.md specifies."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._formats import native
from .._io.open_files import PathOrFile
from .._io.tensorfile import checked, load, named_under, prefixed, write_tensors
from .._model.arrays import DOCUMENT_METHODS, StoredArrays
from .._model.quantization import decoded
from .._utils.validation import check_choice
from .encoder import Encoder
from .options import OWN, SHARED, inference_options
from .sif import Whitening
from .terms import Terms

STATIC_METHODS = ("contrastive", "pretrained")
"""Those whose words are an `Encoder`."""
_TERMS = "terms/"


class Stored(NamedTuple):
    documents: StoredArrays
    words: StoredArrays
    whitening: Whitening | None
    terms: Terms | None


def to_tensors(stored: Stored) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Two models, each under its name. A pickle holds the same."""
    tensors: dict[str, NDArray[Any]] = {}
    metadata = {}
    for part, arrays in (("documents", stored.documents), ("words", stored.words)):
        own, metadata[part] = native.to_tensors(arrays)
        tensors |= prefixed(f"{part}/", own)
    if whitening := stored.whitening:
        tensors |= {"whitening.mean": whitening.mean, "whitening.matrix": whitening.matrix}
    return tensors | prefixed(_TERMS, stored.terms.to_tensors() if stored.terms else {}), metadata


def from_tensors(tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> Stored:
    documents, words = (native.part_of(tensors, metadata, part) for part in ("documents", "words"))
    dim, options = documents.vectors.shape[1], documents.options
    if words.vectors.shape[1] != dim:
        raise ValueError("its words and its documents differ in dimension")
    listed = named_under(_TERMS, tensors)
    terms = Terms.from_tensors(listed, len(documents.vocabulary)) if listed else None
    method = check_choice("method", options.get("method"), DOCUMENT_METHODS)
    if method in STATIC_METHODS:
        if Encoder(decoded(words)).pooling.trained_dim < dim:
            raise ValueError("its vectors are longer than they were trained")
    elif method != "sif":
        _check_for_inference(method, words)
    if method != "sif":
        return Stored(documents, words, None, terms)
    OWN["smoothing"].check("smoothing", options.get("smoothing"))
    OWN["sublinear_tf"].check("sublinear_tf", options.get("sublinear_tf", False))
    mean = checked(tensors, "whitening.mean", np.float32, (dim,))
    matrix = checked(tensors, "whitening.matrix", np.float32, (dim, dim))
    return Stored(documents, words, Whitening(mean, matrix), terms)


def _check_for_inference(method: str, words: StoredArrays) -> None:
    options = inference_options(words.options)
    state = words.word2vec
    needed = [state.tree if n == "hierarchical" else state.context_vectors for n in options.losses]
    expected = options.stored() | {"dim": words.vectors.shape[1]}
    expected["method"] = "cbow" if method == "dm" else "skipgram"
    is_whole = all(words.options.get(name) == expected.get(name) for name in ("method", *SHARED))
    if not is_whole or any(each is None for each in (words.vocabulary.counts, *needed)):
        raise ValueError("it lacks the options, the counts or the output rows that inference needs")


def write(path: PathOrFile, stored: Stored) -> None:
    write_tensors(path, native.DOCUMENTS_KIND, native.DOCUMENTS_VERSION, *to_tensors(stored))


def read(path: PathOrFile, mmap: bool) -> Stored:
    return load(path, native.DOCUMENTS_KIND, native.DOCUMENTS_VERSION, from_tensors, mmap)
