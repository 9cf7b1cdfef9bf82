"""Safetensors files with a kind and a version: models, corpora, co-occurrences and checkpoints."""

import json
import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._utils.arrays import blocks, read_only
from .atomic import AnyPath, replacing
from .compression import COMPRESSORS, is_compressed, open_decompressed
from .open_files import PathOrFile, binary_file, is_path, name_of
from .text_files import parse_json

Tensors: TypeAlias = dict[str, NDArray[Any]]
_Contents: TypeAlias = tuple[Tensors, dict[str, Any], int]
_Stored = TypeVar("_Stored")

METADATA_KEY = "wordvec_rs"
CHECKSUM = "crc32"
"""The name of an optional last tensor: the CRC-32 of all the bytes before it."""
MAX_HEADER_BYTES = 100_000_000
"""The format's readers refuse a longer one."""
_ALIGNMENT = 64
_DTYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"u": (1, 2, 4, 8), "i": (1, 2, 4, 8), "f": (2, 4, 8)}.items()
    for size in sizes
} | {"BOOL": np.dtype(bool)}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


@dataclass(frozen=True)
class Blocks:
    """A tensor too large to hold, given as runs of rows."""

    shape: tuple[int, ...]
    dtype: DTypeLike
    arrays: Iterable[NDArray[Any]]

    @property
    def nbytes(self) -> int:
        return math.prod(map(int, self.shape)) * np.dtype(self.dtype).itemsize


def write_tensors(
    path: PathOrFile,
    kind: str,
    version: int,
    tensors: Mapping[str, NDArray[Any] | Blocks],
    metadata: Mapping[str, Any],
    *,
    checksum: bool = False,
) -> None:
    """Write the file atomically, compressed if its name says so.

    `metadata` holds JSON values, and nothing that can be large.
    """
    # The format allows no gaps, so the order is what aligns each tensor: roundest sizes first.
    names = sorted(tensors, key=lambda name: -math.gcd(tensors[name].nbytes, _ALIGNMENT))
    description = json.dumps({"kind": kind, "version": version, "metadata": dict(metadata)})
    header: dict[str, Any] = {"__metadata__": {METADATA_KEY: description}}
    position = 0
    for name in names:
        tensor = tensors[name]
        header[name] = {
            "dtype": _DTYPE_NAMES[np.dtype(tensor.dtype)],
            "shape": list(map(int, tensor.shape)),
            "data_offsets": [position, position := position + tensor.nbytes],
        }
    if checksum:
        header[CHECKSUM] = {"dtype": "U8", "shape": [4], "data_offsets": [position, position + 4]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"{name_of(path)} was not written, since it could not be loaded: its metadata "
            f"takes {len(text):,} bytes, and the limit is {MAX_HEADER_BYTES:,}"
        )
    start = memoryview(len(text).to_bytes(8, "little") + text)
    compress = COMPRESSORS.get(Path(path).suffix.lower() if is_path(path) else "")
    with replacing(path) as file:
        crc = 0
        for data in chain([start], *(_bytes_of(name, tensors[name]) for name in names)):
            file.write(compress(bytes(data)) if compress else data)
            crc = zlib.crc32(data, crc) if checksum else 0
        if checksum:
            file.write(crc.to_bytes(4, "little"))


def _bytes_of(name: str, tensor: NDArray[Any] | Blocks) -> Iterator[memoryview]:
    given = 0
    for array in map(np.atleast_1d, tensor.arrays if isinstance(tensor, Blocks) else [tensor]):
        # Short writes let Ctrl-C through, and bound the copy that a strided array needs.
        for rows in blocks(len(array), math.prod(array.shape[1:])):
            flat = np.ascontiguousarray(array[rows], tensor.dtype).reshape(-1)
            given += flat.nbytes
            yield flat.view(np.uint8).data
    if given != tensor.nbytes:
        raise ValueError(f"{name} gave {given:,} bytes, not {tensor.nbytes:,}")


def checksum_holds(path: AnyPath) -> bool:
    """Whether the file was written with `checksum=True`, and no byte of it has changed."""
    with Path(path).open("rb") as file:
        crc = 0
        for run in blocks(os.fstat(file.fileno()).st_size - 4, 1):
            crc = zlib.crc32(file.read(run.stop - run.start), crc)
        return file.read() == crc.to_bytes(4, "little")


def read_tensors(path: PathOrFile, kind: str, newest_version: int, mmap: bool = True) -> _Contents:
    """Return the read-only tensors, the metadata and the version of a file of this kind.

    They keep their values whatever is written to the file later, whether or not it is mapped.
    """
    parse = partial(_parse, name_of(path), kind, newest_version)
    if not is_path(path):
        return parse(_content(binary_file(path, "read")))
    if is_compressed(path):
        with open_decompressed(path) as file:
            return parse(_content(file))
    if mmap and (mapped := _core.map_file(path)) is not None:
        return parse(mapped)
    with Path(path).open("rb") as file:
        before, header = os.fstat(file.fileno()), _header(file)
        # The layout is checked against the file's size. Pages that are never touched cost nothing.
        outline = np.empty(max(before.st_size, len(header)), np.uint8)
        outline[: len(header)] = np.frombuffer(header, np.uint8)
        contents = parse(outline, file)
        if os.fstat(file.fileno()).st_mtime_ns != before.st_mtime_ns:
            raise ValueError(f"{name_of(path)} was being written while it was read; load it again")
        return contents


