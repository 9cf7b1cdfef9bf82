"""The commands that list neighbours: similar, analogy, subtract and senses."""

import argparse
from collections.abc import Callable
from typing import Any

from .._embeddings import Embeddings
from .._query.neighbors import Neighbors
from .._utils.tables import Table
from ._common import Commands, add_command, add_model, keys, open_model
from ._flags import Function, add_flags, given, positive
from ._output import Output, records


def register(commands: Commands) -> None:
    def add(
        name: str, run: Callable[[argparse.Namespace], Output], query: Function, **own: str
    ) -> argparse.ArgumentParser:
        parser = add_command(commands, name, run)
        add_model(parser)
        among = {"type": positive, "metavar": "N", "help": "the N most frequent only"}
        add_flags(parser, query, k="how many neighbours", among=among, **own)
        parser.add_argument("--exclude", nargs="+", default=[], metavar="WORD", help="never these")
        return parser

    parser = add("similar", run_similar, Embeddings.most_similar, metric="the score")
    parser.add_argument(
        "word", nargs="+", metavar="WORD", help="several words are summed into one query"
    )
    parser.add_argument("--negative", nargs="+", default=[], metavar="WORD", help="take these away")

    own = {"method": "3CosAdd or 3CosMul", "include_inputs": "a, b and c may be answers"}
    parser = add("analogy", run_analogy, Embeddings.analogy, **own)
    for name in "abc":
        parser.add_argument(name, metavar="WORD")

    parser = add("subtract", run_subtract, Embeddings.subtract, method="how to subtract")
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("other", nargs="+", metavar="WORD")

    parser = add("senses", run_senses, Embeddings.senses, n="how many groups")
    parser.add_argument("word", metavar="WORD")


def run_similar(args: argparse.Namespace) -> Output:
    """List the nearest neighbours of a word, or of the sum of several."""
    model, search = _open(args, Embeddings.most_similar)
    added, taken = keys(model, args.word), keys(model, args.negative)
    found = model.most_similar(positive=added, negative=taken, **search)
    if len(added) + len(taken) == 1:
        return _output(found)
    query = " - ".join([" + ".join(args.word), *args.negative])
    combined = "mean" if args.metric == "euclidean" and len(added) > len(taken) + 1 else "sum"
    return _output(found, f"nearest to the {combined} {query}")


def run_analogy(args: argparse.Namespace) -> Output:
    """Answer: a is to b as c is to what?"""
    model, search = _open(args, Embeddings.analogy)
    a, b, c = keys(model, [args.a, args.b, args.c])
    return _output(model.analogy(a, b, c, **search))


def run_subtract(args: argparse.Namespace) -> Output:
    """List the neighbours of what is left of a word without some others."""
    model, search = _open(args, Embeddings.subtract)
    word, *others = keys(model, [args.word, *args.other])
    return _output(model.subtract(word, *others, **search))


def run_senses(args: argparse.Namespace) -> Output:
    """List a group of neighbours for each sense of a word."""
    model, search = _open(args, Embeddings.senses)
    [word] = keys(model, [args.word])
    senses = model.senses(word, **search)
    return Output.of(
        senses, [records(each.to_columns()) for each in senses], [*map(_table, senses)]
    )


def _open(args: argparse.Namespace, query: Function) -> tuple[Embeddings, dict[str, Any]]:
    model = open_model(args)
    return model, given(args, query) | {"exclude": keys(model, args.exclude)}


def _output(found: Neighbors, title: str = "") -> Output:
    return Output.of(found, tables=[_table(found, title)])


def _table(found: Neighbors, title: str = "") -> Table:
    return Table([(f"{score:.4f}", str(word)) for word, score in found], "><", title=title)
