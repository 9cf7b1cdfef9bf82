"""The check of a command's files, which `main` makes before any work.

An argument with `action=Writes` is an output. Any other that could be a path counts as an input, so
an input is protected without being declared.
"""

import argparse
import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from .._classifier.fasttext_files import is_supervised
from .._documents import model2vec
from .._embeddings import load
from .._formats import key_files, native, projector
from .._io.archives import is_clutter
from .._io.compression import COMPRESSORS, suffix_of
from .._io.tensorfile import kind_of
from .._train.checkpoint import FILE_NAME as CHECKPOINT_FILE
from ..weights import Weights
from ._output import UsageError

Identity: TypeAlias = tuple[int, int]
"""The device and the inode, which every link to a file shares."""

_NOT_PATHS = {
    *("ADDRESS", "COLUMN", "CONDITION", "FORMAT", "LABEL", "LABELS", "NAME", "SIZE", "TEXT"),
    *("TOKEN", "WORD"),
}
"""The metavars of free text."""
_FOLDERS = {
    "projector": (projector.VECTORS, projector.LABELS, projector.CONFIG),
    "model2vec": model2vec.FILES,
    "checkpoint": (CHECKPOINT_FILE,),
    "shards": ("any shard",),
}
_TEXT = {"text", "word2vec", "glove", "csv", "tsv"}
_COMPRESSIBLE = {*_TEXT, "native", "jsonl", "word2vec-binary", "fasttext", "ftz", "npy"}
_NAMED_BY_SUFFIX = (
    "7z arrow csv feather ftz h5 hdf5 html jpeg jpg json jsonl ndjson npy npz onnx parquet pdf "
    "pickle pkl png pt svg tar tgz tsv xls xlsx xml zip"
)
_PROMISES = {f".{name}": {name} for name in _NAMED_BY_SUFFIX.split()} | {
    ".bin": {"word2vec-binary", "fasttext", "native"},
    ".pq": {"parquet"},
    ".safetensors": {"native"},
    ".txt": {*_TEXT, "json"},
    ".vec": {"word2vec", "glove"},
}
"""The formats that a file with each well-known suffix may hold."""


class Writes(argparse.Action):
    """An argument that names an output.

    `format` is what the output holds, or a function that tells it from the path and the arguments,
    and may refuse them. `replaces` names the input models of which the output is a new version.
    """

    def __init__(
        self,
        *arguments: Any,
        format: str | Callable[[str, argparse.Namespace], str],
        replaces: tuple[str, ...] = (),
        **how: Any,
    ) -> None:
        super().__init__(*arguments, **how)
        self.format, self.replaces = format, replaces

    def __call__(self, _: object, args: argparse.Namespace, path: Any, *__: object) -> None:
        setattr(args, self.dest, path)


def is_input(action: argparse.Action) -> bool:
    is_text = action.type in (None, str, Path) and action.nargs != 0 and not action.choices
    is_path = action.metavar not in _NOT_PATHS and action.dest != "temp_dir"
    return is_text and is_path and not isinstance(action, Writes)


def check_files(args: argparse.Namespace) -> None:
    """Refuse an output that cannot be written, is misnamed, or would overwrite or join an input."""
    actions = args.parser._actions
    written: dict[Identity | Path, Writes] = {}
    for action in actions:
        if not isinstance(action, Writes) or (name := getattr(args, action.dest)) is None:
            continue
        if not name:
            raise UsageError(f"{_flag(action)} is empty")
        format = action.format if isinstance(action.format, str) else action.format(name, args)
        _check_name(name, format)
        for path in _files_written(Path(name), format):
            if path.exists() and not path.is_file() and not path.is_dir():
                continue  # a pipe or a device, which is not replaced
            real = Path(os.path.realpath(path))
            _check_writable(path, real, makes_folders=format in _FOLDERS)
            for place in _identity(real) or real, Path(os.path.realpath(name)):
                if (other := written.setdefault(place, action)) is not action:
                    raise UsageError(f"{_flag(other)} and {_flag(action)} would both write {path}")
            for source in filter(is_input, actions):
                may_replace = source.dest in action.replaces and format == "native"
                _check_input(source, args, path, may_replace)


def _flag(action: argparse.Action) -> str:
    return action.option_strings[-1] if action.option_strings else action.dest.upper()


