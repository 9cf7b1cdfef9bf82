"""The commands for document vectors: train-documents and infer."""

import argparse
from dataclasses import asdict

from .._documents.keys import read_keyed
from .._documents.model import DocumentVectors
from .._documents.options import METHODS, OWN, SHARED, document_options, words_request
from .._documents.training import train_documents
from .._embeddings import Embeddings, load
from .._options import OPTIONS
from .._utils.resources import Resources
from ..corpus import Phrases
from ._common import (
    Commands,
    add_checkpoint,
    add_command,
    add_output,
    add_output_format,
    given,
    model_format,
    write_model,
)
from ._corpora import add_corpus, column, corpus_options, corpus_source, flag_for
from ._output import Output, checking_flags
from ._training import add_flag, parsing_of

_KEYS_HELP = "the field that names each record (default: numbers from 0)"


def register(commands: Commands) -> None:
    parser = add_command(commands, "train-documents", run_train_documents)
    add_corpus(parser)
    add_output(parser, "native")
    parser.add_argument("--keys", type=column, metavar="FIELD", help=_KEYS_HELP)
    group = parser.add_argument_group("what to train")
    for name, option in OWN.items():
        add_flag(group, name, option, METHODS)
    group.add_argument("--words", metavar="MODEL", help="for sif: word vectors to use as they are")
    for name in SHARED:
        help = OPTIONS[name].help.replace("%", "%%")
        group.add_argument(flag_for(name), help=help, **parsing_of(name, OPTIONS[name]))
    group.add_argument("--phrases", metavar="FILE", help="a table made by the command phrases")
    add_checkpoint(parser.add_argument_group("long runs"))

    parser = add_command(commands, "infer", run_infer)
    parser.add_argument("model", help="a file made by train-documents")
    add_corpus(parser)
    add_output(parser, model_format)
    add_output_format(parser)
    parser.add_argument("--keys", type=column, metavar="FIELD", help=_KEYS_HELP)
    for name in ("epochs", "learning_rate"):
        help = "for dbow and dm (default: as in training)"
        parser.add_argument(flag_for(name), help=help, **parsing_of(name, OPTIONS[name]))


def run_train_documents(args: argparse.Namespace) -> Output:
    """Train a vector for each line, record or file."""
    options = given(args, *OWN, *SHARED, "keys", "words", "checkpoint", "checkpoint_every")
    with checking_flags():
        Resources.resolve(args.workers, args.memory, args.temp_dir)
        words_request(document_options(options), options)
    if args.words:
        options["words"] = load(args.words)
    if args.phrases:
        options["phrases"] = Phrases.load(args.phrases)
    model = train_documents(
        corpus_source(args.corpus), output=args.output, **options, **corpus_options(args)
    )
    assert model.report is not None
    report = {"documents": len(model.documents), "method": model.options["method"]}
    report |= asdict(model.report)
    data = {"output": args.output, **report, "options": model.options}
    return Output.of_facts(data, {"wrote": args.output, **report, "details": None})


def run_infer(args: argparse.Namespace) -> Output:
    """Write vectors for new documents."""
    model = DocumentVectors.load(args.model)
    options = corpus_options(args)
    running = {
        name: options.pop(name, None) for name in ("workers", "memory", "temp_dir", "progress")
    }
    resources = Resources.resolve(**running)
    corpus, keys = read_keyed(
        corpus_source(args.corpus),
        args.keys,
        options,
        resources,
        lambda source, reading: model._read(source, reading, resources),
    )
    if not corpus.documents:
        raise ValueError(f"{args.corpus[0]} has no documents")
    schedule = given(args, "epochs", "learning_rate", "workers")
    vectors = model.infer(corpus, progress=running["progress"], **schedule)
    write_model(Embeddings(keys, vectors, copy=False), args)
    return Output.of_facts({"output": args.output, "documents": len(keys), "dim": model.dim})
