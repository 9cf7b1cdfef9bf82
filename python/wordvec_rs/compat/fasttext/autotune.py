"""fastText's autotuning: the best settings on a validation file that a budget of time can find.

It starts from settings that suit the size of the training file, and changes one at a time, keeping
each change that scores better. When none does, it changes two at a time, and then takes half steps.
"""

import logging
import math
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ... import Epoch
from .lines import plain_lines
from .model import _FastText

Settings: TypeAlias = dict[str, Any]
Trainer: TypeAlias = Callable[[Settings, Callable[[Epoch], object]], _FastText]
Move: TypeAlias = tuple[str, float]
"""A setting, and how many steps it takes up or down."""

log = logging.getLogger("wordvec_rs")

_MOVES: list[Move] = [
    *[("epoch", 1), ("wordNgrams", 1), ("maxn", 1), ("lr", 1), ("lr", -1), ("epoch", -1)],
    *[("dim", 1), ("dim", -1), ("wordNgrams", -1), ("maxn", -1), ("bucket", -1), ("bucket", 1)],
    *[("dsub", 1), ("dsub", -1)],
]
"""Those that help most often come first."""
_SCALES = {
    "epoch": (2, 1, 200),
    "lr": (2, 0.01, 5.0),
    "dim": (2, 2, 1000),
    "bucket": (4, 10_000, 10_000_000),
    "dsub": (2, 2, 16),
}
"""What a step multiplies by, and the least and the most."""
_SUBWORDS = [(0, 0), (3, 6), (2, 5), (1, 4)]
_LONGEST_WORD_NGRAM = 5
_FIRST_EXAMPLES, _FIRST_RATE = 300_000, 0.7
"""The first trial sees about so many examples, as `train_classifier` does with a plain mean."""
_FEWEST_ROWS = 256
_METRIC = re.compile(r"(?:f1|(precisionAtRecall|recallAtPrecision):(\d+(?:\.\d+)?))(?::(.+))?")


class _TooSlow(Exception):
    """Has the number of epochs that there was time for."""


