"""Hugging Face tokenizers: that of a pretrained encoder, and one that splits text as we do."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import numpy as np

from .._utils.extras import extra
from .._utils.resources import Resources
from ..corpus import Column, Corpus, Reading
from ..corpus._parts import Lines, Mark, Records, checked, parts_of
from ..corpus._sample import is_unspaced
from .encoder import Encoder, Texts

ATTACHMENT = "tokenizer.json"
_TEXTS_AT_ONCE = 1024
_FEW_UNSPACED = 100
"""They are common if they make up more than one word in so many."""
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = rf"[\p{{L}}\p{{N}}\p{{M}}_&&[^{_UNSPACED}]]+"
_JOINT = r"(?<=\p{L})['\x{2019}.:](?=\p{L})|(?<=\p{N})['\x{2019}.,;](?=\p{N})"
_WORD = rf"[{_UNSPACED}]{{1,50}}|{_RUN}(?:(?:{_JOINT}%s){_RUN})*"
_PATTERNS = {
    "whitespace": r"[^ \t-\r]+",
    "words": _WORD % "",
    "hyphenated": _WORD % "|-",
    "segmented": r"[\p{L}\p{N}](?:[^ \t-\r]*[\p{L}\p{N}\p{M}])?",
    "punctuated": _WORD % "" + r"|\S",
}
"""What a token is under each of our rules, for Oniguruma. They follow Unicode's word boundaries."""


def describe(words: list[str], unknown: str, reading: Reading) -> bytes:
    """An unknown word is left out, since its pieces would mislead. But where scripts without spaces
    are common, WordPiece splits it into the longest known ones, and stands in for a dictionary."""
    model = {"type": "WordLevel", "unk_token": unknown}
    if _FEW_UNSPACED * sum(map(is_unspaced, words)) > len(words):
        model |= {"type": "WordPiece", "continuing_subword_prefix": ""}
    rule, vocabulary = reading.tokenizer.rule, {word: row for row, word in enumerate(words)}
    steps = ["NFC"] * (rule != "whitespace") + ["Lowercase"] * bool(reading.lowercase)
    pattern = {"Regex": _PATTERNS[rule]}
    description = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": [{"type": step} for step in steps]},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": pattern,
            "behavior": "Removed",
            "invert": True,
        },
        "model": model | {"max_input_chars_per_word": 100, "vocab": vocabulary},
    }
    return json.dumps(description, ensure_ascii=False).encode()


def parse(description: bytes, truncates: bool = True) -> Any:
    """A tokenizer that pads nothing."""
    with extra("tokenizers", "a pretrained model"):
        import tokenizers

    try:
        changes = dict.fromkeys(["padding"] if truncates else ["padding", "truncation"])
        own: Any = tokenizers.Tokenizer.from_str(json.dumps(json.loads(description) | changes))
        # From version 1, only a compiled one encodes. sentence-transformers still needs 0.x.
        return own.compile() if hasattr(own, "compile") else own
    except Exception as error:  # the library has no narrower kind
        raise ValueError(f"{ATTACHMENT} is not a tokenizer: {error}") from None


class Tokenizer:
    """A token's id is its row among the encoder's words."""

    def __init__(self, description: bytes, encoder: Encoder) -> None:
        self._own = parse(description, truncates=not encoder.pooling.skip_unknown)
        self._keys = encoder.words.vocabulary.with_counts(None)
        self._most_tokens, self._most_letters = encoder.pooling.max_length, None
        if self._most_tokens:  # model2vec cuts the string first, to save time
            self._most_letters = self._most_tokens * int(np.median(list(map(len, self._keys))))
        self._unknown = None
        if encoder.pooling.skip_unknown:
            model = json.loads(description)["model"]
            token = model.get("unk_token")
            self._unknown = self._own.token_to_id(token) if token else model.get("unk_id")

    @classmethod
    def of(cls, encoder: Encoder) -> Tokenizer | None:
        description = (encoder.words.attachments or {}).get(ATTACHMENT)
        return None if description is None else cls(description.tobytes(), encoder)

    def read(self, source: Any, reading: Reading, resources: Resources) -> Texts:
        """One pass gives the tokens, and the words for BM25."""
        lengths: list[int] = []

        def passing(file: IO[bytes]) -> Iterator[Column]:
            for texts in _whole_texts(source, reading, resources):
                ids = self._ids(texts)
                lengths.extend(map(len, ids))
                file.write(np.fromiter(chain.from_iterable(ids), np.uint32).data)
                yield Column(texts, "text {}".format)

        with tempfile.TemporaryFile(dir=resources.temp_dir) as file:
            words = Corpus.read_new(passing(file), Reading.of(reading.stored), resources)
            file.flush()
            ids = np.memmap(file, np.uint32, "r") if any(lengths) else np.empty(0, np.uint32)
            ends = np.cumsum(lengths, dtype=np.uint64)
            return Texts(words, Corpus.from_ids(self._keys, ids, ends, temp_dir=resources.temp_dir))

    def _ids(self, texts: list[str]) -> list[list[int]]:
        cut = [text[: self._most_letters] for text in texts]
        return [
            [each for each in encoding.ids if each != self._unknown][: self._most_tokens]
            for encoding in self._own.encode_batch(cut, add_special_tokens=False)
        ]


def _whole_texts(source: Any, reading: Reading, resources: Resources) -> Iterator[list[str]]:
    """Each document as one string, a batch at a time."""
    refusal = "a pretrained model splits text by its own tokenizer, so it needs strings, not tokens"
    if isinstance(source, Corpus) or callable(reading.tokenize):
        raise TypeError(refusal)
    if isinstance(source, str) and not os.path.exists(source):  # noqa: PTH110 (long text)
        Corpus.read_new(source, reading)  # which explains the mistake
    by_lines = replace(reading, tokenize=str.split)
    documents: list[str] = []  # lines, which a second file would make into one document
    lines: list[str] = []
    for part in parts_of(checked(source), by_lines, resources):
        if isinstance(part, Lines):
            (documents if part.are_documents else lines).extend(
                s.rstrip("\r\n") for s in part.lines
            )
        elif part is Mark.SECOND_FILE and documents:
            documents = ["\n".join(documents)]
        elif part is Mark.END_OF_DOCUMENT:
            documents, lines = [*documents, "\n".join(lines)], []
        elif isinstance(part, Records):
            documents += ["" if text is None else text for text in part.column.to_list()]
            if not all(isinstance(text, str) for text in documents):
                raise TypeError(refusal)
            yield from _batches(documents)
            documents = []
        elif not isinstance(part, Mark):
            raise TypeError(refusal)
    yield from _batches(documents)


def _batches(texts: list[str]) -> Iterator[list[str]]:
    return (texts[at : at + _TEXTS_AT_ONCE] for at in range(0, len(texts), _TEXTS_AT_ONCE))
