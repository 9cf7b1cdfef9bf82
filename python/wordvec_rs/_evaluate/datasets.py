"""Analogy and word-pair sets, as they are published."""

import math
import os
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, permutations
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .._io.cells import to_number
from .._utils.warning import warn
from .layouts import Ambiguous, Layout, find_layout, given_layout
from .sheets import Row, Sheet, is_no_value, is_numeric, read_sheet

MOST_RELATION_PAIRS = 1000
"""A file of n pairs asks n(n - 1) questions. Each of BATS's has 50 pairs."""

_BATS_NAME = re.compile(r"[A-Z]\d\d\b.*\[.+\]")
_NOT_A_SET = re.compile(r"\..*|__MACOSX|(readme|licen[cs]e|metadata)\b.*", re.I)
_POS_SUFFIX = re.compile(r"(?<=.)[-_][nvjar]$", re.I)


class Item(NamedTuple):
    words: tuple[str, ...]
    """Four for an analogy, two for a pair."""
    rating: float | None
    section: str
    other_answers: tuple[str, ...] = ()
    """Words that are as right as an analogy's fourth."""


@dataclass(frozen=True)
class Items:
    kind: Literal["analogy", "similarity"]
    items: list[Item]
    skipped_lines: list[int]

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]]) -> "Items":
        items: list[Item] = []
        for row in rows:
            if not isinstance(row, str) and len(row) == 4:
                items.append(Item(tuple(map(str, row)), None, ""))
            elif len(row) == 3 and isinstance(row[2], Real) and math.isfinite(row[2]):
                items.append(Item((str(row[0]), str(row[1])), float(row[2]), ""))
            else:
                raise ValueError(f"a row is four words, or two words and a rating, not {row!r:.80}")
        if len({len(item.words) for item in items}) != 1:
            raise ValueError("the rows must be one or more analogies, or else rated pairs")
        return cls("analogy" if items[0].rating is None else "similarity", items, [])

    def untagged(self) -> "Items | None":
        """The set without its parts of speech, if every word has one, as in MEN's `sun-n`."""
        if not all(_POS_SUFFIX.search(word) for item in self.items for word in item.words):
            return None
        items = [item._replace(words=tuple(w[:-2] for w in item.words)) for item in self.items]
        return replace(self, items=items)


def read_items(
    path: str | os.PathLike[str],
    columns: Sequence[int | str] | None = None,
    encoding: str = "utf-8",
) -> Items:
    """Read a test set: a file, or a folder with a file for each section of analogies."""
    if isinstance(columns, str):
        raise TypeError(f"columns must list the words' columns too, not only {columns!r}")
    read = _read_folder if Path(path).is_dir() else _read_file
    return read(Path(path), columns, encoding)


def _read_folder(folder: Path, columns: Sequence[int | str] | None, encoding: str) -> Items:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in (".txt", ".tsv", ".csv")
        and not any(map(_NOT_A_SET.fullmatch, path.relative_to(folder).parts))
    ]
    if not files:
        raise ValueError(f"{folder} has no .txt, .tsv or .csv file of analogies")
    stems, items, skipped = Counter(path.stem for path in files), [], []
    for path in files:
        read = _read_file(path, columns, encoding, in_folder=True)
        if read.kind != "analogy":
            raise ValueError(f"{path} holds rated pairs; evaluate each such file by itself")
        name = path.stem if stems[path.stem] == 1 else path.relative_to(folder).as_posix()
        for item in read.items:
            inner = item.section not in ("", path.stem)
            items.append(item._replace(section=f"{name}/{item.section}" if inner else name))
        skipped += read.skipped_lines
    return Items("analogy", items, skipped)


def _read_file(
    path: Path, columns: Sequence[int | str] | None, encoding: str, in_folder: bool = False
) -> Items:
    given = [] if columns is None else list(columns)
    sheet = read_sheet(path, encoding, [name for name in given if isinstance(name, str)])
    try:
        layout = find_layout(sheet) if columns is None else given_layout(sheet, given)
    except Ambiguous as doubt:
        raise ValueError(f"{path}: cannot tell {doubt}. {_ask_for_columns(sheet)}") from None
    if layout is None and _holds_a_relation(sheet, in_folder or bool(_BATS_NAME.match(path.name))):
        layout = Layout((0, 1))
    parsed = [(row, _parse(row, layout, sheet)) for row in sheet.rows] if layout else []
    items = [item for _, item in parsed if item]
    if layout is None or not items:
        raise ValueError(f"{path} has no usable row ({_sample(sheet)}). {_WHAT_A_ROW_IS}")
    skipped = []
    words = {word for item in items for word in item.words}
    below_titles = dropwhile(lambda each: not each[1] and _is_title(each[0], sheet, words), parsed)
    for row in (row for row, item in below_titles if not item):
        if not _lacks_a_value(row, layout, sheet):
            raise ValueError(
                f"{path}, line {row.line}: {reprlib.repr(row.fields)} does not have the fields of "
                "the other rows; quote any that holds the separator, or start the line with #"
            )
        skipped.append(row.line)
    if skipped:
        shown = ", ".join(map(str, skipped[:5])) + (", ..." if len(skipped) > 5 else "")
        warn(f"{path}: skipped {len(skipped)} line(s) that lack a word or a rating: {shown}")
    if layout.rating is not None:
        return Items("similarity", items, skipped)
    questions = _with_answers(items) if len(layout.words) == 4 else _questions(items, path)
    return Items("analogy", questions, skipped)


