"""The native model file, which docs/native-format.md specifies."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._io.open_files import PathOrFile, is_path, name_of
from .._io.tensorfile import (
    Blocks,
    Tensors,
    checked,
    kind_of,
    load,
    named_under,
    prefixed,
    write_tensors,
)
from .._model.arrays import DOCUMENT_METHODS, ModelArrays, StoredArrays
from .._model.factors import Factors
from .._model.features import Features
from .._model.pending import Pending
from .._model.report import Report
from .._model.states import STATES
from .._model.subwords import LONGEST_NGRAM, Subwords
from .._quantization.int8 import Int8Matrix
from .._quantization.matrix import QuantizedMatrix, Vectors
from .._quantization.product import ProductMatrix
from .._utils.arrays import Floats, blocks
from .._vocabulary import Vocabulary
from ..corpus import Phrases

KIND = "model"
VERSION = 4
DOCUMENTS_KIND, DOCUMENTS_VERSION = "documents", 4
_PHRASES = "phrases/"
_ATTACHMENTS = "attachments/"
_PENDING = "pending/"
_FEATURES = "features/"
_USED, _USED_BITS = "subwords.used", "subwords.used_bits"
_MATRICES = (
    "vectors",
    "context_vectors",
    "own_vectors",
    "subwords.vectors",
    "tree.vectors",
    "pending/vectors",
    "factors.vectors",
    "factors.directions",
)
"""Those of `dim` columns, which may be stored as float16."""


def write(path: PathOrFile, arrays: StoredArrays, dtype: DTypeLike = "float32") -> None:
    """`dtype`, float32 or float16, is how the matrices of `dim` columns are stored."""
    if dtype not in ("float32", "float16", np.float32, np.float16):
        raise ValueError(f'dtype must be "float32" or "float16", not {dtype!r}')
    is_quantized = isinstance(arrays.vectors, QuantizedMatrix)
    if is_quantized and np.dtype(dtype) != np.float32:
        raise ValueError("a quantised model is saved as it is, so float16 does not apply")
    if arrays.options.get("method") in DOCUMENT_METHODS and kind_at(path) == DOCUMENTS_KIND:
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
    # The oldest version whose readers would not misread the model.
    version = 3 if "segmenter" in arrays.options else 1 + (is_quantized or "centres" in tensors)
    version = 4 if arrays.factors else version
    write_tensors(path, KIND, version, {**tensors, **stored}, metadata)


def to_tensors(arrays: StoredArrays) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the metadata, which a pickle holds too."""
    tensors = matrix_tensors("vectors", arrays.vectors) | arrays.vocabulary.to_tensors()
    for state in arrays.states:
        tensors |= state.to_tensors()
    if subwords := arrays.subwords:
        tensors |= matrix_tensors("subwords.vectors", subwords.vectors) | _used_tensors(subwords)
    if factors := arrays.factors:
        for name, matrix in factors.matrices().items():
            tensors |= matrix_tensors(f"factors.{name}", matrix)
        tensors["factors.gains"] = factors.gains
    tables = {
        _PHRASES: arrays.phrases,
        _FEATURES: arrays.features,
        _PENDING: arrays.pending or None,
    }
    for prefix, table in tables.items():
        tensors |= {} if table is None else prefixed(prefix, table.to_tensors())
    metadata = {
        "options": arrays.options,
        "report": asdict(arrays.report) if arrays.report else None,
        "subwords": list(map(int, subwords.rule)) if subwords else None,
    }
    return tensors | prefixed(_ATTACHMENTS, arrays.attachments or {}), metadata


def matrix_tensors(name: str, matrix: Vectors) -> Tensors:
    return matrix.to_tensors(name) if isinstance(matrix, QuantizedMatrix) else {name: matrix}


def _used_tensors(subwords: Subwords[Vectors]) -> Tensors:
    """The n-gram rows' buckets: a list, or in a quantised model a bit each if that is smaller."""
    if (used := subwords.used) is None:
        return {}
    is_dense = isinstance(subwords.vectors, QuantizedMatrix) and subwords.buckets < 8 * used.nbytes
    if not is_dense or (used[1:] <= used[:-1]).any():
        return {_USED: used}
    bits = np.zeros(subwords.buckets, bool)
    bits[used] = True
    return {_USED_BITS: np.packbits(bits, bitorder="little")}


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
    if kind_at(path) == DOCUMENTS_KIND:
        build = partial(part_of, part="documents")
        return load(path, DOCUMENTS_KIND, DOCUMENTS_VERSION, build, mmap)
    return load(path, KIND, VERSION, from_tensors, mmap)


