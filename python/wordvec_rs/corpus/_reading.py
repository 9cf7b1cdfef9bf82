"""The options that say how a source turns into sentences of tokens."""

from __future__ import annotations

import codecs
import os
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, NoReturn, Protocol, TypeAlias, get_args

import numpy as np

from .. import _core
from .._io.text_files import read_text
from .._options import READING, refuse_unknown
from .._utils.validation import check_choice, check_flag, check_integer

Tokenize: TypeAlias = (
    Literal["whitespace", "words", "hyphenated", "segmented", "punctuated"]
    | Callable[[str], Iterable[Any]]
)
Boundary: TypeAlias = Literal["line", "paragraph", "file", "sentence"]
Format: TypeAlias = Literal[
    "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow", "conllu", "wikiextractor"
]
StopWords: TypeAlias = Iterable[str] | Iterable[int] | os.PathLike[str]

TOKENIZERS = ("whitespace", "words", "hyphenated", "segmented", "punctuated")
BOUNDARIES, FORMATS = get_args(Boundary), get_args(Format)
SPLITTING = ("tokenize", "lowercase", "stop_words", "segmenter")
"""The stored options that new text is split by."""
ASCII_WHITESPACE = " \t\n\v\f\r"

_SEGMENTING = ("words", "hyphenated", "punctuated")


class Tokenizer(NamedTuple):
    """What the core needs to split text."""

    rule: str = "whitespace"
    lowercase: bool = False
    boundary: str = "line"
    dictionary: bool = True


class Joining(Protocol):
    """What reading needs of `Phrases`, which are themselves found by reading."""

    def join(self, tokens: Sequence[str]) -> list[str]: ...


@dataclass(frozen=True)
class Reading:
    """How a source becomes sentences of tokens. A model stores it, and reads new text by it."""

    tokenize: Tokenize | None = None
    """None leaves the choice to a sample of the corpus."""
    lowercase: bool | None = None
    """None is true only where `tokenize` is left open and the corpus is raw prose."""
    boundary: Boundary = "line"
    padding: int | str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    field: str | int | None = None
    """A name, or a position from 0."""
    format: Format | None = None
    stop_words: StopWords | None = None
    phrases: Joining | None = None
    segmenter: Literal["dictionary"] | None = "dictionary"
    """Without one, each character of Chinese or Thai is a word, as in the models of release 0.1."""
    assumes_prose: bool = False
    """Whether strings are taken for raw text without a look, where `tokenize` is left open."""
    inherited: frozenset[str] = frozenset()
    """The options that came from a model, not from the caller."""

    @classmethod
    def of(
        cls, options: Mapping[str, Any], phrases: Joining | None = None, /, **given: Any
    ) -> Reading:
        """The reading of a model or corpus with these stored options, but for what is `given`."""
        for name in given.keys() - set(READING):
            raise refuse_unknown(name, READING)
        kept = {name: options[name] for name in (*SPLITTING, "boundary") if name in options}
        if kept.get("tokenize") == "custom":
            kept["tokenize"] = refuse_text
        elif kept.get("tokenize") in ("words", "hyphenated"):
            kept.setdefault("segmenter", None)
        changes = {name: value for name, value in given.items() if value is not None}
        inherited = frozenset(kept.keys() - changes.keys())
        return cls(**{**kept, "phrases": phrases, **changes}, inherited=inherited)

    def __post_init__(self) -> None:
        if not callable(self.tokenize) and self.tokenize not in (None, *TOKENIZERS):
            names = ", ".join(f'"{name}"' for name in TOKENIZERS)
            raise ValueError(f"tokenize must be {names} or a function, not {self.tokenize!r}")
        if self.lowercase is not None:
            object.__setattr__(self, "lowercase", check_flag("lowercase", self.lowercase))
        check_choice("boundary", self.boundary, BOUNDARIES)
        object.__setattr__(self, "stop_words", _listed_stop_words(self.stop_words))
        if isinstance(self.field, int | np.integer):
            object.__setattr__(self, "field", check_integer("field", self.field, least=0))
        elif not isinstance(self.field, str | None):
            raise TypeError(f"field must be the name or position of one field, not {self.field!r}")
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.format == "text" and self.field is not None:
            raise ValueError('format="text" has no fields; leave out field= or format=')
        if self.padding is not None and not isinstance(self.padding, str):
            check_integer("padding", self.padding, least=-(2**63))
        if not isinstance(self.encoding, str) or not isinstance(self.errors, str):
            raise TypeError("encoding and errors must be strings, as for open()")
        try:
            "".encode(self.encoding)
            codecs.lookup_error(self.errors)
        except LookupError as error:
            raise ValueError(f"cannot use encoding= and errors=: {error}") from None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        rule = self.tokenize if isinstance(self.tokenize, str) else "whitespace"
        return Tokenizer(rule, bool(self.lowercase), self.boundary, self.segmenter is not None)

    @cached_property
    def dropped(self) -> frozenset[Any]:
        """The stop words, as they are spelled among the tokens."""
        return frozenset(map(self.fold, self.stop_words))  # type: ignore[arg-type]

    @property
    def takes_any_token(self) -> bool:
        """Whether the caller has said that the text is tokenised already."""
        return self.tokenize == "whitespace" and "tokenize" not in self.inherited

    @property
    def stored(self) -> dict[str, Any]:
        """What is needed to split new text in the same way, as JSON values."""
        rule, lowercase, boundary, _ = self.tokenizer
        tokenize = "custom" if callable(self.tokenize) else rule
        stored = {"tokenize": tokenize, "lowercase": lowercase, "boundary": boundary}
        if self.dropped:
            stored["stop_words"] = sorted(self.dropped)
        if self.segmenter and rule in _SEGMENTING:
            stored["segmenter"] = self.segmenter
        return stored

    def chosen(self, is_prose: bool) -> Reading:
        """With the options that were left open settled, for raw prose or for tokenised text."""
        if self.tokenize is not None:
            return self
        lowercase = is_prose if self.lowercase is None else self.lowercase
        return replace(self, tokenize="words" if is_prose else "whitespace", lowercase=lowercase)

    def fold(self, word: Any) -> Any:
        """One word, in the case and the Unicode form that it would have in the corpus."""
        if not isinstance(word, str):
            return word
        folded = word.lower() if self.lowercase else word
        return unicodedata.normalize("NFC", folded) if self.tokenize in TOKENIZERS[1:] else folded

    def split(self, sentence: Any) -> list[Any]:
        """The tokens of one line or token list, without stop words and with phrases joined."""
        if isinstance(sentence, str) and not callable(self.tokenize):
            tokens = _core.split_text(sentence.encode("utf-8", "surrogateescape"), self.tokenizer)
        else:
            if isinstance(sentence, str) and callable(self.tokenize):
                sentence = self.tokenize(sentence)
            tokens = as_token_list(sentence, "a sentence")
            if self.lowercase:
                tokens = [token.lower() if isinstance(token, str) else token for token in tokens]
        if self.padding is not None:
            tokens = [token for token in tokens if token != self.padding]
        if self.dropped:
            tokens = [token for token in tokens if token not in self.dropped]
        return tokens if self.phrases is None else self.phrases.join(tokens)

    def check_matches(self, stored: Mapping[str, Any], for_a_model: bool = False) -> None:
        """Refuse a corpus that was read with other options than the caller gave.

        New text `for_a_model` must also have had whatever the model's corpus had done to it.
        """
        stop_words = Reading.of(stored, stop_words=self.stop_words).stored.get("stop_words")
        wanted = self.stored | {"stop_words": stop_words}
        # With these values an option does nothing that a corpus could have missed.
        idle = {"tokenize": ("whitespace", "custom"), "lowercase": (False,), "boundary": BOUNDARIES}
        for name in (*idle, "stop_words"):
            value = wanted[name]
            if name in self.inherited:
                is_binding = for_a_model and value not in idle.get(name, ())
            else:
                is_binding = getattr(self, name) not in (None, "line", [])
            if is_binding and value != stored.get(name):
                raise ValueError(
                    f"this Corpus was read with {name}={stored.get(name)!r:.60}; "
                    f"for {name}={value!r:.60}, read its source again"
                )


