"""The parts of `gensim.utils` that training scripts use."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import IO, Any

from ._internals import write_blocks
from ._types import AnyPath
from .storage import SaveLoad as SaveLoad

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
"""What a `trim_rule(word, count, min_count)` returns."""

_LETTERS = re.compile(r"[^\W\d]+")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SENTENCES_PER_BLOCK = 10_000


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    return to_unicode(text, encoding, errors).encode()


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    decomposed = unicodedata.normalize("NFD", to_unicode(text))
    bare = (letter for letter in decomposed if unicodedata.category(letter) != "Mn")
    return unicodedata.normalize("NFC", "".join(bare))


def simple_tokenize(text: str) -> Iterator[str]:
    """The runs of letters in a text."""
    return iter(_LETTERS.findall(text))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """The runs of letters. `deacc` removes accents, and any other flag lowers the case."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """The lower-case runs of letters in a text. `deacc` removes accents."""
    words = tokenize(doc, lower=True, deacc=deacc, errors="ignore")
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]


def open(
    uri: AnyPath, mode: str = "r", *, encoding: str | None = None, **text_options: Any
) -> IO[Any]:
    """Open a local file, compressed as its name says. An `encoding` makes it text in any mode."""
    opener = _OPENERS.get(Path(uri).suffix.lower(), io.open)
    is_text = encoding is not None or "b" not in mode
    mode = mode.replace("b", "").replace("t", "") + ("t" if is_text else "b")
    file: IO[Any] = opener(uri, mode, encoding=encoding, **text_options)
    return file


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: AnyPath) -> None:
    """Write a sentence a line, as `corpus_file` reads it."""
    lines = (" ".join(sentence) + "\n" for sentence in corpus)
    write_blocks(filename, iter(lambda: "".join(islice(lines, _SENTENCES_PER_BLOCK)).encode(), b""))


class RepeatCorpus:
    """The first `reps` sentences of a corpus that starts again at its end."""

    def __init__(self, corpus: Iterable[Any], reps: int) -> None:
        self.corpus, self.reps = corpus, reps

    def __iter__(self) -> Iterator[Any]:
        return islice(cycle(self.corpus), self.reps)


class ClippedCorpus:
    """The first `max_docs` sentences of a corpus."""

    def __init__(self, corpus: Any, max_docs: int | None = None) -> None:
        self.corpus, self.max_docs = corpus, max_docs

    def __iter__(self) -> Iterator[Any]:
        return islice(self.corpus, self.max_docs)

    def __len__(self) -> int:
        return len(range(len(self.corpus))[: self.max_docs])
