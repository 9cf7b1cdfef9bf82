"""The commands for items and graphs: sessions, walks and evaluate-sessions."""

import argparse
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .._formats.streams import write_blocks
from .._io.compression import suffix_of
from .._items.evaluation import evaluate_sessions
from .._items.sessions import sessions
from .._items.walks import walks
from ..corpus import Corpus
from ._common import Commands, add_command, add_model, add_output, open_model
from ._corpora import corpus_source
from ._flags import COLUMN, KEY_TYPE, Function, add_flags, given
from ._output import Output

_LINES_PER_BLOCK = 10_000


def register(commands: Commands) -> None:
    parser = add_command(commands, "sessions", run_sessions)
    parser.add_argument("events", help="a CSV, Parquet or JSON Lines file; - is standard input")
    _add_shared_flags(parser, sessions)
    by = "the user or the order; a column is a name, or a position from 0"
    gap = "a longer pause starts a new session: 30min, or a number for a column of numbers"
    add_flags(
        parser,
        sessions,
        by={**COLUMN, "required": True, "nargs": "+", "help": by},
        item={**COLUMN, "required": True, "help": "what is embedded"},
        time={**COLUMN, "help": "default: the order of the rows"},
        gap={"type": _gap, "help": gap},
        time_format={"metavar": "FORMAT", "help": "such as '%d/%m/%Y %H:%M'"},
    )

    parser = add_command(commands, "walks", run_walks)
    parser.add_argument("edges", help="an edge list; - is standard input")
    _add_shared_flags(parser, walks)
    columns = "the source, the target and any weight: names, or positions from 0"
    add_flags(
        parser,
        walks,
        *("seed", "workers", "temp_dir"),
        length="nodes in a walk",
        per_node="walks from each node",
        p={"flag": "--p", "help": "below 1 favours stepping back"},
        q={"flag": "--q", "help": "below 1 favours stepping away"},
        directed="follow edges one way only",
        weighted="default: if there are weights",
        bipartite="sources and targets are two kinds of node",
        columns={**COLUMN, "nargs": "+", "help": columns},
    )

    parser = add_command(commands, "evaluate-sessions", run_scores)
    add_model(parser)
    parser.add_argument("sessions", help="held-out sessions: a saved corpus, or one on each line")
    train = "what the baselines count (default: the sessions without their last items)"
    add_flags(
        parser,
        evaluate_sessions,
        train={"metavar": "FILE", "help": train},
        k="items recommended",
        scoring="default: predict, if it can",
        history="items in a query",
        decay="an item's weight over the next one's",
        exclude="never recommended",
        last_only="or else score every step",
    )


def _add_shared_flags(parser: argparse.ArgumentParser, function: Function) -> None:
    help = "a corpus for train if it ends in .safetensors, or else text with a sequence a line"
    add_output(parser, _format, help)
    keys = {**KEY_TYPE, "help": "default: str for a text file"}
    help = "the cells that mean no id (default: NA, NULL and the like)"
    nulls = {"nargs": "*", "metavar": "TEXT", "help": help}
    add_flags(parser, function, "header", "encoding", keys=keys, null_values=nulls)


def _gap(text: str) -> float | str:
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else text


def run_sessions(args: argparse.Namespace) -> Output:
    """Turn an event log into sessions, for train."""
    corpus = sessions(corpus_source([args.events]), **given(args, sessions))
    found = {"sessions": corpus.sentences, "events": corpus.tokens, "items": corpus.distinct}
    return _written(corpus, args.output, found | {"nulls": corpus.nulls})


def run_walks(args: argparse.Namespace) -> Output:
    """Make DeepWalk or node2vec walks on a graph, for train."""
    corpus = walks(corpus_source([args.edges]), progress=args.progress, **given(args, walks))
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
    return Output.of_file(path, found)


def run_scores(args: argparse.Namespace) -> Output:
    """Score next-item prediction, beside popularity and counts of what comes next."""
    scores = evaluate_sessions(open_model(args), args.sessions, **given(args, evaluate_sessions))
    return Output.of(scores, scores.to_dict())
