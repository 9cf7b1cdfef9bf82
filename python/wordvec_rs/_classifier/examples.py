"""Texts and their labels, from `__label__` lines, records, or two sequences."""

import math
import numbers
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from .._utils.arrays import plain_list
from .._utils.resources import Resources
from .._utils.validation import check_choice
from .._utils.warning import warn
from ..corpus import Column, Corpus, Reading, read_columns
from ..corpus import _tables as tables
from ..corpus._columns import numbered
from ..corpus._detection import format_of
from ..corpus._files import CHUNK_BYTES, files_of, is_stream
from ..corpus._new_texts import plain_texts
from ..corpus._reading import ASCII_WHITESPACE
from ..corpus._records import check_is_text
from ..corpus._text import file_pieces, lines_of

Label: TypeAlias = str | int | float

PREFIX = "__label__"
TEXTS_PER_BATCH = 4096


class Batch(NamedTuple):
    texts: list[Any]
    """Strings or lists of tokens. None is an empty text."""
    labels: list[list[Label]]
    where: Callable[[int], str]

    def select(self, kept: list[int]) -> "Batch":
        texts, labels = [self.texts[at] for at in kept], [self.labels[at] for at in kept]
        return Batch(texts, labels, lambda at: self.where(kept[at]))


@dataclass(frozen=True)
class Labeling:
    """Where a source keeps its labels."""

    label: str | None = None
    label_prefix: str = PREFIX
    label_separator: str | None = None
    unlabeled: str = "error"

    def __post_init__(self) -> None:
        check_choice("unlabeled", self.unlabeled, ("error", "skip"))
        for name in ("label", "label_prefix", "label_separator"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, str) and value):
                advice = "; pass the labels themselves as the second argument" * (name == "label")
                raise TypeError(f"{name} must be a string, not {reprlib.repr(value)}{advice}")


