"""Labels that are surely not what was meant. `check_labels=False` takes them as they are."""

import re
import unicodedata
from itertools import chain
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

Label: TypeAlias = str | int | float

SAMPLE_ROWS = 100
FOR_INDICATORS = "give each text the list of its labels, as [np.flatnonzero(row) for row in rows]"
_OVERRULE = "To take the labels as they are, pass check_labels=False"
_REGRESS = "predict them with train_regressor (--regression in the command)"
_NUMBER = re.compile(r"[-+]?\d*(?:[.,](\d*))?(e[-+]?\d+)?", re.IGNORECASE)
_MOST_GRADES = 21
"""Fractions that can be classes, as half stars or twentieths are."""
_MOST_WHOLE_GRADES = 100
"""Whole numbers that can be classes whatever their counts."""
_FEW_TEXTS = 20
_SEPARATORS = ";|,"


def _refuse(seen: str, remedy: str) -> NoReturn:
    raise ValueError(f"{seen}; {remedy}. {_OVERRULE}")


def _are_fractions(labels: list[Label]) -> bool:
    """Whether all are numbers, perhaps as text, and not all whole."""
    numbers = [_NUMBER.fullmatch(str(label)) for label in labels]
    return all(numbers) and any(n and (n[1] or "").strip("0") for n in numbers)


def _form_a_bell(labels: list[Label], counts: NDArray[np.int64]) -> bool:
    """Whether all are whole numbers, perhaps as text, that grow rarer to both sides of a peak.

    Scores do that. Classes are numbered at random or by frequency, so they do not.
    """
    if not all(re.fullmatch(r"-?\d{1,18}", str(label)) for label in labels):
        return False
    in_order = counts[np.argsort([int(label) for label in labels])]
    low, *inner, high = (np.median(part) for part in np.array_split(in_order, 5))
    return bool(max(inner) > 2 * max(low, high) + 1)


def refuse_matrix(rows: list[list[Label]]) -> None:
    """Refuse rows with a number for each class, which would be read as lists of labels."""
    if len(set(map(len, rows))) != 1 or len(rows[0]) < 2:
        return
    seen, values = f"each text has a row of {len(rows[0]):,} numbers", [*{*chain(*rows)}]
    seen += f", such as {rows[0]!r:.60}"
    if {str(value).removesuffix(".0") for value in values} <= {"0", "1", "-1", "True", "False"}:
        _refuse(f"the labels look like an indicator matrix: {seen}", FOR_INDICATORS)
    if _are_fractions(values):
        _refuse(
            f"the labels look like probabilities: {seen}",
            "give each text a dict of them, as [dict(enumerate(row)) for row in rows]",
        )


def run_on(label: str, prefix: str) -> str | None:
    """What is wrong with a label of a line, if it has run on into its surroundings."""
    if len(f"_{label}_".split()) > 1:
        fault = "runs on past a space that is not ASCII; end it with a plain space"
    elif re.search(rf"[,;]$|,[^_]|[,;|]{re.escape(prefix)}", label):
        fault = "runs on past a comma or another separator; end each label with a space"
    elif '"' in label:
        fault = "holds a quotation mark, as a CSV writer adds; write the lines without them"
    else:
        return None
    return f"the label {label!a:.60} {fault}. {_OVERRULE}"


def refuse_names(names: list[Label], counts: NDArray[np.int64], texts: int) -> None:
    """Refuse a set of labels that are not classes, or that splits a class."""
    shown = f"{len(names):,} different labels for {texts:,} texts, such as "
    shown += ", ".join(f"{name!r:.40}" for name in names[:3])
    are_many = len(names) > min(_MOST_GRADES, max(2, texts / 2))
    if are_many and _are_fractions(names):
        _refuse(
            f"the labels look like scores: there are {shown}",
            f"{_REGRESS}, or round or bin them into classes",
        )
    if len(names) > _MOST_WHOLE_GRADES and counts.sum() == texts and _form_a_bell(names, counts):
        _refuse(
            f"the labels are spread like scores: there are {shown}",
            f"{_REGRESS}, or bin them into classes",
        )
    if texts > _FEW_TEXTS and np.count_nonzero(counts == 1) > 0.9 * counts.sum():
        _refuse(
            f"hardly two texts share a label: there are {shown}",
            "check that they are not identifiers, or the texts themselves",
        )
    words = [name for name in names if isinstance(name, str)]
    _refuse_joined(words)
    _refuse_lookalikes(words)


def _refuse_joined(names: list[str]) -> None:
    """Combinations of labels outnumber their parts, or have parts that are labels themselves."""
    alone = set(names)
    for separator in _SEPARATORS:
        joined = {n: {*map(str.strip, n.split(separator))} for n in names if separator in n}
        whole = [name for name, parts in joined.items() if set() < parts - {""} <= alone]
        if whole or len(set(chain(*joined.values()))) < len(joined):
            _refuse(
                f"the label {[*whole, *joined][0]!r:.60} looks like several",
                f"to split it, pass label_separator={separator!r}",
            )


def _refuse_lookalikes(names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
        if (other := first.setdefault(folded, name)) != name:
            _refuse(
                f"the labels {other!a:.60} and {name!a:.60} look alike, but would be two classes",
                "spell them the same",
            )
