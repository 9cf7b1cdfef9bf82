"""The table reader: a source gives tables, and a table gives the columns that are asked for."""

from .._columns import Column
from .._fields import Field
from .delimited import TextTable
from .detection import format_of
from .ids import Ids, encode_ids, same_ids
from .layout import Layout
from .sources import check_is_text, read_columns, tables_of
from .table import Table
from .values import listed, missing_among, numbers, where_in

__all__ = [
    "Column",
    "Field",
    "Ids",
    "Layout",
    "Table",
    "TextTable",
    "check_is_text",
    "encode_ids",
    "format_of",
    "listed",
    "missing_among",
    "numbers",
    "read_columns",
    "same_ids",
    "tables_of",
    "where_in",
]