def _is_title(row: Row, sheet: Sheet, words: set[str]) -> bool:
    is_data = any(field in words or is_no_value(field) for field in row.fields)
    return not (sheet.has_header_row or row.section or is_data)


def _lacks_a_value(row: Row, layout: Layout, sheet: Sheet) -> bool:
    """No reading could score such a row. Any other that does not parse has been misread."""
    if len(row.fields) != sheet.width:
        is_joined = len(re.split(r"[\s,;]+", " ".join(row.fields).strip())) == sheet.width
        return len(row.fields) < sheet.width and not is_joined
    places = [*layout.words, *([] if layout.rating is None else [layout.rating])]
    return any(not row.fields[place] or is_no_value(row.fields[place]) for place in places)


def _parse(row: Row, layout: Layout, sheet: Sheet) -> Item | None:
    fields = row.fields
    # A field too many or too few has shifted the others, unless the header allows for it.
    is_regular = len(fields) == sheet.width or len(fields) <= len(sheet.header)
    if not is_regular and not (sheet.ragged and layout.rating is not None):
        return None
    places = [*layout.words, *([] if layout.rating is None else [layout.rating])]
    if not all(-len(fields) <= place < len(fields) for place in places):
        return None
    if len({place % len(fields) for place in places}) < len(places):
        return None
    words = tuple(fields[place] for place in layout.words)
    if not all(words):
        return None
    if layout.rating is not None:
        rating = to_number(fields[layout.rating])
        return Item(words, rating, row.section) if math.isfinite(rating) else None
    has_section = layout.section is not None and -len(fields) <= layout.section < len(fields)
    return Item(words, None, fields[layout.section or 0] if has_section else row.section)


def _holds_a_relation(sheet: Sheet, is_expected: bool) -> bool:
    """Two columns of words could also be pairs that have lost their ratings."""
    if len(sheet.columns) != 2 or is_numeric(sheet.columns[0]) != is_numeric(sheet.columns[1]):
        return False
    return is_expected or _list_answers(*sheet.columns)


def _list_answers(words: Sequence[str], answers: Sequence[str]) -> bool:
    """Whether slashes part several answers, rather than belong to keys such as km/h."""
    counts = [sum("/" in cell for cell in cells) for cells in (words, answers)]
    return not counts[0] and 20 * counts[1] > len(answers)


def _answers(cell: str) -> list[str]:
    return [answer.strip() for answer in cell.split("/") if answer.strip()] or [cell]


def _questions(pairs: list[Item], path: Path) -> list[Item]:
    """As in BATS, each pair is the example for each other one, with its first answer."""
    if not 2 <= len(pairs) <= MOST_RELATION_PAIRS:
        raise ValueError(
            f"{path} has {len(pairs):,} pair(s) of words; analogies are made from 2 to "
            f"{MOST_RELATION_PAIRS:,} pairs of one relation"
        )
    related = [(pair.words[0], _answers(pair.words[1])) for pair in pairs]
    return [
        Item((a, b[0], c, d[0]), None, path.stem, tuple(d[1:]))
        for (a, b), (c, d) in permutations(related, 2)
    ]


def _with_answers(questions: list[Item]) -> list[Item]:
    if not _list_answers(*([item.words[place] for item in questions] for place in (2, 3))):
        return questions
    split = []
    for (a, b, c, d), _, section, _ in questions:
        first, *others = _answers(d)
        split.append(Item((a, _answers(b)[0], c, first), None, section, tuple(others)))
    return split


_WHAT_A_ROW_IS = (
    "A row is an analogy's four words, or two words and a rating; columns= says which fields "
    "those are. For files of related pairs, as in BATS, give their folder"
)


def _sample(sheet: Sheet) -> str:
    if not sheet.rows:
        return "it has no rows"
    typical = sheet.rows[len(sheet.rows) // 2]  # the first may be a title
    return f"line {typical.line} has the fields {reprlib.repr(typical.fields)}"


def _ask_for_columns(sheet: Sheet) -> str:
    seen = f"the header is {sheet.header}" if sheet.header else _sample(sheet)
    return (
        "Pass columns= with the names, or the positions from 0, of two words and a rating, or of "
        f"an analogy's four words ({seen})"
    )
