"""Every kind of graph as numbered nodes and an array of edges."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Doubles
from ..corpus._columns import Array, Column
from ..corpus._records import encode_ids, numbers, where_in
from ..corpus._sources import SourceKind, kind_of
from .edge_lists import EdgeOptions, EdgeTable, edge_tables

_UNIX_TIMES = 6e8, 2.2e9
"""From 1989 to 2039."""


@dataclass(frozen=True)
class Graph:
    nodes: list[Any]
    ends: NDArray[np.uint32]
    """Each edge's source and target, as places in `nodes`."""
    weights: Doubles | None
    directed: bool


def read_graph(edges: Any, options: EdgeOptions) -> Graph:
    directed, weighted = options.directed, options.weighted
    kind = kind_of(edges)
    if options.header is not None and kind is not SourceKind.FILES:
        raise ValueError("header applies only to a text file")
    is_table = kind is SourceKind.TABLE and (options.columns or not isinstance(edges, Mapping))
    if kind is SourceKind.FILES or is_table:
        return _from_tables(list(edge_tables(edges, options)), options)
    if options.columns is not None or options.bipartite:
        raise ValueError("columns and bipartite apply only to a file or a table")
    if hasattr(type(edges), "is_multigraph"):
        return _from_networkx(edges, directed, weighted)
    if hasattr(type(edges), "tocsr"):
        return _from_matrix(edges, directed, weighted)
    if hasattr(type(edges), "__array__") and np.ndim(edges) != 1:
        return _from_array(np.asarray(edges), bool(directed), weighted)
    if isinstance(edges, Mapping) and callable(edges):
        # NetworkX's view, which for a multigraph would end each edge with its key.
        edges = iter(edges())
    if not isinstance(edges, Iterable) or isinstance(edges, Mapping):
        raise TypeError(
            "edges must be a file, a table, an array, a list of pairs, a SciPy sparse matrix or a "
            f"NetworkX graph, not a {type(edges).__name__}"
        )
    graph = _from_pairs(edges, bool(directed), weighted)
    if weighted is None and _has_keys_for_weights(graph):
        raise ValueError(
            "the third values count the repeats of each edge from 0, as a multigraph's keys do; "
            "pass the graph itself, or weighted=False"
        )
    return graph


def _from_tables(tables: list[EdgeTable], options: EdgeOptions) -> Graph:
    if not tables:
        return _from_pairs([], False, None)
    first = tables[0]
    for table in tables:
        if len(table.columns) != len(first.columns):
            raise ValueError(f"only one of {first.name} and {table.name} has weights")
    sources, targets, *third = (
        [batch for table in tables for batch in table.columns[place]]
        for place in range(len(first.columns))
    )
    where = partial(where_in, sources)
    codes, nodes = encode_ids(sources + targets, "node", options.null_values)
    ends = codes.reshape(2, -1).T
    for row in np.flatnonzero(ends.min(axis=1) < 0)[:1].tolist():
        raise ValueError(
            f"{where(row)} lacks its source or its target; if a word such as NA is a node's name, "
            "pass null_values=[]"
        )
    if first.kinds and options.bipartite:
        ends = ends + np.array([0, len(nodes)])
        nodes = [f"{kind}:{node}" for kind in first.kinds for node in nodes]
    elif first.kinds and options.bipartite is None:
        is_source, is_target = (np.bincount(side, minlength=len(nodes)) > 0 for side in ends.T)
        shared = (str(nodes[place]) for place in np.flatnonzero(is_source & is_target))
        for node in filter(str.isdecimal, shared):
            raise ValueError(
                f"{first.name} may hold two kinds of node, with {node} among both the "
                f"{first.kinds[0]!r} and the {first.kinds[1]!r}; pass bipartite=True if those are "
                "different nodes, and otherwise bipartite=False"
            )
    weights = _checked_weights(_as_weights(third[0]), where) if third else None
    is_unnamed = options.columns is None and not first.has_names
    if is_unnamed and len(ends) == len(first.columns) and not sources[0].is_cells:
        raise ValueError(
            f"{first.name} is square, so it may be a list of edges or an adjacency matrix; pass "
            "columns= for the first, or scipy.sparse.csr_array(table) for the second"
        )
    if (
        is_unnamed
        and options.weighted is None
        and weights is not None
        and _look_like_times(weights)
    ):
        raise ValueError(
            f"the third column of {first.name} may hold Unix times; pass weighted=False if it "
            "does, and weighted=True if it holds weights"
        )
    return _renumbered(nodes, ends, weights, bool(options.directed))


def _as_weights(cells: list[Column]) -> Doubles:
    try:
        return numbers(cells)
    except ValueError as error:
        raise ValueError(
            f"{error}. If that column holds no weights, say which hold the source and the target, "
            "as with columns=(0, 1)"
        ) from None


def _look_like_times(weights: Doubles) -> bool:
    low, high = _UNIX_TIMES
    return any(low * unit < weights.min() and weights.max() < high * unit for unit in (1, 1000))


