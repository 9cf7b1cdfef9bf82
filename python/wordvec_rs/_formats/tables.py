"""Tables of vectors, as pandas, R, Spark and spreadsheets write them."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._io.cells import counts_up
from .._io.open_files import PathOrFile
from .._io.spreadsheet import escape_formula, unescape_formula
from .._model.arrays import ModelArrays
from .._utils.arrays import Floats
from .._utils.extras import extra
from .._utils.warning import warn
from ..corpus._records import Column, Layout, Table, TextTable, numbers, tables_of, where_in
from . import keys
from .key_files import NO_KEYS, OWN_KEYS, KeyList
from .keys import Decoding, RawKeys
from .streams import Source, loadable_blocks, write_blocks
from .table_layout import Roles, is_header, roles_of_cells, roles_of_types, split_list

_OWN_HEADER = ["word", "dim_0"]
_ROWS_SEEN = 50
_LONGEST_KEY = (1 << 17) - 1
"""What Python's csv module reads."""


def read(
    source: Source | Path,
    decoding: Decoding,
    labels: KeyList | None,
    has_keys: bool | None,
    header: bool | None,
    limit: int | None,
) -> ModelArrays:
    """A file, or a folder of parts. `labels` are the keys of a table that has none."""
    name = str(source) if isinstance(source, Path) else source.name
    encoding = "utf-8" if decoding.keeps_ascii else decoding.encoding
    decoding = decoding if decoding.keeps_ascii else Decoding("utf-8", decoding.errors)
    layout = Layout(
        encoding=encoding,
        errors="surrogateescape",  # keys are decoded later, as the user asks
        fields=_OWN_HEADER,
        header=partial(_is_header, name) if header is None else header,
        spaces=True,
        trim=False,
    )
    limit = None if labels else limit
    cells: list[Column] = []
    values, rows, dim, is_own = bytearray(), 0, 0, False
    for table, words, block in _blocks_of(tables_of(_readable(source), layout), has_keys):
        if (words is None) == (labels is None):
            raise ValueError(f"{table.name}: {OWN_KEYS if labels else NO_KEYS}")
        if block.shape[1] != (dim := dim or block.shape[1]):
            raise ValueError(f"{table.name}: the vectors have {dim} and {block.shape[1]} numbers")
        is_own = (table.names or [])[:2] == _OWN_HEADER
        cells += [] if words is None else [words]
        values += block.tobytes()
        rows += len(block)
        if limit and rows >= limit:
            break
    if not rows:
        raise ValueError(f"{name}: the table has no rows")
    vectors = np.frombuffer(values, np.float32).reshape(rows, dim)[:limit]
    if labels:
        return labels.label(vectors, name)
    found = list(chain.from_iterable(batch.to_list() for batch in cells))[:limit]
    if not cells[0].is_cells:
        return KeyList(found, "its column of keys").label(vectors, name)
    found = [word or "" for word in found]
    if is_own and all(escape_formula(unescape_formula(word)) == word for word in found):
        found = list(map(unescape_formula, found))
    vocabulary, kept = keys.decode(RawKeys.of_text(found), decoding, partial(where_in, cells))
    return ModelArrays(vocabulary, vectors[kept])


def _is_header(name: str, first: list[str], below: list[list[str]]) -> bool:
    if (verdict := is_header(first, below[:_ROWS_SEEN])) is None:
        raise ValueError(
            f"{name}: the first row, {first}, may be a header or a vector; "
            "pass header=True or header=False"
        )
    return verdict


def _readable(source: Source | Path) -> Any:
    """A plain file goes by its path, so that Parquet need not be copied to reach its index."""
    return source if isinstance(source, Path) else source.plain_path or source


def _blocks_of(
    tables: Iterator[Table], has_keys: bool | None
) -> Iterator[tuple[Table, Column | None, Floats]]:
    """Runs of rows, each as its keys, if the table has any, and its vectors."""
    for table in tables:
        roles = None
        for batch in table.columns(range(table.width)):
            try:
                roles = roles or _roles(table, batch, has_keys)
            except ValueError as error:
                raise ValueError(f"{table.name}: {error}") from None
            columns = [batch[place] for place in roles.coordinates]
            if not isinstance(table, TextTable):
                block = _typed_vectors(columns, roles.is_listed)
            elif roles.is_listed:
                block = _listed_vectors(columns[0])
            else:
                block = numbers(columns).reshape(len(columns), -1).T
            yield table, None if roles.key is None else batch[roles.key], _finite(block, columns[0])


