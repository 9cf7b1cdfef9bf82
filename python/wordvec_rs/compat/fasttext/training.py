"""`train_supervised` and `train_unsupervised`, with fastText's arguments and defaults."""

from pathlib import Path
from typing import Any

from ... import Corpus, load, train, train_classifier
from .FastText import LOSSES, OPTIONS, PREFIX, _FastText, ignoring_empty_texts

_SUPERVISED: dict[str, Any] = {
    "input": None,
    "lr": 0.1,
    "dim": 100,
    "ws": 5,
    "epoch": 5,
    "minCount": 1,
    "minCountLabel": 0,
    "minn": 0,
    "maxn": 0,
    "neg": 5,
    "wordNgrams": 1,
    "loss": "softmax",
    "bucket": 2_000_000,
    "thread": None,
    "lrUpdateRate": 100,
    "t": 1e-4,
    "label": PREFIX,
    "verbose": 2,
    "pretrainedVectors": "",
    "seed": 0,
}
"""In the order of the positional arguments."""
_UNSUPERVISED = {"input": None, "model": "skipgram"} | _SUPERVISED
_UNSUPERVISED |= {"lr": 0.05, "minCount": 5, "minn": 3, "maxn": 6, "loss": "ns"}
_ALIASES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}
_READING: dict[str, Any] = {
    "format": "text",
    "tokenize": "whitespace",
    "lowercase": False,
    "errors": "surrogateescape",
}


def train_supervised(*args: Any, **named: Any) -> _FastText:
    """Train a classifier on a file of `__label__` lines."""
    given = _arguments(_SUPERVISED, args, named)
    options = _options(given, "minCountLabel", "wordNgrams", "label")
    if not given["bucket"]:
        options |= {"buckets": None, "word_ngrams": 1}
    with ignoring_empty_texts():
        classifier = train_classifier(
            Path(given["input"]),
            preset="fasttext",
            unlabeled="skip",
            check_labels=False,
            **options,
            **_READING,
        )
    return _with_arguments(_FastText(classifier), given)


def train_unsupervised(*args: Any, **named: Any) -> _FastText:
    """Train word vectors, by `model="skipgram"` or `"cbow"`."""
    given = _arguments(_UNSUPERVISED, args, named)
    if given["model"] not in ("skipgram", "cbow"):
        raise ValueError("Unrecognized model name")
    options = _options(given, "ws", "t")
    options |= {"method": given["model"], "min_learning_rate": 0}
    if options["subwords"] is None:
        del options["buckets"]
    if given["loss"] == "ns":
        options["ns_exponent"] = 0.5
    reading = _READING | {name: options[name] for name in ("workers", "progress")}
    corpus = Corpus(Path(given["input"]), **reading)
    if labels := [word for word in corpus.words if word.startswith(given["label"])]:
        corpus = Corpus(Path(given["input"]), stop_words=labels, **reading)
    return _with_arguments(_FastText(train(corpus, **options)), given)


def _arguments(
    defaults: dict[str, Any], args: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    given = dict(zip(defaults, args, strict=False))
    for name, value in named.items():
        if name == "autotuneValidationFile" and value:
            raise NotImplementedError(
                "autotune is absent. wordvec_rs.train_classifier(path, validation=) chooses its "
                "own options from the data"
            )
        if (name := _ALIASES.get(name, name)) in given:
            raise TypeError(f"multiple values for argument {name!r}")
        if name not in defaults and not name.startswith("autotune"):
            raise TypeError(f"unexpected keyword argument {name!r}")
        given[name] = value
    given = defaults | given
    if given["loss"] not in LOSSES:
        raise ValueError("Unrecognized loss name")
    if given["input"] is None or not Path(given["input"]).exists():
        raise ValueError(f"{given['input']} cannot be opened for training!")
    return given


def _options(given: dict[str, Any], *more: str) -> dict[str, Any]:
    """The options that both kinds of model take, and those for `more` of fastText's."""
    names = ["lr", "dim", "epoch", "minCount", "bucket", "seed", *more]
    names += ["neg"] * (given["loss"] == "ns")
    has_subwords = given["bucket"] and given["maxn"] >= max(1, given["minn"])
    init = load(given["pretrainedVectors"]) if given["pretrainedVectors"] else None
    if init is not None and init.dim != given["dim"]:
        raise ValueError(
            f"Dimension of pretrained vectors ({init.dim}) does not match dimension "
            f"({given['dim']})!"
        )
    return {OPTIONS[name]: given[name] for name in names} | {
        "loss": LOSSES[given["loss"]],
        "subwords": (max(1, given["minn"]), given["maxn"]) if has_subwords else None,
        "workers": given["thread"] or None,
        "progress": None if given["verbose"] > 1 else False,
        "init": init,
    }


def _with_arguments(model: _FastText, given: dict[str, Any]) -> _FastText:
    vars(model).update(given)
    return model
