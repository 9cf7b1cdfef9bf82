"""Binary matrices without keys: NumPy's .npy, and GloVe's vectors.bin."""

import io
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from .._io.atomic import together
from .._model.arrays import ModelArrays
from .._model.states import GloveState
from .._utils.arrays import Floats
from . import key_files, keys
from .key_files import KeyList
from .streams import Source, loadable_blocks, write_blocks


def read_npy(source: Source) -> Floats:
    try:
        is_first_version = npy.read_magic(source) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, by_columns, dtype = read_header(source)
    except (ValueError, SyntaxError, TypeError, TokenError) as error:
        raise source.error(f"not a whole .npy file ({error})") from None
    if dtype.kind not in "fiub" or len(shape) != 2 or min(shape) < 1:
        raise source.error(f"expected a matrix of real numbers, not {dtype} of shape {shape}")
    rows, dim = shape[::-1] if by_columns else shape
    if not source.may_hold(rows * dim * dtype.itemsize):
        raise source.cut_short(f"it is too short for a matrix of shape {shape}")
    matrix = source.read_floats(rows, dim, "the matrix", dtype)
    return np.ascontiguousarray(matrix.T) if by_columns else matrix


def write_npy(path: Path, arrays: ModelArrays) -> None:
    pattern, fault = r"[\t\r\n]|\A( *\Z|\ufeff)", "is blank, or holds a tab or a line break"
    keys.refuse(arrays.vocabulary, "npy", pattern, fault)
    layout = {"descr": "<f4", "fortran_order": False, "shape": arrays.vectors.shape}
    npy.write_array_header_1_0(header := io.BytesIO(), layout)
    rows = (block.astype("<f4").tobytes() for _, block in loadable_blocks(arrays.vectors))
    lines = "".join(f"{key}\n" for key in arrays.vocabulary).encode("utf-8", "surrogateescape")
    with together():
        write_blocks(path, chain([header.getvalue()], rows))
        write_blocks(key_files.beside(path), [lines])


def read_glove(source: Source, words: KeyList) -> ModelArrays:
    """Doubles with no header: the word rows, then the context rows, each ending in a bias."""
    content, count = source.read_rest(), len(words.entries)
    width, extra = divmod(len(content), 16 * max(count, 1))
    if extra or width < 2 or not count or _holds_float32(content):
        raise source.error(
            f"this is not GloVe's binary file of doubles for {count:,} words. For any other raw "
            "matrix, use Embeddings(words, numpy.fromfile(path, dtype).reshape(len(words), -1))"
        )
    rows, contexts = np.frombuffer(content, "<f8").reshape(2, count, width)
    # All that belongs to a word is one row here, so that a repeated key takes it all away.
    joined = np.empty((count, 2 * width), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        np.add(rows[:, :-1], contexts[:, :-1], out=joined[:, : width - 1], casting="same_kind")
        joined[:, width - 1 : -2] = contexts[:, :-1]
        joined[:, -2], joined[:, -1] = rows[:, -1], contexts[:, -1]
    if not (finite := np.isfinite(joined).all(axis=1)).all():
        raise source.error(f"row {finite.argmin() + 1} holds a number that is not finite")
    arrays = words.label(joined, source.name)
    vectors, context_vectors, biases = map(np.copy, np.hsplit(arrays.vectors, [width - 1, -2]))
    return replace(arrays, vectors=vectors, states=(GloveState(context_vectors, biases=biases),))


def _holds_float32(content: bytearray) -> bool:
    """The low half of a double is zero or noise, where as a float32 it would be a modest number."""
    low = np.frombuffer(content, "<f4")[:4096:2]
    low = np.abs(low[low != 0])
    return len(low) > 1 and bool(((low > 1e-9) & (low < 1e4)).all())
