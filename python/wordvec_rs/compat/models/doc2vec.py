"""`Doc2Vec`: a `Word2Vec` with a vector for each tag, in `dv`."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from ... import DocumentVectors, train_documents
from ...weights import Weights
from .. import tagged
from .._internals import text_inference
from .._types import AnyPath, Array
from ..queries import KEY_TYPES, unit
from ..sentences import Reading, choose, usable_workers
from ..storage import overwritten
from ..tagged import TaggedDocument, TaggedLineDocument, TaggedReading
from ._vocabulary import TrimRule, VocabularyBuilder
from .keyedvectors import KeyedVectors, pseudorandom_weak_vector, with_random_rows
from .word2vec import FAST_VERSION, Word2Vec

__all__ = ["FAST_VERSION", "Doc2Vec", "TaggedDocument", "TaggedLineDocument"]

_Self = TypeVar("_Self", bound="Doc2Vec")
_TAG_STREAM = 1
"""Joins the seed, so that tag n does not start as word n does."""
_WATCHED_ROWS = 32


class _LoadOnClass:
    """`model.load(path)` would return a new model, and leave `model` as it was."""

    def __get__(self, instance: object, owner: type[Doc2Vec]) -> Any:
        return super(Doc2Vec, owner).load if instance is None else self._refuse

    @staticmethod
    def _refuse(*_arguments: Any, **_options: Any) -> NoReturn:
        raise AttributeError("load is called on the class: model = Doc2Vec.load(path)")


class _Inference:
    """The core infers from a copy of the word tables, and copying them costs more than a text does.

    So the copy is kept for as long as the settings stand, and so do the sums of a text's own rows
    and of a spread of others.
    """

    def __init__(self, model: Word2Vec) -> None:
        self.of_rows = text_inference(model._weights().to_embeddings(copy=False)).of_rows
        self._settings, tables = self._inputs(model)
        self._sums = [table.sum(axis=1) for table in tables]
        self._spread = list(range(0, len(model.wv), 1 + len(model.wv) // _WATCHED_ROWS))

    def stands_for(self, model: Word2Vec, rows: Iterable[int]) -> bool:
        (settings, tables), watched = self._inputs(model), np.array([*self._spread, *rows])
        return settings == self._settings and all(
            (table[watched].sum(axis=1) == sums[watched]).all()
            for table, sums in zip(tables, self._sums, strict=True)
        )

    @staticmethod
    def _inputs(model: Word2Vec) -> tuple[object, list[Array]]:
        outputs = (vars(model)[name] for name in ("syn1neg", "syn1") if name in vars(model))
        tables = [model.wv.vectors, *outputs]
        return (model.window, model.negative, model.sample, model.seed, *map(id, tables)), tables


class Doc2Vec(Word2Vec):
    """gensim's `Doc2Vec`. Given documents, it builds the vocabulary and trains at once."""

    dv: KeyedVectors
    dbow_words = 0
    _inference: _Inference | None = None
    if not TYPE_CHECKING:
        load = _LoadOnClass()

    def __init__(
        self,
        documents: Any = None,
        corpus_file: AnyPath | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: Any = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if dm and dm_concat:
            raise NotImplementedError("dm_concat=1 is not supported; use the mean, or dm=0")
        if dm_mean is not None:
            kwargs["cbow_mean"] = dm_mean
        self.dbow_words, self.dm_concat, self.dm_tag_count = int(dbow_words), 0, int(dm_tag_count)
        self.dv = KeyedVectors(int(vector_size)) if dv is None else dv
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **kwargs,
        )

    @property
    def dm(self) -> bool:
        return not self.sg

    @property
    def dbow(self) -> bool:
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """gensim 3's name for `dv`."""
        return self.dv

    def __repr__(self) -> str:
        kind = "dm" if self.dm else "dbow+w" if self.dbow_words else "dbow"
        return f"{super().__repr__()[:-1]}, {kind}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_inference": None}

    def __getitem__(self, tag: Any) -> Array:
        """The vector of a word, or else of a tag; or a matrix for several."""
        if not isinstance(tag, KEY_TYPES):
            return np.vstack([self[each] for each in tag])
        return (self.wv if tag in self.wv else self.dv).get_vector(tag)

    # Training

    def _read_source(
        self, source: Any, corpus_file: AnyPath | None, earlier: Reading | None
    ) -> Reading:
        documents = choose(source, corpus_file, TaggedLineDocument)
        return tagged.read(documents, usable_workers(self.workers), earlier)

    def _read_corpus(self, sentences: Any, corpus_file: AnyPath | None) -> Reading:
        reading = super()._read_corpus(sentences, corpus_file)
        assert isinstance(reading, TaggedReading)
        self._new_tags = reading.keys(self.vector_size)
        return reading

    def _adopt(self, words: list[Any], counts: Array, is_new: Array, update: bool) -> None:
        super()._adopt(words, counts, is_new, update)
        tags = vars(self).pop("_new_tags", [])
        if not update:
            self.dv._clear()
        self._add_tags([tag for tag in tags if tag not in self.dv.key_to_index])

    def _add_tags(self, tags: list[Any]) -> None:
        self._inference = None
        self.dv._set_keys(self.dv.index_to_key + tags)
        entropy = None if self.seed is None else [self.seed, _TAG_STREAM]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        self.dv.vectors = with_random_rows(self.dv.vectors, len(self.dv), seed)
        self.dv.allocate_vecattrs()

    def reset_from(self, other_model: VocabularyBuilder) -> None:
        """Start afresh on another model's words and tags."""
        super().reset_from(other_model)
        self.dv._clear()
        self._add_tags(other_model.dv.index_to_key if isinstance(other_model, Doc2Vec) else [])

    def _fit(self, reading: Reading, options: dict[str, Any]) -> DocumentVectors | None:
        assert isinstance(reading, TaggedReading)
        if self._frozen_keys() or not (np.asarray(self.dv.vectors_lockf) == 1).all():
            raise NotImplementedError("Doc2Vec trains every row, so vectors_lockf must hold ones")
        kind = (
            {"method": "dbow", "train_words": bool(self.dbow_words)}
            if self.dbow
            else {"method": "dm"}
        )
        documents = Weights(range(len(self.dv)), self.dv.vectors, options=kind)
        init = DocumentVectors(documents.to_embeddings(False), self._weights().to_embeddings(False))
        # As in gensim, a tag that `build_vocab` never saw is passed over.
        row_of = self.dv.get_index
        rows: list[Any] = [
            [row for tag in own if (row := row_of(tag, -1)) >= 0] for own in reading.tags
        ]
        inherited = ("method", "loss", "dim", "window", "shrink_windows")
        given = {name: value for name, value in options.items() if name not in inherited}
        trained = train_documents(reading.corpus, init=init, keys=rows, **given)
        return None if trained is init else trained

    def _take(self, trained: DocumentVectors) -> None:
        super()._take(trained.words)
        self.dv.vectors = overwritten(self.dv.vectors, trained.documents.vectors)
        self._inference = None

    def _holds(self, trained: DocumentVectors) -> bool:
        same_tags = np.array_equal(self.dv.vectors, trained.documents.vectors)
        return same_tags and super()._holds(trained.words)

    # Using the model

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """A vector for a list of tokens, which is the same at every call."""
        vector: Array = self.infer_vectors([doc_words], alpha, min_alpha, epochs)[0]
        return vector

    def infer_vectors(
        self,
        documents: Iterable[Iterable[Any]],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """`infer_vector` for many lists of tokens, much faster than a loop. gensim lacks it."""
        epochs = self._checked_epochs(epochs or self.epochs)
        texts, row_of = [], self.wv.key_to_index
        for words in documents:
            if isinstance(words, str):
                raise TypeError("a document to infer must be a list of tokens, not one string")
            texts.append(list(words))
        rows = [[row_of[word] for word in words if word in row_of] for words in texts]
        if not (self._inference and self._inference.stands_for(self, set().union(*rows))):
            self._inference = _Inference(self)
        schedule = epochs, alpha or self.alpha, min_alpha or self.min_alpha
        workers = usable_workers(self.workers) if len(rows) > 1 else 1
        vectors = self._inference.of_rows(rows, schedule, workers)
        # Programs divide by the length, which in gensim is never zero.
        for row in np.flatnonzero(~vectors.any(axis=1)):
            text = f"{texts[row]}".encode(errors="replace")
            vectors[row] = pseudorandom_weak_vector(self.vector_size, text, zlib.crc32)
        return vectors

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Any],
        doc_words2: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        first, second = self.infer_vectors([doc_words1, doc_words2], alpha, min_alpha, epochs)
        return float(unit(first) @ unit(second))

    def init_sims(self, replace: bool = False) -> None:
        self.dv.init_sims(replace)

    def _input_sizes(self, matrix: int) -> dict[str, int]:
        return {**super()._input_sizes(matrix), "doctag_syn0": 4 * len(self.dv) * self.vector_size}

    # Files

    def save_word2vec_format(
        self,
        fname: AnyPath,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: AnyPath | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words, the tags with `prefix` before each, or both."""
        if word_vec:
            total = len(self.wv) + len(self.dv) * bool(doctag_vec)
            self.wv.save_word2vec_format(fname, fvocab, binary, total)
        if doctag_vec:
            self.dv.save_word2vec_format(
                fname, binary=binary, write_header=not word_vec, prefix=prefix, append=word_vec
            )

    def _state(self, ignore: tuple[str, ...]) -> dict[str, Any]:
        keys = [key if isinstance(key, str) else int(key) for key in self.dv.index_to_key]
        tags = {"keys": np.fromiter(keys, object, len(keys)), "vectors": self.dv.vectors}
        return super()._state((*ignore, "dv")) | {"dv": tags | {"expandos": self.dv.expandos}}

    @classmethod
    def _class_for(cls, state: Mapping[str, Any]) -> type[Any]:
        if "dv" not in state:
            raise AttributeError("this file holds no Doc2Vec; open it with the class that saved it")
        return super()._class_for(state)

    @classmethod
    def _restore(cls: type[_Self], weights: Weights, state: dict[str, Any]) -> _Self:
        if "keys" not in (tags := state.get("dv", {})):
            raise ValueError("a Doc2Vec needs the vectors of its tags, and this model has none")
        model = super()._restore(weights, state)
        model.dv = KeyedVectors(model.vector_size)
        model.dv._set_keys(tags["keys"].tolist())
        model.dv.vectors, model.dv.expandos = tags["vectors"], tags["expandos"]
        return model
