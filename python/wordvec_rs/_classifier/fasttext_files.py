"""fastText's supervised `.bin` files, and the pruned and quantised `.ftz`."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._formats import fasttext, keys
from .._formats.keys import Decoding, RawKeys
from .._formats.streams import BLOCK_BYTES, Source, open_source, row_blocks, write_blocks
from .._io.atomic import AnyPath
from .._io.compression import suffix_of
from .._model.huffman import fasttext_tree
from .._model.report import Report
from .._model.subwords import LONGEST_NGRAM
from .._quantization.matrix import Vectors
from .._quantization.product import CENTROIDS, ProductMatrix
from .._utils.arrays import Floats, Rows
from .._vocabulary import Vocabulary
from .arrays import ClassifierArrays
from .fasttext_tables import FastTextTables
from .features import FeatureRule, TextFeatures
from .mistakes import Label
from .quantization import without_zero_ngrams
from .texts import PREFIX

_LOSSES = {
    fasttext.HIERARCHICAL: "hierarchical",
    fasttext.NEGATIVE: "negative",
    fasttext.SOFTMAX: "softmax",
    fasttext.ONE_VS_ALL: "one-vs-all",
}
_CODES = struct.Struct("<?2qi")
"""Whether norms are quantised apart, the rows and columns, and the bytes of the codes."""
_QUANTIZER = struct.Struct("<4i")
"""The columns, the sub-vectors, their width, and the width of the last."""


def read(path: Path, mmap: bool) -> ClassifierArrays:
    with open_source(path, Decoding("utf-8", "surrogateescape")) as source:
        if not fasttext.starts_like_a_model(source.peek(64)):
            raise source.error("this is neither a saved classifier nor a fastText .bin or .ftz")
        if not (mmap and source.plain_path) or (mapped := _core.map_file(path)) is None:
            return _read(source, None)
    with path.open("rb") as file:  # which, unlike a stream, can skip the mapped rows
        return _read(Source(source.name, file, path, source.decoding), mapped)


def is_supervised(path: Path) -> bool:
    with open_source(path, Decoding("utf-8", "surrogateescape")) as source:
        return fasttext.read_settings(source)[0].model == fasttext.SUPERVISED


def _read(source: Source, mapped: NDArray[np.uint8] | None) -> ClassifierArrays:
    settings, modern = fasttext.read_settings(source)
    if settings.model != fasttext.SUPERVISED:
        raise source.error("this model has word vectors and no labels; open it with wv.load")
    words, labels, tokens, pruned = fasttext.read_sizes(source, modern)
    if not labels or max(settings.word_ngrams, settings.max_n) > LONGEST_NGRAM:
        raise source.error(f"the header is corrupt: {labels} labels and {settings}")
    raw, counts, _ = fasttext.read_dictionary(source, words + labels)
    entries, label_counts = Vocabulary.from_utf8(*raw, counts), counts[words:]
    used = None if pruned < 0 else _read_pruned(source, words, pruned, settings.buckets)
    weighting = "mean" if used is None else "mean_of_kept"
    lengths = max(settings.min_n, 0), max(settings.max_n, 0)
    rule = FeatureRule(*lengths, settings.buckets, max(settings.word_ngrams, 1), weighting)
    features = TextFeatures(rule, entries.head(words), used)

    is_quantized = modern and source.read_exactly(1, "the input matrix") != b"\0"
    shape = len(features), settings.dim
    if mapped is None or is_quantized:
        inputs = _read_matrix(source, is_quantized, *shape, "the input matrix")
    else:
        inputs = _mapped_matrix(source, mapped, *shape, "the input matrix")
    if isinstance(inputs, ProductMatrix) and used is None and inputs.scale_codes is not None:
        # Prediction decodes the rows, and those of the buckets that we never trained are zero.
        features, rows = without_zero_ngrams(features, inputs._scales(slice(None)) == 0)
        inputs = inputs.take(rows)
    is_quantized &= modern and source.read_exactly(1, "the output matrix") != b"\0"
    outputs = _read_matrix(source, is_quantized, labels, settings.dim, "the output matrix")
    if source.peek(1):
        raise source.error(f"byte {source.offset}: more data follows the output matrix")
    tree = None
    if settings.loss == fasttext.HIERARCHICAL:
        # fastText puts the root last, before a row that it does not use.
        tree, outputs = fasttext_tree(label_counts), np.asarray(outputs)[-2::-1].copy()

    names = entries.keys_at(np.arange(words, words + labels))
    # The file does not say what prefix its labels had. With another, they keep it in their names.
    prefix = PREFIX if all(name.startswith(PREFIX) for name in names) else None
    plain: list[Label] = [name.removeprefix(prefix or "") for name in names]
    options = _options(settings) | {"label_prefix": prefix}
    report = Report(tokens=max(tokens, 0), words=words)
    return ClassifierArrays(
        features, inputs, outputs, plain, label_counts, tree, options, report, from_fasttext=True
    )


def _options(settings: fasttext.Settings) -> dict[str, Any]:
    same = ("dim", "epochs", "min_count", "word_ngrams", "buckets", "negative")
    return {name: getattr(settings, name) for name in same} | {
        "loss": _LOSSES[settings.loss],
        "weighting": "mean",
        "subwords": settings.max_n > 0 and [max(settings.min_n, 1), settings.max_n],
        "tokenize": "whitespace",
        "lowercase": False,
    }


def _read_pruned(source: Source, words: int, kept: int, buckets: int) -> NDArray[np.uint32]:
    """Pairs of a bucket and its row among the n-grams' become each row's feature."""
    pairs = _read_bytes(source, 8 * kept, "the list of pruned n-grams").view("<i4").reshape(-1, 2)
    bucket, row = pairs[np.argsort(pairs[:, 1])].T
    if (row != np.arange(kept)).any() or (bucket < 0).any() or (bucket >= buckets).any():
        raise source.error(f"byte {source.offset}: the list of pruned n-grams is corrupt")
    return np.concatenate([np.arange(words), words + bucket.astype(np.int64)]).astype(np.uint32)


def _read_bytes(source: Source, size: int, what: str) -> NDArray[np.uint8]:
    """In blocks, so that memory goes with what the file holds, whatever size it claims."""
    starts = range(0, size, BLOCK_BYTES)
    blocks = (source.read_exactly(min(BLOCK_BYTES, size - start), what) for start in starts)
    return np.frombuffer(b"".join(blocks), np.uint8)


def _mapped_matrix(
    source: Source, mapped: NDArray[np.uint8], rows: int, dim: int, what: str
) -> Floats:
    """It starts wherever the dictionary ends, so it is seldom aligned."""
    fasttext.expect_matrix(source, rows, dim, what)
    start = source.offset
    source.skip(4 * rows * dim, what)
    if len(mapped) < source.offset:
        raise source.error("the file was being written while it was read; load it again")
    return mapped[start : source.offset].view("<f4").reshape(rows, dim)


def _read_matrix(source: Source, is_quantized: bool, rows: int, dim: int, what: str) -> Vectors:
    if not is_quantized:
        fasttext.expect_matrix(source, rows, dim, what)
        return source.read_floats(rows, dim, what)
    has_norms, *shape, size = _CODES.unpack(source.read_exactly(_CODES.size, what))
    if shape != [rows, dim]:
        raise source.error(f"byte {source.offset}: {what} is {shape}, not {[rows, dim]}")
    codes = _read_bytes(source, size, what)
    centroids, bounds = _read_quantizer(source, dim, what)
    if size != rows * (len(bounds) - 1):
        raise source.error(f"byte {source.offset}: the codes of {what} do not fit its rows")
    codes = codes.reshape(rows, len(bounds) - 1)
    if not has_norms:
        return ProductMatrix(codes, None, centroids, bounds)
    norm_codes = _read_bytes(source, rows, what)
    norms = _read_quantizer(source, 1, what)[0].ravel()
    return ProductMatrix(codes, None, centroids, bounds, norm_codes, norms)


def _read_quantizer(source: Source, dim: int, what: str) -> tuple[Floats, Rows]:
    columns, parts, width, last = _QUANTIZER.unpack(source.read_exactly(_QUANTIZER.size, what))
    if columns != dim or min(parts, width, last) < 1 or (parts - 1) * width + last != dim:
        raise source.error(f"byte {source.offset}: the quantiser of {what} is corrupt")
    bounds = np.append(np.arange(parts, dtype=np.int64) * width, dim)
    tables = [source.read_floats(CENTROIDS, end - start, what) for start, end in pairwise(bounds)]
    return np.hstack(tables), bounds


def check_name(path: AnyPath, is_quantized: bool, is_exported: bool = True) -> None:
    """The suffix `.ftz` promises fastText's quantised format."""
    if suffix_of(path) == ".ftz" and not (is_quantized and is_exported):
        raise ValueError(
            f"{path} names fastText's quantised format. Write it with quantize().export(), or "
            "--quantize in a command; or choose another suffix, such as "
            + (".bin" if is_exported else ".safetensors")
        )


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse a classifier that does what fastText cannot."""
    obstacles = {
        'weighting="tfidf"': options["weighting"] == "tfidf",
        'loss="hinge"': options["loss"] == "hinge",
        f'tokenize="{options["tokenize"]}"': options["tokenize"] != "whitespace",
        "lowercase=True": options["lowercase"],
        "stop_words=": options.get("stop_words"),
    }
    if found := [name for name, is_used in obstacles.items() if is_used]:
        raise ValueError(
            f"a fastText file cannot hold this classifier's {', '.join(found)}: fastText averages "
            'the rows of words that it splits at whitespace. Train with preset="fasttext", '
            "and leave those options alone; or save a .safetensors file"
        )


def write(path: Path, arrays: ClassifierArrays) -> None:
    check_options(arrays.options)
    check_name(path, arrays.quantization is not None)
    features, prefix = arrays.features, arrays.options.get("label_prefix") or ""
    if len(features.words) + features.rule.buckets >= 2**31:
        raise ValueError("the fasttext format holds fewer than 2**31 words and buckets together")
    labels = label_entries(arrays.labels, prefix)
    write_blocks(path, _blocks(arrays, keys.encode(features.words, "fasttext"), labels))


def label_entries(labels: Iterable[Any], prefix: str = "") -> RawKeys:
    """The labels as the file's dictionary holds them. Refuses any that would not read back."""
    entries = []
    for label in labels:
        if isinstance(label, str) and len(label.encode("utf-8", "surrogateescape").split()) > 1:
            raise ValueError(
                f"a fastText label cannot hold spaces, as {label!r} does; rename it, or save a "
                ".safetensors file"
            )
        entries.append(f"{prefix}{label}")
    return keys.encode(Vocabulary.from_keys(entries), "fasttext")


