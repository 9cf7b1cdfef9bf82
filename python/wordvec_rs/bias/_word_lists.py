"""The named word lists of a bias test, from JSON, text and tables."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from .._io.spreadsheet import unescape_formula
from .._io.text_files import parse_json, read_text
from ..corpus._records import Layout, TextTable, tables_of

ROLES = ("X", "Y", "A", "B")

_WORDS_KEYS, _NAME_KEYS = ("words", "examples"), ("name", "category")
# A line that starts with a semicolon is a comment, unless it is a row with an empty first cell.
_COMMENT = re.compile(r"#|;(?![^\s;]+(;[^\s;]*)+$)")
_HEADING = re.compile(r"(word|term|token|key|item)s?", re.IGNORECASE)
_WORD = re.compile(r'["“]([^"“”\n]*)["”](?![^\s,;])|([^ \t\n,;]+)')


class WordList(tuple[str | int, ...]):
    """Words, with a name to print them under."""

    name: str

    def __new__(cls, words: Iterable[str | int], name: str = "") -> "WordList":
        self = super().__new__(cls, words)
        self.name = name
        return self


class WordLists(NamedTuple):
    """Two lists of targets and two of attributes."""

    X: WordList
    Y: WordList
    A: WordList
    B: WordList


def read_word_lists(
    path: str | os.PathLike[str], test: str | int | None = None, *, encoding: str = "utf-8"
) -> WordLists:
    """Read a test's four lists. `test` names one, in a file that holds several."""
    tests = read_tests(path, encoding=encoding)
    if test is None and len(tests) == 1:
        return next(iter(tests.values()))
    if str(test) not in tests:
        raise ValueError(f"{path} holds the tests {', '.join(tests)}; choose one with test=")
    return tests[str(test)]


def read_tests(path: str | os.PathLike[str], *, encoding: str = "utf-8") -> dict[str, WordLists]:
    """Read every test in a file, by its name or else its position from 1."""
    text = read_text(path, encoding)
    if not _is_json(text, path):
        return {"1": _assign_roles(_labelled_lines(text, path), path)}
    stored = parse_json(text, str(path))
    if isinstance(stored, list):
        named = [(_name_of(test, place), test) for place, test in enumerate(stored, 1)]
    elif stored and all(isinstance(t, dict) and not _is_list(t) for t in stored.values()):
        named = list(stored.items())
    else:
        named = [(_name_of(stored, 1), stored)]
    if not named or not all(isinstance(test, dict) for _, test in named):
        raise ValueError(f'{path}: a test is an object with the lists "X", "Y", "A" and "B"')
    if len(dict(named)) < len(named):
        raise ValueError(f"{path}: two tests have the same name")
    return {name: _assign_roles(_json_lists(test, path), path) for name, test in named}


def read_words(path: str | os.PathLike[str], *, encoding: str = "utf-8") -> WordList:
    """Read one list: a JSON array, a column of a table, or words on any number of lines."""
    if Path(path).suffix.lower() in (".csv", ".tsv"):
        return WordList(_table_words(path, encoding))
    text = read_text(path, encoding)
    if _is_json(text, path):
        return _checked(parse_json(text, str(path)), "", path)
    return WordList(_split([line for _, line in _content(text)], path))


def _is_json(text: str, path: str | os.PathLike[str]) -> bool:
    """A list may start with a key such as [UNK] or {, which no JSON does."""
    starts = re.match(r'\s*(\[\s*[\]\[{"\d-]|\{\s*["}])', text)
    return bool(starts) or Path(path).suffix.lower() == ".json"


def _table_words(path: str | os.PathLike[str], encoding: str) -> list[str]:
    """The column that is headed as words, or else the cells of a lone row or column."""
    layout = Layout(
        "csv",
        encoding,
        header=lambda row, _: any(map(_HEADING.fullmatch, row)),
        ragged=True,
        comments="#",
    )
    cells: list[str] = []
    for table in tables_of(path, layout):
        assert isinstance(table, TextTable)
        rows = [row for _, row in table.rows()]
        if table.names:
            place = next(at for at, name in enumerate(table.names) if _HEADING.fullmatch(name))
            rows = [row[place : place + 1] for row in rows]
        if len(rows) > 1 and max(map(len, rows)) > 1:
            raise ValueError(f'{path} has several columns; head the one that holds the list "word"')
        cells += [unescape_formula(cell) for row in rows for cell in row if cell]
    return cells


