"""From any source to ids: cut it into parts, choose the reading from a sample, and encode."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.errors import NoTrainingData
from .._utils.progress import log
from .._utils.resources import Resources
from ._columns import Kind, Packed
from ._feeder import Feeder
from ._files import open_plain
from ._id_stream import IdStream
from ._parts import Lists, Mark, Part, Records, Text, checked, parts_of
from ._reading import Reading
from ._sample import SAMPLE_BYTES, SAMPLE_LISTS, is_prose, refuse_printed_values, refuse_sentences
from ._shards import Shard
from ._sources import Source
from ._text import is_utf8

_STRETCHES, _STRETCH_TOKENS = 64, 128


def read_source(
    source: Source,
    reading: Reading,
    resources: Resources,
    min_count: int = 1,
    max_vocab: int | None = None,
) -> tuple[IdStream, Reading]:
    """The ids, and the reading with what was left open chosen."""
    source = checked(source)
    sample, parts = _sampled(parts_of(source, reading, resources), reading)
    if reading.tokenize is None and isinstance(source, Shard) and source.count > 1:
        # Every shard must choose alike, so each looks at the start of the whole.
        sample = _sampled(parts_of(Shard(source.paths, 0, 1), reading, resources), reading)[0]
    start = sample.decode(errors="ignore") if reading.tokenize is None else ""
    if reading.format != "text":
        refuse_printed_values(start)
    chosen = reading.chosen(bool(start) if reading.assumes_prose else is_prose(start))

    total = _size_to_show(source, reading)
    with resources.progress.phase("reading", total, "bytes" if total else "tokens") as phase:
        feeder = Feeder(chosen, resources, phase.advance, counts_bytes=bool(total))
        stream = feeder.read(parts, min_count, max_vocab)

    is_in_doubt = reading.tokenize is None and len(sample) == SAMPLE_BYTES
    if is_in_doubt and chosen.tokenize == "whitespace" and is_prose(_stretches_of(stream)):
        if not _can_be_read_again(source):
            raise ValueError(
                "the corpus starts as tokenised text, and goes on as raw prose. Pass "
                'tokenize="words" and lowercase=True, or tokenize="whitespace" to leave it as it is'
            )
        return read_source(source, reading.chosen(True), resources, min_count, max_vocab)
    if stream.nulls:
        log.info("reading: skipped %s null values", f"{stream.nulls:,}")
    return stream, chosen


def refuse_empty(source: Source, stream: IdStream) -> None:
    if not len(stream.ids):
        name = f" {source}" if isinstance(source, str | os.PathLike) else ""
        spent = "; was the iterator already used?" if isinstance(source, Iterator) else ""
        nulls = f" and {stream.nulls:,} nulls" if stream.nulls else ""
        raise NoTrainingData(f"the corpus{name} is empty: it has 0 tokens{nulls}{spent}")


def _sampled(parts: Iterator[Part], reading: Reading) -> tuple[bytes, Iterator[Part]]:
    """The text at the start of the parts, and the parts again. Token lists are checked instead."""
    if reading.takes_any_token:
        return b"", parts
    size = SAMPLE_BYTES if reading.tokenize is None else 1
    seen: list[Part] = []
    sample = bytearray()
    for part in parts:
        lists: list[Any] = []
        if isinstance(part, Text):
            sample += part.piece.text[:size].data
            sample += b"\n" * part.piece.ends_file
        elif isinstance(part, Records):
            for value in _first_values(part.column.values):
                if isinstance(value, str):
                    sample += value[:size].encode(errors="ignore")
                elif isinstance(value, list | tuple | np.ndarray):
                    lists.append(value)
                sample += b"\n"
                if len(lists) == SAMPLE_LISTS or (len(sample) >= size and not lists):
                    break
        elif isinstance(part, Lists):
            # Copies, since a generator may fill one list again and again.
            first = [(number, list(tokens)) for number, tokens in islice(part.lists, SAMPLE_LISTS)]
            lists, part = [tokens for _, tokens in first], Lists(chain(first, part.lists))
        seen.append(part)
        refuse_sentences(lists)
        if lists or len(sample) >= size or not isinstance(part, Text | Records | Mark):
            break
    return bytes(sample[:size]), chain(seen, parts)


def _first_values(values: Packed | list[Any]) -> Iterator[Any]:
    """Packed records are unpacked a few at a time, so that a sample costs little."""
    if not isinstance(values, Packed):
        yield from values
        return
    for first in range(0, len(values), SAMPLE_LISTS):
        last = min(first + SAMPLE_LISTS, len(values))
        kinds, starts = values.kinds[first:last], values.starts[first : last + 1]
        if values.offsets is None or (kinds == Kind.INTEGERS).any():
            yield []
            continue
        offsets = values.offsets[starts[0] : starts[-1] + np.uint64(1)]
        data = values.data[offsets[0] : offsets[-1]]
        yield from Packed(kinds, starts - starts[0], data, offsets - offsets[0]).to_list()


def _stretches_of(stream: IdStream) -> str:
    """Text from all through a corpus that was split at whitespace."""
    starts = np.linspace(0, len(stream.ids), _STRETCHES, endpoint=False, dtype=np.int64)
    ids = np.concatenate([stream.ids[start : start + _STRETCH_TOKENS] for start in starts])
    return " ".join(stream.vocabulary.keys_at(ids[ids < len(stream.vocabulary)]))


def _can_be_read_again(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return all(isinstance(item, str) or _can_be_read_again(item) for item in source)
    return isinstance(source, Path) and (source.is_file() or source.is_dir())


def _size_to_show(source: Any, reading: Reading) -> int | None:
    """The time left can be shown only for a plain text file."""
    is_plain = (
        is_utf8(reading.encoding) and reading.field is None and not callable(reading.tokenize)
    )
    if not is_plain or not isinstance(source, Path):
        return None
    with open_plain(source) as file:
        return source.stat().st_size if file else None