def autotuned(given: Settings, fixed: Collection[str], train: Trainer) -> _FastText:
    """The settings in `fixed` stay as they are given."""
    search = _Search(given, {*fixed, *["dsub"] * (not given["autotuneModelSize"])}, train)
    with Path(given["input"]).open("rb") as file:
        epochs = min(100, max(5, _FIRST_EXAMPLES // max(1, sum(1 for _ in file))))
    first = {"epoch": epochs, "lr": _FIRST_RATE if given["loss"] != "ova" else 0.2, "dsub": 2}
    search.start(given | {name: value for name, value in first.items() if name not in fixed})
    for moves in _neighbourhood():
        while search.improves(moves):
            pass
    return search.best


def _neighbourhood() -> Iterator[list[Move]]:
    for size in 1, 0.5, 0.25:
        moves = [(name, size * steps) for name, steps in _MOVES]
        yield from ([move] for move in moves * 2)
        yield from ([a, b] for a, b in combinations(moves, 2) if a[0] != b[0])


def _moved(settings: Settings, name: str, steps: float) -> Settings:
    value = settings[name]
    if name == "wordNgrams":
        return {name: min(_LONGEST_WORD_NGRAM, max(1, value + int(steps)))}
    if name == "maxn":
        lengths = settings["minn"], value
        place = _SUBWORDS.index(lengths) if lengths in _SUBWORDS else 0
        minn, maxn = _SUBWORDS[min(len(_SUBWORDS) - 1, max(0, place + int(steps)))]
        return {"minn": minn, "maxn": maxn}
    if name == "bucket" and settings["wordNgrams"] == 1 and not settings["maxn"]:
        return {}
    factor, least, most = _SCALES[name]
    return {name: round(min(most, max(least, value * factor**steps)), 3 if name == "lr" else None)}


class _Search:
    def __init__(self, given: Settings, fixed: set[str], train: Trainer) -> None:
        self._deadline = time.monotonic() + given["autotuneDuration"]
        self._fixed = fixed | ({"dim"} if given["pretrainedVectors"] else set())
        self._train, self._metric = train, _Metric(given)
        self._most_bytes = _bytes(given["autotuneModelSize"])
        self._tried: list[Settings] = []
        self._score = -math.inf
        self.best: _FastText

    def start(self, settings: Settings) -> None:
        """Tries ever more modest settings, until some give a model."""
        while True:
            try:
                if self._try(settings):
                    return
                remedy = "raise autotuneModelSize"
                change = _moved(settings, "dim", -1)
            except _TooSlow as slow:
                remedy, change = "raise autotuneDuration", {"epoch": max(1, slow.args[0] // 2)}
            except FloatingPointError:
                remedy, change = "lower lr", _moved(settings, "lr", -1)
            settings = settings | change
            if change.keys() & self._fixed or settings in self._tried:
                raise RuntimeError(f"autotuning could not make one model; {remedy}")

    def improves(self, moves: list[Move]) -> bool:
        settings = self._settings
        for name, steps in moves:
            change = _moved(settings, name, steps)
            settings = settings if change.keys() & self._fixed else settings | change
        if settings in self._tried or time.monotonic() > self._deadline:
            return False
        try:
            return self._try(settings)
        except (_TooSlow, FloatingPointError, MemoryError):
            return False

    def _try(self, settings: Settings) -> bool:
        """Whether they give the best model so far."""
        self._tried.append(settings)
        ends: list[float] = []

        def watch(_: Epoch) -> None:
            """Gives up as soon as the epochs that are left cannot end in time."""
            ends.append(now := time.monotonic())
            each, left = (now - ends[0]) / max(1, len(ends) - 1), settings["epoch"] - len(ends)
            if left and now + left * each > self._deadline:
                raise _TooSlow(int((self._deadline - now) / each) if each else 0)

        model = self._train(settings, watch)
        if self._most_bytes and not _shrink(model, settings, self._most_bytes):
            return False
        score = self._metric.of(model)
        shown = ", ".join(f"{name}={settings[name]}" for name in ("minn", *dict(_MOVES)))
        log.info("autotune: %.4f with %s", score, shown)
        if is_better := score > self._score:
            self.best, self._score, self._settings = model, score, settings
        return is_better


def _bytes(size: int | str) -> int:
    if not (match := re.fullmatch(r"(?:(\d+)([kmg]?))?", str(size).lower())):
        raise ValueError(f'autotuneModelSize must be a size such as "2M", not {size!r}')
    return int(int(match[1] or 0) * 1000 ** " kmg".index(match[2] or " "))


def _shrink(model: _FastText, settings: Settings, most_bytes: int) -> bool:
    """Quantises the model to a file of at most so many bytes, if that leaves enough rows."""
    whole, dim, dsub = model.native, settings["dim"], settings["dsub"]
    # The centroids, the output rows and the labels; and a row's codes, norm and entry.
    fixed = 4 * dim * (256 + len(model.labels)) + sum(len(label) + 10 for label in model.labels)
    room, row = most_bytes - fixed - 1200, -(-dim // dsub) + 1 + 12
    cutoff = room // row
    with tempfile.TemporaryDirectory() as folder:
        while cutoff >= _FEWEST_ROWS:
            model._hold(whole)
            model.quantize(settings["input"], cutoff=cutoff, retrain=True, dsub=dsub, verbose=0)
            model.save_model(path := Path(folder, "model.ftz"))
            if (excess := path.stat().st_size - most_bytes) <= 0:
                return True
            cutoff = min(cutoff, len(model._tables)) - 1 - excess // (row - 4)
    return False


class _Metric:
    """fastText's `autotuneMetric`, over each validation text's `autotunePredictions` labels."""

    def __init__(self, given: Settings) -> None:
        if not (match := _METRIC.fullmatch(given["autotuneMetric"])):
            raise ValueError(
                f"Unknown metric: {given['autotuneMetric']}; autotuneMetric is f1, "
                "precisionAtRecall:PERCENT or recallAtPrecision:PERCENT, perhaps with :LABEL"
            )
        self._kind, self._share, self._label = match[1], float(match[2] or 0) / 100, match[3]
        self._k, path = given["autotunePredictions"], given["autotuneValidationFile"]
        if not Path(path).is_file():
            raise ValueError("Validation file cannot be opened!")
        with plain_lines(path) as file:
            self._lines = [line.decode("utf-8", "surrogateescape").rstrip("\n") for line in file]
        self._truths: list[set[str]] = []

    def of(self, model: _FastText) -> float:
        if not self._truths:  # every trial has the same labels
            self._keep_labeled(model)
        pairs = [
            (chance, label in truth)
            for *own, truth in zip(*model.predict(self._lines, self._k), self._truths, strict=True)
            for label, chance in zip(*own, strict=True)
            if self._label in (None, label)
        ]
        true = sum(self._label in own if self._label else len(own) for own in self._truths)
        chances, is_right = np.array(sorted(pairs, reverse=True), float).reshape(-1, 2).T
        if not self._kind:
            return float(2 * is_right.sum() / (len(pairs) + true))
        # A threshold takes all of equal probability, or none.
        made = 1 + np.flatnonzero(np.diff(chances, append=-1))
        right = is_right.cumsum()[made - 1]
        ratios = right / made, right / true
        wanted, bound = ratios if self._kind == "precisionAtRecall" else ratios[::-1]
        return float(wanted[bound >= self._share].max(initial=0))

    def _keep_labeled(self, model: _FastText) -> None:
        truths = list(map(set, model.get_line(self._lines)[1]))
        self._lines = [line for line, own in zip(self._lines, truths, strict=True) if own]
        self._truths = list(filter(None, truths))
        if not any(not self._label or self._label in own for own in self._truths):
            wanted = self._label or "a label of the training file"
            raise ValueError(f"no line of the validation file has {wanted}")