def _renumbered(
    nodes: list[Any], ends: NDArray[Any], weights: Doubles | None, directed: bool
) -> Graph:
    """By first occurrence, so that the same edges give the same walks in any form."""
    firsts = np.full(len(nodes), ends.size)
    np.minimum.at(firsts, ends.ravel(), np.arange(ends.size))
    order = np.argsort(firsts)
    used = [nodes[place] for place in order[: np.count_nonzero(firsts < ends.size)].tolist()]
    return Graph(used, np.argsort(order).astype(np.uint32)[ends], weights, directed)


def _from_pairs(
    edges: Iterable[Any], directed: bool, weighted: bool | None, nodes: Iterable[Any] = ()
) -> Graph:
    """`nodes` come first among the graph's, whether or not they have an edge."""
    ends, values, known = [], array("d"), list(nodes)
    for number, edge in enumerate(edges):
        is_sequence = type(edge) is tuple or (
            isinstance(edge, Sized) and not isinstance(edge, str | bytes | Mapping)
        )
        if not is_sequence or len(edge) not in ((3,) if weighted else (2, 3)):
            shapes = "(source, target) or " * (not weighted) + "(source, target, weight)"
            raise ValueError(f"edge {number} must be {shapes}: {edge!r:.80}")
        source, target, *third = edge
        ends += [source, target]
        if third and weighted is not False:
            values.append(_weight(third[0]))
        if values and 2 * len(values) != len(ends):
            raise ValueError(f"edge {number}: either all edges have a weight, or none has")
    return _from_ends(ends, np.frombuffer(values) if values else None, directed, known)


def _from_ends(
    ends: list[Any] | Array, weights: NDArray[Any] | None, directed: bool, known: list[Any]
) -> Graph:
    """`ends` has each edge's source and then its target."""
    column = Column(ends, lambda place: f"edge {place // 2}")
    columns = [Column(known, "node {}".format), column] if known else [column]
    codes, nodes = encode_ids(columns, "node")
    codes = codes[len(known) :]
    for place in np.flatnonzero(codes < 0)[:1].tolist():
        raise ValueError(f"{column.where(place)} lacks its source or its target")
    checked = None if weights is None else _checked_weights(weights, "edge {}".format)
    return Graph(nodes, codes.view(np.uint32).reshape(-1, 2), checked, directed)


def _weight(value: Any) -> float:
    try:
        return float(value.get("weight", 1) if hasattr(value, "get") else value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _checked_weights(values: NDArray[Any], where: Callable[[int], str]) -> Doubles:
    weights = values.astype(np.float64, casting="same_kind")
    for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1].tolist():
        raise ValueError(
            f"{where(row)}: the weight {weights[row]:g} is not a finite number from 0 up; "
            "to ignore weights, pass weighted=False"
        )
    return weights


def _has_keys_for_weights(graph: Graph) -> bool:
    """Each different edge of a multigraph has the key 0 once, when it first comes."""
    if graph.weights is None or graph.weights[0]:
        return False
    return bool(np.count_nonzero(graph.weights == 0) == len(np.unique(graph.ends, axis=0)))


def _from_networkx(graph: Any, directed: bool | None, weighted: bool | None) -> Graph:
    has_weights = any(weight is not None for *_, weight in graph.edges(data="weight"))
    if weighted and not has_weights:
        raise ValueError('weighted=True, but no edge of the graph has the attribute "weight"')
    is_plain = not (has_weights or graph.is_multigraph())
    edges = graph.edges() if is_plain else graph.edges(data="weight", default=1)
    # An undirected graph keeps no direction that could be followed.
    return _from_pairs(edges, graph.is_directed() and directed is not False, weighted, graph)


def _from_matrix(matrix: Any, directed: bool | None, weighted: bool | None) -> Graph:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"an adjacency matrix is square, not of shape {matrix.shape}; for a bipartite graph, "
            "pass scipy.sparse.bmat([[None, matrix], [matrix.T, None]])"
        )
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    cells = rows.tocoo()
    weights = None if weighted is False else _checked_weights(cells.data, "stored entry {}".format)
    ends = np.column_stack([cells.row, cells.col]).astype(np.uint32)
    # A symmetric matrix holds both directions already.
    as_given = directed is not False or not (rows != rows.T).nnz
    return Graph(list(range(matrix.shape[0])), ends, weights, as_given)


def _from_array(edges: NDArray[Any], directed: bool, weighted: bool | None) -> Graph:
    is_numeric = edges.dtype.kind in "biuf"
    if is_numeric and edges.shape in ((2, 2), (3, 3)):
        raise ValueError(
            f"an array of shape {edges.shape} may be a list of edges or an adjacency matrix; pass "
            "array.tolist() for the first, or scipy.sparse.csr_array(array) for the second"
        )
    if edges.ndim != 2 or edges.shape[1] not in ((3,) if weighted else (2, 3)):
        raise ValueError(
            f"an array has a row of source, target and any weight for each edge, not the shape "
            f"{edges.shape}; transpose an edge index, and pass an adjacency matrix as "
            "scipy.sparse.csr_array(matrix)"
        )
    if not is_numeric:
        return _from_pairs(edges.tolist(), directed, weighted)
    weights = edges[:, 2] if edges.shape[1] == 3 and weighted is not False else None
    return _from_ends(Array(edges[:, :2].ravel()), weights, directed, [])
