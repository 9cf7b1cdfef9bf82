"""NetMF (Qiu et al., 2018): the SVD of the PPMI matrix of walks, which DeepWalk approximates.

Walks seldom reach a node with few edges, so its row of the matrix is mostly noise. Each row is
therefore averaged with those of the node's neighbours, as if its walks began a step later. So is
each vector, in which a neighbour counts for less the more neighbours it has.
"""

import numpy as np

from ..._cooccurrence.lanczos import leading_eigenvectors
from ..._cooccurrence.sparse import Sparse
from ..._model.arrays import ModelArrays
from ..._options import SvdOptions
from ..._utils.arrays import Floats, unit
from ..data import WordMethod
from ..method import Tables
from .svd import NEGLIGIBLE, ppmi

_OWN_SHARE = np.float32(1 / 3)
"""Of a node's row. Its neighbours have the rest."""
_LENGTH = 2.5
"""Of every vector. A linear classifier with the usual penalty does best at about this scale."""
_LOST = 0.1
"""A node whose vector is shorter than this share of the median is all but outside the factors."""


class NetMf(WordMethod[SvdOptions]):
    def start(self) -> None:
        options, resources, counts = (
            self.data.options,
            self.data.resources,
            self.data.cooccurrences(),
        )
        counts.require_trainable()
        nodes, matrix = len(counts), ppmi(counts, options, resources)
        counts = self.data.neighbors(window=1)
        steps = Sparse(counts.cells, nodes, resources.workers)
        shares = (1 - _OWN_SHARE) / counts.totals[0].clip(min=1).astype(np.float32)[:, None]

        def times(dense: Floats) -> Floats:
            rows = matrix.times(dense)
            return np.asarray(_OWN_SHARE * rows + shares * steps.times(rows))

        def gram(dense: Floats) -> Floats:
            rows = times(dense)  # `steps` is symmetric
            return matrix.transposed_times(_OWN_SHARE * rows + steps.times(shares * rows))

        rank, vectors = min(options.dim, nodes), np.zeros((nodes, options.dim), np.float32)
        with resources.progress.phase("factorizing", None, "products") as phase:
            # What further restarts would settle is the order of the directions that are noise.
            _, right = leading_eigenvectors(gram, nodes, rank, options.seed, phase, most_restarts=0)
            scaled_left = times(right)
        values = np.linalg.norm(scaled_left, axis=0)
        vectors[:, :rank] = scaled_left / np.sqrt(values.clip(min=NEGLIGIBLE * values[0]))

        # The leading directions pass over a small component. Its nodes get a random projection of
        # their rows, in which they are near each other and far from all the rest.
        lengths = np.linalg.norm(vectors, axis=1)
        if (
            is_lost := lengths < _LOST * np.median(lengths[lengths > _LOST * lengths.mean()])
        ).any():
            random = np.random.default_rng(options.seed)
            vectors[is_lost] = times(random.standard_normal(vectors.shape, np.float32))[is_lost]
        vectors = unit(vectors).astype(np.float32)
        vectors += unit(steps.times(vectors * np.sqrt(shares)))
        self._vectors = (_LENGTH * unit(vectors)).astype(np.float32)

    def assemble(self, tables: Tables) -> ModelArrays:
        return ModelArrays(self.data.initial.vocabulary, self._vectors)
