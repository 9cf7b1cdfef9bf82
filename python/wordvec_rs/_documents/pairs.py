"""`train_pairs`: an encoder with which each query finds its answer."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, Literal, NoReturn

import numpy as np

from .._io.atomic import AnyPath
from .._options import Given, arguments, reading_in, resolve
from .._train.driver import drive
from .._train.epochs import Epoch
from .._train.host import Host
from .._train.running import Destination, Running
from .._utils.arrays import Rows, plain_list
from .._utils.errors import NoTrainingData
from .._utils.resources import Resources
from .._vocabulary import Key, Vocabulary
from ..corpus import Column, Format, Phrases, StopWords, Tokenize
from ..corpus._columns import numbered
from ..corpus._fields import Field, listing
from ..corpus._records import Layout, tables_of
from ..corpus._sources import SourceKind, is_a_source, kind_of
from .contrastive import Contrastive
from .encoder import Texts
from .keys import keys_in
from .model import DocumentVectors
from .options import check_for_init, check_options
from .training import is_static, read_texts

_PAIRS_AT_ONCE = 2048
_DECODING = ("format", "encoding")


def train_pairs(
    pairs: Any,
    *,
    query: str | int | None = None,
    answer: str | int | None = None,
    keys: Iterable[Key] | str | int | None = None,
    init: DocumentVectors | None = None,
    dim: int | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    min_learning_rate: float | None = None,
    scale: float | None = None,
    batch_size: int | None = None,
    blend: float | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    subwords: tuple[int, int] | Literal[False] | None = None,
    buckets: int | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    format: Format | None = None,
    tokenize: Tokenize | None = None,
    lowercase: bool | None = None,
    stop_words: StopWords | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    phrases: Phrases | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    temp_dir: AnyPath | None = None,
    output: AnyPath | Destination | None = None,
    checkpoint: AnyPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **unknown: NoReturn,
) -> DocumentVectors:
    """Train an encoder on questions with their answers, paraphrases or translations.

    `pairs` is an iterable of (query, answer) tuples, or records, and is read once. `query` and
    `answer` name the fields of records that have more than two. The model's documents are the
    distinct answers, and the key of each is the number of its first pair, from 0. Or `keys`, a
    field or a list, names each pair's answer. `init`, a contrastive or a pretrained model, is
    trained further. The other options are as for `train_documents`.
    """
    given = arguments(locals(), {"query= and answer=": "field fields"})
    running = resolve(Running, given | {"source": pairs})
    if (query is None) != (answer is None):
        raise ValueError("query= and answer= name the two fields of a pair; give both or neither")
    if init is not None and not is_static(init):
        raise TypeError("init must be a DocumentVectors of method 'contrastive', or pretrained")
    (check_options if init is None else check_for_init)(given)

    def read(host: Host) -> Contrastive:
        reader = _Reader(given, host.resources)
        splitting = {n: v for n, v in reading_in(given).items() if n not in _DECODING}
        texts = read_texts(reader.columns(pairs), splitting, given, host)
        firsts, names = reader.answers()
        words = texts.words.select(2 * firsts + 1, temp_dir=temp_dir)
        is_own = texts.tokens is texts.words
        tokens = words if is_own else texts.tokens.select(2 * firsts + 1, temp_dir=temp_dir)
        return Contrastive(Texts(words, tokens), names, given, host.resources, texts.tokens)

    return drive(read, running)


class _Reader:
    """Gives queries and answers in turn, and remembers only a hash of each answer, and its key."""

    def __init__(self, given: Given, resources: Resources) -> None:
        self._given, self._resources, self._hashes = given, resources, array("q")
        keys = given.get("keys")
        self._key_fields = [keys] if isinstance(keys, str | int) else []
        self._keys = None if keys is None else [] if self._key_fields else plain_list(keys)

    def columns(self, pairs: Any) -> Iterator[Column]:
        for queries, answers in self._batches(pairs):
            texts: list[Any] = [None] * (2 * len(answers))
            texts[::2], texts[1::2] = queries.to_list(), answers.to_list()
            self._hashes.extend(hash(a if type(a) is str else _spelled(a)) for a in texts[1::2])
            yield Column(texts, lambda at, where=answers.where: where(at // 2))  # type: ignore[misc]
        if not self._hashes:
            raise NoTrainingData("there are no pairs")

    def _batches(self, pairs: Any) -> Iterator[list[Column]]:
        if kind_of(pairs) in (SourceKind.FILES, SourceKind.TABLE):
            return self._of_records(pairs)
        items = iter(pairs)
        first = list(islice(items, 1))
        if first and (isinstance(first[0], Mapping) or is_a_source(first[0])):
            return self._of_records(chain(first, items))
        if "query" in self._given or self._key_fields:
            raise ValueError("query=, answer= and keys= name fields, and these pairs have none")
        return _of_tuples(chain(first, items))

    def _of_records(self, source: Any) -> Iterator[list[Column]]:
        given = self._given
        fields: list[Field] = [given[name] for name in ("query", "answer") if name in given]
        decoding = {name: given[name] for name in (*_DECODING, "errors") if name in given}
        layout = Layout(**decoding, fields=[*(fields or (0, 1)), *self._key_fields], trim=False)
        for table in tables_of(source, layout, self._resources):
            # The first table's names serve the others, whose fields may be in another order.
            fields = fields or _two_fields(table, self._key_fields)
            for queries, answers, *keys in table.columns([*fields, *self._key_fields]):
                if keys and self._keys is not None:
                    self._keys += keys_in(keys[0], self._key_fields[0])
                yield [queries, answers]

    def answers(self) -> tuple[Rows, Vocabulary]:
        """The first pair of each distinct answer, and the answers' keys."""
        hashes, keys = np.frombuffer(self._hashes, np.int64), self._keys
        if keys is None:
            firsts = np.sort(np.unique(hashes, return_index=True)[1]).astype(np.int64)
            return firsts, Vocabulary.from_integers(firsts)
        if len(keys) != len(hashes):
            raise ValueError(f"there are {len(keys):,} keys for {len(hashes):,} pairs")
        first_of: dict[Any, int] = {}
        for pair, key in enumerate(keys):
            if hashes[first := first_of.setdefault(key, pair)] != hashes[pair]:
                raise ValueError(
                    f"pairs {first} and {pair} have the key {key!r}, but different answers"
                )
        return np.array([*first_of.values()], np.int64), Vocabulary.from_keys(first_of)


def _spelled(tokens: Any) -> str:
    return repr(plain_list(tokens) if isinstance(tokens, Iterable) else tokens)


def _two_fields(table: Any, of_keys: list[Field]) -> list[Field]:
    names = table.names or range(table.width)
    fields = [name for at, name in enumerate(names) if name not in of_keys and at not in of_keys]
    if len(fields) != 2:
        raise ValueError(
            f"{table.name} has the fields {listing(list(map(str, names)))}; "
            "name the two of a pair with query= and answer="
        )
    return fields


def _of_tuples(pairs: Iterator[Any]) -> Iterator[list[Column]]:
    first = 0
    while batch := list(islice(pairs, _PAIRS_AT_ONCE)):
        for number, pair in enumerate(batch, first):
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise TypeError(f"pair {number} is {pair!r:.60}, not a query and its answer")
        yield [Column(list(side), numbered("pair", first)) for side in zip(*batch, strict=True)]
        first += len(batch)
