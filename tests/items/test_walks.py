"""Walks follow the definitions of DeepWalk and node2vec, whatever form the graph has."""

import gzip
import io
import pickle
from collections import Counter, defaultdict

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import wordvec_rs as wv

# Triangles, a square, a leaf, a loop, and (when directed) a dead end and edges in both directions.
EDGES = [
    *[(0, 1, 1.0), (1, 2, 2.0), (2, 0, 0.5), (2, 3, 3.0), (3, 4, 1.0), (4, 1, 4.0)],
    *[(1, 3, 0.25), (4, 5, 2.0), (3, 3, 1.5), (1, 0, 2.0), (3, 2, 1.0)],
]
PAIRS = [edge[:2] for edge in EDGES]
FEW = {"length": 6, "per_node": 3, "workers": 1}


def weights_by_definition(directed, weighted):
    out = defaultdict(Counter)
    for a, b, weight in EDGES:
        for source, target in {(a, b)} if directed else {(a, b), (b, a)}:
            out[source][target] = out[source][target] + weight if weighted else 1
    return out


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 4), (4, 0.25), (0.2, 0.5), (3, 1), (1e9, 1e9), (1e-9, 1e-9)]
)
def test_transition_frequencies(directed, weighted, p, q):
    options = {"p": p, "q": q, "directed": directed, "weighted": weighted, "workers": 1}
    seen = defaultdict(Counter)
    for walk in wv.walks(EDGES, length=40, per_node=120, **options):
        for before, here, after in zip([None, *walk], walk, walk[1:], strict=False):
            seen[before, here][after] += 1
    out = weights_by_definition(directed, weighted)
    assert len(seen) > 12
    for (before, here), counts in seen.items():
        shares = {
            after: weight
            if before is None
            else weight / (p if after == before else 1 if after in out[before] else q)
            for after, weight in out[here].items()
        }
        assert counts.keys() <= shares.keys()
        for after, share in shares.items():
            chance = share / sum(shares.values())
            expected = counts.total() * chance
            assert abs(counts[after] - expected) <= 4.5 * (expected * (1 - chance)) ** 0.5 + 0.01


def test_walks_depend_on_the_seed_and_not_on_the_workers():
    edges = np.random.default_rng(0).integers(300, size=(1500, 2))

    def fingerprint(**options):  # long enough for two batches
        return wv.walks(edges, length=500, per_node=15, directed=True, **options).fingerprint

    assert fingerprint(workers=1) == fingerprint(workers=5) != fingerprint(workers=1, seed=1)


def test_every_node_starts_its_walks_and_a_dead_end_ends_one():
    corpus = wv.walks([("a", "b"), ("b", "c")], directed=True, length=10, per_node=2)
    assert Counter(map("".join, corpus)) == {"abc": 2, "bc": 2, "c": 2}
    walks = list(wv.walks(PAIRS, length=7, per_node=4))
    assert Counter((walk[0], len(walk)) for walk in walks) == {(node, 7): 4 for node in range(6)}
    assert len(set(map(tuple, walks))) > 20


def test_isolated_nodes_are_reported():
    graph = nx.Graph([("a", "b"), ("b", "c", {"weight": 0})])
    graph.add_node("alone")
    with pytest.warns(UserWarning, match="2 of 4 nodes are isolated.*'c', 'alone'"):
        corpus = wv.walks(graph)
    assert (sorted(corpus.words), corpus.isolated) == (["a", "b"], ["c", "alone"])
    assert pickle.loads(pickle.dumps(corpus)).isolated == ["c", "alone"]


@pytest.mark.parametrize("directed", [False, True])
def test_every_form_of_a_graph_gives_the_same_walks(directed, tmp_path):
    sources, targets, weights = zip(*EDGES, strict=True)
    frame = pd.DataFrame({"weight": weights, "Target": targets, "Source": sources})
    frame.to_parquet(tmp_path / "edges.parquet")
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from(EDGES)
    forms = [
        np.array(EDGES),
        iter(EDGES),
        frame,
        pl.DataFrame({"a": sources, "b": targets, "count": weights}),
        pd.DataFrame(EDGES),
        tmp_path / "edges.parquet",
        scipy.sparse.coo_array((weights, (sources, targets)), shape=(6, 6)),
        graph,
        [(a, b, {"weight": weight}) for a, b, weight in EDGES],
    ]
    expected = list(wv.walks(EDGES, directed=directed, q=2, **FEW))
    for form in forms:
        assert list(wv.walks(form, directed=directed, q=2, **FEW)) == expected


