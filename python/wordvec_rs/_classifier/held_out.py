"""The examples of `validation`, which wait in a temporary file and take no memory."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from ..corpus._columns import numbered
from .examples import LabeledTexts


class HeldOut:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._batches, self._hash = file, 0, hashlib.blake2b(digest_size=8)
        self._texts = 0

    @property
    def fingerprint(self) -> str:
        """The same however the examples were cut into batches."""
        return self._hash.hexdigest()

    def add(self, batch: LabeledTexts) -> None:
        # A one-shot iterator of tokens could not be stored, or scored twice.
        texts = [list(text) if isinstance(text, Iterator) else text for text in batch.texts]
        pickle.dump((texts, batch.labels, batch.weights), self._file)
        self._batches, self._texts = self._batches + 1, self._texts + len(texts)
        for example in zip(texts, batch.labels, strict=True):
            self._hash.update(ascii(example).encode())

    def take_share(
        self, batches: Iterable[LabeledTexts], share: float, seed: int
    ) -> Iterator[LabeledTexts]:
        """Keep a random share of the examples, and give the others."""
        random = np.random.default_rng(seed)
        for batch in batches:
            is_held = random.random(len(batch.texts)) < share
            if is_held.any():
                self.add(batch.select(np.flatnonzero(is_held).tolist()))
            yield batch.select(np.flatnonzero(~is_held).tolist())
        if not self._batches:
            raise ValueError(f"validation={share} holds out none of so few texts; raise it")

    def sample(self, most: int) -> Iterator[LabeledTexts]:
        """At most so many, evenly spaced."""
        step, done = -(-self._texts // most), 0
        for batch in self:
            yield batch.select(list(range(-done % step, len(batch.texts), step)))
            done += len(batch.texts)

    def __iter__(self) -> Iterator[LabeledTexts]:
        self._file.seek(0)
        done = 0
        for _ in range(self._batches):
            texts, labels, weights = pickle.load(self._file)
            yield LabeledTexts(texts, labels, numbered("validation text", done), weights)
            done += len(texts)
