"""A `Doc2Vec`'s `train`, as runs of the trainer behind `wordvec_rs.train_documents`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import Corpus, Embeddings, Report
from ._internals import Array, ModelArrays, Tags, paragraph_vectors
from .training import Run, usable_workers

if TYPE_CHECKING:
    from .models.doc2vec import Doc2Vec


@dataclass(frozen=True)
class DocumentArrays(ModelArrays):
    documents: Array | None = None


class DocumentRun(Run):
    _model: Doc2Vec

    def __init__(
        self,
        model: Doc2Vec,
        corpus: Corpus | None,
        tags: Tags,
        share: float,
        callbacks: Sequence[Any],
    ) -> None:
        super().__init__(model, corpus, share, callbacks)
        self._tags = tags

    def _fit(self, corpus: Corpus, start: ModelArrays, options: dict[str, Any]) -> Embeddings:
        model, tree = self._model, start.tree
        if model._frozen_keys() or not (np.asarray(model.dv.vectors_lockf) == 1).all():
            raise NotImplementedError("Doc2Vec trains every row, so vectors_lockf must hold ones")

        def describe(tables: dict[str, Array], report: Report) -> Embeddings:
            arrays = DocumentArrays(
                start.vocabulary,
                tables.get("words", start.vectors),
                tables.get("contexts"),
                tree=tree and replace(tree, vectors=tables.get("nodes", tree.vectors)),
                report=report,
                documents=tables["documents"],
            )
            return Embeddings.from_parts(arrays)

        running = {"workers": usable_workers(model.workers), "progress": False}
        return paragraph_vectors(
            corpus,
            self._tags,
            start,
            np.require(model.dv.vectors, np.float32),
            options | running | {"on_epoch": self._on_epoch if self._callbacks else None},
            bool(model.dbow and model.dbow_words),
            describe,
        )