def test_a_matrix_and_networkx_bring_their_own_direction():
    undirected = nx.Graph(PAIRS)
    matrix = nx.to_scipy_sparse_array(undirected, range(6))
    expected = list(wv.walks(np.array(PAIRS, np.uint8), **FEW))
    assert list(wv.walks(undirected.edges, **FEW)) == list(wv.walks([*undirected.edges], **FEW))
    for form in (undirected, matrix):
        assert list(wv.walks(form, **FEW)) == expected
    assert list(wv.walks(matrix, directed=False, **FEW)) == expected
    assert list(wv.walks(nx.DiGraph(PAIRS), **FEW)) == list(wv.walks(PAIRS, directed=True, **FEW))


def test_keys():
    assert set(wv.walks([(2**62, -7)]).words) == {2**62, -7}
    assert set(wv.walks(nx.grid_2d_graph(1, 2)).words) == {"(0, 0)", "(0, 1)"}
    assert set(wv.walks([(1, "New York"), (1, 2**70)]).words) == {"1", "New York", str(2**70)}
    assert set(wv.walks(io.StringIO("007 7\n")).words) == {"007", "7"}
    with pytest.raises(ValueError, match="'007' and '7' would both have the key 7"):
        wv.walks(io.StringIO("007 7\n"), keys=int)
    with pytest.raises(ValueError, match="1 and '1' would both"):
        wv.walks([(1, "1")])


def lines(pattern):
    return "".join(pattern.format(*edge, n=number) for number, edge in enumerate(EDGES))


@pytest.mark.parametrize(
    "text",
    [
        lines("{} {} {}\n"),
        "\ufeff# A graph\r\n% with comments\r\n\r\n" + lines("  {}\t{}\t{} \r\n"),
        "source,target,weight\n" + lines("{}, {}, {}\n") + ",,\n",
        "left;right;Weight\n" + lines('"{}";"{}";{}\n'),
        ",Source,Target,Type,Weight\n" + lines("{n},{},{},Undirected,{}\n"),
        lines("{} {} {{'colour': 'red, dark', 'weight': {}}}\n"),
        lines("{} {} {{'weight': np.float64({})}}\n"),
        lines("{} {} {} # edge {n}, of eleven\n"),
        lines("{} {}\t{}\n"),
        '"from" "to" "weight"\n' + lines('"{n}" {} {} {}\n'),
        "Our graph;;\n\nsource;target;weight\n" + lines("{};{};{}\n").replace(".", ","),
        lines("source,target,weight\n{},{},{}\n"),
        lines('{{"source": {}, "target": {}, "weight": {}}}\n'),
    ],
)
def test_an_edge_list_as_people_save_it(text, tmp_path):
    (tmp_path / "edges.gz").write_bytes(gzip.compress(text.encode()))
    assert list(wv.walks(tmp_path / "edges.gz", keys=int, **FEW)) == list(wv.walks(EDGES, **FEW))


def nodes(text, **options):
    return set(wv.walks(io.StringIO(text), **options).words)


@pytest.mark.parametrize(
    ("text", "question", "answer", "expected"),
    [
        ("when,who,whom\n5,New York,b\n", "columns=", {"columns": ("who", "whom")}, "New York|b"),
        ("when,who,whom\n5,New York,b\n", "columns=", {"columns": (1, 2)}, "New York|b"),
        ("gene_a,gene_b\nx,y\ny,z\nz,x\n", "header=", {"header": True}, "x|y|z"),
        ("user1 user2\nuser7 user8\n", "header=", {"header": True}, "user7|user8"),
        ("a b\nc d\n", "header=", {"header": False}, "a|b|c|d"),
        ("from,to,year\na,b,2020\n", "'year'.* may hold weights", {"weighted": False}, "a|b"),
        ("a likes b\nb knows c\n", "not a number.* columns=", {"columns": (0, 2)}, "a|b|c"),
        ("1 2 1400000000\n2 3 1400000060\n", "Unix times", {"weighted": False}, "1|2|3"),
        ('"from","to"\n"ann",NA\n', "line 2 lacks its source", {"null_values": []}, "ann|NA"),
        ("user,item\n1,1\n2,1\n", "two kinds", {"bipartite": True}, "user:1|user:2|item:1"),
        ("user,friend\n1,2\n2,3\n", "two kinds", {"bipartite": False}, "1|2|3"),
        ("% bip unweighted\n1 1\n", "two kinds", {"bipartite": True}, "source:1|target:1"),
    ],
)
def test_two_readings_are_a_question(text, question, answer, expected):
    with pytest.raises(ValueError, match=question):
        nodes(text)
    assert nodes(text, **answer) == set(expected.split("|"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sp|P1 c\nc d\n", {"sp|P1", "c", "d"}),
        ("P101 P102\nP103 P104\n", {"P101", "P102", "P103", "P104"}),
        ("a b # the first\nb c\n", {"a", "b", "c"}),
        ('"#go" bob\nbob cy\n', {"#go", "bob", "cy"}),
        ("New York\tOslo\nOslo\tRome\n", {"New York", "Oslo", "Rome"}),
        ('from,to\n"a, b",c\n', {"a, b", "c"}),
        ("from,to,type\na,b,cites\n", {"a", "b"}),
        ("node_1,node_2\n1,2\n2,3\n", {"1", "2", "3"}),
        ("user,item\n1,50\n2,50\n", {"1", "2", "50"}),
        ("from,to\n1,2.0\n2,3.0\n3,1\n", {"1", "2", "3"}),
    ],
)
def test_names_stay_as_they_are_meant(text, expected):
    assert nodes(text) == expected


