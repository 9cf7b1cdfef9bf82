"""word2vec files with gensim's arguments and kinds of error."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from .. import Embeddings
from ..weights import Weights
from ._internals import open_decompressed, write_blocks
from ._types import AnyPath


def read(
    path: AnyPath, binary: bool, no_header: bool, limit: int | None, encoding: str, errors: str
) -> Weights:
    if binary and no_header:
        raise NotImplementedError("a binary file must have a header")
    format = "glove" if no_header else "word2vec-binary" if binary else "word2vec"
    try:
        how: dict[str, Any] = {"limit": limit or None, "encoding": encoding, "errors": errors}
        return Weights.load(path, format=format, **how).writable()
    except ValueError as error:  # our message, under the type that gensim raises
        if isinstance(cause := error.__cause__, EOFError):
            raise EOFError(str(error)) from None
        if isinstance(cause, UnicodeDecodeError):
            cause.reason = str(error).replace(" errors=", " unicode_errors=")
            raise cause from None
        raise


def read_counts(path: AnyPath, errors: str) -> dict[str, int]:
    """A file of `word count` lines."""
    counts = {}
    with open_decompressed(path) as file:
        for number, line in enumerate(file, 1):
            if not (fields := line.strip().rsplit(None, 1)):
                continue
            if len(fields) != 2 or not fields[1].isdigit():
                raise ValueError(f"{path}: line {number} is not a word and its count")
            counts[fields[0].decode("utf-8-sig", errors)] = int(fields[1])
    return counts


def write(path: AnyPath, model: Embeddings, binary: bool, rows: int | None, append: bool) -> None:
    """`rows` is the header's promise; None leaves the header out."""
    format: Any = "word2vec-binary" if binary else "word2vec"
    if rows == len(model) and not append:
        return model.export(path, format)
    with tempfile.TemporaryFile() as file:
        model.export(file, format)
        file.seek(0)
        file.readline()
        header = [] if rows is None else [b"%d %d\n" % (rows, model.dim)]
        _write(path, chain(header, _blocks(file)), append)


def write_counts(path: AnyPath, words: list[str], counts: Iterable[Any], append: bool) -> None:
    lines = (f"{word} {count}\n" for word, count in zip(words, counts, strict=True))
    _write(path, ["".join(lines).encode()], append)


def _write(path: AnyPath, blocks: Iterable[bytes], append: bool) -> None:
    def earlier() -> Iterator[bytes]:
        if append and Path(path).exists():
            with open_decompressed(path) as file:
                yield from _blocks(file)

    write_blocks(path, chain(earlier(), blocks))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, 1 << 21), b"")
