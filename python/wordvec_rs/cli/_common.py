"""What the commands share: their flags, and opening and writing models."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np

from .._embeddings import Embeddings, load
from .._formats import FORMAT_BY_SUFFIX, READABLE, WRITABLE
from .._io.compression import suffix_of
from .._train.running import Destination
from .._utils.extras import extra
from .._vocabulary import Key
from ..bias._word_lists import read_words
from ._files import Writes
from ._flags import KEY_TYPE, add_flags, as_flags, given
from ._output import Output, UsageError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], Output],
    help: str | None = None,
    *,
    table: bool = True,
) -> argparse.ArgumentParser:
    """A command whose help is, unless given, the docstring of `run`.

    One that prints a `table` has --csv, and must give its output `columns`.
    """
    help = help or run.__doc__
    parser = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
    parser.set_defaults(run=run, parser=parser, passed_on={}, csv=False, progress=None)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print the result as JSON")
    if table:
        forms.add_argument("--csv", action="store_true", help="print the table as CSV")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return parser


def add_commands(commands: Commands, name: str, help: str, kind: str = "command") -> Commands:
    parser = commands.add_parser(name, help=help, description=help)
    return parser.add_subparsers(title=f"{kind}s", metavar=kind.upper(), required=True)


def add_model(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names or ("model",):
        parser.add_argument(name, help="a model, or a file of vectors in any known format")
    add_flags(
        parser.add_argument_group("reading vectors"),
        load,
        "errors",
        "header",
        format={"flag": "--input-format", "choices": READABLE},
        limit="read only the first N rows",
        encoding="of a foreign file's words",
        words={"flag": "--input-words", "metavar": "FILE", "help": "the keys of a bare matrix"},
        keys={**KEY_TYPE, "help": "the type of the keys"},
        member={"metavar": "NAME", "help": "the file to read in a zip archive"},
    )


def open_model(args: argparse.Namespace, name: str = "model") -> Embeddings:
    path = getattr(args, name)
    try:
        return load(path, mmap=may_map(path, args), **given(args, load))
    except ValueError as error:
        raise ValueError(as_flags(str(error), args, load)) from None


def may_map(path: str, args: argparse.Namespace) -> bool:
    """Windows will not replace a mapped file, so an input that is also the output is read whole."""
    output = getattr(args, "output", None)
    return not (output and Path(output).exists() and Path(path).samefile(output))


def add_output(
    parser: argparse.ArgumentParser,
    format: str | Callable[[str, argparse.Namespace], str],
    help: str = "where to write",
    *,
    required: bool = True,
    replaces: tuple[str, ...] = (),
) -> None:
    """The flag -o. `Writes` explains `format` and `replaces`."""
    how: dict[str, Any] = {"format": format, "replaces": replaces, "required": required}
    parser.add_argument("-o", "--output", action=Writes, metavar="FILE", help=help, **how)


def add_output_format(parser: argparse.ArgumentParser) -> None:
    by_suffix = ", ".join(f"{name} for {suffix}" for suffix, name in FORMAT_BY_SUFFIX.items())
    parser.add_argument("--format", choices=WRITABLE, help=f"default: {by_suffix}, else native")
    parser.add_argument("--float16", action="store_true", help="halve a native file")
    parser.add_argument("--replace-spaces", metavar="TEXT", help="write this for a space in a key")


def model_format(path: str, args: argparse.Namespace) -> str:
    format: str = args.format or FORMAT_BY_SUFFIX.get(suffix_of(path), "native")
    if args.float16 and format != "native":
        raise UsageError(f"--float16 applies only to the native format, not to {format}")
    if args.replace_spaces is not None and format == "native":
        raise UsageError("--replace-spaces does not apply to the native format, which has any key")
    if format == "parquet":
        with extra("arrow", "writing Parquet"):
            import pyarrow  # noqa: F401
    return format


def model_destination(args: argparse.Namespace) -> Destination:
    def rehearse(keys: Iterable[Key]) -> None:
        """A format refuses a key that it cannot hold, whatever its vector."""
        if (format := model_format(args.output, args)) != "native":
            words, chosen = list(keys), cast(Any, format)
            with tempfile.TemporaryDirectory(dir=args.temp_dir) as folder:
                model = Embeddings(words, np.ones((len(words), 2), np.float32))
                model.export(Path(folder, "keys"), chosen, replace_spaces=args.replace_spaces)

    return Destination(lambda model: write_model(model, args), rehearse)


def write_model(model: Embeddings, args: argparse.Namespace) -> None:
    format: Any = model_format(args.output, args)
    if format == "native":
        model.save(args.output, dtype="float16" if args.float16 else "float32")
    else:
        model.export(args.output, format, replace_spaces=args.replace_spaces)


def keys(model: Embeddings, words: Iterable[str]) -> list[Key]:
    """The words of a command line as the model's keys, which may be integers."""
    if model._arrays.vocabulary.is_text:
        return list(words)
    return [int(word) if word.removeprefix("-").isdecimal() else word for word in words]


def listed_keys(model: Embeddings, path: str) -> list[Key]:
    """The same for a file of words."""
    return keys(model, map(str, read_words(path)))
