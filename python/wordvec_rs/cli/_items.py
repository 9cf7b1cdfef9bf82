"""The commands for items and graphs: sessions, walks and evaluate-sessions."""

import argparse
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from .._formats.streams import write_blocks
from .._io.compression import suffix_of
from .._items.evaluation import Exclude, Scoring, evaluate_sessions
from .._items.sessions import sessions
from .._items.walks import walks
from ..corpus import Corpus
from ._common import Commands, add_command, add_model, add_option, add_output, open_model, positive
from ._corpora import column
from ._output import Output, fact_columns, facts

_SWITCH = argparse.BooleanOptionalAction
_LINES_PER_BLOCK = 10_000


def register(commands: Commands) -> None:
    parser = add_command(commands, "sessions", run_sessions)
    parser.add_argument("events", help="a CSV, Parquet or JSON Lines file; - is standard input")
    _add_shared_flags(parser, sessions)
    how: dict[str, Any] = {"type": column, "metavar": "COLUMN"}
    help = "the user or the order; a column is a name, or a position from 0"
    parser.add_argument("--by", required=True, nargs="+", help=help, **how)
    parser.add_argument("--item", required=True, help="what is embedded", **how)
    add_option(parser, sessions, "--time", "default: the order of the rows", **how)
    help = "a longer pause starts a new session: 30min, or a number for a column of numbers"
    add_option(parser, sessions, "--gap", help, type=_gap)
    add_option(parser, sessions, "--time-format", "such as '%%d/%%m/%%Y %%H:%%M'", metavar="FORMAT")

    parser = add_command(commands, "walks", run_walks)
    parser.add_argument("edges", help="an edge list; - is standard input")
    _add_shared_flags(parser, walks)
    add_option(parser, walks, "--length", "nodes in a walk", type=positive, metavar="N")
    add_option(parser, walks, "--per-node", "walks from each node", type=positive, metavar="N")
    for name, meaning in {"p": "back", "q": "away"}.items():
        help = f"below 1 favours stepping {meaning}"
        add_option(parser, walks, f"--{name}", help, type=float, metavar="X")
    add_option(parser, walks, "--directed", "follow edges one way only", action="store_true")
    add_option(parser, walks, "--weighted", "default: if there are weights", action=_SWITCH)
    help = "the source, the target and any weight: names, or positions from 0"
    add_option(parser, walks, "--columns", help, nargs="+", **how)
    help = "sources and targets are two kinds of node"
    add_option(parser, walks, "--bipartite", help, action=_SWITCH)
    add_option(parser, walks, "--seed", "the source of all randomness", type=int, metavar="N")
    add_option(parser, walks, "--workers", "threads (default: every CPU)", type=int, metavar="N")
    add_option(parser, walks, "--temp-dir", "where large temporary data goes", metavar="FOLDER")

    parser, scored = add_command(commands, "evaluate-sessions", run_scores), evaluate_sessions
    add_model(parser)
    parser.add_argument("sessions", help="held-out sessions: a saved corpus, or one on each line")
    help = "what the baselines count (default: the sessions without their last items)"
    parser.add_argument("--train", metavar="FILE", help=help)
    add_option(parser, scored, "-k", "items recommended", type=positive, metavar="N")
    add_option(
        parser, scored, "--scoring", "default: predict, if it can", choices=get_args(Scoring)
    )
    add_option(parser, scored, "--history", "items in a query", type=positive, metavar="N")
    add_option(parser, scored, "--decay", "an item's weight over the next one's", type=float)
    add_option(parser, scored, "--exclude", "never recommended", choices=get_args(Exclude))
    add_option(parser, scored, "--last-only", "or else score every step", action=_SWITCH)


def _add_shared_flags(parser: argparse.ArgumentParser, function: Callable[..., Any]) -> None:
    help = "a corpus for train if it ends in .safetensors, or else text with a sequence a line"
    add_output(parser, _format, help)
    parser.add_argument("--keys", choices=("int", "str"), help="default: str for a text file")
    add_option(parser, function, "--header", "whether a text file starts with one", action=_SWITCH)
    help = "the cells that mean no id (default: NA, NULL and the like)"
    add_option(parser, function, "--null-values", help, nargs="*", metavar="TEXT")
    add_option(parser, function, "--encoding", "of a text file")


def _gap(text: str) -> float | str:
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else text


def _options(function: Callable[..., Any], args: argparse.Namespace) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    options = {name: getattr(args, name) for name in names if name in args}
    return options | ({"keys": {"int": int, "str": str}[args.keys]} if options.get("keys") else {})


def _source(name: str) -> Any:
    return sys.stdin.buffer if name == "-" else Path(name)


def run_sessions(args: argparse.Namespace) -> Output:
    """Turn an event log into sessions, for train."""
    corpus = sessions(_source(args.events), **_options(sessions, args))
    found = {"sessions": corpus.sentences, "events": corpus.tokens, "items": corpus.distinct}
    return _written(corpus, args.output, found | {"nulls": corpus.nulls})


def run_walks(args: argparse.Namespace) -> Output:
    """Make DeepWalk or node2vec walks on a graph, for train."""
    progress = False if args.quiet else None
    corpus = walks(_source(args.edges), progress=progress, **_options(walks, args))
    found = {"walks": corpus.sentences, "steps": corpus.tokens, "nodes": corpus.distinct}
    return _written(corpus, args.output, found | {"isolated": corpus.isolated})


def _format(path: str, *_: object) -> str:
    return "native" if suffix_of(path) == ".safetensors" else "text"


def _text_blocks(corpus: Corpus) -> Iterator[bytes]:
    for key in map(str, corpus.vocabulary):
        if key.split() != [key]:
            raise ValueError(
                f"{key!r:.60} holds whitespace, so text cannot keep it whole; "
                "end the output's name with .safetensors"
            )
    lines = (f"{' '.join(map(str, items))}\n" for items in corpus)
    while block := "".join(islice(lines, _LINES_PER_BLOCK)):
        yield block.encode("utf-8", "surrogateescape")


def _written(corpus: Corpus, path: str, found: dict[str, Any]) -> Output:
    if _format(path) == "native":
        corpus.save(path)
    else:
        write_blocks(path, _text_blocks(corpus))
    data = {"output": path, **found}
    return Output(data, facts({"wrote": path, **found}), columns=fact_columns(data))


def run_scores(args: argparse.Namespace) -> Output:
    """Score next-item prediction, beside popularity and counts of what comes next."""
    options = _options(evaluate_sessions, args)
    scores = evaluate_sessions(open_model(args), args.sessions, **options)
    return Output(scores.to_dict(), repr(scores), columns=scores.to_columns())
