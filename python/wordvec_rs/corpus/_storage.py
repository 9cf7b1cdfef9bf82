"""The file of a saved corpus."""

import os
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.compression import suffix_of
from .._io.tensorfile import Tensors, checked, load, named_under, prefixed, write_tensors
from .._vocabulary import Vocabulary
from ._id_stream import IdStream
from ._reading import Reading

VERSION = 4
"""Version 1 had no documents. It opens with one for each sentence. Version 2 had no segmenter,
and version 3 no preset, weights or flag of order."""
_PHRASES = "phrases."
_OPTIONS = ("min_count", "max_vocab", "tokenize", "lowercase", "boundary")


def is_saved(source: Any) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and suffix_of(source) == ".safetensors"


def write(
    path: str | os.PathLike[str], stream: IdStream, options: dict[str, Any], phrases: Tensors
) -> None:
    """`phrases` holds the tensors of the corpus's phrases, if it has any."""
    tensors = stream.vocabulary.to_tensors()
    tensors |= {"ids": stream.ids, "sentence_ends": stream.sentence_ends}
    if stream.own_document_ends is not None:
        tensors["document_ends"] = stream.own_document_ends
    if stream.weights is not None:
        tensors["weights"] = stream.weights
    tensors |= prefixed(_PHRASES, phrases)
    metadata = {
        "options": options,
        "distinct": stream.distinct,
        "highest_count": stream.highest_count,
        "fingerprint": stream.fingerprint,
        "nulls": stream.nulls,
        "preset": stream.preset,
        "ordered": stream.ordered,
        "checksum": _checksum(stream),
    }
    write_tensors(path, "corpus", VERSION, tensors, metadata)


def read(path: str | os.PathLike[str], mmap: bool) -> tuple[IdStream, dict[str, Any], Tensors]:
    return load(path, "corpus", VERSION, _from_tensors, mmap)


def _from_tensors(
    tensors: Tensors, metadata: dict[str, Any]
) -> tuple[IdStream, dict[str, Any], Tensors]:
    has_documents = "document_ends" in tensors
    checked(tensors, "keys.counts", np.int64, (None,))
    ids = checked(tensors, "ids", np.uint32, (None,))
    stream = IdStream(
        Vocabulary.from_tensors(tensors),
        ids,
        checked(tensors, "sentence_ends", np.uint64, (None,)),
        int(metadata["distinct"]),
        int(metadata["highest_count"]),
        str(metadata["fingerprint"]),
        checked(tensors, "document_ends", np.uint64, (None,)) if has_documents else None,
        int(metadata.get("nulls", 0)),
        metadata.get("preset"),
        checked(tensors, "weights", np.float32, ids.shape) if "weights" in tensors else None,
        bool(metadata.get("ordered", True)),
    )
    # Trainers index by these arrays, and a pass over them is far quicker than an epoch.
    if _checksum(stream) != metadata["checksum"]:
        raise ValueError("its ids, ends and counts do not match their checksum")
    options = {name: metadata["options"][name] for name in _OPTIONS}
    options |= Reading.of(metadata["options"]).stored
    return stream, options, named_under(_PHRASES, tensors)


def _checksum(stream: IdStream) -> str:
    arrays: list[NDArray[Any]] = [stream.ids, stream.sentence_ends, stream.counts]
    arrays += [each for each in (stream.own_document_ends, stream.weights) if each is not None]
    return f"{_core.checksum([array.view(np.uint8) for array in arrays]):016x}"
