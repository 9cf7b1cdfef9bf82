"""The native model file, which docs/native-format.md specifies."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._io.open_files import PathOrFile, is_path, name_of
from .._io.tensorfile import Blocks, checked, kind_of, read_tensors, write_tensors
from .._model.arrays import DOCUMENT_METHODS, ModelArrays, StoredArrays, Tree
from .._model.features import Features
from .._model.pending import Pending
from .._model.report import Report
from .._model.subwords import LONGEST_NGRAM, Subwords
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._utils.arrays import Floats, blocks
from .._vocabulary import Vocabulary
from ..corpus import Phrases
from . import quantized

KIND = "model"
VERSION = 2
"""Only a quantised or summed model needs this version. Any other is written as version 1."""
DOCUMENTS_KIND, DOCUMENTS_VERSION = "documents", 2
_PHRASES = "phrases/"
_ATTACHMENTS = "attachments/"
_PENDING = "pending/"
_FEATURES = "features/"
_MATRICES = (
    "vectors",
    "context_vectors",
    "own_vectors",
    "subwords.vectors",
    "tree.vectors",
    "pending/vectors",
)


def write(path: PathOrFile, arrays: StoredArrays, dtype: DTypeLike = "float32") -> None:
    """`dtype`, float32 or float16, is how the matrices of `dim` columns are stored."""
    if dtype not in ("float32", "float16", np.float32, np.float16):
        raise ValueError(f'dtype must be "float32" or "float16", not {dtype!r}')
    is_quantized = isinstance(arrays.vectors, QuantizedMatrix)
    if is_quantized and np.dtype(dtype) != np.float32:
        raise ValueError("a quantised model is saved as it is, so float16 does not apply")
    if arrays.options.get("method") in DOCUMENT_METHODS and _holds_documents(path):
        raise ValueError(
            f"{name_of(path)} holds the words that infer() needs too, which this model lacks; save "
            "it under another name, or save what DocumentVectors.load gives"
        )
    tensors, metadata = to_tensors(arrays)
    try:
        from_tensors(tensors, json.loads(json.dumps(metadata)))
    except ValueError as error:
        raise ValueError(
            f"{name_of(path)} was not written, since it could not be loaded: {error}"
        ) from None
    stored = {name: _stored(tensors[name], dtype) for name in _MATRICES if name in tensors}
    version = VERSION if is_quantized or arrays.centres is not None else 1
    write_tensors(path, KIND, version, {**tensors, **stored}, metadata)


def to_tensors(arrays: StoredArrays) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The tensors and the metadata, which a pickle holds too."""
    tensors: dict[str, Any] = {
        "vectors": arrays.vectors,
        "context_vectors": arrays.context_vectors,
        "own_vectors": arrays.own_vectors,
        "subwords.vectors": arrays.subwords.vectors if arrays.subwords else None,
        "tree.vectors": arrays.tree.vectors if arrays.tree else None,
        _PENDING + "vectors": arrays.pending.vectors if arrays.pending else None,
        **arrays.vocabulary.to_tensors(),
        "subwords.used": arrays.subwords.used if arrays.subwords else None,
        "tree.children": arrays.tree.children if arrays.tree else None,
        "biases": arrays.biases,
        "centres": arrays.centres,
        "singular_values": arrays.singular_values,
        "singular_share": arrays.singular_share,
    }
    for name in _MATRICES:
        if isinstance(tensors.get(name), QuantizedMatrix):
            tensors |= tensors.pop(name).to_tensors(name)
    if "subwords.vectors.codes" in tensors and arrays.subwords and arrays.subwords.used is not None:
        tensors |= quantized.used_tensors(tensors.pop("subwords.used"), arrays.subwords.buckets)
    if arrays.phrases is not None:
        tensors |= {_PHRASES + name: tensor for name, tensor in arrays.phrases.to_tensors().items()}
    tensors |= {_ATTACHMENTS + name: data for name, data in (arrays.attachments or {}).items()}
    if arrays.features:
        tensors |= {_FEATURES + name: t for name, t in arrays.features.to_tensors().items()}
    if arrays.pending:
        tensors |= {_PENDING + name: t for name, t in arrays.pending.words.to_tensors().items()}
    metadata = {
        "options": arrays.options,
        "report": asdict(arrays.report) if arrays.report else None,
        "subwords": list(map(int, arrays.subwords.rule)) if arrays.subwords else None,
    }
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}, metadata


def _stored(matrix: Floats, dtype: DTypeLike) -> Floats | Blocks:
    if matrix.dtype == dtype:
        return matrix
    return Blocks(matrix.shape, dtype, (_narrowed(matrix[run]) for run in blocks(*matrix.shape)))


def _narrowed(rows: Floats) -> NDArray[np.float16]:
    if (largest := np.abs(rows).max()) > np.finfo(np.float16).max:
        raise ValueError(f"{largest:g} is too large for float16; save this model as float32")
    return rows.astype(np.float16)


