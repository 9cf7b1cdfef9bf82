"""The file of a classifier or a regressor, which docs/native-format.md specifies."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from .._formats.native import matrix_tensors, read_matrix
from .._io.atomic import AnyPath
from .._io.compression import open_decompressed, suffix_of
from .._io.tensorfile import Tensors, checked, load, write_tensors
from .._model.huffman import fasttext_tree
from .._model.report import Report
from .._model.subwords import LONGEST_NGRAM
from .._vocabulary import Vocabulary
from ..corpus._reading import TOKENIZERS
from .arrays import ClassifierArrays
from .calibration import Knot
from .features import FeatureRule, TextFeatures
from .options import LOSSES, SQUARED

CLASSIFIER, REGRESSOR = "classifier", "regressor"
VERSION = 2


def is_native(path: AnyPath) -> bool:
    """A safetensors file starts with the 64-bit length of its JSON header."""
    with open_decompressed(path) as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def check_regressor_name(path: AnyPath) -> None:
    if (suffix := suffix_of(os.fspath(path))) in (".bin", ".ftz"):
        raise ValueError(
            f"{path}: {suffix} is the name of a fastText file, which cannot hold a regressor; "
            "end the name with .safetensors"
        )


def write(path: AnyPath, arrays: ClassifierArrays) -> None:
    write_tensors(path, _kind(arrays.options["loss"]), VERSION, *to_tensors(arrays))


def _kind(loss: str) -> str:
    return REGRESSOR if loss == SQUARED else CLASSIFIER


def to_tensors(arrays: ClassifierArrays) -> tuple[Tensors, dict[str, Any]]:
    """The tensors and the metadata, which a pickle holds too."""
    features = arrays.features
    tensors = features.words.to_tensors() | {"label_counts": arrays.label_counts}
    tensors |= matrix_tensors("inputs", arrays.inputs) | matrix_tensors("outputs", arrays.outputs)
    if features.used is not None:
        tensors["features"] = features.used
    if features.idf is not None:
        tensors["idf"] = features.idf
    return tensors, {
        "labels": arrays.labels,
        "rule": asdict(features.rule),
        "from_fasttext": arrays.from_fasttext,
        "options": arrays.options,
        "calibration": arrays.calibration and list(map(list, arrays.calibration)),
        "report": asdict(arrays.report) if arrays.report else None,
    }


def read(path: AnyPath, mmap: bool, kind: str = CLASSIFIER) -> ClassifierArrays:
    return load(path, kind, VERSION, from_tensors, mmap)


def from_tensors(tensors: Tensors, metadata: Mapping[str, Any]) -> ClassifierArrays:
    match metadata:
        case {
            "labels": [_, *_] as labels,
            "rule": dict(rule),
            "from_fasttext": bool(from_fasttext),
            "options": {
                "loss": str(loss),
                "tokenize": str(tokenize),
                "lowercase": bool(),
                "weighting": str(),
            },
            "report": dict() | None as report,
        } if (
            loss in (*LOSSES, SQUARED)
            and tokenize in (*TOKENIZERS, "custom")
            and all(isinstance(label, str | int | float) for label in labels)
        ):
            features = _features(tensors, rule)
        case _:
            raise ValueError("its labels or options are not those of a classifier")
    counts = checked(tensors, "label_counts", np.int64, (len(labels),))
    inputs = read_matrix(tensors, "inputs", (len(features), None))
    outputs = read_matrix(
        tensors, "outputs", (len(labels) - (loss == "hierarchical"), inputs.shape[1])
    )
    if not inputs.shape[1] or not np.isfinite(np.asarray(outputs)).all():
        raise ValueError("its output rows are empty or not finite")
    return ClassifierArrays(
        features,
        inputs,
        outputs,
        list(labels),
        counts,
        fasttext_tree(counts) if loss == "hierarchical" else None,
        dict(metadata["options"]),
        None if report is None else Report.from_dict(report),
        from_fasttext,
        _calibration(metadata.get("calibration")),
    )


def _calibration(stored: Any) -> list[Knot] | None:
    if stored is None:
        return None
    knots = np.array(stored, float)
    fits = knots.shape[1:] == (len(Knot._fields),) and np.isfinite(knots).all()
    if not fits or (np.diff(knots[:, 0]) <= 0).any():
        raise ValueError(f"{stored!r:.80} is not a calibration")
    return [Knot(*knot) for knot in knots.tolist()]


def _features(tensors: Tensors, stored: Mapping[str, Any]) -> TextFeatures:
    try:
        rule = FeatureRule(**stored)
        if max(rule.max_n, rule.word_ngrams) > LONGEST_NGRAM:
            raise ValueError(f"its n-grams are longer than the limit of {LONGEST_NGRAM}")
    except TypeError:
        raise ValueError(f"{stored!r:.80} is not a rule for features") from None
    used = checked(tensors, "features", np.uint32, (None,)) if "features" in tensors else None
    idf = checked(tensors, "idf", np.float32, (None,)) if rule.is_tfidf else None
    features = TextFeatures(rule, Vocabulary.from_tensors(tensors), used, idf)
    _ = features.featurizer  # checks that they fit each other
    return features
