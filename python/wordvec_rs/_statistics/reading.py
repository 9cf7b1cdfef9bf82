"""Reading a corpus once, for a function that also takes the options of `train`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._embeddings import Embeddings
from .._options import READING
from .._query.in_context import read_for_model
from .._train.training import check_options
from ..corpus import Corpus
from ..corpus._records import Field, Layout, missing_among, read_columns, same_ids

RESOURCES = ("workers", "memory", "temp_dir", "progress")


def read_once(
    source: Any, options: Mapping[str, Any], model: Embeddings | None = None
) -> tuple[Corpus, dict[str, Any]]:
    """The corpus with all its words, and the options that are left for `train`, checked.

    Text is split as the `model`'s was, unless the options say otherwise.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "output" in given:
        raise ValueError("output is an option of train alone; save the result's model instead")
    reading = {name: given.pop(name) for name in READING if name in given}
    resources = {name: given[name] for name in RESOURCES if name in given}
    check_options(given)
    arrays = model._arrays if isinstance(model, Embeddings) else None
    return read_for_model(source, arrays, reading | resources), given


def field_labels(source: Any, field: Field, options: Mapping[str, Any]) -> list[Any]:
    """Each record's value in a field, in a second pass over the source."""
    if options.get("field") is None or isinstance(source, Corpus | Iterator):
        raise TypeError(
            f"give a label for each document. {field!r} can name a field only of records that are "
            "read with field=, from a table or a file that can be read twice"
        )
    given = {name: options[name] for name in ("format", "encoding", "errors") if options.get(name)}
    batches = read_columns(source, [field], Layout(**given))
    return as_labels([value for [column] in batches for value in column.to_list()])


def as_labels(values: list[Any]) -> list[Any]:
    """Values from a file, with None for an empty cell or NA, and one spelling for each label."""
    texts = dict.fromkeys(value for value in values if isinstance(value, str))
    known = sorted(texts.keys() - missing_among(texts) - {""})
    labels = dict(zip(known, numbered(same_ids(known)), strict=True))
    return [labels.get(value) if isinstance(value, str) else value for value in values]


def numbered(labels: list[Any]) -> list[Any]:
    """Text that is all whole numbers as integers, so that 9 sorts before 10."""
    texts = {label for label in labels if isinstance(label, str)}
    if all(re.fullmatch(r"(0|-?[1-9][0-9]{0,17})(\.0)?", text) for text in texts):
        return [int(each.removesuffix(".0")) if each in texts else each for each in labels]
    return labels


def concatenate(parts: Sequence[Corpus]) -> Corpus:
    """The documents of corpora that were read alike and kept all their words, one after another."""
    words, start = parts[0].vocabulary, 0
    ids, sentences, documents = [], [], []
    for number, part in enumerate(parts, 1):
        if part.reading.stored != parts[0].reading.stored:
            raise ValueError(
                f"groups 1 and {number} were not split into words alike, as when only one is raw "
                "prose, so every word would differ; give tokenize= and lowercase="
            )
        if len(part.vocabulary) < part.distinct:
            raise ValueError("corpora that are joined must keep every word; use min_count=1")
        words = words.union(part.vocabulary)
        ids.append(words.find_all(part.vocabulary).astype(np.uint32)[part.ids])
        sentences.append(part.sentence_ends + np.uint64(start))
        documents.append(part.document_ends + np.uint64(start))
        start += part.tokens
    whole = Corpus.from_ids(words, *map(np.concatenate, (ids, sentences, documents)))
    whole._options, whole._phrases = parts[0].options, parts[0].phrases
    return whole
