"""Which columns of a test set hold the words, the rating and the section."""

import operator
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from . import column_names as names
from .rating_column import find_rating
from .sheets import Sheet, is_numeric, numbers_the_rows

_TAG = re.compile(r"[A-Z][A-Z_$-]*|[a-z]|noun|verb|adj(ective)?|adv(erb)?")
_MOST_TAGS = 50


class Layout(NamedTuple):
    words: tuple[int, ...]
    rating: int | None = None
    section: int | None = None


class Ambiguous(ValueError):
    """The file can be read in several ways. The message says what is in doubt."""


def given_layout(sheet: Sheet, columns: Sequence[int | str]) -> Layout:
    """Each of `columns` is a name in the header or a position."""
    header = [name.casefold() for name in sheet.header]
    for name in columns:
        if isinstance(name, str) and header.count(name.casefold()) != 1:
            has = f"its columns are {sheet.header}" if header else "it has no such header"
            raise ValueError(f"columns= names {name!r}, which is not one column of the file; {has}")
    at = [header.index(c.casefold()) if isinstance(c, str) else operator.index(c) for c in columns]
    if len(at) not in (3, 4, 5) or len(set(at)) < len(at):
        raise ValueError(
            "columns must be the names, or the positions from 0, of two words and a rating, or of "
            f"an analogy's four words and perhaps its section, not {columns!r}"
        )
    if len(at) == 3:
        return Layout((at[0], at[1]), rating=at[2])
    return Layout(tuple(at[:4]), section=at[4] if at[4:] else None)


def find_layout(sheet: Sheet) -> Layout | None:
    """By the header's names where it has known ones, and otherwise by what the columns hold."""
    table, header = sheet.columns, sheet.header[: len(sheet.columns)]
    numeric = [column for column, cells in enumerate(table) if is_numeric(cells)]
    text = [c for c, cells in enumerate(table[: sheet.width]) if c not in numeric and any(cells)]

    four = names.named_words(names.ANALOGIES, header)
    if four and len({column in numeric for column in four}) == 1:
        sections = [c for c in names.named(names.SECTION, header) if c not in four]
        return Layout(four, section=sections[0] if sections else _group(sheet, four))
    pair = names.named_words(names.PAIRS, header)
    if pair and (layout := _pairs(sheet, pair, numeric)):
        return layout

    if len(table) == 4 and (any(row.section for row in sheet.rows) or not text):
        integers = all(cell.lstrip("-").isdigit() for cell in table[3])
        if 3 not in numeric or integers:
            return Layout((0, 1, 2, 3))
    if len(table) == 3 and 2 in numeric:
        return Layout((0, 1), rating=2)

    # Beside the words there may be tags and sentences. Of what is left, words vary the most.
    text.sort(key=lambda column: -len(set(table[column])))
    words = [c for c in text if not _are_tags(table[c]) and not _are_sentences(table[c])]
    ratings = [column for column in numeric if not numbers_the_rows(table[column])]
    labels = names.named(names.SECTION, header)
    if len(words) >= 4 and ratings and _holds_analogies(sheet, sorted(words[:4]), ratings, labels):
        return _analogies(sheet, words, labels)
    words = words if len(words) >= 2 else text
    if len(words) >= 2 and (layout := _pairs(sheet, tuple(sorted(words[:2])), numeric)):
        rivals = [len(set(table[column])) for column in words[1:3] if column not in labels]
        if len(rivals) == 2 and 5 * rivals[1] > 4 * rivals[0]:
            raise Ambiguous("which two columns hold the words")
        return layout
    if len(text) in (4, 5):
        return _analogies(sheet, words if len(words) == 4 else text, labels)
    return None


def _pairs(sheet: Sheet, pair: tuple[int, ...], numeric: list[int]) -> Layout | None:
    numeric = [column for column in numeric if column not in pair]
    if (rating := find_rating(sheet, numeric, max(pair))) is not None:
        return Layout(pair, rating)
    if sum(not numbers_the_rows(sheet.columns[c]) or c > max(pair) for c in numeric) > 1:
        raise Ambiguous("which column holds the rating: several could, and no one is their mean")
    return None


def _holds_analogies(sheet: Sheet, four: list[int], numbers: list[int], labels: list[int]) -> bool:
    """Tell four words and a group's number from two words, two tags and a rating."""
    if set(numbers) <= set(labels):
        return True
    if any(names.matches(f"{names.MEAN}|{names.RATING}", sheet.name(c)) for c in numbers):
        return False
    a, b, c, d = kinds = [set(sheet.columns[column]) for column in four]
    are_words = 2 * min(map(len, kinds)) > max(map(len, kinds)) or bool(a & c and b & d)
    groups = [sheet.columns[column] for column in numbers]
    if four[3] - four[0] == 3 and all(cell.isdecimal() for cells in groups for cell in cells):
        in_runs = all(len(list(groupby(cells))) == len(set(cells)) for cells in groups)
        if are_words or (in_runs and numbers[-1] < four[0]):
            return True
    if are_words:
        raise Ambiguous("whether its rows are analogies or rated pairs")
    return False


def _analogies(sheet: Sheet, text: list[int], labels: list[int]) -> Layout:
    """`text` has the most varied column first."""
    text = [column for column in text if column not in labels] if len(text) > 4 else text
    if len(text) == 5:
        fewest = len(set(sheet.columns[text[4]]))
        tied = [column for column in text if len(set(sheet.columns[column])) == fewest]
        spare = tied if len(tied) == 1 else [c for c in tied if c in (min(text), max(text))]
        text = [column for column in text if column not in spare]
    if len(text) != 4:
        raise Ambiguous("which columns hold an analogy's four words")
    four = tuple(sorted(text))
    *asked, last = map(sheet.name, four)
    is_last = names.matches(f"(?:{names.ANSWER}).*", last)
    if not is_last and any(names.matches(names.ANSWER, name) for name in asked):
        raise Ambiguous("the order of an analogy's four words")
    sections = [column for column in labels if column not in four]
    return Layout(four, section=sections[0] if sections else _group(sheet, four))


def _group(sheet: Sheet, words: tuple[int, ...]) -> int | None:
    """The column beside an analogy's words that could name sections. Text goes before numbers."""
    spare = [c for c, cells in enumerate(sheet.columns) if c not in words and any(cells)]
    text = [column for column in spare if not is_numeric(sheet.columns[column])]
    repeating = [c for c in spare if len(set(sheet.columns[c])) < len(sheet.columns[c])]
    return (text or repeating)[0] if len(text or repeating) == 1 else None


def _are_tags(cells: Sequence[str]) -> bool:
    kinds = set(cells) - {""}
    return len(kinds) <= _MOST_TAGS and all(map(_TAG.fullmatch, kinds))


def _are_sentences(cells: Sequence[str]) -> bool:
    return sum(cell.count(" ") >= 3 or "<b>" in cell for cell in cells) > len(cells) / 2
