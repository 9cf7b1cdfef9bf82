"""Reading a corpus once, for a function that also takes the options of `train`."""

from collections.abc import Mapping
from typing import Any

from .._embeddings import Embeddings
from .._options import READING
from .._query.in_context import read_for_model
from .._train.training import check_options
from ..corpus import Corpus

RESOURCES = ("workers", "memory", "temp_dir", "progress")


def read_once(
    source: Any, options: Mapping[str, Any], model: Embeddings | None = None
) -> tuple[Corpus, dict[str, Any]]:
    """The corpus with all its words, and the options that are left for `train`, checked.

    Text is split as the `model`'s was, unless the options say otherwise.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "output" in given:
        raise ValueError("output is an option of train alone; save the result's model instead")
    reading = {name: given.pop(name) for name in READING if name in given}
    resources = {name: given[name] for name in RESOURCES if name in given}
    check_options(given)
    arrays = model._arrays if isinstance(model, Embeddings) else None
    return read_for_model(source, arrays, reading | resources), given
