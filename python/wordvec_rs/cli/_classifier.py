"""The commands of the text classifier, which also take a regressor."""

import argparse
import inspect
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .._classifier import fasttext_files, native
from .._classifier.model import Classifier
from .._classifier.options import (
    CLASSIFIER_OPTIONS,
    FROM_THE_DATA,
    PATIENCE,
    classifier_options,
    default_splitting,
    regressor_options,
)
from .._classifier.regressor import Regressor, load_either
from .._classifier.training import train_classifier, train_regressor
from .._io.compression import suffix_of
from .._statistics.reading import RESOURCES
from .._train.running import Destination
from .._utils.tables import Table, printable
from ._common import Commands, add_command, add_commands, add_output
from ._corpora import corpus_source
from ._files import Writes
from ._flags import COLUMN, Function, How, add_flags, declared, given, positive
from ._output import Output, UsageError, checking_flags
from ._training import add_no_subwords

_READING = ("field", "format", "encoding", "errors")
_LABELING: dict[str, str | How] = {
    "label": {**COLUMN, "help": "holds a label, a list of them, or their probabilities"},
    "label_separator": {"metavar": "TEXT", "help": "what divides several labels in one cell"},
    "label_prefix": {"metavar": "TEXT", "help": "marks a label in a line (default: __label__)"},
    "unlabeled": "for a text with no label",
    "check_labels": "refuse labels that look like a mistake",
}
_AMONG: How = {"metavar": "LABELS", "help": "the only labels that compete, between commas"}
_LABELS_SHOWN = 10
_OUTPUT = "where to write: fastText's format if it ends in .bin or .ftz, else the native one"


def register(commands: Commands) -> None:
    commands = add_commands(commands, "classifier", "Train and use a text classifier or regressor.")

    parser = add_command(commands, "train", run_train)
    _add_texts(parser)
    add_output(parser, _format, _OUTPUT)
    parser.add_argument("--regression", action="store_true", help="predict the number in --label")
    add_flags(
        parser,
        train_classifier,
        *(*_READING, "stop_words", *RESOURCES, "checkpoint", "checkpoint_every"),
        tokenize="default: punctuated; with --preset fasttext, whitespace",
        lowercase="default: on; with --preset fasttext, off",
        init={"metavar": "VECTORS", "help": "pretrained word vectors to start from"},
        validation={"metavar": "FILE", "help": "examples for early stopping, or a share, as 0.1"},
        weights={**COLUMN, "help": "holds how much each text counts"},
        patience=f"in epochs (default: {PATIENCE})",
        **_LABELING,
    )
    _add_quantize(parser)
    chosen = {
        n: replace(CLASSIFIER_OPTIONS[n], default="chosen from the data") for n in FROM_THE_DATA
    }
    group = parser.add_argument_group("what to train")
    add_flags(group, train_classifier, **declared({**CLASSIFIER_OPTIONS, **chosen}))
    add_no_subwords(group)

    for function, run, own in (
        (Classifier.predict, run_predict, {"among": _AMONG}),
        (Classifier.evaluate, run_evaluate, _LABELING),
    ):
        parser = add_command(commands, function.__name__, run)
        _add_classifier(parser)
        _add_texts(parser)
        k = {"type": int, "help": "labels for each text; -1 is all"}
        add_flags(
            parser, function, *_READING, "workers", k=k, threshold="the least probability", **own
        )

    _add_classifier(add_command(commands, "info", run_info))

    parser = add_command(commands, "convert", run_convert)
    _add_classifier(parser)
    parser.add_argument("output", action=Writes, format=_format, help=_OUTPUT)
    parser.add_argument("--slim", action="store_true", help="shrink it, with the same predictions")
    _add_quantize(parser)


def _add_quantize(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quantize", action="store_true", help="prune and compress it")
    parser.add_argument("--bytes-per-row", type=positive, metavar="N", help="with --quantize")
    parser.add_argument("--max-features", type=positive, metavar="N", help="with --quantize")


def _add_classifier(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "classifier", help="a saved classifier or regressor, or fastText's .bin or .ftz"
    )


def _add_texts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="+", help="files of lines or records; - is standard input")


def _format(path: str, _: argparse.Namespace) -> str:
    return {".bin": "fasttext", ".ftz": "ftz"}.get(suffix_of(path), "native")


def _for_regressor(function: Function, options: dict[str, Any]) -> dict[str, Any]:
    for name in options.keys() - {*inspect.signature(function).parameters, *_READING}:
        raise UsageError(f"{name}= does not apply to a regressor")
    return options


def _check_quantize(args: argparse.Namespace) -> None:
    if not args.quantize and (args.bytes_per_row or args.max_features):
        raise UsageError("--bytes-per-row and --max-features apply only with --quantize")


