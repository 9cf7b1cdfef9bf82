"""Files of one row a key: word2vec's text and binary, GloVe's text and Deeplearning4j's."""

import re
import sys
from collections.abc import Iterator

from .. import _core
from .._io.open_files import PathOrFile
from .._model.arrays import ModelArrays
from .._utils.arrays import Floats
from .._utils.warning import warn
from . import keys
from .keys import RawKeys
from .streams import Source, loadable_blocks, write_blocks

_PADDING = rb"(?:\xef\xbb\xbf)?(?:[ \t\r]*\n)*"
_SHAPE = rb"[ \t]*(?P<rows>\d{1,30})[ \t]+(?P<dim>\d{1,30})"
_END = rb"[ \t\r]*(?:\n|\Z)"
HEADER = re.compile(_PADDING + _SHAPE + _END)
DEEPLEARNING4J_HEADER = re.compile(_PADDING + _SHAPE + rb"(?:[ \t]+\d+)?" + _END)
"""A third number counts the documents."""


def read(source: Source, format: str, limit: int | None, unquote: bool = False) -> ModelArrays:
    binary = format == "word2vec-binary"
    pattern = DEEPLEARNING4J_HEADER if format == "deeplearning4j" else HEADER
    is_headless = format == "glove" or (pattern is not HEADER and not pattern.match(source.peek()))
    promised, dim, line = _infer_shape(source) if is_headless else _read_header(source, pattern)
    most = min(limit or sys.maxsize, sys.maxsize)
    expected = min(promised or 0, most)
    # Short text files are read all the same, so that the error can name the row at fault.
    least_bytes = expected * dim * (4 if binary else 2)
    if not source.may_hold(least_bytes) and (binary or source.may_hold(1 << 24)):
        raise source.cut_short(
            f"line 1: the header promises {promised} rows of {dim} numbers, which is more than "
            "the file holds; it may be cut short"
        )

    reader = _core.RowReader(binary, dim, most, source.offset if binary else line)
    wants_more = True
    while wants_more and (block := source.read()):
        try:
            wants_more = reader.feed(block)
        except ValueError as error:
            raise source.error(str(error)) from None
    try:
        raw, vectors, places = reader.finish()
    except ValueError as error:
        raise source.error(str(error)) from EOFError(error)

    if len(vectors) < expected:
        raise source.cut_short(
            f"byte {source.offset}: the header promises {promised} rows, but the file ends "
            f"after {len(vectors)}; it may be cut short (limit= reads only the first rows)"
        )
    if promised is not None and len(vectors) > promised:
        warn(
            f"{source.name}: the header promises {promised} rows, but there are more; "
            f"{len(vectors)} were loaded"
        )

    def place(row: int) -> str:
        return f"{source.name}: row {row + 1}, {'byte' if binary else 'line'} {places[row]}"

    stored = RawKeys(*raw)
    if format == "deeplearning4j":
        stored = keys.from_deeplearning4j(stored, place)
    elif unquote and not binary:
        stored = keys.unquoted(stored, always_quoted=is_headless)
    vocabulary, kept = keys.decode(stored, source.decoding, place)
    return ModelArrays(vocabulary, vectors[kept])


def _read_header(source: Source, pattern: re.Pattern[bytes]) -> tuple[int, int, int]:
    """The promised rows, the dimension and the next line's number."""
    if not (header := pattern.match(source.peek())):
        raise source.error(
            f"line 1: expected a header of two integers, rows and dimension, not "
            f'{source.peek(40)!r}; for text without a header, pass format="glove"'
        )
    source.read(header.end())
    line = header[0].count(b"\n")
    return int(header["rows"]), _check_dim(source, int(header["dim"]), max(line, 1)), line + 1


def _infer_shape(source: Source) -> tuple[None, int, int]:
    padding = re.match(_PADDING, source.peek())
    line = source.read(padding.end() if padding else 0).count(b"\n") + 1
    first = source.peek(1 << 22).partition(b"\n")[0]
    if not first.strip():
        raise source.error("the file is empty")
    if b"\r" in first.rstrip():
        raise source.error(f"line {line}: not a vector file, or its lines end with CR alone")
    dim = _core.count_row_numbers(first)
    # With a bad number in it, the first row would pass for a long key and a short vector.
    if not dim or (len(first.split()) > dim + 1 and not _second_row_has(source, dim)):
        raise source.error(
            f"line {line}: expected a word2vec header, or a key and then numbers separated by "
            f"spaces, not {first[:60]!r}"
        )
    return None, _check_dim(source, dim, line), line


def _second_row_has(source: Source, dim: int) -> bool:
    second = source.peek(1 << 23).partition(b"\n")[2].lstrip().partition(b"\n")[0]
    return _core.count_row_numbers(second) == dim


def _check_dim(source: Source, dim: int, line: int) -> int:
    if not 1 <= dim <= _core.MAX_FILE_DIM:
        raise source.error(
            f"line {line}: the dimension must be 1 to {_core.MAX_FILE_DIM}, not {dim}"
        )
    return dim


def write_text(path: PathOrFile, arrays: ModelArrays) -> None:
    write_blocks(path, blocks(keys.encode(arrays.vocabulary, "word2vec"), arrays.vectors))


def write_binary(path: PathOrFile, arrays: ModelArrays) -> None:
    raw = keys.encode(arrays.vocabulary, "word2vec-binary")
    write_blocks(path, blocks(raw, arrays.vectors, binary=True))


def write_glove(path: PathOrFile, arrays: ModelArrays) -> None:
    write_blocks(
        path, blocks(keys.encode(arrays.vocabulary, "glove"), arrays.vectors, header=False)
    )


def blocks(
    raw: RawKeys, vectors: Floats, *, binary: bool = False, header: bool = True
) -> Iterator[bytes]:
    if header:
        yield b"%d %d\n" % vectors.shape
    for rows, block in loadable_blocks(vectors):
        yield _core.print_rows(raw.cut(rows), block, None if binary else ord(" "))
