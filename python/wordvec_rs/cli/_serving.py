"""The commands nearest and recommend, which write tables for serving."""

import argparse
import inspect
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .._cooccurrence.sessions import session_ends
from .._embeddings import Embeddings
from .._evaluate.next_items import read_sequences
from .._formats import neighbor_table
from .._io.compression import COMPRESSORS
from .._io.text_files import read_text
from .._items.sessions import sessions
from .._query import prediction, search
from .._query.recommendation import Histories, recommend
from .._utils.arrays import blocks
from .._utils.progress import Phase, Progress
from ..corpus import Corpus
from ._common import Commands, add_command, add_model, add_output, keys, open_model
from ._corpora import corpus_source
from ._flags import add_flags, given, positive
from ._items import add_event_flags
from ._output import Output, UsageError

_NEIGHBORS_PER_BATCH = 1 << 17


def register(commands: Commands) -> None:
    parser = add_command(commands, "nearest", run_nearest, table=False)
    _add_shared_flags(parser)
    add_flags(parser, Embeddings.nearest, "missing", k="how many neighbours")
    scores = parser.add_mutually_exclusive_group()
    add_flags(scores, Embeddings.nearest, metric="the score")
    scores.add_argument("--predict", action="store_true", help="list what occurs beside each word")
    parser.add_argument("--words", metavar="FILE", help="search for these, a key on each line")
    # The search goes batch by batch, below `nearest`, and so needs its defaults.
    parameters = inspect.signature(Embeddings.nearest).parameters
    parser.set_defaults(**{name: parameters[name].default for name in ("k", "metric", "missing")})

    parser = add_command(commands, "recommend", run_recommend, table=False)
    _add_shared_flags(parser)
    help = "a saved corpus, or a history on each line; with --by and --item, an event log"
    parser.add_argument("histories", help=help)
    ordered = "what comes next, or else what suits the whole history"
    add_flags(parser, Embeddings.recommend, "missing", k="items for each user", ordered=ordered)
    parser.add_argument("--exclude-seen", action="store_true", help="never an item of the history")
    add_event_flags(parser.add_argument_group("reading an event log"), required=False)
    parameters = inspect.signature(Embeddings.recommend).parameters
    parser.set_defaults(**{name: parameters[name].default for name in ("k", "ordered", "missing")})