def _blocks(arrays: ClassifierArrays, words: RawKeys, labels: RawKeys) -> Iterator[bytes]:
    features, options, inputs = arrays.features, arrays.options, arrays.inputs
    rule, count, dim = features.rule, len(features.words), inputs.shape[1]
    settings = fasttext.Settings(
        dim=dim,
        window=5,
        epochs=options["epochs"],
        min_count=min(options["min_count"], 2**31 - 1),
        negative=options.get("negative", 5),
        word_ngrams=rule.word_ngrams if rule.buckets else 1,
        loss=next(code for code, name in _LOSSES.items() if name == options["loss"]),
        model=fasttext.SUPERVISED,
        buckets=rule.buckets,
        min_n=rule.min_n,
        max_n=rule.max_n,
        rate_update=100,
        sample=1e-4,
    )
    tables, is_pruned = FastTextTables.of_classifier(arrays), rule.is_pruned
    buckets = features.of_rows[count:] - count if is_pruned else np.empty(0, np.uint32)
    tokens = arrays.report.tokens if arrays.report else 0
    pruned = len(buckets) if is_pruned else -1
    yield fasttext.header(settings, count, len(arrays.labels), tokens, pruned)
    counts = np.ones(count, np.int64) if features.words.counts is None else features.words.counts
    yield fasttext.dictionary(words, counts, are_labels=False)
    yield fasttext.dictionary(labels, arrays.label_counts, are_labels=True)
    yield np.stack([buckets, np.arange(len(buckets))], axis=1).astype("<i4").tobytes()

    if isinstance(inputs, ProductMatrix):
        yield from _quantized_blocks(inputs if is_pruned else _of_every_feature(inputs, features))
    else:
        yield fasttext.matrix_header(len(tables), dim)
        for run in row_blocks(len(tables), dim):
            yield from fasttext.matrix_blocks(tables.input_rows(np.arange(run.start, run.stop)))
    yield fasttext.matrix_header(len(arrays.labels), dim)
    yield from fasttext.matrix_blocks(tables.outputs())