def _check_name(name: str, format: str) -> None:
    if format in _FOLDERS:
        return
    if (last := Path(name).suffix.lower()) in COMPRESSORS and format not in _COMPRESSIBLE:
        raise UsageError(f"{name} would hold the {format} format, not compressed; leave out {last}")
    if format not in _PROMISES.get(suffix := suffix_of(name), {format}):
        fitting = [each for each, formats in _PROMISES.items() if format in formats]
        advice = (
            f", such as {min(fitting, key=lambda each: len(_PROMISES[each]))}" if fitting else ""
        )
        raise UsageError(
            f"{name} would hold the {format} format, which {suffix} does not stand for; "
            f"choose another suffix{advice}"
        )


def _files_written(path: Path, format: str) -> list[Path]:
    if format in _FOLDERS and not (format == "shards" and path.is_file()):
        return [path / name for name in _FOLDERS[format]]
    return [path, key_files.beside(path)] if format == "npy" else [path]


def _check_writable(path: Path, real: Path, makes_folders: bool) -> None:
    folder = next(filter(Path.exists, real.parents)) if makes_folders else real.parent
    if real.is_dir():
        code, culprit = errno.EISDIR, path
    elif not folder.is_dir():
        code, culprit = errno.ENOTDIR if folder.exists() else errno.ENOENT, folder
    elif not os.access(folder, os.W_OK):
        code, culprit = errno.EACCES, folder
    else:
        return
    raise OSError(code, os.strerror(code), str(culprit))


def _check_input(
    source: argparse.Action, args: argparse.Namespace, output: Path, may_replace: bool
) -> None:
    real, given = Path(os.path.realpath(output)), getattr(args, source.dest, None)
    file, folders = _identity(real), _folders_that_list(output) | _folders_that_list(real)
    for name in filter(None, given if isinstance(given, list) else [given]):
        for found in _read_from(str(name), args):
            if found in folders:
                raise UsageError(
                    f"{output} would be written inside {name}, and be read with it; "
                    "write it outside that folder"
                )
            if found != file:
                continue
            if not (may_replace and found == _identity(Path(name))):
                raise UsageError(
                    f"{output} would overwrite the input {'on stdin' if name == '-' else name}"
                    f"{'' if found == _identity(Path(name)) else ', or a part of it'}; "
                    "give the output another name"
                )
            if lost := _lost_in_place(str(name), args):
                raise UsageError(
                    f"writing over {name} would lose {lost}; give the output another name"
                )


def _identity(path: Path) -> Identity | None:
    try:
        status = path.stat()
    except (OSError, ValueError):  # the command reports it, if it does open this
        return None
    return status.st_dev, status.st_ino


def _folders_that_list(path: Path) -> set[Identity]:
    """The folders that would be read with this file in them. Hidden names are passed over."""
    folders, path = set(), Path(os.path.realpath(path.parent), path.name)
    while path.name and not is_clutter(path.name):
        if found := _identity(path := path.parent):
            folders.add(found)
    return folders


def _read_from(name: str, args: argparse.Namespace) -> Iterator[Identity]:
    """The files and folders that an input stands for."""
    if name == "-":
        with suppress(AttributeError, OSError, ValueError):  # it is closed, or is no file
            if stat.S_ISREG((status := os.fstat(sys.stdin.fileno())).st_mode):
                yield status.st_dev, status.st_ino
        return
    waiting, seen = [path := Path(name)], set()
    if suffix_of(path) == ".npy":
        waiting.append(key_files.beside(path))
    if getattr(args, "trust_pickle", False) and path.is_file():  # gensim saves large arrays apart
        waiting += (each for each in path.parent.glob("*.np[yz]") if each.match(f"{path.name}.*"))
    while waiting:
        if (found := _identity(path := waiting.pop())) and found not in seen:
            seen.add(found)
            yield found
            if path.is_dir():
                waiting += (each for each in path.iterdir() if not is_clutter(each.name))


def _lost_in_place(name: str, args: argparse.Namespace) -> str | None:
    if parts := unread_parts(name):
        return parts
    if kind_of(name) != native.KIND:
        return "the original, which is not a native model"
    return "the rows past --limit" if getattr(args, "limit", None) else None


def unread_parts(name: str) -> str | None:
    """What a file holds besides the vectors that `load` gives."""
    if not Path(name).is_file():
        return None
    if (kind := kind_of(name)) == native.DOCUMENTS_KIND:
        return "its word vectors and the means to infer"
    if kind == native.KIND:
        model = load(name)
        has_tags = "dv" in model.options.get("gensim", ()) and Weights.of(model).attachments
        return "its tags' vectors" if has_tags else None
    with suppress(ValueError):  # it is not fastText's
        return "its labels and their weights" if is_supervised(Path(name)) else None
    return None
