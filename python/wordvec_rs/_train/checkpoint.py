"""A run's state in a folder, so that the same call can go on from it."""

import json
import math
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import _core
from .._io.atomic import discard_temporaries
from .._io.locking import locked
from .._io.tensorfile import CHECKSUM, Blocks, checked, checksum_holds, read_tensors, write_tensors
from .._utils.arrays import blocks
from .._utils.progress import log
from .._utils.warning import warn
from .method import LossTotals, Tables

FILE_NAME = "checkpoint.safetensors"
LOCK_NAME = ".checkpoint.lock"
VERSION = 3
_LARGEST_STORED_VALUE = 1e15

_LABELS = {
    "corpus_fingerprint": "the corpus's fingerprint",
    "word_count": "the number of words",
    "init_hash": "the hash of init",
    "freeze_hash": "the hash of freeze",
    "validation_hash": "the hash of validation",
}
"""For messages. Files hold the keys, which must never change."""
_KEYS_OF_VERSION_1 = {
    "the corpus's fingerprint": "corpus_fingerprint",
    "the number of words": "word_count",
    "the hash of init": "init_hash",
    "the hash of freeze": "freeze_hash",
}
_DEFAULTS_SINCE_VERSION_2 = {"combine": "input"}
"""A release that lacked an option ran as its default does."""
_FACTS_SINCE_VERSION_3 = ("validation_hash", "patience", "segmenter")
"""Earlier files hold no scores, so any validation may go on from them. Where the segmenter cuts
their text otherwise, the corpus's fingerprint tells."""
_READ_BEFORE_VERSION_3 = ("tokenize", "lowercase", "boundary")
"""Earlier runs had other defaults for these than the same call has now."""


class Best(NamedTuple):
    epoch: int
    tables: Tables


@dataclass
class History:
    """What a run has done so far, which a checkpoint keeps beside the trainer's tables."""

    finished: list[LossTotals] = field(default_factory=list)
    stopped: bool = False
    """Whether a callback or the validation has ended the run early."""
    scores: dict[int, float] = field(default_factory=dict)
    """On the held-out data, by the number of the epoch."""
    best: Best | None = None


@contextmanager
def checkpoint_in(folder: Path | None, seconds: float) -> Iterator["Checkpoint | None"]:
    """Take the folder for one run, having checked that it can be written."""
    if folder is None:
        yield None
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"\0")
    except OSError as error:
        reason = f"cannot write to the checkpoint folder ({error.strerror})"
        raise OSError(error.errno, reason, str(folder)) from None
    with locked(folder / LOCK_NAME, "checkpoint"):
        yield Checkpoint(folder / FILE_NAME, seconds)


