"""Telling a file's format from its first bytes."""

import re
from itertools import chain

from .. import _core
from .._io import archives, arrow
from .._io.cells import NUMBER
from . import fasttext, word2vec
from .streams import Source
from .table_layout import is_fraction, is_header

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_BASE64_KEY = re.compile(rb"B64:[A-Za-z0-9+/]*={0,2}[ \t]")
_KEY_AND_CELLS = re.compile(rb"\t|\r|[,;|]\s*[-\d.]*$")
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 50

PICKLE_ADVICE = (
    "this is a pickle, such as gensim saves, and opening one can run any code. "
    "If you trust it, run `wordvec-rs convert --trust-pickle PATH model.safetensors` "
    "where gensim is installed, or in Python:\n"
    "    model = gensim.utils.SaveLoad.load(path)\n"
    '    wordvec_rs.Embeddings.from_gensim(model).save("model.safetensors")'
)
_ARCHIVE_ADVICE = {
    "zip": "this is a zip archive inside another; unpack the outer one",
    "tar": "this is a tar archive; unpack it first",
}
_REFUSED = {
    rb"\x80[\x02-\x05]": PICKLE_ADVICE,
    rb"\xff\xfe|\xfe\xff": 'this looks like UTF-16 text; pass encoding="utf-16"',
    rb"version https://git-lfs": "this is a Git LFS pointer, not the file; run git lfs pull",
    rb"(\d+ ){6}< >\r?\n": "floret vectors are not supported: they hash n-grams in their own way",
}


def detect(source: Source, has_keys: bool | None = None) -> str:
    """`has_keys` is what the caller's arguments imply. Every table is called "csv"."""
    start, has_words = source.peek(_SAMPLE_BYTES), has_keys is False
    # A safetensors file starts with the 64-bit length of its JSON header.
    if start[4:9] == b"\0\0\0\0{":
        return "native"
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    if arrow.kind_of(start):
        return "csv"
    # GloVe's file has no signature, and its first bytes may happen to be another's.
    if has_words and _is_binary(start) and not word2vec.HEADER.match(start):
        return "glove-binary"
    if fasttext.starts_like_a_model(start):
        return "fasttext"
    if archive := archives.kind_of(start):
        raise source.error(_ARCHIVE_ADVICE[archive])
    for pattern, reason in _REFUSED.items():
        if re.match(pattern, start):
            raise source.error(reason)
    format = _format_of_rows(source, has_words)
    return "glove" if format == "csv" and _is_glove(source, has_keys) else format


def _is_glove(source: Source, has_keys: bool | None) -> bool:
    """Whether rows are a key and then numbers. Such a file is no table, since it has no quoting,
    and its keys may be punctuation or hold spaces."""
    start = source.peek().removeprefix(b"\xef\xbb\xbf")
    lines = [line for line in start.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip()]
    if not lines:
        return True
    if not (dim := _core.count_row_numbers(lines[0])):
        return False
    rows = [line.rsplit(None, dim) for line in lines]
    if 2 * sum(bool(_KEY_AND_CELLS.search(row[0])) for row in rows) > len(rows):
        return False
    cells = [[cell.decode("latin-1") for cell in row] for row in rows]
    if is_header([cell.decode("latin-1") for cell in lines[0].split()], cells[1:]):
        return False
    if not all(NUMBER.fullmatch(row[0]) for row in cells):
        return True
    if any(is_fraction(row[0]) for row in cells):
        return False  # a matrix without keys
    return any(map(is_fraction, chain(*cells))) if has_keys is None else has_keys


def _format_of_rows(source: Source, has_words: bool) -> str:
    start = source.peek()
    header = word2vec.DEEPLEARNING4J_HEADER.match(start)
    rows = start[header.end() if header else 0 :]
    line = rows.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0]
    if _BASE64_KEY.match(line):
        return "deeplearning4j"
    if not header:
        if _is_binary(start[:_SAMPLE_BYTES]):
            raise source.error(
                "not a known vector file; for GloVe's vectors.bin, pass words= its vocab.txt"
            )
        return "csv"
    dim, numbers = int(header["dim"]), _core.count_row_numbers(line)
    if not word2vec.HEADER.match(start):
        # With two dimensions, three integers are as likely a row with an integer key.
        return "deeplearning4j" if numbers == dim != 2 and int(header["rows"]) > 1 else "csv"
    is_row_or_names = numbers == 1 if has_words else (header["rows"], dim, numbers) == (b"0", 1, 2)
    if is_row_or_names:
        return "csv"
    return "word2vec" if _rows_are_text(rows, dim) else "word2vec-binary"


def _is_binary(start: bytes) -> bool:
    """A tenth of random bytes are control characters. In text, only an odd key holds one."""
    if start.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        return False
    has_many = 50 * len(_CONTROL_BYTE.findall(start)) > len(start)
    return has_many and not _core.count_row_numbers(start.partition(b"\n")[0])


def _rows_are_text(rows: bytes, dim: int) -> bool:
    """No mark separates word2vec's two layouts. A faulty text row must still count as text."""
    line = rows.lstrip().partition(b"\n")[0]
    if _core.count_row_numbers(line) == dim > 1:
        return True
    numbers = line.partition(b" ")[2].replace("−".encode(), b"-")
    return numbers.isascii() and not _CONTROL_BYTE.search(rows, 0, _SAMPLE_BYTES)