def test_a_folder_holds_parts_of_one_edge_list(tmp_path):
    (tmp_path / "edges.csv").write_text("Source,Target\na,b\n")
    (tmp_path / "more.csv").write_text("Source,Target\nb,c\n")
    assert set(wv.walks(tmp_path).words) == {"a", "b", "c"}
    (tmp_path / "nodes.csv").write_text("Id,Label\na,Alder\nb,Birch\n")
    with pytest.raises(ValueError, match=r"nodes\.csv"):
        wv.walks(tmp_path)


def test_a_multigraphs_keys_are_no_weights():
    graph = nx.MultiGraph([("a", "b"), ("a", "c"), ("a", "c")])
    assert list(wv.walks(graph.edges, **FEW)) == list(wv.walks([("a", "b"), ("a", "c")], **FEW))
    with pytest.raises(ValueError, match="as a multigraph's keys do"):
        wv.walks(list(graph.edges))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("a b\nb c\nc\n", "line 3: this record has 1 cell"),
        ("a b\nb c\nb c 2\n", "line 3: this record has 3 cells"),
        ("a b 1\nb c -2\n", "line 2: the weight -2"),
        ("a,b\n,b\n", "line 2 lacks its source"),
        ("1 2 1 1400000000\n", "4 columns"),
        ("%%MatrixMarket matrix\n3 3 1\n1 2 1\n", "not an edge list"),
        ("*Vertices 2\n1 a\n2 b\n", "not an edge list"),
        ("# nothing\n", "no edges"),
        ([], "no edges"),
        (["ab", "bc"], "edge 0 must be"),
        ([(1, 2), (2, None)], "edge 1 lacks"),
        ([(1, 2), (2, 3, 1)], "edge 1: either all"),
        ([(1, 2, float("nan"))], "weight nan"),
        (np.array([[1.5, 2]]), "1.5 is a float"),
        (np.array([[2**24, 2]], np.float32), "float that may not be an exact id"),
        ("ann bob\nbob cy\n#rust ann\n", "line 3"),
        (1 - np.eye(3), "may be a list of edges or an adjacency matrix"),
        (pd.DataFrame(1 - np.eye(3)), "may be a list of edges or an adjacency matrix"),
        (np.eye(4), "adjacency matrix"),
        (scipy.sparse.csr_array(np.ones((2, 3))), "square"),
        (scipy.sparse.csr_array(-np.ones((2, 2))), "weight -1"),
    ],
)
def test_a_bad_graph_is_named(edges, message):
    with pytest.raises(ValueError, match=message):
        wv.walks(io.StringIO(edges) if isinstance(edges, str) else edges)


@pytest.mark.parametrize(
    "options",
    [{"p": 0}, {"q": np.inf}, {"length": 1}, {"per_node": 0}, {"keys": float}, {"columns": "ab"}],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        wv.walks(PAIRS, **options)


def test_an_endless_line_is_refused_before_it_is_read():
    class Endless(io.RawIOBase):
        served = 0

        def read(self, size):
            self.served += size
            assert self.served < 1 << 28
            return b"a" * size

    with pytest.raises(ValueError, match=r"line 1.* limit"):
        wv.walks(Endless())


def test_walks_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match="lower per_node"):
        wv.walks(PAIRS, length=10**6, per_node=10**9)


def test_vectors_find_planted_communities():
    graph = nx.planted_partition_graph(5, 20, 0.4, 0.01, seed=0)
    model = wv.train(wv.walks(graph, length=20), dim=16, epochs=2, sample=0, workers=1)
    nearest = [found[0].word for found in model.most_similar_batch(range(100), k=1)]
    assert np.mean(np.array(nearest) // 20 == np.arange(100) // 20) > 0.95
