"""The leading eigenvectors of a positive semidefinite matrix A, by block Lanczos.

An orthonormal basis Q grows by A times its last block, and the eigenvectors of QᵀAQ approximate
those of A. A full basis is cut back to the best of them (a thick restart). A block reads a sparse
matrix once for 16 vectors, and so takes little longer than one vector would.
"""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import Doubles, Floats, blocks
from .._utils.progress import Phase
from .sparse import WIDTH

_ROUNDING = 1e-6
"""The error of a product in float32, as a share of the largest eigenvalue."""


def _capacity(count: int) -> int:
    return WIDTH * (2 * -(-count // WIDTH) + 6)


def _is_small(size: int, count: int) -> bool:
    return size <= max(500, _capacity(count) + 2 * WIDTH)


def solver_bytes(size: int, count: int) -> int:
    """With room for two matrices of the result's size."""
    if _is_small(size, count):
        return 64 * size**2
    return 4 * size * (_capacity(count) + 2 * count + 4 * WIDTH)


def leading_eigenvectors(
    multiply: Callable[[Floats], Floats],
    size: int,
    count: int,
    seed: int,
    phase: Phase,
    *,
    tolerance: float = 1e-5,
    most_restarts: int = 1000,
) -> tuple[Doubles, Floats]:
    """`count` eigenvalues, largest first, and their vectors as the columns of a matrix.

    `multiply` gives A times a matrix. Each |Av - λv| ends under `tolerance` times λ, unless the
    restarts run out.
    """
    if _is_small(size, count):
        values, vectors = _descending(multiply(np.eye(size, dtype=np.float32)))
        return values[:count], np.ascontiguousarray(vectors[:, :count], np.float32)

    random, capacity = np.random.default_rng(seed), _capacity(count)
    basis, projected = np.empty((capacity, size), np.float32), np.zeros((capacity, capacity))
    block = _orthonormal(np.zeros((WIDTH, size), np.float32), basis[:0], 1, random)
    used = 0
    while True:
        while used < capacity:
            last, used = slice(used, used + WIDTH), used + WIDTH
            basis[last] = block
            rest = np.ascontiguousarray(multiply(block.T).T)
            projected[last, :used] = parts = rest @ basis[:used].T
            rest -= parts @ basis[:used]
            block = _orthonormal(rest, basis[:used], _ROUNDING * projected.max(), random)
            phase.advance(1)
        values, vectors = _descending(projected)
        errors = np.linalg.norm((block @ rest.T) @ vectors[-WIDTH:, :count], axis=0)
        is_close = (errors <= tolerance * values[:count] + _ROUNDING * values[0]).all()
        used = count if is_close or not most_restarts else WIDTH * (-(-count // WIDTH) + 1)
        best = vectors[:, :used].T.astype(np.float32)
        for run in blocks(size, capacity):
            basis[:used, run] = best @ basis[:, run]
        if used == count:
            return values[:count], np.ascontiguousarray(basis[:count].T)
        projected, most_restarts = np.diag(values * (np.arange(capacity) < used)), most_restarts - 1


def _descending(symmetric: Floats | Doubles) -> tuple[Doubles, Doubles]:
    """It reads the lower triangle."""
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64))
    return values[::-1], vectors[:, ::-1]


def _orthonormal(rows: Floats, basis: Floats, noise: float, random: np.random.Generator) -> Floats:
    """Rows that span these, at right angles to each other and to the basis.

    A direction no longer than `noise` means that the basis has exhausted a matrix of low rank, or
    a repeated eigenvalue, and a random one takes its place.
    """
    wide = rows.astype(np.float64)
    squares, turn = np.linalg.eigh(wide @ wide.T)
    is_noise = squares <= noise**2
    rows = (turn / np.sqrt(np.where(is_noise, 1, squares))).T.astype(np.float32) @ rows
    rows[is_noise] = random.standard_normal((is_noise.sum(), rows.shape[1]), np.float32)
    for _ in range(1 + is_noise.any()):
        rows -= (rows @ basis.T) @ basis
        rows = np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
    return np.asarray(rows)
