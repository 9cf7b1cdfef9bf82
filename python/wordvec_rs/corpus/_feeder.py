"""Feeds the parts of a source to the encoder, in batches that keep every thread busy."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.resources import Resources
from . import _text as text
from ._columns import Column, Kind, Packed, as_int64, mended
from ._files import to_utf8
from ._id_stream import IdStream
from ._parts import Lines, Lists, Mark, Part, Records, Text
from ._reading import ASCII_WHITESPACE, Reading, as_token_list
from ._sources import Matrix

_MOST_WAITING = 4096


class Feeder:
    def __init__(
        self,
        reading: Reading,
        resources: Resources,
        advance: Callable[..., None],
        counts_bytes: bool,
    ) -> None:
        self._reading, self._advance, self._counts_bytes = reading, advance, counts_bytes
        self._encoder = _core.Encoder(reading.tokenizer, reading.padding, resources, advance)
        for word in reading.dropped:
            is_text = isinstance(word, str)
            self._encoder.add_stop_word(to_utf8(word) if is_text else np.int64(word).tobytes())
        # Small inputs wait, so that threads can share them. At most one of the lists holds any.
        self._pieces: list[Text] = []
        self._columns: list[tuple[Packed, Callable[[int], str]]] = []
        self._waiting_bytes = 0
        self._lines = self._nulls = 0

    def read(self, parts: Iterable[Part], min_count: int, max_vocab: int | None) -> IdStream:
        """Encode a whole source. A feeder does this once."""
        first_document: int | None = 0
        errors = self._reading.errors
        is_strict = errors == "strict"
        for part in parts:
            match part:
                case Text(piece):
                    self._make_room(piece.size, self._columns)
                    self._pieces.append(part)
                case Lines(lines, are_documents):
                    for line in lines:
                        self._add_by_function(line, are_documents)
                case Records(column, are_lines):
                    self._add_column(column, are_lines)
                case Lists(lists):
                    self._flush()
                    add_tokens = self._encoder.add_tokens
                    for number, tokens in lists:
                        add_tokens(
                            tokens if is_strict else mended(tokens, errors), number, True, True
                        )
                case Matrix(rows):
                    self._add_matrix(rows)
                case Mark.SECOND_FILE:
                    self._flush()
                    first_document = self._encoder.documents()
                    self._end(document=True)
                case Mark.SENTENCES_ARE_DOCUMENTS:
                    first_document = None
                case _:
                    self._end(document=part is Mark.END_OF_DOCUMENT)
        self._flush()
        stream = IdStream.of(self._encoder.finish(min_count, max_vocab))
        ends = None if first_document is None else stream.document_ends[first_document:]
        return replace(stream, own_document_ends=ends, nulls=self._nulls)

    def _end(self, document: bool) -> None:
        """End the sentence, and perhaps the document."""
        self._flush()
        self._encoder.add_tokens([], self._lines, True, document)

    def _add_column(self, column: Column, are_lines: bool) -> None:
        values, errors = column.values, self._reading.errors
        if not isinstance(values, Packed):
            self._add_values(values, column.where, are_lines)
        elif (
            callable(self._reading.tokenize)
            or (values.kinds == Kind.OTHER).any()
            or (errors not in ("strict", "surrogateescape") and not _core.is_utf8(values.data))
        ):
            self._nulls += values.inner_nulls
            try:
                listed = values.to_list(errors)
            except UnicodeDecodeError:
                raise _undecodable(values, column.where) from None
            self._add_values(listed, column.where, are_lines)
        else:
            self._nulls += values.nulls
            self._make_room(values.nbytes, self._pieces)
            self._columns.append((replace(values, are_lines=are_lines), column.where))

    def _add_values(self, values: list[Any], where: Callable[[int], str], are_lines: bool) -> None:
        values = mended(values, self._reading.errors)
        kinds = set(map(type, values))
        if any(issubclass(kind, float) for kind in kinds):  # pandas writes a null as NaN
            values = [None if isinstance(v, float) and math.isnan(v) else v for v in values]
            kinds = set(map(type, values))
        if not callable(self._reading.tokenize) and all(
            kind is type(None) or issubclass(kind, str) for kind in kinds
        ):
            self._add_column(Column(Packed.of_strings(values), where), are_lines)
            return
        for record, value in enumerate(values):
            if value is None:
                self._nulls += 1
                self._end(document=True)
            elif not isinstance(value, str):
                self._add_list(as_token_list(value, where(record)), where, record)
            elif not callable(self._reading.tokenize):
                self._add_values([value], partial(_after, where, record), are_lines)
            elif are_lines:
                self._add_by_function(value.removesuffix("\n").removesuffix("\r"), True)
            else:
                for line in re.split(r"\r\n?|\n", value):
                    self._add_by_function(line, ends_document=False)
                self._end(document=True)

    def _add_list(self, tokens: list[Any], where: Callable[[int], str], record: int) -> None:
        present = [token for token in tokens if token is not None]
        self._nulls += len(tokens) - len(present)
        self._flush()
        try:
            self._encoder.add_tokens(present, record, True, True)
        except (TypeError, ValueError) as error:
            message = str(error).replace(f"corpus item {record}", where(record), 1)
            raise type(error)(message) from None

    def _add_by_function(self, line: str, ends_document: bool) -> None:
        tokenize, boundary = self._reading.tokenize, self._reading.boundary
        assert callable(tokenize)
        line, add_tokens = line.removeprefix("\ufeff"), self._encoder.add_tokens
        item, self._lines = self._lines, self._lines + 1
        if not line.strip(ASCII_WHITESPACE):
            add_tokens([], item, boundary == "paragraph", ends_document)
            return
        sentences = _sentences(line) if boundary == "sentence" else (line,)
        for number, sentence in enumerate(sentences, 1):
            tokens = tokenize(sentence)
            if type(tokens) is not list:
                tokens = as_token_list(tokens, "what the tokenize function returned")
            is_last = ends_document and number == len(sentences)
            add_tokens(tokens, item, boundary in ("line", "sentence"), is_last)

    def _add_matrix(self, matrix: NDArray[Any]) -> None:
        if matrix.dtype.kind == "f":
            raise TypeError(
                f"tokens must be strings or integers, not {matrix.dtype}; convert the array with "
                ".astype(int), after filling any NaN with a value that you pass as padding="
            )
        if isinstance(self._reading.padding, str):
            raise TypeError(f"padding must be an integer here, not {self._reading.padding!r}")
        (height, width), size = matrix.shape, self._encoder.batch_tokens
        for _ in range(0 if width else height):
            self._end(document=True)
        rows = max(1, size // max(1, width))
        for row in range(0, height, rows):
            for column in range(0, width, size):
                values = as_int64(matrix[row : row + rows, column : column + size])
                self._encoder.add_array(values.reshape(-1), width, column)

    def _make_room(self, size: int, other_kind: list[Any]) -> None:
        is_full = len(self._pieces) + len(self._columns) == _MOST_WAITING
        if other_kind or is_full or self._waiting_bytes + size > self._encoder.batch_bytes:
            self._flush()
        self._waiting_bytes += size

    def _flush(self) -> None:
        """Encode what is waiting."""
        if not self._pieces and not self._columns:
            return
        pieces, columns, size = self._pieces, self._columns, self._waiting_bytes
        self._pieces, self._columns, self._waiting_bytes = [], [], 0
        tokens = self._encode_pieces(pieces) if pieces else self._encode_columns(columns)
        self._advance(size if self._counts_bytes else tokens)

    def _encode_pieces(self, waiting: list[Text]) -> int:
        errors = self._reading.errors
        if errors not in ("strict", "surrogateescape"):
            waiting = [
                Text(piece if _core.is_utf8(piece.text) else text.repaired(piece, errors), by_line)
                for piece, by_line in waiting
            ]
        tokens, fault = self._encoder.add_text(waiting, errors == "strict")
        if fault:
            piece, at = waiting[fault["part"]].piece, fault["place"]
            raise piece.undecodable(at) if fault["is_undecodable"] else _too_long(piece.where(at))
        return tokens

    def _encode_columns(self, waiting: list[tuple[Packed, Callable[[int], str]]]) -> int:
        strict = self._reading.errors == "strict"
        tokens, fault = self._encoder.add_columns([packed for packed, _ in waiting], strict)
        if fault:
            (packed, where), at = waiting[fault["part"]], fault["place"]
            raise _undecodable(packed, where) if fault["is_undecodable"] else _too_long(where(at))
        return tokens


def _after(where: Callable[[int], str], before: int, record: int) -> str:
    return where(before + record)


def _sentences(line: str) -> list[str]:
    utf8 = to_utf8(line)
    bounds = pairwise([0, *_core.sentence_starts(utf8), len(utf8)])
    return [utf8[start:end].decode("utf-8", "surrogateescape") for start, end in bounds]


def _too_long(where: str) -> ValueError:
    return ValueError(
        f"{where}: a token is longer than the limit of {_core.MAX_TOKEN_BYTES:,} bytes; "
        'for text without spaces, pass tokenize="words"'
    )


def _undecodable(packed: Packed, where: Callable[[int], str]) -> ValueError:
    """The error for the first record that is not UTF-8."""
    for record, value in enumerate(packed.to_list()):
        texts = value if isinstance(value, list) else [value]
        if found := re.search("[\udc80-\udcff]", "".join(map(str, texts))):
            return text.undecodable(where(record), to_utf8(found[0]), "UTF-8")
    raise AssertionError("the core found a record that is not UTF-8")
