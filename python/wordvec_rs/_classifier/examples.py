"""Texts and their labels, from `__label__` lines, records, or two sequences."""

import numbers
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from .._utils.arrays import plain_list
from .._utils.resources import Resources
from .._utils.validation import check_choice, check_flag
from .._utils.warning import warn
from ..corpus import Column, Reading, read_columns
from ..corpus._reading import ASCII_WHITESPACE
from ..corpus._records import listed, missing_among
from ..corpus._sources import SourceKind, kind_of
from . import mistakes
from .graded import as_mapping, checked_weights, regression_values, soft_labels
from .mistakes import Label
from .texts import PREFIX, blank_texts, is_null, label_pattern, text_batches, with_nulls

_Batch = TypeVar("_Batch")


class LabeledTexts(NamedTuple):
    texts: list[Any]
    """Strings or lists of tokens. None is an empty text."""
    labels: list[list[Label]]
    where: Callable[[int], str]
    weights: list[float] | None = None

    def select(self, kept: list[int]) -> "LabeledTexts":
        texts, labels = [self.texts[at] for at in kept], [self.labels[at] for at in kept]
        weights = self.weights and [self.weights[at] for at in kept]
        return LabeledTexts(texts, labels, lambda at: self.where(kept[at]), weights)


@dataclass(frozen=True)
class Labeling:
    """Where a source keeps its labels, and what to make of them."""

    label: str | int | None = None
    label_prefix: str = PREFIX
    label_separator: str | None = None
    unlabeled: str = "error"
    check_labels: bool = True
    known: Set[Label] = frozenset()
    """A classifier's own labels, which are never taken for mistakes."""
    is_regression: bool = False
    weights: Any = None
    """A field, or a number for each text."""

    @property
    def weight_field(self) -> Any:
        return self.weights if isinstance(self.weights, str | numbers.Integral) else None

    def __post_init__(self) -> None:
        ways = ("error", "skip") if self.is_regression else ("error", "skip", "keep")
        check_choice("unlabeled", self.unlabeled, ways)
        check_flag("check_labels", self.check_labels)
        if not isinstance(self.label, str | numbers.Integral | None):
            raise TypeError(
                f"label must be the name or position of a field, not {reprlib.repr(self.label)}; "
                "pass the labels themselves as the second argument"
            )
        for name in ("label_prefix", "label_separator"):
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, str) and value
            ):
                raise TypeError(f"{name} must be a string, not {reprlib.repr(value)}")


