"""The flags that name a corpus, and say how to read it. One that is left out stays None."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..corpus._reading import BOUNDARIES, FORMATS, TOKENIZERS
from ._common import given


def column(text: str) -> int | str:
    """A position, or a name. Quotation marks make a name of digits."""
    if text.removeprefix("-").isdecimal():
        return int(text)
    return text[1:-1] if text[1:-1].isdecimal() and text[0] == text[-1] == '"' else text


_SWITCH = argparse.BooleanOptionalAction
CORPUS_FLAGS: dict[str, dict[str, Any]] = {
    "field": {"type": column, "metavar": "COLUMN", "help": "a name, or a position from 0"},
    "tokenize": {"choices": TOKENIZERS, "help": "default: chosen from the text"},
    "stop_words": {"metavar": "FILE", "type": Path, "help": "words to leave out"},
    "lowercase": {"action": _SWITCH, "help": "fold the case (default: chosen from the text)"},
    "boundary": {"choices": BOUNDARIES, "help": "what ends a sentence (default: line)"},
    "padding": {"metavar": "TOKEN", "help": "a filler token to leave out"},
    "encoding": {"metavar": "NAME", "help": "of the text (default: utf-8)"},
    "errors": {"metavar": "NAME", "help": "for undecodable text, as in Python (default: strict)"},
    "workers": {"type": int, "metavar": "N", "help": "threads (default: every CPU)"},
    "memory": {"metavar": "SIZE", "help": "a budget for unmapped memory, such as 2GB"},
    "temp_dir": {"metavar": "FOLDER", "help": "where large temporary data goes"},
    "progress": {"action": _SWITCH, "help": "bars (default: on a terminal)"},
}


def add_corpus(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", help="text files or folders; - is standard input")
    group = parser.add_argument_group("reading and resources")
    for name, how in CORPUS_FLAGS.items():
        group.add_argument(flag_for(name), **how)
    # --format is the output's.
    group.add_argument("--corpus-format", choices=FORMATS, help="default: told by the content")


def corpus_options(args: argparse.Namespace) -> dict[str, Any]:
    options = given(args, *CORPUS_FLAGS) | ({"progress": False} if args.quiet else {})
    return options | ({"format": args.corpus_format} if args.corpus_format else {})


def corpus_source(names: list[str]) -> Any:
    sources = [sys.stdin.buffer if name == "-" else Path(name) for name in names]
    return sources[0] if len(sources) == 1 else sources


def flag_for(name: str) -> str:
    return f"--{name.replace('_', '-')}"
