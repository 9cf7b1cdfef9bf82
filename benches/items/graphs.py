"""Embed a graph: the quality of the vectors, and a race with pecanpy and gensim.

python -m benches.items.graphs quality EDGES GROUPS    (GROUPS has a node and a group on each line)
    [--per-node 80 --length 40 --options '{"dim": 128, "epochs": 1}'] [--tuning]
python -m benches.items.graphs race EDGES [--per-node 80] [-p 1] [-q 1]    (needs pecanpy)
"""

import argparse
import json
import time
from functools import partial

import numpy as np
import wordvec_rs as wv

SMOKE = ["quality edges.txt groups.txt --per-node 2 --splits 1"]

LENGTH, PER_NODE, WINDOW, DIM = 40, 80, 10, 128
"""Of the race, as in DeepWalk's paper."""


def clocked(work):
    """The result, with the seconds and the CPU seconds that it took."""
    before = np.array([time.perf_counter(), time.process_time()])
    return work(), np.array([time.perf_counter(), time.process_time()]) - before


def walk(args):
    options = {name: getattr(args, name) for name in ("length", "per_node", "p", "q", "workers")}
    return wv.walks(args.edges, progress=False, **{n: v for n, v in options.items() if v})


def f1_scores(vectors, truth, seed):
    """DeepWalk's protocol: one-vs-rest on half the nodes, told how many groups each other has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier

    known, hidden = np.array_split(np.random.default_rng(seed).permutation(len(truth)), 2)
    classifier = OneVsRestClassifier(LogisticRegression(max_iter=1000))
    scores = classifier.fit(vectors[known], truth[known]).decision_function(vectors[hidden])
    found = (-scores).argsort(axis=1).argsort(axis=1) < truth[hidden].sum(axis=1, keepdims=True)
    return [f1_score(truth[hidden], found, average=a, zero_division=0) for a in ("micro", "macro")]


def quality(args):
    pairs = np.loadtxt(args.groups, str)
    (nodes, rows), (groups, columns) = (np.unique(each, return_inverse=True) for each in pairs.T)
    truth = np.zeros((len(nodes), len(groups)), bool)
    truth[rows, columns] = True
    if args.tuning:  # on the nodes that the first split would train on
        known = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)[0]
        nodes, truth = nodes[known], truth[known]
    corpus, walking = clocked(partial(walk, args))
    options = {"workers": args.workers, "progress": False} | args.options
    model, training = clocked(partial(wv.train, corpus, **options))
    print(f"{corpus}: walks {walking[1]:.1f} CPU s, training {training[1]:.1f} CPU s")
    scores = 100 * np.array([f1_scores(model[nodes], truth, seed) for seed in range(args.splits)])
    for name, column in zip(("micro", "macro"), scores.T, strict=True):
        print(f"{name} F1 {column.mean():.1f} (from {column.min():.1f} to {column.max():.1f})")


def race(args):
    """Both train with gensim's defaults, as pecanpy does. Numba's compiling is not counted."""
    import numba
    from gensim.models import Word2Vec
    from pecanpy import pecanpy

    args.length, args.per_node = args.length or LENGTH, args.per_node or PER_NODE
    numba.set_num_threads(args.workers)
    # Its quickest mode for each kind of walk that needs no table for each edge.
    mode = pecanpy.FirstOrderUnweighted if args.p == args.q == 1 else pecanpy.SparseOTF
    graph = mode(args.p, args.q, args.workers, random_state=0)
    _, reading = clocked(partial(graph.read_edg, args.edges, False, False, " "))
    # It compiles anew at each call, so what a call with no walks takes is taken off.
    graph.simulate_walks(1, 1)
    _, compiling = clocked(partial(graph.simulate_walks, 1, 1))
    lists, walking = clocked(partial(graph.simulate_walks, args.per_node, args.length - 1))
    theirs = {"walks": reading + walking - compiling}
    corpus, seconds = clocked(partial(walk, args))
    ours = {"walks": seconds}

    if share := args.trained_share:
        kept = round(share * len(lists))
        lists, corpus = lists[:kept], corpus.select(slice(kept))
        shared = {"window": WINDOW, "epochs": 1, "min_count": 1, "workers": args.workers}
        shared |= {"sample": 1e-3, "ns_exponent": 0.75, "negative": 5}
        train = partial(wv.train, corpus, dim=DIM, learning_rate=0.025, progress=False, **shared)
        gensim = partial(Word2Vec, lists, vector_size=DIM, sg=1, **shared)
        for times, work in ((ours, train), (theirs, gensim)):
            times["training"] = clocked(work)[1] / share
            times["edges to vectors"] = times["walks"] + times["training"]
    print(f"{mode.__name__}; training is timed on {share:.0%} of the walks and scaled up")
    for name, mine in ours.items():
        for unit, a, b in zip(("s", "CPU s"), mine, theirs[name], strict=True):
            print(f"{name:18}{a:8.1f} {unit:6} pecanpy and gensim{b:8.1f}{b / a:7.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("quality", "race"))
    parser.add_argument("edges")
    parser.add_argument("groups", nargs="?")
    for name, default in {
        "--length": None,
        "--per-node": None,
        "--workers": 2,
        "--splits": 5,
    }.items():
        parser.add_argument(name, type=int, default=default)
    for name, default in {"-p": 1, "-q": 1, "--trained-share": 1}.items():
        parser.add_argument(name, type=float, default=default)
    parser.add_argument("--options", type=json.loads, default={}, help="of train, for quality")
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    {"quality": quality, "race": race}[args.task](args)


if __name__ == "__main__":
    main()
