"""The commands that list neighbours: similar, analogy, subtract and senses."""

import argparse
from collections.abc import Callable
from typing import Any, get_args

from .._embeddings import Embeddings
from .._query.neighbors import Neighbors
from .._query.search import METRICS, AnalogyMethod
from .._query.senses import SubtractMethod
from .._utils.tables import Table
from ._common import Commands, add_command, add_model, add_option, keys, open_model, positive
from ._output import Output


def register(commands: Commands) -> None:
    def add(
        name: str, run: Callable[[argparse.Namespace], Output], query: Callable[..., Any]
    ) -> argparse.ArgumentParser:
        parser = add_command(commands, name, run)
        add_model(parser)
        add_option(parser, query, "-k", "how many neighbours", type=positive)
        parser.add_argument("--among", type=positive, metavar="N", help="the N most frequent only")
        parser.add_argument("--exclude", nargs="+", default=[], metavar="WORD", help="never these")
        return parser

    parser = add("similar", run_similar, Embeddings.most_similar)
    parser.add_argument(
        "word", nargs="+", metavar="WORD", help="several words are summed into one query"
    )
    parser.add_argument("--negative", nargs="+", default=[], metavar="WORD", help="take these away")
    add_option(parser, Embeddings.most_similar, "--metric", "the score", choices=METRICS)

    parser = add("analogy", run_analogy, Embeddings.analogy)
    for name in "abc":
        parser.add_argument(name, metavar="WORD")
    methods = get_args(AnalogyMethod)
    add_option(parser, Embeddings.analogy, "--method", "3CosAdd or 3CosMul", choices=methods)
    parser.add_argument("--include-inputs", action="store_true", help="a, b and c may be answers")

    parser = add("subtract", run_subtract, Embeddings.subtract)
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("other", nargs="+", metavar="WORD")
    methods = get_args(SubtractMethod)
    add_option(parser, Embeddings.subtract, "--method", "how to subtract", choices=methods)

    parser = add("senses", run_senses, Embeddings.senses)
    parser.add_argument("word", metavar="WORD")
    add_option(parser, Embeddings.senses, "-n", "how many groups", type=positive)


def run_similar(args: argparse.Namespace) -> Output:
    """List the nearest neighbours of a word, or of the sum of several."""
    model, search = _open(args)
    added, taken = keys(model, args.word), keys(model, args.negative)
    found = model.most_similar(positive=added, negative=taken, metric=args.metric, **search)
    if len(added) + len(taken) == 1:
        return _output(found)
    query = " - ".join([" + ".join(args.word), *args.negative])
    combined = "mean" if args.metric == "euclidean" and len(added) > len(taken) + 1 else "sum"
    return _output(found, f"nearest to the {combined} {query}")


def run_analogy(args: argparse.Namespace) -> Output:
    """Answer: a is to b as c is to what?"""
    model, search = _open(args)
    a, b, c = keys(model, [args.a, args.b, args.c])
    return _output(
        model.analogy(a, b, c, method=args.method, include_inputs=args.include_inputs, **search)
    )


def run_subtract(args: argparse.Namespace) -> Output:
    """List the neighbours of what is left of a word without some others."""
    model, search = _open(args)
    word, *others = keys(model, [args.word, *args.other])
    return _output(model.subtract(word, *others, method=args.method, **search))


def run_senses(args: argparse.Namespace) -> Output:
    """List a group of neighbours for each sense of a word."""
    model, search = _open(args)
    [word] = keys(model, [args.word])
    senses = model.senses(word, n=args.n, **search)
    groups = [_output(group) for group in senses]
    text = "\n\n".join(group.text for group in groups)
    return Output([group.data for group in groups], text, columns=senses.to_columns())


def _open(args: argparse.Namespace) -> tuple[Embeddings, dict[str, Any]]:
    model = open_model(args)
    return model, {"k": args.k, "among": args.among, "exclude": keys(model, args.exclude)}


def _output(found: Neighbors, title: str = "") -> Output:
    rows = [(f"{score:.4f}", str(word)) for word, score in found]
    data = [each._asdict() for each in found]
    return Output(data, Table(rows, "><", title=title).text(), columns=found.to_columns())