def labeled_batches(
    source: Any, labels: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[Batch]:
    """Examples that each have a label. An empty text is kept, with a warning."""
    total, empty, first_empty = 0, 0, ""
    for batch in _all_batches(source, labels, labeling, reading, resources):
        if not all(batch.labels):
            if labeling.unlabeled == "error":
                raise _no_label(batch, labels is None and labeling.label is None, labeling)
            batch = batch.select([at for at, own in enumerate(batch.labels) if own])
        if blank := blank_texts(batch.texts):
            empty, first_empty = empty + len(blank), first_empty or batch.where(blank[0])
        total += len(batch.texts)
        if batch.texts:
            yield batch
    if not total:
        name = f" in {source}" if isinstance(source, str | os.PathLike) else ""
        raise ValueError(f"there are no labelled texts{name}")
    if empty == total:
        raise ValueError(f"{first_empty}: the text is empty, and so is every other")
    if empty:
        warn(f"{first_empty}: the text is empty ({empty:,} of {total:,} texts are)")


def with_known_labels(
    batches: Iterable[Batch], labels: list[Label], must_be_known: bool
) -> Iterator[Batch]:
    """Without the other labels, and the texts that then have none."""
    known = set(map(str, labels))
    for texts, all_labels, where in batches:
        kept = [[label for label in own if str(label) in known] for own in all_labels]
        for at, own in enumerate(all_labels if must_be_known else ()):
            if unseen := [label for label in own if label not in kept[at]]:
                raise ValueError(f"{where(at)}: the label {unseen[0]!r} was unseen in training")
        yield Batch(texts, kept, where).select([at for at, own in enumerate(kept) if own])


def blank_texts(texts: list[Any]) -> list[int]:
    return [
        at
        for at, text in enumerate(texts)
        if (not text or text.isspace() if isinstance(text, str) else _has_no_tokens(text))
    ]


def _has_no_tokens(text: Any) -> bool:
    return text is None or (isinstance(text, Sized) and not len(text))


def _no_label(batch: Batch, is_a_line: bool, labeling: Labeling) -> ValueError:
    at = batch.labels.index([])
    advice = 'To leave out such texts, pass unlabeled="skip"'
    if is_a_line:
        advice = (
            f"A line needs a word such as {labeling.label_prefix}sport; for a table, name its "
            f"columns with field= and label=. {advice}"
        )
    return ValueError(f"{batch.where(at)} has no label: {batch.texts[at]!r:.60}. {advice}")


def _all_batches(
    source: Any, labels: Any, labeling: Labeling, reading: Reading, resources: Resources
) -> Iterator[Batch]:
    if labels is None and isinstance(source, tuple) and len(source) == 2 and _are_labels(source[1]):
        source, labels = source
    if labels is not None:
        if labeling.label is not None:
            raise TypeError("pass either the labels or label=, the name of their field, not both")
        texts = text_batches(_as_path(source), reading, resources)
        yield from _paired(texts, _label_sequence(labels), labeling)
    elif labeling.label is not None and reading.field is not None:
        if labeling.label == reading.field:
            raise ValueError(f"field= and label= are both {reading.field!r}")
        for text, label in read_columns(
            source, [reading.field, labeling.label], reading, resources
        ):
            listed = _listed(label.to_list(), label.where, labeling)
            yield _without_blank_records(Batch(_with_nulls(text.to_list()), listed, text.where))
    elif labeling.label or reading.field or tables.is_table(source) or isinstance(source, Mapping):
        raise TypeError("records need both field=, which names the text, and label=")
    else:
        for lines in text_batches(_as_path(source), reading, resources):
            yield _split_lines(lines, labeling.label_prefix)


def _without_blank_records(batch: Batch) -> Batch:
    """A spreadsheet writes an empty row as its separators alone."""
    if all(batch.labels):
        return batch
    blank = set(blank_texts(batch.texts))
    return batch.select([at for at, own in enumerate(batch.labels) if own or at not in blank])


def _are_labels(labels: Any) -> bool:
    return not isinstance(labels, str | os.PathLike) and not is_stream(labels)


def _as_path(source: Any) -> Any:
    if isinstance(source, str) and (not source or "\n" in source):
        raise ValueError(f"a lone string is a path, and {source[:40]!r} is not one; pass a list")
    return Path(source) if isinstance(source, str) else source


def text_batches(source: Any, reading: Reading, resources: Resources) -> Iterator[Column]:
    """One text for each line of a file, each record, each document or each element, in order."""
    if reading.field is not None:
        for (column,) in read_columns(source, [reading.field], reading, resources):
            yield Column(_with_nulls(column.to_list()), column.where)
    elif not isinstance(source, Corpus) and (isinstance(source, os.PathLike) or is_stream(source)):
        yield from _lines(source, reading, resources)
    elif (
        isinstance(source, list | tuple)
        and source
        and all(isinstance(item, os.PathLike) or is_stream(item) for item in source)
    ):
        for item in source:
            yield from _lines(item, reading, resources)
    else:
        texts = _documents(source) if isinstance(source, Corpus) else plain_texts(source)
        for column in _batched(texts, "text", 0):
            yield Column(_with_nulls(column.to_list()), column.where)


def _with_nulls(texts: list[Any]) -> list[Any]:
    if set(map(type, texts)) <= {str, list}:
        return texts
    return [None if _is_null(text) else text for text in texts]


def _is_null(value: Any) -> bool:
    """pandas has two nulls of its own."""
    is_nan = isinstance(value, numbers.Real) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def _lines(source: Any, reading: Reading, resources: Resources) -> Iterator[Column]:
    for file in files_of(source if is_stream(source) else Path(source), resources.memory_limit):
        if PREFIX.encode() not in file.head and format_of(file, reading, False) != "text":
            check_is_text(file, reading, set())
        lines = lines_of(file_pieces(file, reading, CHUNK_BYTES, whole_lines=True), reading.errors)
        yield from _batched(lines, f"{file.name}, line", 1)


def _documents(corpus: Corpus) -> Iterator[list[Any]]:
    if corpus.phrases is not None:
        raise ValueError("a classifier takes no Corpus with phrases; word_ngrams= does their job")
    for start, end in pairwise([0, *corpus.document_ends.tolist()]):
        ids = corpus.ids[start:end]
        yield corpus.vocabulary.keys_at(ids[ids < len(corpus.vocabulary)])


def _batched(texts: Iterator[Any], name: str, first: int) -> Iterator[Column]:
    while batch := list(islice(texts, TEXTS_PER_BATCH)):
        yield Column(batch, numbered(name, first))
        first += len(batch)


def without_labels(texts: list[Any], prefix: str) -> list[Any]:
    """A test file's lines can be predicted as they are."""
    remove, mark = _label_pattern(prefix).sub, prefix[0]
    # One character is found much faster than a word.
    return [remove("", t) if isinstance(t, str) and mark in t else t for t in texts]


def _label_pattern(prefix: str) -> re.Pattern[str]:
    """A word that starts with the prefix. Starting with the literal makes the search quick."""
    literal = re.escape(prefix)
    return re.compile(rf"{literal}(?<![^\s\ufeff]{literal})(\S*)", re.ASCII)


def _split_lines(lines: Column, prefix: str) -> Batch:
    """As in fastText, a label may stand anywhere in its line."""
    split, texts, labels, kept = _label_pattern(prefix).split, [], [], []
    for at, line in enumerate(lines.to_list()):
        if not isinstance(line, str):
            raise TypeError(
                f"{lines.where(at)} is {reprlib.repr(line)}, not a line with {prefix} words; pass "
                "the labels as the second argument, or name fields with field= and label="
            )
        if line.strip(ASCII_WHITESPACE):
            parts = split(line)
            texts.append("".join(parts[::2]))
            labels.append(list(dict.fromkeys(filter(None, parts[1::2]))))
            kept.append(at)
    for at, own in zip(kept, labels, strict=True):
        if joined := [label for label in own if not label.isascii() and len(label.split()) > 1]:
            warn(
                f"{lines.where(at)}: the label {joined[0]!a:.60} runs on past a space that is not "
                "ASCII; end it with a plain space"
            )
            break
    return Batch(texts, labels, lambda at: lines.where(kept[at]))


def _label_sequence(labels: Any) -> Iterator[Any]:
    if isinstance(labels, str | bytes | os.PathLike | Mapping | Set) or tables.is_table(labels):
        raise TypeError(
            f"labels must have an entry for each text, in order, and not be {reprlib.repr(labels)}"
            "; name a field of records with label="
        )
    if hasattr(labels, "tocsr") or (getattr(labels, "ndim", 1) == 2 and _is_binary(labels)):
        raise TypeError(
            "labels looks like an indicator matrix; pass a list of labels for each text, such as "
            "[row.nonzero()[0] for row in labels]"
        )
    return iter(plain_list(labels))


def _is_binary(matrix: Any) -> bool:
    return matrix.shape[1] > 1 and set(matrix.ravel().tolist()) <= {0, 1}


def _paired(texts: Iterator[Column], labels: Iterator[Any], labeling: Labeling) -> Iterator[Batch]:
    done = 0
    for column in texts:
        own = list(islice(labels, len(column)))
        if len(own) < len(column):
            count = done + len(column) + sum(map(len, texts))
            raise ValueError(f"there are {count:,} texts but {done + len(own):,} labels")
        done += len(column)
        yield Batch(column.to_list(), _listed(own, column.where, labeling), column.where)
    if surplus := sum(1 for _ in labels):
        raise ValueError(f"there are {done:,} texts but {done + surplus:,} labels")


def _listed(
    values: list[Any], where: Callable[[int], str], labeling: Labeling
) -> list[list[Label]]:
    """Each example's labels, without repeats and nulls."""

    def of_example(at: int, value: Any) -> list[Label]:
        if isinstance(value, str):
            several = value.split(labeling.label_separator) if labeling.label_separator else [value]
        elif isinstance(value, Set):
            several = sorted(value, key=str)
        elif isinstance(value, Iterable) and not isinstance(value, bytes | Mapping):
            several = plain_list(value)
        else:
            several = [value]
        plain = map(partial(_plain_label, partial(where, at), labeling.label_prefix), several)
        return list(dict.fromkeys(label for label in plain if label != ""))

    return [of_example(at, value) for at, value in enumerate(values)]


def _plain_label(where: Callable[[], str], prefix: str, value: Any) -> Label:
    """A null becomes the empty string. A column with nulls turns integers to floats; undo that."""
    if isinstance(value, str):
        return str(value).strip().removeprefix(prefix)
    value = value.item() if hasattr(value, "item") else value
    if _is_null(value):
        return ""
    if isinstance(value, int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    raise TypeError(f"{where()}: a label is a string or a number, not {reprlib.repr(value)}")