def _listed_stop_words(given: StopWords | None) -> list[Any]:
    """A collection, or a file of words divided by whitespace with `# ` before a comment line."""
    if isinstance(given, os.PathLike):
        lines = read_text(given, "utf-8").split("\n")
        return [word for line in lines if not line.startswith("# ") for word in line.split()]
    if isinstance(given, str | bytes) or not isinstance(given, Iterable | None):
        raise TypeError(
            'stop_words must be a collection of words, such as {"the", "of"}, or the '
            f"pathlib.Path of a file of them, not {given!r:.60}; no list is built in"
        )
    words = [] if given is None else list(given)
    if all(isinstance(word, str) for word in words):
        return [str(word) for word in words]
    return [check_integer("each of stop_words", word, least=-(2**63)) for word in words]


def as_token_list(sentence: Any, where: str) -> list[Any]:
    """Any collection of tokens as a list. `where` names it in an error."""
    if hasattr(type(sentence), "columns"):  # which would iterate over their names
        raise TypeError(f"{where} is a table; name the field that holds the text, with field=")
    if isinstance(sentence, np.ma.MaskedArray):
        sentence = sentence.compressed()
    tokens = sentence.tolist() if hasattr(sentence, "tolist") else sentence
    if isinstance(tokens, list):
        return tokens
    if isinstance(tokens, Set):  # a set's own order changes from one process to the next
        return sorted(tokens, key=lambda token: (type(token).__name__, token))
    if isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes | Mapping):
        return list(tokens)
    if isinstance(tokens, int):
        advice = "for one sequence of integers, pass [sequence]"
    elif isinstance(tokens, Mapping):
        advice = "name the field that holds the text, with field="
    elif isinstance(tokens, str | bytes):
        advice = "split it"
    else:
        advice = "drop missing values first, as with column.dropna()"
    raise TypeError(f"{where} is {reprlib.repr(sentence)}, not a list of tokens; {advice}")


def refuse_text(line: str) -> NoReturn:
    """Stands for the function that split a stored model's corpus."""
    raise ValueError(
        "the corpus was split by a function, which is not stored; "
        "apply that function and pass lists of tokens, or pass it as tokenize="
    )
