"""The command nearest, which writes a table of neighbours for serving."""

import argparse
import inspect
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._formats import neighbor_table
from .._io.compression import COMPRESSORS
from .._io.text_files import read_text
from .._query import prediction, search
from .._utils.progress import Phase, Progress
from ._common import Commands, add_command, add_model, add_output, keys, open_model
from ._flags import add_flags, positive
from ._output import Output, UsageError

_NEIGHBORS_PER_BATCH = 1 << 17


def register(commands: Commands) -> None:
    parser = add_command(commands, "nearest", run_nearest, table=False)
    add_model(parser)
    add_output(parser, _format, "a .parquet or .csv")
    parser.add_argument("--format", choices=neighbor_table.FORMATS, help="default: by the suffix")
    add_flags(parser, Embeddings.nearest, "missing", k="how many neighbours")
    scores = parser.add_mutually_exclusive_group()
    add_flags(scores, Embeddings.nearest, metric="the score")
    scores.add_argument("--predict", action="store_true", help="list what occurs beside each word")
    parser.add_argument("--words", metavar="FILE", help="search for these, a key on each line")
    among = parser.add_mutually_exclusive_group()
    among.add_argument("--among", type=positive, metavar="N", help="the N most frequent only")
    among.add_argument("--among-words", metavar="FILE", help="only these, a key on each line")
    parser.add_argument("--exclude", nargs="+", default=[], metavar="WORD", help="never these")
    # The search goes batch by batch, below `nearest`, and so needs its defaults.
    parameters = inspect.signature(Embeddings.nearest).parameters
    parser.set_defaults(**{name: parameters[name].default for name in ("k", "metric", "missing")})


def _format(path: str, args: argparse.Namespace) -> str:
    if (suffix := Path(path).suffix.lower()) in COMPRESSORS:
        raise UsageError(f"nearest does not compress; leave out {suffix}, or write .parquet")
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
    among = _read_keys(model, args.among_words, args.missing) if args.among_words else args.among
    allowed = search.Candidates.select(model._index, among, keys(model, args.exclude), args.missing)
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
