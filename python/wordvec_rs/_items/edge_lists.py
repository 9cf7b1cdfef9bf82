"""Edge lists in files and tables: which columns hold the source, the target and the weight."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from .._io.cells import NUMBER
from ..corpus._fields import find_fields
from ..corpus._records import Column, Field, Layout, Table, TextTable, tables_of

_END_NAMES = [
    *[("source", "target"), ("source", "destination"), ("source", "dest"), ("src", "dst")],
    *[("src", "dest"), ("src", "tgt"), ("from", "to"), ("node1", "node2"), ("id1", "id2")],
    *[("nodea", "nodeb"), ("fromnodeid", "tonodeid"), ("sourceid", "targetid"), ("fromid", "toid")],
]
_WEIGHT_NAMES = ("weight", "weights", "w", "count", "value")
_ROW_NAMES = ("", "unnamed0", "id")
_END_MARKS = re.compile(r"source|target|dest(ination)?|src|dst|tgt|from|to|left|right|id|\d|[ab]$")

_NO_EDGE_LIST = "is not an edge list; pass what scipy.io.mmread or NetworkX reads from it"
_OTHER_FORMATS = (b"<?xml", b"*Vertices", b"*vertices", b"graph [")
_ATTRIBUTES = re.compile(rb"(?m)(?<=[ \t,;])\{('.*)?\}(?=[ \t\r]*(?:#.*)?$)")
_WEIGHT = re.compile(rb"'weight': (?:np\.\w+\(|')?([^,)}']+)")
_COMMENT = re.compile(rb'(?m)^( *[^\s"#]+[ \t,]+[^\s"#]+(?:[ \t]+[\d.e+-]+)?)[ \t]+# [^\r\n]*')


class EdgeOptions(NamedTuple):
    """What the user said of the graph."""

    directed: bool | None
    weighted: bool | None
    bipartite: bool | None
    columns: Sequence[Field] | None
    header: bool | None
    null_values: Collection[str] | None
    encoding: str


class EdgeTable(NamedTuple):
    name: str
    has_names: bool
    columns: list[list[Column]]
    """The batches of the sources, of the targets and of any weights."""
    kinds: tuple[str, str] | None
    """What the sources and the targets are, if they may be two kinds of node."""


def edge_tables(source: Any, options: EdgeOptions) -> Iterator[EdgeTable]:
    layout = Layout(
        encoding=options.encoding,
        fields=tuple(column for column in options.columns or () if isinstance(column, str)),
        header=_is_header if options.header is None else options.header,
        spaces=True,
        comments="#%",
        ragged=options.weighted is False,
        prepare=_without_networkx_syntax,
    )
    for table in tables_of(source, layout):
        if _has_comment(table, "%%MatrixMarket"):
            raise ValueError(f"{table.name} {_NO_EDGE_LIST}")
        places = _places(table, options)
        spare = _possible_weights(table, places, options)
        batches = table.columns([*places, *spare])
        if not (first := next(batches, None)):
            continue
        for place, column in zip(spare, first[len(places) :], strict=True):
            if any(NUMBER.fullmatch(str(cell)) for cell in column.to_list()[:10]):
                names = table.names or []
                raise ValueError(
                    f"{names[place]!r} of {table.name} may hold weights; to use them, pass "
                    f"columns={tuple(names[at] for at in [*places, place])}, or else weighted=False"
                )
        wanted = (batch[: len(places)] for batch in chain([first], batches))
        columns = list(map(list, zip(*wanted, strict=True)))
        yield EdgeTable(
            table.name, bool(_folded(table.names)), columns, _kinds(table, places, options)
        )


def _without_networkx_syntax(lines: bytes) -> bytes:
    """Its edge lists may end a line with a dict of attributes, or with a comment."""

    def weight(attributes: re.Match[bytes]) -> bytes:
        return found[1] if (found := _WEIGHT.search(attributes[0])) else b"1"

    if lines.startswith(_OTHER_FORMATS):
        raise ValueError(f"this file {_NO_EDGE_LIST}")
    lines = _ATTRIBUTES.sub(weight, lines) if b"{" in lines else lines
    return _COMMENT.sub(rb"\1", lines) if b"# " in lines else lines


def _is_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool | None:
    return True if _named_ends(_folded(first)) else None if below else False


def _folded(names: Sequence[str] | None) -> list[str]:
    """The names without case or punctuation; none if they only number the columns."""
    folded = [re.sub(r"[\W_]", "", name.lower()) for name in names or ()]
    return [] if all(map(str.isdecimal, folded)) else folded


def _named_ends(names: list[str]) -> list[int]:
    pairs = (pair for pair in _END_NAMES if set(pair) <= set(names))
    return [names.index(name) for name in next(pairs, ())]


def _places(table: Table, options: EdgeOptions) -> list[int]:
    """The columns of the source, the target and, if weights are used, the weight."""
    if table.width < 2:
        raise ValueError(f"{table.name} has one column, and an edge needs a source and a target")
    if options.columns is not None:
        places = find_fields(options.columns, table.names, table.name, table.width)
    elif names := _folded(table.names):
        weights = [names.index(name) for name in _WEIGHT_NAMES if name in names][:1]
        # pandas and R write their row labels first, under no name.
        others = [at for at, name in enumerate(names) if name not in ("", "unnamed0")]
        ends = _named_ends(names) or [place for place in others if place not in weights]
        places = ends + weights
        if len(ends) != 2 and (len(places) != 3 or options.weighted is None):
            raise ValueError(
                f"{table.name} has the columns {', '.join(map(repr, table.names or ())):.300}; "
                'name the source, the target and any weight, as with columns=("from", "to")'
            )
    elif table.width > 3 and options.weighted is None:
        raise ValueError(
            f"{table.name} has {table.width} columns; say which hold the source, the target and "
            "any weight, as with columns=(0, 1)"
        )
    else:
        places = list(range(min(table.width, 3)))
    if options.weighted and len(places) < 3:
        raise ValueError(f"weighted=True, but {table.name} has no weights; name them in columns=")
    return places[:2] if options.weighted is False else places


def _possible_weights(table: Table, places: list[int], options: EdgeOptions) -> list[int]:
    if len(places) == 3 or options.columns is not None or options.weighted is not None:
        return []
    names = enumerate(_folded(table.names))
    return [place for place, name in names if place not in places and name not in _ROW_NAMES]


def _kinds(table: Table, places: list[int], options: EdgeOptions) -> tuple[str, str] | None:
    """`user_id` and `item_id` may be two kinds, as `gene_a` and `gene_b` are not."""
    if table.names and (names := _folded(table.names)):
        source, target = (_END_MARKS.sub("", names[place]) for place in places[:2])
        if source != target or options.bipartite:
            return table.names[places[0]], table.names[places[1]]
    is_marked = _has_comment(table, "% bip")  # as KONECT does
    return ("source", "target") if is_marked or options.bipartite else None


def _has_comment(table: Table, start: str) -> bool:
    return isinstance(table, TextTable) and any(line.startswith(start) for line in table.preamble)
