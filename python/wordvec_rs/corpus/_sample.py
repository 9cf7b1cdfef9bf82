"""What a sample says of a corpus: whether it is raw prose, and whether its tokens are words."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from .. import _core
from ._reading import Tokenizer
from ._records.values import listed

SAMPLE_BYTES = 1 << 18
SAMPLE_LISTS = 100

# Prose has a mark after about one word in ten, and short questions after one in fifteen.
_LEAST_MARKS = 0.01
_LEAST_WORDS = 0.4
_LEAST_UNSPACED = 0.2
_TOKENS_SEEN = 2000
_LINES_SEEN = 20
_LONGEST_NAME = 9
"""In words. What is longer, and mostly in lower case, is a sentence even without a full stop."""

# Unlike \w, this takes in the combining marks that end many words of Hindi or Thai.
_LETTER = r"[^\x00-@\[-`{-\xbf\d\s]"
_OPENING, _CLOSING = r"[(\[\"'“‘«¿¡]*", r"[)\]\"'”’»]*"
# Each pattern starts with its mark, which makes the search quick.
_ATTACHED = re.compile(
    rf"[,;:!?،؟۔।](?<={_LETTER}{{2}}.)[!?]*{_CLOSING}(?!\S)|[，。！？、](?<={_LETTER}.)"
)
# Tokenised text keeps the stops of abbreviations, as in `mr. smith`. These ones end sentences.
_FULL_STOP = re.compile(
    rf"\.(?<={_LETTER}{{2}}.)\.*{_CLOSING}(?=[ \t\r]*$|\s+[A-ZÀ-ÞΑ-ΩА-Я])|\.(?<={_LETTER}{{6}}.) ",
    re.MULTILINE,
)
_WORD = re.compile(rf"{_OPENING}{_LETTER}+(?:['-]{_LETTER}+)*{_CLOSING}[,.;:!?]*{_CLOSING}")
_SIGNS_OF_TOKENISING = frozenset([",", ".", "，", "。", "、", "।", "<unk>", "<UNK>", "</s>"])
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u309f\u3400-\u9fff]+")
_RECORD = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')
_SENTENCE = re.compile(rf"\S+ \S+ .*[.?!]{_CLOSING}\s*|.{{4,}}[。！？]", re.DOTALL)


def is_prose(text: str) -> bool:
    """Whether this is raw text, and not tokens or ids with spaces between them."""
    return _has_attached_marks(text) or (not text.isascii() and _lacks_spaces(text))


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that puts no spaces between words."""
    return bool(_UNSPACED.match(word))


def _has_attached_marks(text: str) -> bool:
    """Mostly words, with punctuation that clings to them more often than it stands alone."""
    marks = len(_ATTACHED.findall(text)) + len(_FULL_STOP.findall(text))
    if not marks:
        return False
    tokens = text.split()
    some = tokens[:: -(-len(tokens) // _TOKENS_SEEN)]
    return (
        marks >= _LEAST_MARKS * len(tokens)
        and marks > sum(token in _SIGNS_OF_TOKENISING for token in tokens)
        and sum(bool(_WORD.fullmatch(token)) for token in some) >= _LEAST_WORDS * len(some)
    )


def _lacks_spaces(text: str) -> bool:
    """Much Chinese, Japanese or Thai, with several words from one space to the next."""
    if sum(map(len, _UNSPACED.findall(text))) <= _LEAST_UNSPACED * len(text):
        return False
    runs = [run[:100] for run in text.split(None, _TOKENS_SEEN) if _UNSPACED.search(run[:100])]
    words = _core.split_text(" ".join(runs).encode(errors="ignore"), Tokenizer("words"))
    return sum(map(is_unspaced, words)) > 2 * len(runs)


def refuse_printed_values(text: str) -> None:
    """Refuse unparsed records, and token lists as pandas' `to_csv` saves them."""
    lines = [line for line in text.split("\n", _LINES_SEEN)[:_LINES_SEEN] if line.strip()]
    if 2 * len(records := list(filter(_RECORD.fullmatch, lines))) > len(lines):
        raise ValueError(
            f"the text {records[0]!r:.80} is a JSON record. Pass the file's path, or "
            'map(json.loads, lines), and name the field=; for plain text, pass tokenize="words"'
        )
    printed = [line for line in lines if listed(line)]
    if 2 * len(printed) > len(lines):
        raise ValueError(
            f"the text {printed[0]!r:.80} is a printed list, whose brackets and commas would be "
            "parts of words. Turn each back into a list, as with map(ast.literal_eval, texts), or "
            'pass tokenize="words"'
        )


def refuse_sentences(lists: Sequence[Sequence[Any]]) -> None:
    """Refuse lists of whole sentences, such as (question, answer) pairs, as lists of tokens.

    Phrases and the names of products have spaces too, and pass.
    """
    texts = [each for items in lists for each in items[:_TOKENS_SEEN] if isinstance(each, str)]
    spaced = [text for text in texts if " " in text or not text.isascii()]
    if spaced and (3 * sum(map(_is_sentence, spaced)) > len(texts) or _are_rows(lists)):
        example = next(items for items in lists if any(each in spaced for each in items))
        raise ValueError(
            f"{list(example)!r:.120} holds whole sentences, each of which would be one word. Pass "
            'each text as a string, as with [" ".join(pair) for pair in pairs], or split it into '
            'tokens. If these are meant as tokens, pass tokenize="whitespace"'
        )


def _is_sentence(text: str) -> bool:
    is_long = text.count(" ") >= _LONGEST_NAME
    return bool(_SENTENCE.fullmatch(text)) or (is_long and _are_clauses([text]))


def _are_clauses(texts: Sequence[str]) -> bool:
    words = " ".join(texts).split()
    return len(words) >= 3 * len(texts) and 2 * sum(map(str.islower, words)) > len(words)


def _are_rows(lists: Sequence[Sequence[Any]]) -> bool:
    """Whether the lists are rows of a table that has a column of sentences."""
    if len(set(map(len, lists))) != 1:
        return False
    columns = [list(map(str, column)) for column in islice(zip(*lists, strict=True), _TOKENS_SEEN)]
    if len(columns) > 3:
        return len(lists) > 2 and any(2 * sum(map(_is_sentence, c)) > len(c) for c in columns)
    if sum(len(set(column)) for column in columns) > len(set().union(*columns)):
        return False  # items stand in any place, and questions only in their own
    return any(map(_are_clauses, columns))
