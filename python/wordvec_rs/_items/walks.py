"""`walks`: a graph as a corpus of DeepWalk's or node2vec's random walks."""

import os
import shutil
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._utils.resources import Resources, format_bytes
from .._utils.validation import check_flag, check_integer, check_number
from .._utils.warning import warn
from ..corpus import Corpus
from .edge_lists import EdgeOptions
from .graphs import read_graph
from .keys import check_key_options, vocabulary_of

_NODES_SHOWN = 5


class WalkOptions(NamedTuple):
    length: int
    per_node: int
    p: float
    q: float
    seed: int


class EdgeArrays(NamedTuple):
    nodes: int
    ends: NDArray[np.uint32]
    """Each edge's source and target in turn."""
    weights: NDArray[np.float64] | None
    directed: bool


class Walks(Corpus):
    """A corpus with a sentence for each random walk."""

    isolated: Sequence[Any] = ()
    """The nodes without an edge. They are in no walk, and so get no vector."""

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"isolated": self.isolated}


def walks(
    edges: Any,
    *,
    length: int = 80,
    per_node: int = 10,
    p: float = 1.0,
    q: float = 1.0,
    directed: bool | None = None,
    weighted: bool | None = None,
    bipartite: bool | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    keys: type[int] | type[str] | None = None,
    null_values: Collection[str] | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    workers: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Walks:
    """`per_node` random walks of `length` nodes from each node of a graph, ready for `train`.

    `edges` is an edge list (a file, a table, an array, or pairs, with or without weights), a SciPy
    sparse adjacency matrix, or a NetworkX graph. An edge list is undirected unless `directed=True`;
    the others are taken as they are. A low `p` favours stepping back, and a low `q` stepping away,
    as in node2vec. A dead end ends a walk. The walks are the same for any number of `workers`.

    `columns` names or numbers the source, the target and any weight. `bipartite=True` says that
    sources and targets are two kinds of node, with keys such as "user:1" and "item:1". The nodes of
    a text file are strings, unless `keys=int`, and `null_values` replaces the usual spellings of a
    missing one, such as NA.
    """
    options = WalkOptions(
        check_integer("length", length, 2, 1_000_000),
        check_integer("per_node", per_node, 1, 10**9),
        check_number("p", p, 1e-30, 1e30),
        check_number("q", q, 1e-30, 1e30),
        check_integer("seed", seed, 0, 2**64 - 1),
    )
    flags = {"directed": directed, "weighted": weighted, "bipartite": bipartite, "header": header}
    directed, weighted, bipartite, header = (
        None if flag is None else check_flag(name, flag) for name, flag in flags.items()
    )
    if columns is not None and not (
        isinstance(columns, list | tuple)
        and len(set(columns)) == len(columns) in (2, 3)
        and all(isinstance(column, str | int) for column in columns)
    ):
        raise ValueError(f"columns must be a source, a target and any weight, not {columns!r}")
    check_key_options(keys, null_values)
    resources = Resources.resolve(workers, None, temp_dir, progress)

    graph = read_graph(
        edges, EdgeOptions(directed, weighted, bipartite, columns, header, null_values, encoding)
    )
    vocabulary = vocabulary_of(graph.nodes, keys, "node")
    ends, weights = graph.ends, graph.weights
    if weights is not None:
        weights = weights / (weights.max(initial=0) or 1)  # so that no sum overflows
        ends, weights = ends[weights > 0], weights[weights > 0]
    if not len(ends):
        raise ValueError("the graph has no edges, or none with a weight above 0")
    has_edge = np.zeros(len(vocabulary), bool)
    has_edge[ends] = True
    origins = np.flatnonzero(has_edge).astype(np.uint32)
    total = len(origins) * options.per_node
    if not graph.directed:  # otherwise dead ends may cut most walks short
        _require_disk(total * options.length, resources)

    with resources.progress.phase("walking", total, "walks") as phase:
        arrays = EdgeArrays(len(vocabulary), ends.ravel(), weights, graph.directed)
        ids, walk_ends = _core.random_walks(arrays, origins, options, resources, phase.advance)
    made = Walks.from_ids(vocabulary, ids, walk_ends, preset="graph", temp_dir=resources.temp_dir)
    corpus = cast(Walks, made)
    corpus.isolated = isolated = vocabulary.keys_at(np.flatnonzero(~has_edge))
    if isolated:
        shown = ", ".join(f"{node!r:.40}" for node in isolated[:_NODES_SHOWN])
        warn(
            f"{len(isolated):,} of {len(vocabulary):,} nodes are isolated, so they are in no walk "
            f"and get no vector: {shown}{', ...' * (len(isolated) > _NODES_SHOWN)}"
        )
    return corpus


def _require_disk(steps: int, resources: Resources) -> None:
    """Four bytes a step, which exist twice while the nodes are renumbered by their counts."""
    if 8 * steps > (free := shutil.disk_usage(resources.temp_dir).free) + (1 << 20):
        raise MemoryError(
            f"{steps:,} steps need {format_bytes(8 * steps)} in {resources.temp_dir}, which has "
            f"{format_bytes(free)}; lower per_node or length, or name another temp_dir"
        )
