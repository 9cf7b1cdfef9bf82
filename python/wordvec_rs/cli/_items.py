"""The commands for items and graphs: sessions, walks, hold-out and evaluate-sessions."""

import argparse
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .._formats.streams import write_blocks
from .._io.compression import suffix_of
from .._items.baselines import NAMES
from .._items.evaluation import evaluate_sessions
from .._items.sessions import sessions
from .._items.tasks import hold_out
from .._items.walks import walks
from ..corpus import Corpus
from ._common import Commands, add_command, add_model, add_output, open_model
from ._corpora import corpus_source
from ._flags import COLUMN, KEY_TYPE, add_flags, given
from ._output import Output

_LINES_PER_BLOCK = 10_000
_OUTPUT = "a corpus for train if it ends in .safetensors, or else text with a sequence a line"
_KEYS = {**KEY_TYPE, "help": "default: str for a text file"}
_NULLS = {
    "nargs": "*",
    "metavar": "TEXT",
    "help": "the cells that mean no id (default: NA, NULL and the like)",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "sessions", run_sessions)
    parser.add_argument("events", help="a CSV, Parquet or JSON Lines file; - is standard input")
    add_output(parser, _format, _OUTPUT)
    add_event_flags(parser, required=True)
    ordered = "or else sessions are sets (default: on, but for --weight without --time)"
    add_flags(parser, sessions, ordered=ordered)
    add_flags(parser, sessions, "header", "encoding", keys=_KEYS, null_values=_NULLS)

    parser = add_command(commands, "walks", run_walks)
    parser.add_argument("edges", help="an edge list; - is standard input")
    add_output(parser, _format, _OUTPUT)
    add_flags(parser, walks, "header", "encoding", keys=_KEYS, null_values=_NULLS)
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

    parser = add_command(commands, "hold-out", run_hold_out)
    parser.add_argument("sessions", help="a saved corpus, or a session on each line")
    add_output(parser, _format, _OUTPUT)
    add_flags(parser, hold_out, "seed", task="the last event, or a fifth of the items")

    parser = add_command(commands, "evaluate-sessions", run_scores)
    add_model(parser)
    parser.add_argument("sessions", help="held-out sessions: a saved corpus, or one on each line")
    train = "what the baselines count (default: the sessions without their last items)"
    add_flags(
        parser,
        evaluate_sessions,
        train={"metavar": "FILE", "help": train},
        task="the next item, or the rest of a whole history",
        k="items recommended",
        baselines={"nargs": "+", "metavar": "NAME", "help": f"some of {', '.join(NAMES)}"},
        scoring="default: recommend, for a model of the preset items",
        history="items in a query of predict or cosine (default: 5)",
        decay="there, an item's weight over the next one's (default: 0.3)",
        exclude="never recommended (default: last)",
        last_only="or else score every step",
    )


def add_event_flags(parser: argparse._ActionsContainer, required: bool) -> None:
    by = "the user or the order; a column is a name, or a position from 0"
    gap = "a longer pause starts a new session: 30min, or a number for a column of numbers"
    add_flags(
        parser,
        sessions,
        by={**COLUMN, "required": required, "nargs": "+", "help": by},
        item={**COLUMN, "required": required, "help": "what is embedded"},
        time={**COLUMN, "help": "default: the order of the rows"},
        weight={**COLUMN, "help": "such as plays; default: each event weighs 1"},
        gap={"type": _gap, "help": gap},
        time_format={"metavar": "FORMAT", "help": "such as '%d/%m/%Y %H:%M'"},
    )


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


def run_hold_out(args: argparse.Namespace) -> Output:
    """Write the sessions to train on, without what evaluate-sessions will ask for."""
    corpus = hold_out(corpus_source([args.sessions]), **given(args, hold_out))
    return _written(corpus, args.output, {"sessions": corpus.sentences, "events": corpus.tokens})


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
    """Score recommendations, beside popularity, counts, item-kNN and EASE."""
    scores = evaluate_sessions(open_model(args), args.sessions, **given(args, evaluate_sessions))
    return Output.of(scores, scores.to_dict())
