"""`train`: from any corpus and the user's options to a model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NoReturn

from .._embeddings import Embeddings
from .._io.atomic import AnyPath
from .._options import Given, arguments, refuse_unknown, resolve, word_options
from .._vocabulary import Key
from ..corpus import Boundary, Format, Phrases, StopWords, Tokenize
from ..corpus._corpus import preset_of
from .driver import drive
from .epochs import Epoch
from .host import Host
from .initialization import Updating
from .method import Method
from .methods import method_for
from .request import Request
from .running import Destination, Running
from .update import update


def train(
    corpus: Any = None,
    *,
    preset: Literal["text", "items", "graph"] | None = None,
    method: Literal["skipgram", "cbow", "fasttext", "glove", "svd", "netmf"] | None = None,
    loss: Literal["negative", "hierarchical", "softmax"] | tuple[str, str] | None = None,
    dim: int | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    epochs: int | None = None,
    context: Literal["window", "left", "right", "sentence"] | None = None,
    window: int | None = None,
    shrink_windows: bool | None = None,
    negative: int | None = None,
    ns_exponent: float | None = None,
    sample: float | None = None,
    learning_rate: float | None = None,
    min_learning_rate: float | None = None,
    cbow_mean: bool | None = None,
    subwords: tuple[int, int] | Literal[False] | None = None,
    buckets: int | None = None,
    combine: Literal["input", "sum"] | None = None,
    long_tail: bool | None = None,
    factors: bool | None = None,
    features: Mapping[Any, Iterable[Key]] | None = None,
    x_max: float | None = None,
    power: float | None = None,
    shift: float | None = None,
    seed: int | None = None,
    deterministic: bool | None = None,
    field: str | int | None = None,
    format: Format | None = None,
    tokenize: Tokenize | None = None,
    lowercase: bool | None = None,
    stop_words: StopWords | None = None,
    boundary: Boundary | None = None,
    padding: int | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    phrases: Phrases | None = None,
    init: Embeddings | None = None,
    freeze: bool | Iterable[Key] | None = None,
    grow: bool | None = None,
    workers: int | None = None,
    memory: int | str | None = None,
    temp_dir: AnyPath | None = None,
    cluster: Any = None,
    output: AnyPath | Destination | None = None,
    checkpoint: AnyPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    **unknown: NoReturn,
) -> Embeddings:
    """Train vectors on a corpus: files, lines, token lists, an integer array, a `Corpus`, or for
    GloVe and SVD, `Cooccurrences`.

    An option left as None takes the method's default, or the value that `init` was trained with.
    `model.options` shows the result, and `wordvec-rs train --help` explains each one. What
    `sessions` and `walks` give brings its own `preset`.

    `features` maps items to lists of their side features, from which `model.compose` makes a
    vector for a new item.

    With `init`, each row moves by a step that its old and new counts decide, unless `learning_rate`
    is given. Data with nothing to train on gives `init` back, with a warning.

    `output` is a file to save the model to. It is checked before any work, and a `checkpoint` is
    kept until it is written.
    """
    given = arguments(locals())
    running, updating = resolve(Running, given), resolve(Updating, given)
    if corpus is None:
        raise TypeError("train needs a corpus: a path, lines, token lists or an integer array")
    if updating.init is not None:
        return update(updating.init, corpus, given, updating, running)
    if preset is None and (advised := preset_of(corpus)):
        given["preset"] = advised
    request = Request(given)

    def read(host: Host) -> Method[Embeddings]:
        own = request.resuming(host, preset)
        return method_for(own.data(own.read(corpus, host), host.resources))

    return drive(read, running)


def check_options(given: Given) -> None:
    """Refuse what `train` would, for a caller that has work to do before it trains."""
    known = inspect.signature(train).parameters
    for name in given.keys() - known.keys():
        raise refuse_unknown(name, known)
    if given.get("init") is None:  # which would change the defaults
        word_options({name: value for name, value in given.items() if value is not None})
