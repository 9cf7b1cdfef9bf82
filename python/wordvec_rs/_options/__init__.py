"""Options as frozen structures, one for each concern, and the one resolver that fills them."""

from .hints import arguments, refuse_unknown
from .presets import COUNT_BASED
from .resolver import Given, Option, Options, catalogue, resolve, resolve_method
from .words import (
    ITERATIVE,
    METHODS,
    OPTIONS,
    READING,
    WORD2VEC,
    CountingOptions,
    GloveOptions,
    SvdOptions,
    Word2VecOptions,
    WordOptions,
    losses,
    reading_in,
    valid_options,
    word_options,
)

__all__ = [
    "COUNT_BASED",
    "ITERATIVE",
    "METHODS",
    "OPTIONS",
    "READING",
    "WORD2VEC",
    "CountingOptions",
    "Given",
    "GloveOptions",
    "Option",
    "Options",
    "SvdOptions",
    "Word2VecOptions",
    "WordOptions",
    "arguments",
    "catalogue",
    "losses",
    "reading_in",
    "refuse_unknown",
    "resolve",
    "resolve_method",
    "valid_options",
    "word_options",
]
