"""The commands that read a corpus: train and phrases."""

import argparse
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from .._embeddings import load
from .._io.atomic import replacing
from .._options import METHODS, OPTIONS, Option
from .._train.training import check_options, train
from .._utils.extras import extra
from .._utils.resources import Resources
from .._utils.tables import Table
from ..corpus import ENGLISH_CONNECTOR_WORDS, Phrases
from ._common import (
    Commands,
    add_checkpoint,
    add_command,
    add_option,
    add_output,
    add_output_format,
    given,
    listed_keys,
    may_map,
    model_destination,
    model_format,
    positive,
)
from ._corpora import add_corpus, corpus_options, corpus_source, flag_for
from ._files import Writes
from ._output import Output, UsageError, checking_flags

_PHRASES_SHOWN = 10


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", run_train)
    add_corpus(parser)
    add_output(parser, model_format, replaces=("init",))
    add_output_format(parser)
    help = "also write the report there, as JSON"
    parser.add_argument("--report", action=Writes, format="json", metavar="FILE", help=help)
    group = add_training_options(parser)
    group.add_argument("--phrases", metavar="FILE", help="a table made by the command phrases")

    group = parser.add_argument_group("going on from another model")
    group.add_argument("--init", metavar="MODEL", help="start from its vectors and options")
    frozen = group.add_mutually_exclusive_group()
    frozen.add_argument("--freeze", action="store_const", const=True, help="fix all its vectors")
    frozen.add_argument("--freeze-words", metavar="FILE", help="fix those of the words in a file")
    group.add_argument("--grow", action=argparse.BooleanOptionalAction, help="add new words")
    group.add_argument(
        "--retire-words", metavar="FILE", help="first take out those of a file's words that it has"
    )

    group = parser.add_argument_group("long runs")
    add_checkpoint(group)
    group.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")

    parser = add_command(commands, "phrases", run_phrases)
    add_corpus(parser)
    add_output(parser, "native")
    add_option(parser, Phrases, "--min-count", "ignore pairs seen fewer times", type=positive)
    add_option(parser, Phrases, "--scoring", "how pairs are scored", choices=("mikolov", "npmi"))
    add_option(parser, Phrases, "--threshold", "the score that a phrase must exceed", type=float)
    add_option(parser, Phrases, "--passes", "more passes find longer phrases", type=positive)
    parser.add_argument("--connectors", action="store_true", help="allow 'of', 'the' and the like")


def run_train(args: argparse.Namespace) -> Output:
    """Train vectors on a corpus."""
    options = given(args, *OPTIONS)
    with checking_flags():
        Resources.resolve(args.workers, args.memory, args.temp_dir)
        check_options(options | {"init": args.init})

    options |= corpus_options(args) | given(
        args, "freeze", "grow", "checkpoint", "checkpoint_every"
    )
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
    data = {"output": args.output, **report, "options": model.options}
    result = Output.of_facts(data, {"wrote": args.output, **report, "details": None})
    if args.report:
        with replacing(args.report) as file:
            file.write(f"{result.json()}\n".encode())
    return result


def run_phrases(args: argparse.Namespace) -> Output:
    """Find phrases such as new_york, for train --phrases."""
    phrases = Phrases(
        corpus_source(args.corpus),
        connector_words=ENGLISH_CONNECTOR_WORDS if args.connectors else (),
        **given(args, "min_count", "scoring", "threshold", "passes") | corpus_options(args),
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
    for name, option in OPTIONS.items():
        add_flag(group, name, option, METHODS)
    group.add_argument(
        "--no-subwords",
        dest="subwords",
        action="store_const",
        const=False,
        help="leave out a preset's n-grams",
    )
    return group


def add_flag(
    group: argparse._ArgumentGroup, name: str, option: Option, methods: Collection[str] = ()
) -> None:
    group.add_argument(flag_for(name), help=_explain(option, methods), **parsing_of(name, option))


def parsing_of(name: str, option: Option) -> dict[str, Any]:
    """No flag has a default of its own: an option that is left out stays None."""
    if name == "loss":
        return {"type": lambda text: text.split(",") if "," in text else text}
    if option.kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if option.kind is tuple:
        return {"type": int, "nargs": 2, "metavar": ("MIN", "MAX")}
    return {"type": option.kind, "metavar": {int: "N", float: "X"}.get(option.kind, "NAME")}


def _explain(option: Option, methods: Collection[str]) -> str:
    def spell(value: Any) -> str:
        if isinstance(value, bool) or value is None:
            return "on" if value else "off"
        return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    notes = [f"default: {spell(option.default)}"]
    notes += [
        f"{method}: {spell(value)}"
        for method, value in option.defaults.items()
        if value != option.default
    ]
    if 0 < len(option.defaults) < len(methods):
        notes.append(f"only for {', '.join(option.defaults)}")
    return f"{option.help} ({'; '.join(notes)})".replace("%", "%%")
