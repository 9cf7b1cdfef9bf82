"""The command `wordvec-rs`: parsing and printing, on top of the public API."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from .._core import __version__
from .._utils.progress import log
from . import (
    _annotate,
    _bench,
    _classifier,
    _demo,
    _documents,
    _evaluation,
    _items,
    _models,
    _plots,
    _queries,
    _serving,
    _statistics,
    _training,
)
from ._files import check_files
from ._flags import as_flags
from ._output import Exit, UsageError

_EXIT_CODES: dict[type[Exception], Exit] = {
    UsageError: Exit.USAGE,
    KeyError: Exit.UNKNOWN_WORD,
    ValueError: Exit.BAD_DATA,
    TypeError: Exit.BAD_DATA,
    OSError: Exit.FILE,
    MemoryError: Exit.MEMORY,
    FloatingPointError: Exit.DIVERGED,
    ModuleNotFoundError: Exit.MISSING_EXTRA,
}


@cache
def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wordvec-rs", description="Train static embeddings and read their geometry."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (
        _demo,
        _training,
        _documents,
        _items,
        _classifier,
        _annotate,
        _queries,
        _evaluation,
        _statistics,
        _plots,
        _models,
        _serving,
        _bench,
    ):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a word that the console cannot show
    args = build_parser().parse_args(argv)
    if args.quiet:
        args.progress = False
    if args.csv and isinstance(sys.stdout, io.TextIOWrapper):
        # The same bytes on every platform, with a line break inside a word left as it is.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    try:
        with _messages_on_stderr(args):
            check_files(args)
            output = args.run(args)
        print(output.json() if args.json else output.csv() if args.csv else output.text, flush=True)
    except KeyboardInterrupt:
        print("wordvec-rs: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader has left, as `head` does. Python's last flush must find somewhere to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except tuple(_EXIT_CODES) as error:
        print(f"wordvec-rs: error: {_describe(error, args)}", file=sys.stderr)
        return next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind))
    if output.failure:
        print(f"wordvec-rs: {output.failure}", file=sys.stderr)
        return Exit.GATE
    return Exit.OK


@contextmanager
def _messages_on_stderr(args: argparse.Namespace) -> Iterator[None]:
    """Warnings, and without a terminal, where no bar is drawn, a line for each step of a run."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if args.quiet or sys.stderr.isatty() else logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"wordvec-rs: warning: {_describe(message, args)}", file=sys.stderr
            )
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _describe(error: Exception | str, args: argparse.Namespace) -> str:
    if isinstance(error, OSError):
        reason = as_flags(str(error.strerror), args)
        return f"{error.filename}: {reason}" if error.filename else str(error)
    message = str(error.args[0] if isinstance(error, KeyError) else error)
    return as_flags(message, args) or "out of memory"
