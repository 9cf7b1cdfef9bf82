"""New texts for a trained model, read as its corpus was: one list of tokens for each, in order."""

from collections.abc import Container, Iterator
from itertools import chain, islice
from typing import Any

from . import _tables as tables
from ._corpus import Corpus
from ._reading import Reading
from ._sample import SAMPLE_LISTS, refuse_sentences
from ._sources import (
    SourceKind,
    is_a_source,
    kind_of,
    names_a_file,
    refuse_file_names,
    refuse_table,
)


def split_texts(
    source: Any, reading: Reading, words: Container[object] = ()
) -> Iterator[list[Any]]:
    """The tokens of each document of any source.

    Texts in memory are split one by one, which for a few is far quicker than starting an encoder.
    One of the model's `words` is a word, though it may look like a sentence or name a file.
    """
    if isinstance(source, Corpus):
        return map(reading.split, source.token_lists())
    if reading.field is None and kind_of(source) is not SourceKind.FILES:
        texts = plain_texts(source)
        first = [text[:] if type(text) is list else text for text in islice(texts, SAMPLE_LISTS)]
        source = chain(first, texts)
        if not (first and is_a_source(first[0])):
            _refuse_mistakes(first, reading, words)
            return map(reading.split, source)
    return Corpus.read_new(source, reading).token_lists()


def _refuse_mistakes(texts: list[Any], reading: Reading, words: Container[object]) -> None:
    if texts and all(names_a_file(text) and text not in words for text in texts):
        refuse_file_names(texts[0])
    lists = [text for text in texts if isinstance(text, list | tuple)]
    if not reading.takes_any_token and not any(tokens and tokens[0] in words for tokens in lists):
        refuse_sentences(lists)


def plain_texts(texts: Any) -> Iterator[Any]:
    """The elements of any iterable or column, as Python's own values."""
    if type(texts) is list and set(map(type, texts)) <= {str}:
        return iter(texts)
    if (kind := kind_of(texts)) is SourceKind.TABLE:
        refuse_table(texts)
    if hasattr(type(texts), "tocsr") and texts.ndim != 2:
        raise TypeError(f"a sparse array needs a row for each basket, not the shape {texts.shape}")
    return map(_plain, _values(texts) if kind is SourceKind.COLUMN else texts)


def _values(source: Any) -> Iterator[Any]:
    for column in tables.bare_columns(source):
        yield from column.to_list()


def _plain(text: Any) -> Any:
    """An element of an Arrow array, or a sparse row, as Python's own values."""
    if type(text) in (str, list):
        return text
    if hasattr(type(text), "tocsr"):
        return next(_values(text.reshape(1, text.shape[-1])))
    if hasattr(type(text), "to_pylist"):
        return text.to_pylist()
    return text.as_py() if hasattr(type(text), "as_py") else text