def load(
    path: PathOrFile,
    kind: str,
    newest_version: int,
    build: Callable[[Tensors, dict[str, Any]], _Stored],
    mmap: bool = True,
) -> _Stored:
    """What `build` makes of a file's tensors and metadata. Its complaints name the file."""
    tensors, metadata, _ = read_tensors(path, kind, newest_version, mmap)
    try:
        return build(tensors, metadata)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{name_of(path)} is corrupt: {error}") from None


def read_foreign(path: AnyPath) -> Tensors:
    """The tensors of a safetensors file that any program wrote."""
    return _parse(name_of(path), "", 0, np.fromfile(path, np.uint8))[0]


def _content(file: IO[bytes]) -> NDArray[np.uint8]:
    content = bytearray()
    while block := file.read(1 << 21):
        content += block
    return np.frombuffer(content, np.uint8)


def _header(file: IO[bytes]) -> bytes:
    """The length and the JSON with which a file starts."""
    start = file.read(8)
    length = int.from_bytes(start, "little")
    return start + file.read(length if length <= MAX_HEADER_BYTES else 0)


def _parse(
    path: str,
    kind: str,
    newest_version: int,
    content: NDArray[np.uint8],
    file: IO[bytes] | None = None,
) -> _Contents:
    """With a `file`, each tensor is read from it, so that each can be freed by itself."""
    if not len(content):
        raise ValueError(f"{path} is empty")
    try:
        layout, strings = _core.tensor_layout(content)
    except ValueError as error:
        wanted = f"wordvec_rs {kind}" if kind else "safetensors"
        raise ValueError(f"{path} is cut short, corrupt or not a {wanted} file ({error})") from None
    metadata, version = _read_description(path, strings, kind, newest_version) if kind else ({}, 0)
    tensors = {}
    for name, (dtype_name, shape, start, end) in sorted(layout.items(), key=lambda t: t[1][2]):
        if (dtype := _DTYPES.get(dtype_name)) is None:
            raise ValueError(f"{path}: the tensor {name!r} has the unsupported type {dtype_name}")
        data = content[start:end]
        if file:
            file.seek(start)
            data = np.fromfile(file, np.uint8, end - start)
        try:
            tensors[name] = read_only(data.view(dtype).reshape(shape), dtype)
        except ValueError as error:
            raise ValueError(f"{path}: the tensor {name!r} is corrupt ({error})") from None
    return tensors, metadata, version


def kind_of(path: AnyPath) -> str | None:
    """The kind that a file was written as, or None if it is not one of ours."""
    with open_decompressed(path) as file:
        try:
            strings = json.loads(_header(file)[8:])["__metadata__"]
            return str(json.loads(strings[METADATA_KEY])["kind"])
        except (KeyError, TypeError, ValueError, RecursionError):
            return None


def _read_description(
    path: AnyPath, strings: Mapping[str, str], kind: str, newest_version: int
) -> tuple[dict[str, Any], int]:
    if METADATA_KEY not in strings:
        raise ValueError(f"{path} is a safetensors file, but wordvec_rs did not write it")
    try:
        description = parse_json(strings[METADATA_KEY], name_of(path))
    except ValueError:
        description = None
    match description:
        case {"kind": str(found), "version": int(version), "metadata": dict(metadata)} if (
            version > 0
        ):
            if found != kind:
                raise ValueError(f"{path} is a wordvec_rs {found} file, not a {kind} file")
            if version > newest_version:
                raise ValueError(
                    f"{path} has {kind} format {version}, and this release reads up to "
                    f"{newest_version}; upgrade wordvec_rs"
                )
            return metadata, version
    raise ValueError(f"{path}: the metadata is corrupt")


def checked(
    tensors: Mapping[str, NDArray[Any]], name: str, dtype: DTypeLike, shape: tuple[int | None, ...]
) -> NDArray[Any]:
    """The named tensor, which must have this type and shape. None stands for any length."""
    if (tensor := tensors.get(name)) is None:
        raise ValueError(f"the tensor {name!r} is missing")
    fits = tensor.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, tensor.shape, strict=True)
    )
    if tensor.dtype != dtype or not fits:
        expected = f"{np.dtype(dtype)} {shape}".replace("None", "any")
        raise ValueError(f"the tensor {name!r} is {tensor.dtype} {tensor.shape}, not {expected}")
    return tensor


def prefixed(prefix: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def named_under(prefix: str, tensors: Mapping[str, NDArray[Any]]) -> Tensors:
    """The inverse of `prefixed`."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