def labeled_batches(
    source: Any, labels: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[LabeledTexts]:
    """The examples, of which there is at least one. An empty text is kept, with a warning."""
    total, empty, first_empty = 0, 0, ""
    first_rows: list[list[Label]] = []
    batches = _all_batches(source, labels, labeling, reading, resources)
    if labeling.weights is not None and labeling.weight_field is None:
        batches = _weighted(batches, labeling)
    for batch in batches:
        if batch.weights and not all(batch.weights):
            batch = batch.select([at for at, weight in enumerate(batch.weights) if weight])
        if labeling.label is not None and not all(batch.labels):  # with no text, an empty row
            textless = set(blank_texts(batch.texts))
            kept = [at for at, own in enumerate(batch.labels) if own or at not in textless]
            batch = batch.select(kept)
        if labeling.unlabeled != "keep" and not all(batch.labels):
            if labeling.unlabeled == "error":
                raise _no_label(batch, labels is None and labeling.label is None, labeling)
            batch = batch.select([at for at, own in enumerate(batch.labels) if own])
        if blank := blank_texts(batch.texts):
            empty, first_empty = empty + len(blank), first_empty or batch.where(blank[0])
        if labeling.check_labels and total < mistakes.SAMPLE_ROWS:
            first_rows += batch.labels[: mistakes.SAMPLE_ROWS - total]
            if len(first_rows) == mistakes.SAMPLE_ROWS:
                mistakes.refuse_matrix(first_rows)
        total += len(batch.texts)
        if batch.texts:
            yield batch
    if not total:
        name = f" in {source}" if isinstance(source, str | os.PathLike) else ""
        name += "" if labeling.weights is None else " with a weight above 0"
        raise ValueError(f"there are no labelled texts{name}")
    mistakes.refuse_matrix(first_rows)
    if empty == total:
        raise ValueError(f"{first_empty}: the text is empty, and so is every other")
    if empty:
        warn(f"{first_empty}: the text is empty ({empty:,} of {total:,} texts are)")


def _no_label(batch: LabeledTexts, is_a_line: bool, labeling: Labeling) -> ValueError:
    at, hint = list(map(bool, batch.labels)).index(False), ""
    if labeling.is_regression:
        return ValueError(
            f"{batch.where(at)} has no value: {batch.texts[at]!r:.60}. To leave out such texts, "
            'pass unlabeled="skip"'
        )
    if is_a_line:
        hint = (
            f"A line needs a word such as {labeling.label_prefix}sport, with no quotation mark "
            "before it; for a table, name its columns with field= and label=. "
        )
    elif labeling.label is not None and labeling.check_labels:
        hint = "A cell such as NA or NULL counts as empty, unless check_labels=False. "
    return ValueError(
        f"{batch.where(at)} has no label: {batch.texts[at]!r:.60}. {hint}To leave out such texts, "
        'pass unlabeled="skip"; if no label applies to them, unlabeled="keep"'
    )


def _all_batches(
    source: Any, labels: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[LabeledTexts]:
    is_pair = isinstance(source, tuple) and len(source) == 2
    if labels is None and is_pair and kind_of(source[1]) is not SourceKind.FILES:
        source, labels = source
    fields = [field for field in (reading.field, labeling.label) if field is not None]
    if labeling.weight_field is not None and len(fields) < 2:
        raise TypeError(
            f"weights={labeling.weights!r} names a field, which needs records with field= and "
            "label=; otherwise pass a number for each text"
        )
    if labels is not None:
        if labeling.label is not None:
            raise TypeError("pass either the labels or label=, the name of their field, not both")
        return (
            LabeledTexts(texts.to_list(), _listed(Column(own, texts.where), labeling), texts.where)
            for texts, own in _paired(text_batches(source, reading, resources), labels, "labels")
        )
    if len(fields) == 2:
        if labeling.label == reading.field:
            raise ValueError(f"field= and label= are both {reading.field!r}")
        if labeling.weight_field is not None:
            if labeling.weight_field in fields:
                raise ValueError(
                    f"weights={labeling.weights!r} is the field of the texts or labels"
                )
            fields.append(labeling.weight_field)
        return _of_records(read_columns(source, fields, reading, resources), labeling)
    if fields or kind_of(source) is SourceKind.TABLE:
        raise TypeError("records need both field=, which names the text, and label=")
    if labeling.is_regression:
        raise TypeError("pass the values as the second argument, or name field= and label=")
    return (_of_lines(lines, labeling) for lines in text_batches(source, reading, resources))


def _of_records(batches: Iterable[list[Column]], labeling: Labeling) -> Iterator[LabeledTexts]:
    cells: set[Any] = set()
    for text, label, *weight in batches:
        if label.is_cells and labeling.check_labels:
            cells.update(value for value in label.to_list() if value and value[0] != "{")
            if missing := missing_among(cells) - labeling.known:
                label = Column([None if v in missing else v for v in label.to_list()], label.where)
        batch = LabeledTexts(with_nulls(text.to_list()), _listed(label, labeling), text.where)
        yield _with_weights(batch, weight[0], labeling) if weight else batch


def _weighted(batches: Iterator[LabeledTexts], labeling: Labeling) -> Iterator[LabeledTexts]:
    for batch, own in _paired(batches, labeling.weights, "weights", lambda each: len(each.texts)):
        yield _with_weights(batch, Column(with_nulls(own), batch.where), labeling)


def _with_weights(batch: LabeledTexts, weights: Column, labeling: Labeling) -> LabeledTexts:
    blank, keeps = set(blank_texts(batch.texts)), labeling.unlabeled == "keep"
    needed = [bool(own) or (keeps and at not in blank) for at, own in enumerate(batch.labels)]
    return batch._replace(weights=checked_weights(weights, needed))


def _of_lines(lines: Column, labeling: Labeling) -> LabeledTexts:
    """As in fastText, a label may stand anywhere in its line."""
    prefix = labeling.label_prefix
    split, texts, labels, kept = label_pattern(prefix).split, [], [], []
    for at, line in enumerate(lines.to_list()):
        if not isinstance(line, str):
            raise TypeError(
                f"{lines.where(at)} is {reprlib.repr(line)}, not a line with {prefix} words; pass "
                "the labels as the second argument, or name fields with field= and label="
            )
        if line.strip(ASCII_WHITESPACE):
            parts = split(line)
            texts.append("".join(parts[::2]))
            labels.append(list(filter(None, parts[1::2])))
            kept.append(at)
    batch = LabeledTexts(texts, labels, lambda at: lines.where(kept[at]))
    if labeling.check_labels:
        for label in dict.fromkeys(chain.from_iterable(labels)):
            if label not in labeling.known and (fault := mistakes.run_on(label, prefix)):
                at = next(at for at, own in enumerate(labels) if label in own)
                raise ValueError(f"{batch.where(at)}: {fault}")
    return batch


def _in_order(entries: Any, name: str) -> Iterator[Any]:
    is_unordered = isinstance(entries, str | bytes | os.PathLike | Set | Mapping | numbers.Number)
    if is_unordered or kind_of(entries) is SourceKind.TABLE:
        raise TypeError(
            f"{name} must have an entry for each text, in order, and not be {reprlib.repr(entries)}"
            f"; name a field of records with {'label' if name == 'labels' else name}="
        )
    if hasattr(entries, "tocsr"):
        raise TypeError(f"{name} is a sparse indicator matrix; {mistakes.FOR_INDICATORS}")
    return iter(plain_list(entries))


def _paired(
    batches: Iterator[_Batch], entries: Any, name: str, size: Callable[[Any], int] = len
) -> Iterator[tuple[_Batch, list[Any]]]:
    """Each batch of texts, with as many of the entries."""
    left, done = _in_order(entries, name), 0
    for batch in batches:
        own = list(islice(left, size(batch)))
        if len(own) < size(batch):
            count = done + size(batch) + sum(map(size, batches))
            raise ValueError(f"there are {count:,} texts but {done + len(own):,} {name}")
        done += len(own)
        yield batch, own
    if surplus := sum(1 for _ in left):
        raise ValueError(f"there are {done:,} texts but {done + surplus:,} {name}")


def _listed(column: Column, labeling: Labeling) -> list[list[Label]]:
    """Each example's labels, without nulls."""
    if labeling.is_regression:
        return regression_values(column)
    rows, plain = [], partial(_plain, prefix=labeling.label_prefix)
    for at, value in enumerate(column.to_list()):
        if isinstance(value, str) and value[:1] == "{" and value not in labeling.known:
            value = as_mapping(value) if labeling.check_labels else value
        try:
            if type(value) is not str and isinstance(value, Mapping):
                rows.append(soft_labels(value, plain))
            else:
                rows.append([each for each in map(plain, _several(value, labeling)) if each != ""])
        except (TypeError, ValueError) as error:
            raise type(error)(f"{column.where(at)}: {error}") from None
    return rows


def _several(value: Any, labeling: Labeling) -> list[Any]:
    if isinstance(value, str):
        may_be_a_list = value[:1] == "[" and labeling.check_labels and value not in labeling.known
        if may_be_a_list and (items := listed(value)) is not None:
            return items
        return value.split(labeling.label_separator) if labeling.label_separator else [value]
    if isinstance(value, Set):
        return sorted(value, key=str)
    is_several = isinstance(value, Iterable) and not isinstance(value, bytes)
    return plain_list(value) if is_several else [value]


def _plain(value: Any, prefix: str) -> Label:
    """A null becomes the empty string. A column with nulls turns integers to floats; undo that."""
    if isinstance(value, str):
        return str(value).strip().removeprefix(prefix)
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, int):
        return value
    if is_null(value):
        return ""
    if not isinstance(value, float):
        raise TypeError(f"a label is a string or a number, not {reprlib.repr(value)}")
    if abs(value) >= 2**53:
        raise ValueError(f"the label {value} is too large to be exact as a float; read it as text")
    return int(value) if value.is_integer() else value
