"""`KeyedVectors`: a list of keys, a dict of rows and a matrix, all open to change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...weights import Weights
from .. import trees, vectorfiles
from .._internals import together
from .._types import AnyPath, Array
from ..evaluations import Evaluations
from ..queries import KEY_TYPES, row_norms
from ..storage import StoredModel, overwritten, plain_attributes

REAL = np.float32
_Self = TypeVar("_Self", bound="KeyedVectors")


class KeyedVectors(Evaluations, StoredModel):
    """Vectors by key. `count` rows are set aside for `add_vector` to fill."""

    _parents: Array | None = None
    """The tree of a model with `hs`, from which `code` and `point` are read."""

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self.vector_size = vector_size
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index: dict[Any, int] = {}
        self.next_index = 0
        self.vectors = np.zeros((count, vector_size), dtype)
        self.vectors_lockf = np.ones(1, np.float32)
        """Repeated over the rows; training leaves a row with 0 as it is."""
        self.expandos: dict[str, Array] = {}
        """Attributes by name, each with a value for every row."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def word_vec(self, key: Any, norm: bool = False) -> Array:
        return self.get_vector(key, norm)

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> KeyedVectors:
        """A new set of those of the keys that have vectors."""
        known = self if allow_inference else self.key_to_index
        found = [key for key in dict.fromkeys(keys) if key in known]
        subset = KeyedVectors(self.vector_size, dtype=self.vectors.dtype)
        if found:
            subset.add_vectors(found, self[found], {"count": np.arange(len(found), 0, -1)})
        for attr in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, found):
                subset.set_vecattr(key, attr, self.get_vecattr(key, attr))
        return subset

    # Norms are never cached, so they cannot go stale.

    @property
    def norms(self) -> Array:
        return row_norms(self.vectors)

    @norms.setter
    def norms(self, _: object) -> None:
        """Programs assign None to clear gensim's cache."""

    def fill_norms(self, force: bool = False) -> None:
        """There is no cache to fill."""

    def unit_normalize_all(self) -> None:
        self.vectors = overwritten(self.vectors, self.get_normed_vectors())

    def init_sims(self, replace: bool = False) -> None:
        if replace:
            self.unit_normalize_all()

    # Changing keys, vectors and attributes

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Create the named attributes, and give every attribute a value for each row."""
        for attr, kind in zip(attrs or (), types or (), strict=True):
            dtype = np.dtype(np.int64 if kind is int else kind)
            dtype = np.dtype(object) if dtype.kind in "US" else dtype
            column = self.expandos.setdefault(attr, np.zeros(0, dtype))
            if not np.can_cast(dtype, column.dtype, "same_kind"):
                raise TypeError(f"the attribute {attr!r} holds {column.dtype}, not {dtype}")
        for attr, column in self.expandos.items():
            if (missing := len(self) - len(column)) != 0:
                padding = np.zeros(max(missing, 0), column.dtype)
                self.expandos[attr] = np.concatenate([column[: len(self)], padding])

    def get_vecattr(self, key: Any, attr: str) -> Any:
        if attr in ("code", "point") and attr not in self.expandos and self._parents is not None:
            return trees.path_to(self._parents, self.get_index(key))[attr]
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][self.get_index(key)] = val

    def add_vector(self, key: Any, vector: ArrayLike) -> int:
        """Fill the next row that was set aside, or add one. Returns the key's row."""
        row = self.next_index
        if key not in self.key_to_index and row < len(self) and self.index_to_key[row] is None:
            self.vectors[row] = vector
            self.index_to_key[row], self.key_to_index[key] = key, row
            self.next_index += 1
        else:
            self.add_vectors([key], np.asarray(vector)[None])
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Any,
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Append the new keys. Those already here keep their vectors unless `replace` is set."""
        if isinstance(keys, KEY_TYPES):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        keys, weights = list(keys), np.asarray(weights, self.vectors.dtype)
        if weights.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"{len(keys)} keys need weights of shape {(len(keys), self.vector_size)}, "
                f"not {weights.shape}"
            )
        columns = {attr: np.asarray(values) for attr, values in (extras or {}).items()}
        self.allocate_vecattrs(list(columns), [column.dtype for column in columns.values()])
        sources, rows = [], []
        for source, key in enumerate(keys):
            is_new = key not in self.key_to_index
            if is_new:
                self.key_to_index[key] = len(self)
                self.index_to_key.append(key)
            if is_new or replace:
                sources.append(source)
                rows.append(self.key_to_index[key])
        if added := len(self) - len(self.vectors):
            self.vectors = np.pad(self.vectors, ((0, added), (0, 0)))
        self.vectors[rows] = weights[sources]
        self.allocate_vecattrs()
        for attr, column in columns.items():
            self.expandos[attr][rows] = column[sources]

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        self.add_vectors(keys, weights, replace=True)

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give a random vector to each key that has no row yet."""
        self.vectors = with_random_rows(self.vectors, len(self), seed)
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        if len(self):
            self._reorder(by_descending_count(self.expandos["count"]))

    def _reorder(self, rows: Array) -> None:
        self._set_keys([self.index_to_key[row] for row in rows])
        self.expandos = {attr: column[rows] for attr, column in self.expandos.items()}
        self.vectors = self.vectors[rows]

    def _set_keys(self, keys: Sequence[Any]) -> None:
        self.index_to_key = list(keys)
        self.key_to_index = dict(zip(keys, range(len(keys)), strict=True))

    def _clear(self) -> None:
        self._set_keys([])
        self.expandos, self.vectors = {}, np.zeros((0, self.vector_size), np.float32)

    def _take(self, weights: Weights) -> None:
        self.vectors = overwritten(self.vectors, weights.vectors)

    # Files

    @classmethod
    def load_word2vec_format(
        cls: type[_Self],
        fname: AnyPath,
        fvocab: AnyPath | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> _Self:
        """Counts come from `fvocab`; without it they fall by one a row, to keep the order."""
        weights = vectorfiles.read(fname, binary, no_header, limit, encoding, unicode_errors)
        keyed = cls._restore(weights, {})
        keyed.vectors = keyed.vectors.astype(datatype, copy=False)
        if fvocab is None:
            keyed.expandos["count"] = np.arange(len(keyed), 0, -1, dtype=np.int64)
        else:
            counts = vectorfiles.read_counts(fvocab, unicode_errors)
            keyed.expandos["count"] = np.array([counts.get(key, 0) for key in keyed.index_to_key])
        return keyed

    def save_word2vec_format(
        self,
        fname: AnyPath,
        fvocab: AnyPath | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the rows by falling `sort_attr`, if that attribute exists."""
        rows = self._rows_in_use()
        if sort_attr in self.expandos:
            rows = rows[np.argsort(-self.expandos[sort_attr][rows].astype(float), kind="stable")]
        elif fvocab is not None:
            raise ValueError(f"fvocab needs the attribute {sort_attr!r}, which these keys lack")
        words = [f"{prefix}{self.index_to_key[row]}" for row in rows.tolist()]
        promised = (total_vec or len(rows)) if write_header else None
        model = Weights(words, _rows_of(self.vectors, rows)).to_embeddings(copy=False)
        with together():
            vectorfiles.write(fname, model, binary, promised, append)
            if fvocab is not None:
                vectorfiles.write_counts(fvocab, words, self.expandos[sort_attr][rows], append)

    def intersect_word2vec_format(
        self,
        fname: AnyPath,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take a file's vectors for the keys that it shares. `lockf=0` freezes them."""
        theirs = vectorfiles.read(fname, binary, False, None, encoding, unicode_errors)
        if (dim := theirs.vectors.shape[1]) != self.vector_size:
            raise ValueError(f"{fname} has {dim} dimensions, not {self.vector_size}")
        rows = np.array([self.key_to_index.get(word, -1) for word in theirs.words], np.int64)
        self.vectors[rows[rows >= 0]] = theirs.vectors[rows >= 0]
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[rows[rows >= 0]] = lockf

    def _rows_in_use(self) -> Array:
        return np.flatnonzero([key is not None for key in self.index_to_key])

    def _weights(self) -> Weights:
        if self.vectors.shape != (shape := (len(self), self.vector_size)):
            raise ValueError(f"vectors has the shape {self.vectors.shape}; the keys need {shape}")
        self.allocate_vecattrs()
        rows, keys = self._rows_in_use(), [key for key in self.index_to_key if key is not None]
        if _are_mixed(keys):  # a native model's are of one type
            spelled = list(map(str, keys))
            keys = spelled if len(set(spelled)) == len(keys) else list(map(repr, keys))
        counts = self.expandos["count"][rows] if "count" in self.expandos else None
        return Weights(keys, _rows_of(self.vectors, rows), counts)

    def _state(self, ignore: tuple[str, ...]) -> dict[str, Any]:
        rows, keys = self._rows_in_use(), [key for key in self.index_to_key if key is not None]
        locks = {name: value for name, value in vars(self).items() if name.endswith("_lockf")}
        held = ("index_to_key", "key_to_index", "vectors", "vectors_vocab", "expandos", *locks)
        return {
            "attributes": plain_attributes(self, (*held, *private_names(self), *ignore)),
            "locks": {name: np.asarray(each) for name, each in locks.items()},
            "dtype": self.vectors.dtype.name,
            "expandos": {
                attr: column[rows] for attr, column in self.expandos.items() if attr != "count"
            },
        } | ({"keys": np.fromiter(keys, object, len(keys))} if _are_mixed(keys) else {})

    @classmethod
    def _restore(cls: type[_Self], weights: Weights, state: dict[str, Any]) -> _Self:
        keyed = cls(weights.vectors.shape[1])
        keyed._fill(weights, state)
        return keyed

    def _fill(self, weights: Weights, state: dict[str, Any]) -> None:
        vars(self).update(state.get("attributes", {}))
        for name, locks in state.get("locks", {}).items():
            setattr(self, name, np.array(locks, np.float32))
        self._set_keys(list(state.get("keys", weights.words)))
        self.vectors = weights.vectors.astype(state.get("dtype", np.float32), copy=False)
        for attr, column in state.get("expandos", {}).items():
            if isinstance(column, list):  # older files keep the type and the values in the header
                column = np.fromiter(column[1], column[0], len(column[1]))
            self.expandos[attr] = column
        if weights.counts is not None:
            self.expandos["count"] = np.array(weights.counts)


def by_descending_count(counts: Array) -> Array:
    """gensim's order, in which the later of two equal counts comes first."""
    return np.argsort(counts, kind="stable")[::-1]


def private_names(owner: object) -> list[str]:
    return [name for name in vars(owner) if name.startswith("_")]


def _are_mixed(keys: list[Any]) -> bool:
    return len({issubclass(kind, str) for kind in set(map(type, keys))}) > 1


def _rows_of(matrix: Array, rows: Array) -> Array:
    return matrix if np.array_equal(rows, np.arange(len(matrix))) else matrix[rows]


def pseudorandom_weak_vector(size: int, seed_string: Any = None, hashfxn: Any = hash) -> Array:
    """A small random vector, which is the same for the same `seed_string`."""
    seed = hashfxn(seed_string) % 2**32 if seed_string else None
    return (np.random.Generator(np.random.SFC64(seed)).random(size).astype(REAL) - 0.5) / size


def with_random_rows(matrix: Array, rows: int, seed: int | None) -> Array:
    """The matrix, lengthened by rows that are uniform within 1 / dim of zero."""
    if len(matrix) == rows:
        return matrix
    dim = matrix.shape[1]
    grown = np.random.default_rng(seed).random((rows, dim), np.float32)
    grown -= 0.5
    grown /= dim / 2
    grown[: len(matrix)] = matrix[:rows]
    return grown


Word2VecKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format