class Checkpoint:
    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._seconds, self._due = path, seconds, math.inf
        self._identity: dict[str, Any] = {}
        self._stored, self._version = self._verified_identity() if path.exists() else ({}, 0)

    @property
    def settled(self) -> dict[str, Any]:
        """What the call that resumes takes from the file, unless it says otherwise."""
        names: tuple[str, ...] = ("shards", "method", "dim", "holds_back")
        names += _READ_BEFORE_VERSION_3 if self._version < 3 else ()
        settled = {name: self._stored[name] for name in names if name in self._stored}
        # A preset may choose otherwise now.
        return settled | ({"earlier_options": self._stored} if 0 < self._version < 3 else {})

    def identify(self, facts: Mapping[str, Any]) -> None:
        """Say what identifies the run, and refuse a checkpoint that disagrees with it."""
        self._identity = json.loads(json.dumps(facts))
        if not self._version:
            return
        unknown = _FACTS_SINCE_VERSION_3 if self._version < 3 else ()
        here = {key: fact for key, fact in self._identity.items() if key not in unknown}
        if differences := list(_differences(here, self._stored)):
            raise ValueError(
                f"{self._path} belongs to another run: {'; '.join(differences)}. "
                "Delete it to start again, or name another folder"
            )

    def restore(self, trainer: _core.Trainer) -> History:
        """Put the trainer where the checkpoint was, and return what had happened by then."""
        discard_temporaries(self._path)  # of a process that was killed while it wrote
        self._due = time.monotonic() + self._seconds
        if not self._version:
            return History()
        tensors, state, _ = read_tensors(self._path, "checkpoint", VERSION)
        try:
            best: Tables = {}
            for name, shape in trainer.shapes().items():
                table = checked(tensors, name, np.float32, shape)
                # Version 1 has no checksum, and such a number would pass for divergence.
                if not max(table.max(initial=0), -table.min(initial=0)) <= _LARGEST_STORED_VALUE:
                    raise ValueError(f"{name} holds a number that training cannot have given")
                trainer.write(name, np.arange(shape[0]), table)
                if state.get("best_epoch"):
                    best[name] = checked(tensors, f"best/{name}", np.float32, shape).copy()
            trainer.step = state["step"]
            *finished, trainer.loss_totals = map(tuple, state["tallies"])
            history = History(
                finished,
                state.get("stopped", False),
                dict(state.get("scores", [])),
                Best(state["best_epoch"], best) if best else None,
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise self._damaged(str(error)) from None
        log.info("resuming in epoch %d from %s", len(finished) + 1, self._path)
        return history

    def seconds_left(self) -> float:
        return self._due - time.monotonic()

    def save(self, trainer: _core.Trainer, history: History) -> None:
        """A failure is a warning: ending the run would lose what the checkpoint is to protect."""

        def table(name: str, shape: tuple[int, int]) -> Blocks:
            runs = (np.arange(run.start, run.stop) for run in blocks(*shape))
            return Blocks(shape, np.float32, (trainer.read(name, rows) for rows in runs))

        finished, best = history.finished, history.best
        tables: dict[str, Any] = {
            n: table(n, shape) for n, shape in sorted(trainer.shapes().items())
        }
        if best:
            tables |= {f"best/{name}": rows for name, rows in best.tables.items()}
        state = {
            "identity": self._identity,
            "step": trainer.step,
            "tallies": [*finished, trainer.loss_totals],
            "stopped": history.stopped,
            "scores": list(history.scores.items()),
            "best_epoch": best.epoch if best else None,
        }
        try:
            write_tensors(self._path, "checkpoint", VERSION, tables, state, checksum=True)
        except (OSError, MemoryError) as error:
            discard_temporaries(self._path)
            reason = getattr(error, "errno", None) and os.strerror(error.args[0])
            warn(
                f"{self._path} could not be written in epoch {len(finished) + 1} "
                f"({reason or repr(error)}); any earlier checkpoint is kept",
                RuntimeWarning,
            )
        else:
            log.info("wrote %s", self._path)
        self._due = time.monotonic() + self._seconds

    def remove(self) -> None:
        try:
            self._path.unlink(missing_ok=True)
        except OSError as error:  # which must not cost the finished model
            warn(f"the checkpoint could not be deleted: {error}")

    def _verified_identity(self) -> tuple[dict[str, Any], int]:
        """With the version of the file."""
        # The checksum comes first, since damage can also change the kind or the version.
        if checksum_holds(self._path):
            _, state, version = read_tensors(self._path, "checkpoint", VERSION)
            if isinstance(identity := state.get("identity"), dict):
                return identity, version
            raise self._damaged("it does not say whose it is")
        with suppress(ValueError):
            tensors, state, _ = read_tensors(self._path, "checkpoint", newest_version=1)
            if CHECKSUM not in tensors and isinstance(identity := state.get("identity"), dict):
                return {_KEYS_OF_VERSION_1.get(k) or k: fact for k, fact in identity.items()}, 1
        raise self._damaged("its checksum does not match")

    def _damaged(self, sign: str) -> ValueError:
        return ValueError(
            f"{self._path} is damaged, being cut short or corrupt: {sign}. "
            "Put back a copy, or delete it to start again"
        )


def _differences(here: Mapping[str, Any], there: Mapping[str, Any]) -> Iterator[str]:
    """Every fact of either side is compared, so that no check can lapse unnoticed."""
    for key, value in here.items():
        label = _LABELS.get(key, key)
        if key in there:
            if value != there[key]:
                yield f"{label} is {value!r} here and {there[key]!r} there"
        elif value != _DEFAULTS_SINCE_VERSION_2.get(key):
            yield f"{label} is {value!r} here and not recorded there"
    for key, value in there.items():
        if key not in here:
            yield f"{_LABELS.get(key, key)} is not known here and {value!r} there"


@contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into SystemExit, so that there is time to save. A user's own handler stays."""

    def leave(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
