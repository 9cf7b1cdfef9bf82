"""Vector files, one module a format. They know arrays, not models."""

from dataclasses import replace
from pathlib import Path

from .._io.compression import COMPRESSORS, suffix_of
from .._io.open_files import PathOrFile, is_path, name_of
from .._model.arrays import StoredArrays
from .._model.quantization import decoded
from .._model.summation import exported
from .._utils.validation import check_choice, check_count, check_flag
from . import (
    fasttext,
    key_files,
    matrices,
    native,
    parquet,
    projector,
    tables,
    word2vec,
)
from .detection import detect
from .key_files import NO_KEYS, OWN_KEYS, KeyList, Words
from .keys import Decoding, converted, without_spaces
from .streams import Source, open_source

_TABLES = ("csv", "tsv", "parquet")
_WITH_KEYS = ("native", "word2vec", "word2vec-binary", "glove", "fasttext", "deeplearning4j")
READABLE = (*_WITH_KEYS, *_TABLES, "npy", "glove-binary")
_WRITERS = {
    "word2vec": word2vec.write_text,
    "word2vec-binary": word2vec.write_binary,
    "glove": word2vec.write_glove,
    "fasttext": fasttext.write,
    "csv": tables.write_csv,
    "tsv": tables.write_tsv,
    "parquet": parquet.write,
}
_WRITERS_OF_SEVERAL_FILES = {"npy": matrices.write_npy, "projector": projector.write}
WRITABLE = ("native", *_WRITERS, *_WRITERS_OF_SEVERAL_FILES)
FORMAT_BY_SUFFIX = {f".{format}": format for format in (*_TABLES, "npy")} | {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".bin": "word2vec-binary",
    ".safetensors": "native",
}


def read(
    path: PathOrFile,
    *,
    format: str | None = None,
    limit: int | None = None,
    mmap: bool = True,
    encoding: str = "utf-8",
    errors: str = "strict",
    words: Words | None = None,
    keys: type | None = None,
    member: str | None = None,
    header: bool | None = None,
) -> StoredArrays:
    """Open a vector file, telling its format from its content unless `format` names it."""
    if format is not None:
        check_choice("format", format, READABLE)
    if limit is not None:
        limit = check_count("limit", limit)
    if header is not None:
        header = check_flag("header", header)
    if keys not in (None, int, str):
        raise ValueError(f"keys must be int or str, not {keys!r:.60}; a list of keys is words=")
    decoding = Decoding(encoding, errors)
    path, labels = _matrix_and_labels(path, words, decoding)
    has_keys = False if words is not None or labels else True if keys else None
    arrays: StoredArrays
    if is_path(path) and Path(path).is_dir():
        labels = None if words is None else key_files.read(words, decoding)
        arrays = tables.read(Path(path), decoding, labels, has_keys, header, limit)
    else:
        with open_source(path, decoding, member) as source:
            chosen = format or ("csv" if header else detect(source, has_keys))
            if has_keys is False and chosen in _WITH_KEYS:
                raise source.error(OWN_KEYS)
            if words is not None:
                labels = key_files.read(words, decoding, expect_counts=chosen == "glove-binary")
            if chosen in _TABLES:
                arrays = tables.read(source, source.decoding, labels, has_keys, header, limit)
            elif chosen == "native":
                is_whole = source.plain_path or native.kind_at(path)  # and not in a zip archive
                arrays = native.read(path if is_whole else source.as_file(), mmap)
            elif chosen == "fasttext":
                arrays = fasttext.read(source, limit)
            elif chosen == "npy":
                arrays = _require(labels, source).label(matrices.read_npy(source), source.name)
            elif chosen == "glove-binary":
                arrays = matrices.read_glove(source, _require(labels, source))
            else:
                arrays = word2vec.read(source, chosen, limit, unquote=format is None)
    if limit is not None and limit < len(arrays.vocabulary):
        arrays = arrays.take(slice(limit))
    if keys is None:
        return arrays
    if keys is int and (arrays.subwords or arrays.phrases):
        raise ValueError(f"{name_of(path)}: keys=int does not apply with subwords or phrases")
    return replace(arrays, vocabulary=converted(arrays.vocabulary, keys, name_of(path)))


def write(
    path: PathOrFile, arrays: StoredArrays, format: str | None, replace_spaces: str | None = None
) -> None:
    """Write a model. Whatever was at `path` stays until the new file is whole."""
    suffix = suffix_of(path) if is_path(path) else ""
    if format is None and suffix == ".ftz":
        raise ValueError(
            "a .ftz file is a quantised classifier; for small word vectors, write "
            'model.quantize().save("model.safetensors")'
        )
    format = format or FORMAT_BY_SUFFIX.get(suffix, "word2vec")
    check_choice("format", format, WRITABLE)
    if format == "parquet" and is_path(path) and Path(path).suffix.lower() in COMPRESSORS:
        raise ValueError(f"{path}: a Parquet file is compressed inside; end its name in .parquet")
    if replace_spaces is not None:
        arrays = replace(arrays, vocabulary=without_spaces(arrays.vocabulary, replace_spaces))
    if format == "native":
        native.write(path, arrays)
    elif format in _WRITERS:
        _WRITERS[format](path, exported(decoded(arrays)))
    elif is_path(path):
        _WRITERS_OF_SEVERAL_FILES[format](Path(path), decoded(arrays))
    else:
        raise TypeError(f"the {format} format is several files, so it needs a path")


def _matrix_and_labels(
    path: PathOrFile, words: Words | None, decoding: Decoding
) -> tuple[PathOrFile, KeyList | None]:
    """The file to read, and the keys that `export` wrote beside it, unless there are `words`."""
    if not is_path(path):
        return path, None
    if ((given := Path(path)) / projector.VECTORS).exists():
        labels = projector.read_labels(given, decoding) if words is None else None
        return given / projector.VECTORS, labels
    if words is None and suffix_of(given) == ".npy" and key_files.beside(given).exists():
        return path, key_files.read(key_files.beside(given), decoding)
    return path, None


def _require(labels: KeyList | None, source: Source) -> KeyList:
    if labels is None:
        raise source.error(NO_KEYS)
    return labels