def _regressor_destination(args: argparse.Namespace) -> Destination:
    _check_quantize(args)
    native.check_regressor_name(args.output)
    if args.bytes_per_row:
        raise UsageError("--bytes-per-row does not apply to a regressor, whose rows are one number")

    def write(regressor: Regressor) -> None:
        if args.quantize:
            regressor = regressor.quantize(max_features=args.max_features)
        regressor.save(args.output)

    return Destination(write)


def _destination(args: argparse.Namespace, options: dict[str, Any], is_small: bool) -> Destination:
    """Refuses at once a classifier with these options, if the output cannot hold it."""
    _check_quantize(args)
    is_native = _format(args.output, args) == "native"

    def write(classifier: Classifier) -> None:
        if args.quantize:
            classifier = classifier.quantize(args.bytes_per_row, max_features=args.max_features)
        (classifier.save if is_native else classifier.export)(args.output)

    if is_native:
        return Destination(write)
    fasttext_files.check_options(options)
    fasttext_files.check_name(args.output, is_small or args.quantize)
    return Destination(write, fasttext_files.label_entries)


def run_train(args: argparse.Namespace) -> Output:
    """Train a classifier on __label__ lines, or on records with --field and --label."""
    options = given(args, train_classifier)
    if args.validation and args.validation.replace(".", "", 1).isdecimal():
        options["validation"] = float(args.validation)
    with checking_flags():
        if args.regression:
            regressor_options(_for_regressor(train_regressor, options))
            output = _regressor_destination(args)
        else:
            resolved = classifier_options(options)
            expected = default_splitting(resolved) | options | resolved.stored()
            output = _destination(args, expected, is_small=False)
    train: Any = train_regressor if args.regression else train_classifier
    model = train(corpus_source(args.texts), output=output, **options)
    data = {"output": args.output, **asdict(model.report), "options": model.options}
    shown = {"wrote": args.output, **model.report.details}
    shown |= {name: data[name] for name in ("loss", "seconds", "options")}
    return Output.of_facts(data, shown)


def run_predict(args: argparse.Namespace) -> Output:
    """Print each line's or record's likeliest labels with their probabilities, or its value."""
    classifier, texts = load_either(args.classifier), corpus_source(args.texts)
    options = given(args, Classifier.predict)
    if isinstance(classifier, Regressor):
        values = classifier.predict(texts, **_for_regressor(Regressor.predict, options))
        numbers = values.tolist()
        return Output(numbers, "\n".join(map(str, values)), columns={"value": numbers})
    if args.among is not None:
        spelled = {str(label): label for label in classifier.labels}
        options["among"] = [spelled.get(name, name) for name in args.among.split(",")]
    found = classifier.predict(texts, **options)
    lines = (
        "\t".join(f"{printable(str(label))}\t{chance:.5g}" for label, chance in own)
        for own in found
    )
    data = [[each._asdict() for each in own] for own in found] if args.json else None
    return Output(data, "\n".join(lines), columns=found.to_columns() if args.csv else {})


def run_evaluate(args: argparse.Namespace) -> Output:
    """Print precision, recall and F1, in all and for each label, or a regressor's errors."""
    classifier, texts = load_either(args.classifier), corpus_source(args.texts)
    options = given(args, Classifier.evaluate)
    if isinstance(classifier, Regressor):
        fit = classifier.evaluate(texts, **_for_regressor(Regressor.evaluate, options))
        return Output.of(fit, asdict(fit))
    result = classifier.evaluate(texts, **options)
    data = {**result.totals, "labels": [each._asdict() for each in result.labels]}
    tables = result.tables()[0], Table.of(result.to_columns(), len(result.labels))
    return Output.of(result, data | {"unseen": result.unseen}, tables)


def run_info(args: argparse.Namespace) -> Output:
    """Describe a classifier: its labels, its size, its options and the report of its run."""
    classifier = load_either(args.classifier)
    features = {"features": len(classifier._arrays.features)}
    if isinstance(classifier, Regressor):
        return Output.of_model(features, classifier.options, classifier.report)
    summary = {
        "labels": len(classifier.labels),
        "first_labels": classifier.labels[:_LABELS_SHOWN],
        **features,
        "dim": classifier.dim,
        "quantization": classifier._arrays.quantization,
    }
    run = None if classifier._arrays.from_fasttext else classifier.report
    return Output.of_model(summary, classifier.options, run)


def run_convert(args: argparse.Namespace) -> Output:
    """Write a classifier in the other format, or make it smaller."""
    classifier = load_either(args.classifier)
    if isinstance(classifier, Regressor):  # which is as slim as can be
        _regressor_destination(args).write(classifier)
    else:
        classifier = classifier.slim() if args.slim else classifier
        is_small = classifier._arrays.quantization is not None
        _destination(args, classifier.options, is_small).write(classifier)
    data = {"wrote": args.output, "bytes": Path(args.output).stat().st_size}
    return Output.of_facts(data)
