"""fastText's `.bin`: settings, a dictionary, an input matrix and an output matrix."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io.open_files import PathOrFile
from .._model.arrays import ModelArrays
from .._model.report import Report
from .._model.states import Word2VecState
from .._model.subwords import LONGEST_NGRAM, Subwords
from .._options import losses, valid_options
from .._utils.arrays import Floats
from . import fasttext_outputs, keys
from .keys import RawKeys
from .streams import BLOCK_BYTES, Source, loadable_blocks, row_blocks, write_blocks

_MAGIC = struct.pack("<i", 793712314)
_VERSION = 12
_SETTINGS = struct.Struct("<12id")
_SIZES = struct.Struct("<3iq")
_SHAPE = struct.Struct("<2q")
HIERARCHICAL, NEGATIVE, SOFTMAX, ONE_VS_ALL = 1, 2, 3, 4
CBOW, SKIPGRAM, SUPERVISED = 1, 2, 3
_LOSSES = {"hierarchical": HIERARCHICAL, "negative": NEGATIVE, "softmax": SOFTMAX}


class Settings(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_n: int
    max_n: int
    rate_update: int
    sample: float

    def is_plausible(self) -> bool:
        return HIERARCHICAL <= self.loss <= ONE_VS_ALL and CBOW <= self.model <= SUPERVISED

    def options(self, has_ngrams: bool, has_context: bool) -> dict[str, Any]:
        """Our options for training further. A supervised model has none."""
        if self.model == SUPERVISED:
            return {}
        shared = ("dim", "window", "epochs", "min_count", "negative", "sample")
        options = {name: getattr(self, name) for name in shared} | {"method": "skipgram"}
        if has_ngrams:
            options |= {"subwords": [max(self.min_n, 1), self.max_n], "buckets": self.buckets}
            options["method"] = "fasttext"
        if self.model == CBOW:
            options["method"] = "cbow"
        # A full softmax is left out, since we take it only for a small vocabulary.
        if self.loss == HIERARCHICAL:
            options["loss"] = ["hierarchical", "negative"] if has_context else "hierarchical"
        elif self.loss == NEGATIVE:
            options["loss"] = "negative"
        return valid_options(options)


def starts_like_a_model(start: bytes) -> bool:
    """Files from before May 2017 have no magic number, and start with their settings."""
    return start.startswith(_MAGIC) or (
        len(start) >= _SETTINGS.size and Settings(*_SETTINGS.unpack_from(start)).is_plausible()
    )


def read_settings(source: Source) -> tuple[Settings, bool]:
    """The settings, and whether the file has the layout with a magic number."""
    if not starts_like_a_model(source.peek(_SETTINGS.size)):
        raise source.error('byte 0: not a fastText .bin file; a .vec file is format="word2vec"')
    version = None
    if source.peek(4) == _MAGIC:
        version = int.from_bytes(source.read_exactly(8, "the header")[4:], "little")
        if version not in (11, 12):
            raise source.error(f"byte 4: fastText version {version} is unknown; we read 11 and 12")
    settings = Settings(*_SETTINGS.unpack(source.read_exactly(_SETTINGS.size, "the header")))
    if not 1 <= settings.dim <= _core.MAX_FILE_DIM:
        raise source.error(
            f"byte {source.offset - _SETTINGS.size}: the dimension must be 1 to "
            f"{_core.MAX_FILE_DIM}, not {settings.dim}"
        )
    if not settings.is_plausible() or settings.buckets < 0 or settings.max_n > LONGEST_NGRAM:
        raise source.error(f"byte {source.offset}: the header is corrupt: {settings}")
    if version == 11 and settings.model == SUPERVISED:
        settings = settings._replace(max_n=0)
    return settings, version is not None


def read(source: Source, limit: int | None) -> ModelArrays:
    settings, modern = read_settings(source)
    dim, buckets = settings.dim, settings.buckets
    words, labels, tokens, pruned = read_sizes(source, modern)
    raw, counts, places = read_dictionary(source, words + labels)
    source.skip(8 * max(pruned, 0), "the list of pruned n-grams")
    if (modern and source.read_exactly(1, "the input matrix") != b"\0") or pruned >= 0:
        raise source.error(
            "quantised fastText models (.ftz) are classifiers: open one with wv.Classifier.load, "
            "whose .words are its word vectors"
        )

    wanted = min(limit or words, words)
    raw = raw.cut(slice(0, wanted))
    raw = RawKeys(raw.data[: raw.offsets[-1]], raw.offsets)
    vocabulary, kept = keys.decode(
        raw, source.decoding, lambda row: f"{source.name}: row {row + 1}, byte {places[row]}"
    )

    expect_matrix(source, words + buckets, dim, "the input matrix")
    own = _read_rows(source, wanted, words, dim, "the input matrix")
    has_ngrams = buckets > 0 and settings.max_n >= max(settings.min_n, 1)
    table = _read_rows(source, buckets if has_ngrams else 0, buckets, dim, "the input matrix")

    if modern:
        source.read_exactly(1, "the output matrix")
    outputs = labels if settings.model == SUPERVISED else words
    expect_matrix(source, outputs, dim, "the output matrix")
    # A supervised model's output rows belong to labels, and a tree needs every word.
    is_tree, counts = settings.loss == HIERARCHICAL, counts[:wanted][kept]
    useful = settings.model != SUPERVISED and (not is_tree or len(counts) == words)
    rows = _read_rows(source, wanted if useful else 0, outputs, dim, "the output matrix")
    context, tree = fasttext_outputs.split(rows, counts, is_tree, settings.negative)
    if source.peek(1):
        raise source.error(f"byte {source.offset}: more data follows the output matrix")

    vectors, subwords = own[kept], None
    state = Word2VecState(None if context is None else context[kept], tree)
    if has_ngrams:
        subwords = Subwords(max(settings.min_n, 1), settings.max_n, buckets, None, table)
        vectors, own = _compose(source, raw, own, subwords)[kept], vectors
        if not np.array_equal((decoded := RawKeys.of(vocabulary)).data, raw.data):
            # Decoding changed some keys' bytes, and with them their n-grams.
            own = subwords.own_rows(decoded, vectors, own)
        state = replace(state, own_vectors=own)
    return ModelArrays(
        vocabulary.with_counts(counts),
        vectors,
        (state,),
        subwords,
        options=settings.options(has_ngrams, context is not None),
        report=Report(tokens=max(tokens, 0), words=len(counts)),
    )


def _compose(source: Source, raw: RawKeys, own: Floats, subwords: Subwords) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        vectors = subwords.word_vectors(raw, own)
    if not np.isfinite([vectors.min(initial=0), vectors.max(initial=0)]).all():
        raise source.error("the input matrix is corrupt: its rows sum to more than float32 holds")
    return vectors


def read_sizes(source: Source, modern: bool) -> tuple[int, int, int, int]:
    """The numbers of words, labels, tokens and pruned n-grams, which is -1 without pruning."""
    offset = source.offset
    sizes = source.read_exactly(_SIZES.size, "the header")
    entries, words, labels, tokens = _SIZES.unpack(sizes)
    if min(words, labels) < 0 or entries != words + labels:
        # floret has fastText's magic number, and two more settings before these sizes.
        entries, words, labels = struct.unpack_from("<3i", sizes, 8)
        if entries == words + labels > 0:
            raise source.error("floret models are not supported: they hash n-grams their own way")
        raise source.error(f"byte {offset}: the sizes of the dictionary are corrupt")
    if not source.may_hold(10 * entries):
        raise source.error(
            f"byte {offset}: the header promises {entries} words, which is more than the file holds"
        )
    pruned = struct.unpack("<q", source.read_exactly(8, "the header"))[0] if modern else -1
    return words, labels, tokens, pruned


def read_dictionary(
    source: Source, entries: int
) -> tuple[RawKeys, NDArray[np.int64], NDArray[np.int64]]:
    """The keys, their counts and the byte at which each entry starts."""
    start, left = source.offset, entries
    data, lengths, counts = [np.empty(0, np.uint8)], [np.zeros(1, np.uint64)], [np.empty(0, "i8")]
    while left:
        (block, offsets), found, used = _core.fasttext_entries(source.peek(), left)
        if not used:
            cut = len(source.peek()) < BLOCK_BYTES
            fault = "the file ends in the middle of the dictionary" if cut else "a key has no end"
            raise source.error(f"byte {source.offset}: {fault}")
        if found.min() < 0:
            raise source.error(f"byte {source.offset}: the dictionary holds a negative count")
        source.read(used)
        data.append(block)
        lengths.append(np.diff(offsets))
        counts.append(found)
        left -= len(found)
    offsets = np.cumsum(np.concatenate(lengths), dtype=np.uint64)
    places = start + offsets.astype(np.int64) + 10 * np.arange(entries + 1)
    return RawKeys(np.concatenate(data), offsets), np.concatenate(counts), places


def expect_matrix(source: Source, rows: int, dim: int, what: str) -> None:
    offset = source.offset
    if (shape := _SHAPE.unpack(source.read_exactly(_SHAPE.size, what))) != (rows, dim):
        raise source.error(f"byte {offset}: {what} is {shape}, but the header says {(rows, dim)}")
    if not source.may_hold(4 * rows * dim):
        raise source.error(
            f"byte {offset}: {what} of {rows} x {dim} is more than the file holds; "
            "it may be cut short"
        )


def _read_rows(source: Source, wanted: int, rows: int, dim: int, what: str) -> Floats:
    matrix = source.read_floats(wanted, dim, what)
    source.skip(4 * (rows - wanted) * dim, what)
    return matrix


def write(path: PathOrFile, arrays: ModelArrays) -> None:
    raw = keys.encode(arrays.vocabulary, "fasttext")
    write_blocks(path, _blocks(raw, arrays, _settings_of(arrays)))


def _settings_of(arrays: ModelArrays) -> Settings:
    options = {name: value for name, value in arrays.options.items() if value is not None}
    min_n, max_n, buckets = (0, 0, 0) if arrays.subwords is None else arrays.subwords.rule
    if len(arrays.vocabulary) + buckets >= 2**31:
        raise ValueError("the fasttext format holds fewer than 2**31 words and buckets together")
    return Settings(
        dim=arrays.vectors.shape[1],
        window=min(options.get("window", 5), 2**31 - 1),
        epochs=options.get("epochs", 5),
        min_count=options.get("min_count", 5),
        negative=options.get("negative", 5),
        word_ngrams=1,
        loss=_LOSSES[losses(options)[0]] if options.get("loss") else NEGATIVE,
        model=CBOW if options.get("method") == "cbow" else SKIPGRAM,
        buckets=buckets,
        min_n=min_n,
        max_n=max_n,
        rate_update=100,
        sample=options.get("sample", 1e-4),
    )


def _blocks(raw: RawKeys, arrays: ModelArrays, settings: Settings) -> Iterator[bytes]:
    words, dim = arrays.vectors.shape
    # fastText builds its table of negative samples on loading, from counts that must be positive.
    counts = arrays.vocabulary.counts
    counts = np.arange(words, 0, -1) if counts is None else np.maximum(counts, 1)
    tokens = (arrays.report and arrays.report.tokens) or int(counts.sum())
    outputs, negative = fasttext_outputs.join(arrays, counts)
    settings = settings._replace(negative=negative)
    yield header(settings, words, 0, tokens, -1)
    yield dictionary(raw, counts, are_labels=False)

    yield matrix_header(words + settings.buckets, dim)
    if arrays.subwords is None:
        yield from matrix_blocks(arrays.vectors)
    else:
        own = arrays.subwords.own_rows(raw, arrays.vectors, arrays.word2vec.own_vectors)
        yield from matrix_blocks(own)
        for buckets in row_blocks(settings.buckets, dim):
            yield from matrix_blocks(arrays.subwords.bucket_rows(buckets))

    yield matrix_header(words, dim)
    yield from matrix_blocks(outputs)


def header(settings: Settings, words: int, labels: int, tokens: int, pruned: int) -> bytes:
    """The inverse of `read_settings` and `read_sizes`."""
    start = _MAGIC + struct.pack("<i", _VERSION) + _SETTINGS.pack(*settings)
    return start + _SIZES.pack(words + labels, words, labels, tokens) + struct.pack("<q", pruned)


def dictionary(raw: RawKeys, counts: NDArray[np.int64], *, are_labels: bool) -> bytes:
    entries = zip(raw.split(), counts.tolist(), strict=True)
    return b"".join(key + struct.pack("<xq?", count, are_labels) for key, count in entries)


def matrix_header(rows: int, dim: int) -> bytes:
    """For a matrix that is not quantised."""
    return b"\0" + _SHAPE.pack(rows, dim)


def matrix_blocks(matrix: Floats) -> Iterator[bytes]:
    return (block.astype("<f4", copy=False).tobytes() for _, block in loadable_blocks(matrix))
