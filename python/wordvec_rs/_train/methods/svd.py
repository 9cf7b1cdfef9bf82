"""A truncated SVD of the smoothed, shifted PPMI matrix: M ≈ U S Vᵀ, with U √S as the vectors."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..._cooccurrence.lanczos import leading_eigenvectors, solver_bytes
from ..._cooccurrence.matrix import Cells, Cooccurrences
from ..._cooccurrence.sparse import Sparse
from ..._model.arrays import ModelArrays
from ..._model.states import SvdState
from ..._options import SvdOptions
from ..._utils.arrays import Floats
from ..._utils.resources import Resources
from ..data import WordMethod
from ..method import Tables

NEGLIGIBLE = 1e-4
"""A singular value below this share of the largest is rounding error."""


class Svd(WordMethod[SvdOptions]):
    def start(self) -> None:
        counts, options = self.data.cooccurrences(), self.data.options
        counts.require_trainable()
        if options.dim > len(counts):
            raise ValueError(
                f"dim={options.dim} is above the rank that SVD can give {len(counts):,} words; "
                "lower dim"
            )
        matrix = ppmi(counts, options, self.data.resources)
        with self.data.resources.progress.phase("factorizing", None, "products") as phase:
            _, right = leading_eigenvectors(
                matrix.gram, len(counts), options.dim, options.seed, phase
            )
            scaled_left = matrix.times(right)
        values = matrix.cells.values
        squared_norm = np.einsum("i,i->", values, values, dtype=np.float64)
        self._arrays = _model(counts, scaled_left, right, squared_norm)

    def assemble(self, tables: Tables) -> ModelArrays:
        return self._arrays


def _log_margins(
    counts: Cooccurrences, shift: float, exponent: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """ln (k Σ X[i, ·]) by word, and ln P(j) by context, where P(j) ∝ (Σ X[·, j])^exponent."""
    of_rows, of_columns = counts.totals
    seen = of_columns > 0
    log_contexts = exponent * np.log(np.where(seen, of_columns, 1))
    log_contexts -= np.logaddexp.reduce(log_contexts[seen])
    return np.log(np.where(of_rows > 0, of_rows, 1)) + math.log(shift), log_contexts


def ppmi(counts: Cooccurrences, options: SvdOptions, resources: Resources) -> Sparse:
    """The matrix, if it leaves enough memory for the solver."""

    def require(cells: int) -> None:
        resources.require(
            solver_bytes(len(counts), options.dim) + 8 * cells,
            f"SVD of {len(counts):,} words to dim {options.dim}",
            "lower dim or max_vocab, or raise min_count or shift",
        )

    require(0)
    log_words, log_contexts = _log_margins(counts, options.shift, options.ns_exponent)

    def weighted(rows: slice, cells: Cells) -> Cells:
        pmi = np.log(cells.values, dtype=np.float64)
        pmi -= log_words[rows][cells.rows()] + log_contexts[cells.columns]
        # Independent words have a PMI of exactly 0, which rounding must not make positive.
        kept = np.flatnonzero(pmi > 1e-9)
        starts = np.searchsorted(kept, cells.starts.astype(np.int64)).astype(np.uint64)
        return Cells(starts, cells.columns[kept], pmi[kept].astype(np.float32))

    # Pages that are never written take no memory.
    columns, values = np.empty(counts.pairs, np.uint32), np.empty(counts.pairs, np.float32)
    starts = np.empty(len(counts) + 1, np.uint64)
    bands, end = list(counts.cells.bands()), 0
    with (
        ThreadPoolExecutor(resources.workers) as pool,
        resources.progress.phase("weighting", counts.pairs, "pairs") as phase,
    ):
        made = pool.map(lambda band: weighted(*band), bands)
        try:
            for (rows, cells), band in zip(bands, made, strict=True):
                start, end = end, end + len(band.values)
                require(end)
                starts[rows.start : rows.stop + 1] = band.starts + np.uint64(start)
                columns[start:end], values[start:end] = band.columns, band.values
                phase.advance(len(cells.values))
        finally:
            del made  # which cancels the bands not yet begun
    if not end:
        raise ValueError(
            f"no pair has a PMI above ln(shift) with shift={options.shift}, so the PPMI "
            "matrix has rank 0; lower shift or use more text"
        )
    return Sparse(Cells(starts, columns[:end], values[:end]), len(counts), resources.workers)


def _model(
    counts: Cooccurrences, scaled_left: Floats, right: Floats, squared_norm: float
) -> ModelArrays:
    """Sort U S and V by singular value, and share S evenly between them."""
    dim = right.shape[1]
    values = np.sqrt(np.einsum("ij,ij->j", scaled_left, scaled_left, dtype=np.float64))
    if (rank := int((values > NEGLIGIBLE * values.max()).sum())) < dim:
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
