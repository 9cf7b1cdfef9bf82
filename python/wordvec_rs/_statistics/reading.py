"""Reading a corpus once, for a function that also takes the options of `train`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._options import READING
from .._query.in_context import read_for_model
from .._train.training import check_options
from ..corpus import Corpus, read_columns
from ..corpus._reading import Reading

RESOURCES = ("workers", "memory", "temp_dir", "progress")


def read_once(
    source: Any, options: Mapping[str, Any], model: Embeddings | None = None
) -> tuple[Corpus, dict[str, Any]]:
    """The corpus with all its words, and the options that are left for `train`, checked.

    Text is split as the `model`'s was, unless the options say otherwise.
    """
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in READING if name in given}
    resources = {name: given[name] for name in RESOURCES if name in given}
    check_options(given)
    arrays = model._arrays if isinstance(model, Embeddings) else None
    return read_for_model(source, arrays, reading | resources), given


def field_labels(source: Any, field: str, options: Mapping[str, Any]) -> list[Any]:
    """Each record's value in a field, in a second pass over the source. An empty one is None."""
    if options.get("field") is None or isinstance(source, Corpus | Iterator):
        raise TypeError(
            f"give a label for each document. {field!r} can name a field only of records that are "
            "read with field=, from a table or a file that can be read twice"
        )
    given = {name: options.get(name) for name in ("format", "encoding", "errors")}
    reading = Reading(**{name: value for name, value in given.items() if value is not None})
    batches = read_columns(source, [field], reading)
    return numbered([None if v == "" else v for [column] in batches for v in column.to_list()])


def numbered(labels: list[Any]) -> list[Any]:
    """Text that is all whole numbers as integers, so that 9 sorts before 10."""
    texts = {label for label in labels if isinstance(label, str)}
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return [int(label) if isinstance(label, str) else label for label in labels]
    return labels


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """The documents of corpora that were read alike and kept all their words, one after another."""
    words, start = parts[0].vocabulary, 0
    ids, sentences, documents = [], [], []
    for part in parts:
        if len(part.vocabulary) < part.distinct:
            raise ValueError("corpora that are joined must keep every word; use min_count=1")
        words = words.extended(
            part.vocabulary.take(np.flatnonzero(words.find_all(part.vocabulary) < 0))
        )
        ids.append(words.find_all(part.vocabulary).astype(np.uint32)[part.ids])
        sentences.append(part.sentence_ends + np.uint64(start))
        documents.append(part.document_ends + np.uint64(start))
        start += part.tokens
    whole = Corpus.from_ids(words, *map(np.concatenate, (ids, sentences, documents)))
    whole._options, whole._phrases = parts[0].options, parts[0].phrases
    return whole