def kind_at(path: PathOrFile) -> str | None:
    """The kind of one of our files. None for a stream, which can be read only once."""
    return kind_of(path) if is_path(path) and Path(path).is_file() else None


def part_of(
    tensors: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any], part: str
) -> StoredArrays:
    """One of several models in a file, each of which is stored under its name."""
    if not isinstance(facts := metadata.get(part), dict):
        raise ValueError(f"it does not describe its {part}")
    return from_tensors(named_under(f"{part}/", tensors), facts)


def from_tensors(stored: Mapping[str, NDArray[Any]], metadata: Mapping[str, Any]) -> StoredArrays:
    # NumPy would widen a float16 matrix anew for every product.
    narrow = [name for name in _MATRICES if name in stored and stored[name].dtype == np.float16]
    tensors = {**stored, **{name: stored[name].astype(np.float32) for name in narrow}}
    vocabulary = Vocabulary.from_tensors(tensors)
    vectors = read_matrix(tensors, "vectors", (len(vocabulary), None))
    words, dim = vectors.shape
    if not dim:
        raise ValueError("its vectors have no dimensions")
    options, report = metadata.get("options"), metadata.get("report")
    if not isinstance(options, dict) or not isinstance(report, dict | None):
        raise ValueError("its options or its report are not JSON objects")
    features, pending, phrases = (named_under(p, tensors) for p in (_FEATURES, _PENDING, _PHRASES))
    return ModelArrays(
        vocabulary,
        vectors,
        tuple(filter(None, (kind.from_tensors(tensors, words, dim) for kind in STATES))),
        factors=_factors(tensors, words, dim) if named_under("factors.", tensors) else None,
        subwords=_subwords(tensors, metadata.get("subwords"), dim),
        features=Features.from_tensors(features, words, dim) if features else None,
        pending=Pending.from_tensors(pending, vocabulary.is_text, dim) if pending else None,
        options=options,
        phrases=Phrases.from_tensors(phrases) if phrases else None,
        report=None if report is None else Report.from_dict(report),
        attachments=named_under(_ATTACHMENTS, tensors) or None,
    )


def read_matrix(
    tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int | None, int | None]
) -> Vectors:
    """A matrix that is float32, or is quantised in either way."""
    if (codes := tensors.get(f"{name}.codes")) is None:
        return checked(tensors, name, np.float32, shape)
    kind = Int8Matrix if codes.dtype == np.int8 else ProductMatrix
    return kind.from_tensors(tensors, name, shape)


def _factors(tensors: Tensors, words: int, dim: int) -> Factors[Vectors]:
    gains = checked(tensors, "factors.gains", np.float32, (None,))
    factors = Factors(read_matrix(tensors, "factors.vectors", (words, len(gains))), gains)
    if not named_under("factors.directions", tensors):
        return factors
    return replace(factors, directions=read_matrix(tensors, "factors.directions", (words, dim)))


def _subwords(tensors: Tensors, rule: object, dim: int) -> Subwords[Vectors] | None:
    match rule:
        case None if not named_under("subwords.vectors", tensors):
            return None
        case [int(min_n), int(max_n), int(buckets)] if (
            0 <= min_n <= max_n <= LONGEST_NGRAM and 0 < buckets < 2**32
        ):
            used = _used_buckets(tensors, buckets)
            shape = (buckets if used is None else len(used), dim)
            table = read_matrix(tensors, "subwords.vectors", shape)
            return Subwords(min_n, max_n, buckets, used, table)
    raise ValueError(
        f"{rule!r:.80} is not a rule for n-grams, which take at most {LONGEST_NGRAM} characters"
    )


def _used_buckets(tensors: Tensors, buckets: int) -> NDArray[np.uint32] | None:
    if _USED_BITS in tensors:
        packed = checked(tensors, _USED_BITS, np.uint8, (-(-buckets // 8),))
        bits = np.unpackbits(packed, count=buckets, bitorder="little")
        return np.flatnonzero(bits.view(bool)).astype(np.uint32)
    return checked(tensors, _USED, np.uint32, (None,)) if _USED in tensors else None
