"""What a source is. Corpora, records and new texts all learn it from `kind_of` and `contents`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from itertools import chain, groupby
from typing import IO, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._io.open_files import is_path
from . import _tables as tables
from ._columns import Column
from ._fields import choose_a_field
from ._files import File, files_of
from ._shards import Shard

Source: TypeAlias = str | os.PathLike[str] | IO[Any] | Shard | Iterable[Any]


class SourceKind(Enum):
    FILES = auto()
    """A path, an open file or a shard."""
    TABLE = auto()
    COLUMN = auto()
    MATRIX = auto()
    ITEMS = auto()
    """Any other iterable."""


class WholeTable(NamedTuple):
    table: Any


class BareColumn(NamedTuple):
    batches: Iterator[Column]


class Matrix(NamedTuple):
    rows: NDArray[Any]


class Items(NamedTuple):
    """A run of an iterable's items that have one type: lines, token lists or dicts."""

    type: type
    items: Iterator[Any]


Content: TypeAlias = File | WholeTable | BareColumn | Matrix | Items


def kind_of(source: Any) -> SourceKind:
    if type(source) in (list, tuple):
        return SourceKind.ITEMS
    if is_path(source) or isinstance(source, Shard) or _is_stream(source):
        return SourceKind.FILES
    if isinstance(source, Mapping) or tables.is_table(source):
        return SourceKind.TABLE
    if tables.is_column(source):
        return SourceKind.COLUMN
    is_matrix = type(source) is np.ndarray and source.ndim == 2 and source.dtype.kind in "iuf"
    return SourceKind.MATRIX if is_matrix else SourceKind.ITEMS


def _is_stream(source: Any) -> bool:
    # A pandas Series may have the label "read", and the readers of tables have such a method.
    is_tabular = any(hasattr(type(source), name) for name in ("iloc", "schema", "get_chunk"))
    return not is_tabular and callable(getattr(source, "read", None))


def is_a_source(item: Any) -> bool:
    """Whether an item of an iterable is a source of its own, and not a text or a record."""
    if item is None or isinstance(item, str | list | tuple | np.ndarray | Mapping):
        return False
    return hasattr(type(item), "tocsr") or kind_of(item) in (SourceKind.FILES, SourceKind.TABLE)


def contents(
    source: Any, memory: int, files_of_shard: Callable[[Shard], Iterator[File]] | None = None
) -> Iterator[Content]:
    """What a source holds, in order. Each must be used up before the next is asked for."""
    match kind_of(source):
        case SourceKind.FILES if isinstance(source, Shard):
            if files_of_shard is None:
                raise TypeError("a Shard is a source for a corpus or for records, not for texts")
            yield from files_of_shard(source)
        case SourceKind.FILES:
            yield from files_of(as_path(source) if isinstance(source, str) else source, memory)
        case SourceKind.TABLE:
            yield WholeTable(source)
        case SourceKind.COLUMN:
            yield BareColumn(tables.bare_columns(source))
        case SourceKind.MATRIX:
            yield Matrix(source)
        case SourceKind.ITEMS:
            for its_type, rest in groupby(source, type):
                items = chain([first := next(rest)], rest)  # noqa: B031 (it is used once)
                if not is_a_source(first):
                    yield Items(its_type, items)
                    continue
                for item in items:
                    yield from contents(item, memory, files_of_shard)


def as_path(text: str) -> str:
    if not text or "\n" in text:
        raise ValueError(
            f"a lone string is a path, and {text[:40]!r} is not one; "
            "for text in memory, pass a list of lines, such as text.splitlines()"
        )
    return text


def refuse_table(table: Any) -> NoReturn:
    names = list(map(str, tables.field_names(table)))
    raise TypeError(
        f"a whole table or mapping is not a list of texts, and {choose_a_field(names)}; or pass "
        'one column, or one list for each group, such as frame.groupby("user")["item"].agg(list)'
    )


def names_a_file(text: object) -> bool:
    """A list of such strings was surely meant as files, and would be read as lines of text."""
    # On Windows, looking up a name that starts with two slashes would contact the host it names.
    if not isinstance(text, str) or text[:2].replace("\\", "/") == "//":
        return False
    return os.path.isfile(text)  # noqa: PTH113 (Path's raises for text too long to be a name)


def refuse_file_names(first: str) -> NoReturn:
    raise ValueError(
        f"every string in this list names a file, such as {first!r}, but strings in a list are "
        "lines of text; to read the files, pass [Path(name) for name in names]"
    )
