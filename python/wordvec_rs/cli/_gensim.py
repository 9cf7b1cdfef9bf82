"""`convert --trust-pickle`: opening what gensim saved, with the installed gensim."""

import argparse
from typing import Any

import numpy as np

from .. import compat
from .._embeddings import Embeddings
from ._common import model_format
from ._output import Output, UsageError


def unpickle(args: argparse.Namespace) -> Any:
    if args.input_format:
        raise UsageError("--trust-pickle opens only gensim's files, so it takes no --input-format")
    try:
        import gensim
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "--trust-pickle needs gensim; run: pip install gensim", name=error.name
        ) from error
    try:
        saved = gensim.utils.SaveLoad.load(args.model)
        # Phrases from gensim 3 are brought up to date only by their own `load`.
        return type(saved).load(args.model) if is_phrases(saved) else saved
    except (OSError, MemoryError):
        raise
    except Exception as error:  # unpickling raises whatever the pickle's classes do
        raise ValueError(
            f"{args.model}: gensim {gensim.__version__} cannot open this as a saved model "
            f"({type(error).__name__}: {error}); other files of vectors need no --trust-pickle"
        ) from error


def is_phrases(saved: object) -> bool:
    return hasattr(saved, "analyze_sentence")


def as_model(saved: Any, args: argparse.Namespace) -> Embeddings:
    if hasattr(saved, "dv"):
        raise ValueError(
            f"{args.model} is a Doc2Vec model, which has two sets of vectors; in Python, convert "
            "each with Embeddings.from_gensim(model.dv) and Embeddings.from_gensim(model.wv)"
        )
    model = Embeddings.from_gensim(saved)
    return model.slim(args.limit) if args.limit else model


def left_out(saved: Any) -> str | None:
    """What a program has set that a native file does not hold."""
    keyed = vars(getattr(saved, "wv", saved))
    names = [name for name in keyed if name.endswith("_lockf") and np.any(keyed[name] != 1)]
    names += keyed.get("expandos", {}).keys() - {"count", "sample_int", "code", "point"}
    return f"its {' and '.join(sorted(names))}" if names else None


def write_phrases(saved: Any, args: argparse.Namespace) -> Output:
    """Write a file for `compat`. The counts are kept, unless their score is a program's own."""
    if model_format(args.output, args) != "native" or args.float16 or args.limit:
        raise UsageError(
            f"{args.model} holds phrases, which need a native file, and no --float16 or --limit"
        )
    scoring = {"original_scorer": "default", "npmi_scorer": "npmi"}.get(saved.scoring.__name__)
    if hasattr(saved, "phrasegrams") or not scoring or args.slim:
        phrases: Any = compat.FrozenPhrases(saved)
        phrases.scoring = scoring and compat.Phrases(scoring=scoring, threshold=1).scoring
        size, unit = len(phrases.phrasegrams), "phrases"
    else:
        names = ("min_count", "threshold", "delimiter", "connector_words")
        phrases = compat.Phrases(scoring=scoring, **{name: getattr(saved, name) for name in names})
        phrases.vocab.update(saved.vocab)
        phrases.corpus_word_count = saved.corpus_word_count
        size, unit = len(phrases.vocab), "counts"
    phrases.save(args.output)
    return Output({"output": args.output, unit: size}, f"wrote {size:,} {unit} to {args.output}")
