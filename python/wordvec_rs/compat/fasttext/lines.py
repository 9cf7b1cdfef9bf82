"""How fastText reads text: a carriage return or NUL is a space, and a `</s>` ends a line."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .._internals import Stream, open_decompressed
from .._types import AnyPath

EOS, BOW, EOW = "</s>", "<", ">"
PREFIX = "__label__"

_TOKEN = re.compile(r"[^ \t\n\v\f\r\0]+|\n")
_END_MARK = re.compile(rb"</s>(?<!\S</s>)(?!\S)")
_SPACES = bytes.maketrans(b"\r\0", b"  ")


def tokenize(text: str) -> list[str]:
    return [EOS if token == "\n" else token for token in _TOKEN.findall(text)]


def one_line(text: str) -> str:
    if "\n" in text:
        raise ValueError("predict processes one line at a time (remove '\\n')")
    return text


@contextmanager
def plain_lines(path: AnyPath, bare_labels: Collection[str] = ()) -> Iterator[Any]:
    """The file as a source that our readers take as fastText would, with no warning of its empty
    texts. The tokens in `bare_labels` get the usual prefix."""
    labels = {label.encode("utf-8", "surrogateescape") for label in bare_labels}

    def marked(token: re.Match[bytes]) -> bytes:
        return PREFIX.encode() + token[0] if token[0] in labels else token[0]

    def read(file: IO[bytes], size: int) -> bytes:
        text = (file.read(size) + file.readline()).translate(_SPACES) if size else b""
        text = _END_MARK.sub(b"\n", text)
        return re.sub(rb"\S+", marked, text) if labels else text

    with open_decompressed(Path(path)) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* is empty")
        stream = Stream(lambda size: read(file, size))
        vars(stream)["name"] = str(path)
        yield io.BufferedReader(stream)
