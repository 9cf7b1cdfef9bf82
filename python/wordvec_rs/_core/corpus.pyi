import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from .._utils.resources import Resources
from ..corpus._columns import Packed
from ..corpus._id_stream import IdStream
from ..corpus._parts import Text
from ..corpus._reading import Tokenizer

MAX_TOKEN_BYTES: int

_Advance: TypeAlias = Callable[[int, float | None], None]

@type_check_only
class TextFault(TypedDict):
    part: int
    place: int
    """A byte of a text, or a record of a column."""
    is_undecodable: bool
    """Otherwise a token is too long."""

_Added: TypeAlias = tuple[int, TextFault | None]
"""The number of tokens, and the first fault."""

@type_check_only
class EncodedFields(TypedDict):
    words: NDArray[np.uint8]
    offsets: NDArray[np.uint64] | None
    counts: NDArray[np.int64]
    ids: NDArray[np.uint32]
    sentence_ends: NDArray[np.uint64]
    document_ends: NDArray[np.uint64]
    distinct: int
    highest_count: int
    fingerprint: str

@final
class Encoder:
    batch_bytes: int
    batch_tokens: int
    def __new__(
        cls,
        tokenizer: Tokenizer,
        padding: int | str | None,
        resources: Resources,
        advance: _Advance,
    ) -> Encoder: ...
    def add_text(self, chunks: Sequence[Text], strict: bool) -> _Added: ...
    def add_columns(self, columns: Sequence[Packed], strict: bool) -> _Added: ...
    def add_stop_word(self, word: bytes) -> None: ...
    def documents(self) -> int: ...
    def add_tokens(
        self, tokens: list[Any], item: int, ends_sentence: bool, ends_document: bool
    ) -> None: ...
    def add_array(self, values: NDArray[np.int64], width: int, column: int) -> None: ...
    def add_joined(self, stream: IdStream, table: PhraseTable) -> None: ...
    def finish(self, min_count: int, max_vocab: int | None) -> EncodedFields: ...

@final
class PhraseTable:
    def __new__(
        cls, phrases: Sequence[Sequence[str]], connectors: Sequence[str], delimiter: str
    ) -> PhraseTable: ...
    def join(self, tokens: Sequence[str]) -> list[str]: ...
    def lengths(self, tokens: Sequence[str]) -> list[int]: ...

@type_check_only
class PhraseCandidates(TypedDict):
    ids: NDArray[np.uint32]
    lengths: NDArray[np.uint32]
    counts: NDArray[np.uint64]
    """Three for each: those of its first word, of its last, and its own."""
    distinct: int

def count_phrases(
    stream: IdStream,
    *,
    connectors: NDArray[np.bool_],
    delimiter: str,
    min_count: int,
    resources: Resources,
    advance: _Advance,
) -> PhraseCandidates: ...
def select_documents(
    stream: IdStream,
    documents: NDArray[np.int64] | None,
    *,
    dropped_words: int,
    temp_dir: os.PathLike[str],
) -> EncodedFields: ...
def last_cut(text: NDArray[np.uint8], boundary: str) -> int | None: ...
def sentence_starts(text: bytes) -> list[int]: ...
def is_utf8(text: NDArray[np.uint8]) -> bool: ...
def checksum(arrays: Sequence[NDArray[np.uint8]]) -> int: ...
def split_text(text: bytes, tokenizer: Tokenizer) -> list[str]: ...