def _of_every_feature(matrix: ProductMatrix, features: TextFeatures) -> ProductMatrix:
    """With a zero row for each bucket that has none, which counts in fastText's mean."""
    if features.used is None:
        return matrix
    rows = features.rows_of(np.arange(len(features.words) + features.rule.buckets, dtype=np.uint32))
    whole = matrix.take(rows.clip(min=0))
    assert whole.scale_codes is not None and whole.scale_levels is not None
    whole.scale_codes[rows < 0] = np.abs(whole.scale_levels).argmin()
    return whole


def _quantized_blocks(matrix: ProductMatrix) -> Iterator[bytes]:
    def quantizer(centroids: Floats, bounds: Rows) -> bytes:
        widths = np.diff(bounds)
        sizes = _QUANTIZER.pack(bounds[-1], len(widths), widths[0], widths[-1])
        return sizes + b"".join(
            centroids[:, a:b].astype("<f4").tobytes() for a, b in pairwise(bounds)
        )

    yield b"\1" + _CODES.pack(matrix.scale_codes is not None, *matrix.shape, matrix.codes.size)
    yield matrix.codes.tobytes() + quantizer(matrix.centroids, matrix.bounds)
    if matrix.scale_codes is not None and matrix.scale_levels is not None:
        yield matrix.scale_codes.tobytes() + quantizer(matrix.scale_levels[:, None], np.arange(2))
