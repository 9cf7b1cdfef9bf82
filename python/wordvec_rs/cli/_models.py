"""The commands for model files: info, convert, quantize and align."""

import argparse
from pathlib import Path
from typing import Any

from .._alignment import align
from .._embeddings import Embeddings
from .._formats import native
from .._utils.resources import format_bytes
from ._common import (
    Commands,
    add_command,
    add_model,
    add_output,
    add_output_format,
    listed_keys,
    may_map,
    model_format,
    open_model,
    write_model,
)
from ._files import Writes, unread_parts
from ._flags import add_flags, given, positive
from ._output import Output, UsageError, text_of

_WORDS_SHOWN = 10


def register(commands: Commands) -> None:
    add_model(add_command(commands, "info", run_info))

    add = (parser := add_command(commands, "convert", run_convert, table=False)).add_argument
    add_model(parser)
    help = "the file to write; for the projector, a folder"
    add("output", action=Writes, format=model_format, replaces=("model",), help=help)
    add_output_format(parser)
    add("--slim", action="store_true", help="drop the training state")
    help = "open a file that gensim saved, with gensim; a pickle can run any code"
    add("--trust-pickle", action="store_true", help=help)

    add = (parser := add_command(commands, "quantize", run_quantize, table=False)).add_argument
    add_model(parser)
    add("output", action=Writes, format="native", replaces=("model",), help="the file to write")
    add_flags(
        parser,
        Embeddings.quantize,
        bytes_per_row="use product quantisation, not int8",
        bytes_per_ngram="default: half of --bytes-per-row",
    )

    add = (parser := add_command(commands, "align", run_align)).add_argument
    add_model(parser, "model", "to")
    help = "write the rotated model"
    add_output(parser, model_format, help, required=False, replaces=("model", "to"))
    add_output_format(parser)
    anchors = parser.add_mutually_exclusive_group()
    anchors.add_argument("--anchors", type=positive, metavar="N", help="fit the N most frequent")
    anchors.add_argument("--anchor-words", metavar="FILE", help="fit the words in a file")
    among = parser.add_mutually_exclusive_group()
    among.add_argument("--among", type=positive, metavar="N", help="compare the N most frequent")
    among.add_argument("--among-words", metavar="FILE", help="compare the words in a file")
    min_count = {"type": int, "help": "compare words with N uses in both"}
    add_flags(parser, align, min_count=min_count, k="neighbours for the overlap")
    help = "list the N that moved most"
    add("--moved", type=positive, default=_WORDS_SHOWN, metavar="N", help=help)
    help = "below this, fail and write nothing"
    add("--min-overlap", type=float, default=0, metavar="X", help=help)


def run_info(args: argparse.Namespace) -> Output:
    """Describe a model: its size, its options and the report of its run."""
    model = open_model(args)
    ngrams = model._arrays.subwords
    summary = {
        "words": len(model),
        "dim": model.dim,
        "keys": "text" if model._arrays.vocabulary.is_text else "integers",
        "first_words": list(model._arrays.vocabulary.head(_WORDS_SHOWN)),
        "quantization": model.quantization,
        "context_vectors": model.context_vectors is not None,
        "subword_rows": None if ngrams is None else len(ngrams.vectors),
        "phrases": None if model.phrases is None else len(model.phrases),
    }
    return Output.of_model(summary, model.options, model.report)


def run_convert(args: argparse.Namespace) -> Output:
    """Write a file of vectors in another format."""
    if args.trust_pickle:
        from . import _gensim

        if _gensim.is_phrases(saved := _gensim.unpickle(args)):
            return _gensim.write_phrases(saved, args)
        model, left_out = _gensim.as_model(saved, args), _gensim.left_out(saved)
    else:
        model, left_out = open_model(args), unread_parts(args.model)
    write_model(model.slim() if args.slim else model, args)
    data = {"output": args.output, "words": len(model), "dim": model.dim}
    return _converted(data, f"{len(model):,} words of dim {model.dim}", left_out, args)


def run_quantize(args: argparse.Namespace) -> Output:
    """Write a small model for serving: int8, or product-quantised."""
    model, left_out = open_model(args), unread_parts(args.model)
    if not may_map(args.model, args) and _tensor_names(model) != _tensor_names(model.slim(1)):
        raise UsageError(
            f"writing over {args.model} would lose its training state; give the output another "
            "name, or drop that state first with convert --slim"
        )
    small = model.quantize(**given(args, Embeddings.quantize))
    small.save(args.output)
    size = Path(args.output).stat().st_size
    data = {"output": args.output, "words": len(small), "quantization": small.quantization}
    what = f"{len(small):,} words ({small.quantization}, {format_bytes(size)})"
    return _converted(data | {"bytes": size}, what, left_out, args)


def _tensor_names(model: Embeddings) -> set[str]:
    return set(native.to_tensors(model._arrays)[0])


def _converted(
    data: dict[str, Any], what: str, left_out: str | None, args: argparse.Namespace
) -> Output:
    text = f"wrote {what} to {args.output}"
    if left_out in (None, unread_parts(args.output)):
        return Output(data, text)
    return Output(data | {"left_out": left_out}, f"{text}\nonly {args.model} has {left_out}")


def run_align(args: argparse.Namespace) -> Output:
    """Rotate one model onto another, and report what moved."""
    model, to = open_model(args), open_model(args, "to")
    anchors = listed_keys(model, args.anchor_words) if args.anchor_words else args.anchors
    among = listed_keys(model, args.among_words) if args.among_words else args.among
    result = align(model, to, anchors, among=among, **given(args, align))
    passed = result.overlap >= args.min_overlap
    if args.output and passed:
        write_model(result.model, args)
    data = {
        "anchors": result.anchors,
        "compared": len(result.drift),
        "mean_drift": result.mean_drift,
        "overlap": result.overlap,
        "k": result.k,
        "drift": [each._asdict() for each in result.drift[: args.moved]],
        "counts": None if result.counts is None else result.counts[: args.moved].tolist(),
    }
    failure = f"the overlap, {result.overlap:.3f}, is below --min-overlap {args.min_overlap:g}"
    columns = {name: column[: args.moved] for name, column in result.to_columns().items()}
    return Output(
        data, text_of(result.tables(args.moved)), "" if passed else failure, columns=columns
    )