def _roles(table: Table, first: list[Column], has_keys: bool | None) -> Roles:
    names = [name.strip() for name in table.names or ()]
    if not isinstance(table, TextTable):
        with extra("arrow", f"Reading {table.name}"):
            return roles_of_types(names, [column.to_arrow().type for column in first], has_keys)
    names = names[: len(table.own_names or ())]  # a folder such as part=1 is no coordinate
    width = len(names) or table.width
    rows = (row[:width] for row in table.sample[:_ROWS_SEEN] if len(row) >= width)
    sample = list(zip(*rows, strict=True))
    roles = roles_of_cells(names, sample, has_keys)
    used = {roles.key, *roles.coordinates}
    spare = [at for at, cells in enumerate(sample) if at not in used and any(cells)]
    if shown := [names[at] if names else at for at in spare if at or not counts_up(sample[0])]:
        warn(f"{table.name}: left out as neither key nor vector: {', '.join(map(repr, shown))}")
    return roles


def _listed_vectors(column: Column) -> Any:
    lists = [split_list(cell or "") for cell in column.to_list()]
    dim = _common_length(np.array(list(map(len, lists))), column)
    cells = Column(list(chain.from_iterable(lists)), lambda place: column.where(place // dim))
    return numbers([cells]).reshape(-1, dim)


def _typed_vectors(columns: list[Column], is_listed: bool) -> Any:
    import pyarrow.compute as pc

    if not is_listed:
        return np.column_stack([np.asarray(column.to_arrow()) for column in columns])
    lists = columns[0].to_arrow()
    dim = _common_length(np.asarray(pc.list_value_length(lists).fill_null(0)), columns[0])
    if (values := np.asarray(pc.list_flatten(lists))).dtype.kind not in "fiu":
        raise ValueError(f"{columns[0].where(0)}: expected a list of numbers, not {lists.type}")
    return values.reshape(-1, dim)


def _common_length(lengths: Any, column: Column) -> int:
    for row in np.flatnonzero((lengths != lengths[0]) | (lengths == 0))[:1].tolist():
        raise ValueError(
            f"{column.where(row)}: the vectors must have one length, and this has {lengths[row]} "
            f"numbers where the first has {lengths[0]}"
        )
    return int(lengths[0])


def _finite(block: Any, column: Column) -> Floats:
    with np.errstate(over="ignore"):
        vectors: Floats = block.astype(np.float32, copy=False)
    for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1))[:1].tolist():
        raise ValueError(f"{column.where(row)}: a coordinate is missing, or not a finite float32")
    return vectors


def write_csv(target: PathOrFile, arrays: ModelArrays) -> None:
    write_blocks(target, _blocks(arrays, ","))


def write_tsv(target: PathOrFile, arrays: ModelArrays) -> None:
    keys.refuse(arrays.vocabulary, "tsv", r"[\r\n]", "holds a line break")
    write_blocks(target, _blocks(arrays, "\t"))


def _blocks(arrays: ModelArrays, delimiter: str) -> Iterator[bytes]:
    def cell(key: str | int) -> str:
        """Text is always quoted, which keeps its spaces and suits any delimiter."""
        return (
            '"' + escape_formula(key).replace('"', '""') + '"' if isinstance(key, str) else f"{key}"
        )

    pattern = rf"(?s)\0|\A.{{{_LONGEST_KEY + 1}}}"
    keys.refuse(arrays.vocabulary, "csv", pattern, f"holds NUL or over {_LONGEST_KEY:,} characters")
    names = [_OWN_HEADER[0], *(f"dim_{n}" for n in range(arrays.vectors.shape[1]))]
    # Without the byte-order mark, Excel does not read UTF-8.
    yield (delimiter.join(names) + "\n").encode("utf-8-sig")
    raw = RawKeys.of_text(map(cell, arrays.vocabulary))
    for rows, block in loadable_blocks(arrays.vectors):
        yield _core.print_rows(raw.cut(rows), block, ord(delimiter))