def read(path: PathOrFile, mmap: bool = True) -> StoredArrays:
    """Of a file of document vectors, this gives the documents."""
    if _holds_documents(path):
        tensors, metadata, _ = read_tensors(path, DOCUMENTS_KIND, DOCUMENTS_VERSION, mmap)
        read_arrays = partial(part_of, part="documents")
    else:
        tensors, metadata, _ = read_tensors(path, KIND, VERSION, mmap)
        read_arrays = partial(from_tensors)
    try:
        return read_arrays(tensors, metadata)
    except ValueError as error:
        raise ValueError(f"{name_of(path)} is corrupt: {error}") from None


def _holds_documents(path: PathOrFile) -> bool:
    return is_path(path) and Path(path).is_file() and kind_of(path) == DOCUMENTS_KIND


def part_of(
    tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any], part: str
) -> StoredArrays:
    """One of several models in a file, each of which is stored under its name."""
    if not isinstance(facts := metadata.get(part), dict):
        raise ValueError(f"it does not describe its {part}")
    return from_tensors(_named_under(f"{part}/", tensors), facts)


def from_tensors(tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> StoredArrays:
    vocabulary = Vocabulary.from_tensors(tensors)
    words = len(vocabulary)
    vectors = _vectors(tensors, "vectors", (words, None))
    dim = vectors.shape[1]
    if not dim:
        raise ValueError("its vectors have no dimensions")

    def optional(name: str, *shape: int | None) -> Floats | None:
        return _floats(tensors, name, shape) if name in tensors else None

    options, report = metadata.get("options"), metadata.get("report")
    if not isinstance(options, dict) or not isinstance(report, dict | None):
        raise ValueError("its options or its report are not JSON objects")
    if "centres" in tensors and not {"vectors", "own_vectors", "context_vectors"} <= tensors.keys():
        raise ValueError("it has centres, but not the rows that were summed")
    tree, features = None, _named_under(_FEATURES, tensors)
    if "tree.children" in tensors or "tree.vectors" in tensors:
        children = checked(tensors, "tree.children", np.int64, (words - 1, 2))
        tree = Tree(children, _floats(tensors, "tree.vectors", (words - 1, dim)))
    return ModelArrays(
        vocabulary,
        vectors,
        context_vectors=optional("context_vectors", words, dim),
        subwords=_subwords(tensors, metadata.get("subwords"), dim),
        own_vectors=optional("own_vectors", words, dim),
        tree=tree,
        biases=optional("biases", words, 2),
        centres=optional("centres", 2, dim),
        singular_values=optional("singular_values", None),
        singular_share=optional("singular_share", None),
        phrases=_phrases(tensors),
        pending=_pending(tensors, vocabulary.is_text, dim),
        features=Features.from_tensors(features, words, dim) if features else None,
        options=options,
        report=None if report is None else Report.from_dict(report),
        attachments=_named_under(_ATTACHMENTS, tensors) or None,
    )


def _vectors(
    tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, int | None]
) -> Vectors:
    coded = quantized.read_matrix(tensors, name, shape)
    return _floats(tensors, name, shape) if coded is None else coded


def _floats(
    tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, ...]
) -> Floats:
    # NumPy would widen a float16 matrix anew for every product.
    stored = np.float16 if name in tensors and tensors[name].dtype == np.float16 else np.float32
    return checked(tensors, name, stored, shape).astype(np.float32, copy=False)


def _subwords(
    tensors: Mapping[str, NDArray[Any]], rule: object, dim: int
) -> Subwords[Vectors] | None:
    match rule:
        case None if not any(name.startswith("subwords.vectors") for name in tensors):
            return None
        case [int(min_n), int(max_n), int(buckets)] if (
            0 <= min_n <= max_n <= LONGEST_NGRAM and 0 < buckets < 2**32
        ):
            used = quantized.read_used(tensors, buckets)
            shape = (buckets if used is None else len(used), dim)
            return Subwords(
                min_n, max_n, buckets, used, _vectors(tensors, "subwords.vectors", shape)
            )
    raise ValueError(
        f"{rule!r:.80} is not a rule for n-grams, which take at most {LONGEST_NGRAM} characters"
    )


def _named_under(prefix: str, tensors: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def _pending(tensors: Mapping[str, NDArray[Any]], is_text: bool, dim: int) -> Pending | None:
    if not (stored := _named_under(_PENDING, tensors)):
        return None
    words, vectors = Vocabulary.from_tensors(stored), _floats(stored, "vectors", (None, dim))
    if words.counts is None or words.is_text != is_text or len(vectors) > len(words):
        raise ValueError("its pending words do not fit their counts, their vectors or its keys")
    return Pending(words, vectors)


def _phrases(tensors: Mapping[str, NDArray[Any]]) -> Phrases | None:
    stored = _named_under(_PHRASES, tensors)
    if not stored:
        return None
    return Phrases.from_tensors(stored)