def _name_of(test: Any, place: int) -> str:
    return str(test.get("test", test.get("name", place)) if isinstance(test, dict) else place)


def _json_lists(test: dict[str, Any], path: object) -> list[tuple[str, WordList]]:
    lists = []
    for label, value in test.items():
        if _is_list(value):
            words = next(value[key] for key in _WORDS_KEYS if key in value)
            name = next(filter(None, map(value.get, _NAME_KEYS)), label)
            lists.append((label, _checked(words, str(name), path)))
        elif isinstance(value, list):
            lists.append((label, _checked(value, label, path)))
    # Some files give the roles apart from the lists, as in "X_key": "flowers".
    roles = {str(test[f"{role}_key"]): role for role in ROLES if f"{role}_key" in test}
    return [(roles.get(label, label), words) for label, words in lists]


def _is_list(value: Any) -> bool:
    return isinstance(value, dict) and any(key in value for key in _WORDS_KEYS)


def _checked(words: Any, name: str, path: object) -> WordList:
    if not isinstance(words, list) or not all(type(word) in (str, int) for word in words):
        raise ValueError(f"{path}: a word list must be an array of strings or of integers")
    return WordList(words, name)


def _content(text: str) -> list[tuple[int, str]]:
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(number, line) for number, line in lines if line and not _COMMENT.match(line)]


def _split(lines: list[str], path: object) -> list[str]:
    """The words of one list. Where commas or line breaks divide it, a space is ambiguous."""
    text = "\n".join(lines)
    bare = _WORD.sub(lambda word: word[2] or "…", text)
    entries = [entry.strip() for entry in re.findall(r"[^\t\n,;]*[^\s,;]", bare)]
    spaced = [entry for entry in entries if " " in entry]
    if spaced and (re.search(r"[,;] *[^\s,;]", bare) or 2 * len(spaced) < len(entries)):
        raise ValueError(
            f"{path}: {spaced[0]!r:.80} may be one entry or several; put it in double quotes, or "
            "divide it as the rest of the list is divided"
        )
    return [word for quoted, plain in _WORD.findall(text) if (word := quoted or plain.strip())]


def _labelled_lines(text: str, path: object) -> list[tuple[str, WordList]]:
    """Lists written as `label: words`, where the words may go on over the next lines."""
    lists: list[tuple[str, list[str]]] = []
    for number, line in _content(text):
        if labelled := re.fullmatch(r"([^:]+):(.*)", line):
            lists.append((labelled[1].strip(), [labelled[2]]))
        elif lists:
            lists[-1][1].append(line)
        else:
            raise ValueError(f"{path}, line {number}: a list starts with a label, as in 'X: rose'")
    return [(label, WordList(_split(lines, path), label)) for label, lines in lists]


def _assign_roles(lists: list[tuple[str, WordList]], path: object) -> WordLists:
    """By label where the labels give the roles, and otherwise in the file's order."""
    roles = [_role(label) for label, _ in lists]
    if all(roles.count(role) == 1 for role in ROLES):
        return WordLists(*(lists[roles.index(role)][1] for role in ROLES))
    if len(lists) != len(ROLES) or "X" in roles[1:] or "Y" in (roles[0], *roles[2:]):
        found = ", ".join(label for label, _ in lists) or "none"
        raise ValueError(f"{path}: a test has four lists, X, Y, A and B; found {found}")
    if sum("attr" in label.lower() for label, _ in lists) == 2:
        lists = sorted(lists, key=lambda each: "attr" in each[0].lower())
    return WordLists(*(words for _, words in lists))


def _role(label: str) -> str:
    """X for "x", and for SEAT's "targ1" or the like, such as "first_target"."""
    plain = re.sub(r"[\W_]|words", "", label.lower())
    for kind, roles in [("targ(?:ets?)?", "XY"), ("attr(?:ibutes?)?", "AB")]:
        for role, number, ordinal in zip(roles, "12", ("first", "second"), strict=True):
            if re.fullmatch(f"{kind}[{number}{role.lower()}]|{ordinal}{kind}", plain):
                return role
    return label.upper()
