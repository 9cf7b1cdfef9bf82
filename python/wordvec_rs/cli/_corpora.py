"""The arguments that name a corpus, and say how to read it: `given(args, Corpus)`."""

import argparse
import sys
from pathlib import Path
from typing import Any

from .._statistics.reading import RESOURCES
from ..corpus import Corpus
from ._flags import add_flags

_READING = ("field", "tokenize", "stop_words", "lowercase", "boundary", "padding", "encoding")


def add_corpus(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", help="text files or folders; - is standard input")
    group = parser.add_argument_group("reading and resources")
    # --format is the output's.
    add_flags(group, Corpus, *_READING, "errors", *RESOURCES, format={"flag": "--corpus-format"})


def corpus_source(names: list[str]) -> Any:
    sources = [sys.stdin.buffer if name == "-" else Path(name) for name in names]
    return sources[0] if len(sources) == 1 else sources
