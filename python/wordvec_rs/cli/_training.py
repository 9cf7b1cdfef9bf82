"""The commands that read a corpus: train and phrases."""

import argparse
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from .._embeddings import load
from .._io.atomic import replacing
from .._options import METHODS, OPTIONS
from .._train.training import check_options, train
from .._utils.extras import extra
from .._utils.resources import Resources
from .._utils.tables import Table
from ..corpus import ENGLISH_CONNECTOR_WORDS, Corpus, Phrases
from ._common import (
    Commands,
    add_command,
    add_output,
    add_output_format,
    listed_keys,
    may_map,
    model_destination,
    model_format,
)
from ._corpora import add_corpus, corpus_source
from ._files import Writes
from ._flags import add_flags, declared, given
from ._output import Output, UsageError, checking_flags

_PHRASES_SHOWN = 10


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", run_train)
    add_corpus(parser)
    add_output(parser, model_format, replaces=("init",))
    add_output_format(parser)
    help = "also write the report there, as JSON"
    parser.add_argument("--report", action=Writes, format="json", metavar="FILE", help=help)
    add_flags(add_training_options(parser), train, "phrases")

    group = parser.add_argument_group("going on from another model")
    init = {"metavar": "MODEL", "help": "start from its vectors and options"}
    add_flags(group, train, init=init, grow="add new words")
    frozen = group.add_mutually_exclusive_group()
    add_flags(
        frozen, train, freeze={"action": "store_const", "const": True, "help": "fix them all"}
    )
    frozen.add_argument("--freeze-words", metavar="FILE", help="fix those of the words in a file")
    group.add_argument(
        "--retire-words", metavar="FILE", help="first take out those of a file's words that it has"
    )

    group = parser.add_argument_group("long runs")
    add_flags(group, train, "checkpoint", "checkpoint_every")
    group.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")

    parser = add_command(commands, "phrases", run_phrases)
    add_corpus(parser)
    add_output(parser, "native")
    add_flags(
        parser,
        Phrases,
        min_count="ignore pairs seen fewer times",
        scoring="how pairs are scored",
        threshold={"type": float, "metavar": "X", "help": "the score that a phrase must exceed"},
        passes="more passes find longer phrases",
    )
    parser.add_argument("--connectors", action="store_true", help="allow 'of', 'the' and the like")


def run_train(args: argparse.Namespace) -> Output:
    """Train vectors on a corpus."""
    options = given(args, train) | given(args, Corpus)
    with checking_flags():
        Resources.resolve(args.workers, args.memory, args.temp_dir)
        check_options({name: options[name] for name in options.keys() & {*OPTIONS, "init"}})
    if args.init:
        options["init"] = init = load(args.init, mmap=may_map(args.init, args))
        if args.retire_words:
            options["init"] = init.retire(listed_keys(init, args.retire_words), missing="skip")
        if args.freeze_words:
            options["freeze"] = listed_keys(init, args.freeze_words)
    elif args.retire_words or args.freeze_words:
        raise UsageError("--retire-words and --freeze-words apply only with --init")
    if args.phrases:
        options["phrases"] = Phrases.load(args.phrases)
    with connect(args.scheduler) as cluster:
        output = model_destination(args)
        model = train(corpus_source(args.corpus), cluster=cluster, output=output, **options)

    # An empty update gives back the old model, whose report is of another run.
    is_new = not args.init or model.report is not options["init"].report
    report = asdict(model.report) if model.report and is_new else {"unchanged": True}
    result = Output.of_file(args.output, report, options=model.options)
    if args.report:
        with replacing(args.report) as file:
            file.write(f"{result.json()}\n".encode())
    return result


def run_phrases(args: argparse.Namespace) -> Output:
    """Find phrases such as new_york, for train --phrases."""
    phrases = Phrases(
        corpus_source(args.corpus),
        connector_words=ENGLISH_CONNECTOR_WORDS if args.connectors else (),
        **given(args, Phrases) | given(args, Corpus),
    )
    phrases.save(args.output)
    columns = phrases.to_columns()
    best = zip(columns["phrase"][:_PHRASES_SHOWN], columns["score"], strict=False)
    rows = [(f"{score:.2f}", phrase) for phrase, score in best]
    table = Table(rows, "><", title=f"wrote {len(phrases):,} phrases to {args.output}")
    data = {"output": args.output, "phrases": phrases.scores}
    return Output(data, table.text(), columns=columns)


def connect(scheduler: str | None) -> Any:
    """A context that gives the client of a cluster, or None."""
    if not scheduler:
        return nullcontext()
    with extra("dask", "--scheduler"):
        from distributed import Client
    return Client(scheduler)  # type: ignore[no-untyped-call]


def add_training_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("what to train")
    add_flags(group, train, **declared(OPTIONS, METHODS))
    add_no_subwords(group)
    return group


def add_no_subwords(group: argparse._ArgumentGroup) -> None:
    how: dict[str, Any] = {"dest": "subwords", "action": "store_const", "const": False}
    group.add_argument("--no-subwords", help="leave out character n-grams", **how)