def _add_shared_flags(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_output(parser, _format, "a .parquet or .csv")
    parser.add_argument("--format", choices=neighbor_table.FORMATS, help="default: by the suffix")
    among = parser.add_mutually_exclusive_group()
    among.add_argument("--among", type=positive, metavar="N", help="the N most frequent only")
    among.add_argument("--among-words", metavar="FILE", help="only these, a key on each line")
    parser.add_argument("--exclude", nargs="+", default=[], metavar="WORD", help="never these")


def _format(path: str, args: argparse.Namespace) -> str:
    if (suffix := Path(path).suffix.lower()) in COMPRESSORS:
        raise UsageError(f"this command does not compress; leave out {suffix}, or write .parquet")
    if (format := args.format or neighbor_table.format_of(path)) is None:
        raise UsageError(f"{path} ends in neither .parquet nor .csv; give --format")
    return str(format)


def run_nearest(args: argparse.Namespace) -> Output:
    """Write every word's or item's nearest neighbours to Parquet or CSV."""
    format = _format(args.output, args)
    model = open_model(args)
    queries = model if args.words is None else _read_keys(model, args.words, args.missing)
    with Progress(args.progress).phase("searching", len(queries), "words") as phase:
        batches = _batches(model, iter(queries), args, phase)
        rows = neighbor_table.write(args.output, format, model._arrays.vocabulary, batches)
    data = {"output": args.output, "queries": len(queries), "rows": rows}
    return Output(data, f"wrote {rows:,} neighbours of {len(queries):,} words to {args.output}")


def _batches(
    model: Embeddings, queries: Iterator[Any], args: argparse.Namespace, phase: Phase
) -> Iterator[neighbor_table.Batch]:
    allowed = _candidates(model, args)
    while words := list(islice(queries, max(1, _NEIGHBORS_PER_BATCH // min(args.k, len(model))))):
        if args.predict:
            parts = prediction.ranked_batches(
                model._arrays, allowed, words, args.k, args.missing, include_inputs=False
            )
        else:
            parts = search.ranked_batches(allowed, words, args.k, args.metric, args.missing)
        rows, scores = map(np.concatenate, zip(*parts, strict=True))
        yield neighbor_table.Batch(words, rows, scores.astype(np.float32))
        phase.advance(len(words))


def run_recommend(args: argparse.Namespace) -> Output:
    """Write recommendations for each user to Parquet or CSV."""
    format, model = _format(args.output, args), open_model(args)
    allowed, (corpus, users) = _candidates(model, args), _read_histories(model, args)
    histories, fallbacks = Histories.of(model._index.vocabulary, corpus, args.missing), []
    bars = "seen" if args.exclude_seen else None

    def batches(phase: Phase) -> Iterator[neighbor_table.Batch]:
        for run in blocks(len(users), k := min(args.k, len(model)), _NEIGHBORS_PER_BATCH):
            found = recommend(allowed, histories.part(run), k, args.ordered, bars)
            fallbacks.append(int(found.fallback.sum()))
            yield neighbor_table.Batch(users[run], found.rows, found.scores, found.fallback)
            phase.advance(len(found.rows))

    with Progress(args.progress).phase("recommending", len(users), "users") as phase:
        vocabulary, kind = model._arrays.vocabulary, type(users[0])
        rows = neighbor_table.write(args.output, format, vocabulary, batches(phase), kind)
    data = {"output": args.output, "users": len(users), "rows": rows, "fallback": sum(fallbacks)}
    text = f"wrote {rows:,} items for {len(users):,} users to {args.output}"
    return Output(data, f"{text}; {sum(fallbacks):,} had no known item, and got popular ones")


def _read_histories(model: Embeddings, args: argparse.Namespace) -> tuple[Corpus, list[Any]]:
    """With each one's user, or else its number from 0."""
    source, options = corpus_source([args.histories]), given(args, sessions)
    if not options:
        corpus = read_sequences(model, source, "histories", {})
        return corpus, list(range(len(session_ends(corpus))))
    if not options.keys() >= {"by", "item"}:
        raise UsageError("an event log needs both --by and --item")
    log = sessions(source, keys=str if model._arrays.vocabulary.is_text else int, **options)
    users = log.users
    if not all(type(user) is int and abs(user) < 2**63 for user in users):
        users = [" ".join(map(str, u)) if isinstance(u, tuple) else str(u) for u in users]
    return log, users


def _candidates(model: Embeddings, args: argparse.Namespace) -> search.Candidates:
    among = _read_keys(model, args.among_words, args.missing) if args.among_words else args.among
    return search.Candidates.select(model._index, among, keys(model, args.exclude), args.missing)


def _read_keys(model: Embeddings, path: str, missing: str) -> list[Any]:
    """The distinct keys on a file's lines. Among integers, a line of text is never skipped."""
    vocabulary = model._index.vocabulary
    lines = [line for line in read_text(path, "utf-8").split("\n") if line.strip()]
    found = keys(model, (line if line in model else line.strip() for line in lines))
    if not found:
        raise ValueError(f"{path} has no keys")
    if not vocabulary.is_text and (text := next((k for k in found if isinstance(k, str)), None)):
        raise ValueError(f"{path}: {text!r:.80} is not an integer, as the model's keys are")
    if missing == "skip" and all(model.get(key) is None for key in found):
        raise ValueError(
            f"none of the keys in {path} is in the model; the first is {found[0]!r:.80}"
        )
    return list(dict.fromkeys(map(vocabulary.as_read, found)))
