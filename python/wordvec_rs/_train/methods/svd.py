"""A truncated SVD of the smoothed, shifted PPMI matrix: M ≈ U S Vᵀ, with U √S as the vectors."""

import inspect
import math
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._cooccurrence.matrix import Cells, Cooccurrences
from ..._model.arrays import ModelArrays
from ..._model.states import SvdState
from ..._options import SvdOptions
from ..._utils.arrays import Floats
from ..._utils.extras import extra
from ..._utils.progress import Phase
from ..._utils.resources import Resources
from ..data import WordMethod
from ..method import Tables

_LARGEST_DENSE = 500
"""Up to this many words, a full decomposition is quick, and exact for repeated singular values."""
_NEGLIGIBLE = 1e-4
"""A singular value below this share of the largest is rounding error."""
_TOLERANCE = 1e-5


class Svd(WordMethod[SvdOptions]):
    def start(self) -> None:
        self._arrays = _factorize(self.data.cooccurrences(), self.data.options, self.data.resources)

    def assemble(self, tables: Tables) -> ModelArrays:
        return self._arrays


def _factorize(counts: Cooccurrences, options: SvdOptions, resources: Resources) -> ModelArrays:
    with extra("svd", 'method="svd"'):
        import scipy.sparse.linalg  # noqa: F401

    counts.require_trainable()
    words, dim = len(counts), options.dim
    if dim > words:
        raise ValueError(
            f"dim={dim} is above the rank that SVD can give {words:,} words; lower dim"
        )
    dense = words <= max(_LARGEST_DENSE, 2 * dim + 1)
    solver_bytes = 64 * words**2 if dense else 4 * words * (6 * dim + 2 * resources.workers)
    purpose = f"SVD of {words:,} words to dim {dim}"
    advice = "lower dim or max_vocab, or raise min_count or shift"
    resources.require(solver_bytes, purpose, advice)

    with ThreadPoolExecutor(resources.workers) as pool:
        bands, size = [], solver_bytes
        with resources.progress.phase("weighting", counts.pairs, "pairs") as phase:
            logs = _log_margins(counts, options.shift, options.ns_exponent)
            pieces = list(counts.cells.bands())
            made = pool.map(lambda piece: _ppmi(piece[1], logs[0][piece[0]], logs[1]), pieces)
            try:
                for (_, cells), band in zip(pieces, made, strict=True):
                    bands.append(band)
                    size += 8 * band.nnz
                    resources.require(size, purpose, advice)
                    phase.advance(len(cells.values))
            finally:
                del made  # which cancels the bands not yet begun
        squared_norm = sum(float(np.square(band.data).sum(dtype=np.float64)) for band in bands)
        if not squared_norm:
            raise ValueError(
                f"no pair has a PMI above ln(shift) with shift={options.shift}, so the PPMI "
                "matrix has rank 0; lower shift or use more text"
            )
        with resources.progress.phase("factorizing", None, "products") as phase:
            if dense:
                right = np.linalg.svd(np.vstack([band.toarray() for band in bands]))[2][:dim].T
            else:
                right = _leading_directions(bands, dim, options.seed, pool, phase)
            right = np.ascontiguousarray(right, np.float32)
            scaled_left = np.vstack(list(pool.map(lambda band: band @ right, bands)))
    return _model(counts, scaled_left, right, squared_norm)


def _log_margins(
    counts: Cooccurrences, shift: float, exponent: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """ln (k Σ X[i, ·]) by word, and ln P(j) by context, where P(j) ∝ (Σ X[·, j])^exponent."""
    of_rows, of_columns = counts.totals
    seen = of_columns > 0
    log_contexts = exponent * np.log(np.where(seen, of_columns, 1))
    log_contexts -= np.logaddexp.reduce(log_contexts[seen])
    return np.log(np.where(of_rows > 0, of_rows, 1)) + math.log(shift), log_contexts


def _ppmi(cells: Cells, log_words: NDArray[np.float64], log_contexts: NDArray[np.float64]) -> Any:
    from scipy.sparse import csr_array

    pmi = np.log(cells.values, dtype=np.float64)
    pmi -= log_words[cells.rows()] + log_contexts[cells.columns]
    # Independent words have a PMI of exactly 0, which rounding must not make positive.
    kept = np.flatnonzero(pmi > 1e-9)
    starts = np.searchsorted(kept, cells.starts.astype(np.int64)).astype(np.int32)
    arrays = pmi[kept].astype(np.float32), cells.columns[kept].view(np.int32), starts
    return csr_array(arrays, shape=(len(log_words), len(log_contexts)))


def _leading_directions(
    bands: list[Any], dim: int, seed: int, pool: Executor, phase: Phase
) -> Floats:
    """The leading eigenvectors of MᵀM, which are M's right singular vectors."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    words = bands[0].shape[1]
    with_transposes = [(band, band.T) for band in bands]

    def multiply(vector: Floats) -> Floats:
        # A band is still in the cache for its second product. The order of the sum is fixed, so
        # the result does not depend on the number of threads.
        total = np.zeros_like(vector)
        for term in pool.map(lambda pair: pair[1] @ (pair[0] @ vector), with_transposes):
            total += term
        phase.advance(1)
        return total

    gram = LinearOperator((words, words), multiply, dtype=np.float32)
    random = np.random.default_rng(seed)
    start = random.standard_normal(words, np.float32)
    # ARPACK draws again if a matrix of low rank exhausts its start. SciPy 1.17 lets us seed that.
    seeded = {"rng": random} if "rng" in inspect.signature(eigsh).parameters else {}
    directions: Floats = eigsh(gram, dim, v0=start, tol=_TOLERANCE, **seeded)[1]
    return directions


def _model(
    counts: Cooccurrences, scaled_left: Floats, right: Floats, squared_norm: float
) -> ModelArrays:
    """Sort U S and V by singular value, and share S evenly between them."""
    dim = right.shape[1]
    values = np.sqrt(np.einsum("ij,ij->j", scaled_left, scaled_left, dtype=np.float64))
    if (rank := int((values > _NEGLIGIBLE * values.max()).sum())) < dim:
        raise ValueError(f"dim={dim} is above the rank of the PPMI matrix, {rank}; lower dim")
    # A pair of singular vectors may point either way: make each one's largest entry positive.
    signs = np.where(scaled_left.max(axis=0) >= -scaled_left.min(axis=0), 1, -1)
    roots = (signs * np.sqrt(values)).astype(np.float32)
    scaled_left /= roots
    right *= roots
    order = np.argsort(-values, kind="stable")
    share = np.minimum(np.cumsum(values[order] ** 2) / squared_norm, 1)
    state = SvdState(
        right.take(order, axis=1),
        singular_values=values[order].astype(np.float32),
        singular_share=share.astype(np.float32),
    )
    return ModelArrays(counts.vocabulary, scaled_left.take(order, axis=1), (state,))
