"""The commands for document vectors: train-documents and infer."""

import argparse
from dataclasses import asdict

from .._documents.keys import read_keyed
from .._documents.model import DocumentVectors
from .._documents.options import METHODS, OWN, SHARED, document_options, words_request
from .._documents.training import train_documents
from .._embeddings import Embeddings, load
from .._options import OPTIONS
from .._statistics.reading import RESOURCES
from .._utils.resources import Resources
from ..corpus import Corpus, Phrases
from ._common import Commands, add_command, add_output, add_output_format, model_format, write_model
from ._corpora import add_corpus, corpus_source
from ._flags import COLUMN, add_flags, declared, given
from ._output import Output, checking_flags

_KEYS = {**COLUMN, "help": "the field that names each record (default: numbers from 0)"}


def register(commands: Commands) -> None:
    parser = add_command(commands, "train-documents", run_train_documents)
    add_corpus(parser)
    add_output(parser, "native")
    shared = declared({name: OPTIONS[name] for name in SHARED})
    add_flags(
        parser.add_argument_group("what to train"),
        train_documents,
        "phrases",
        keys=_KEYS,
        words={"metavar": "MODEL", "help": "for sif: word vectors to use as they are"},
        **declared(OWN, METHODS),
        **{name: how | {"help": OPTIONS[name].help} for name, how in shared.items()},
    )
    group = parser.add_argument_group("long runs")
    add_flags(group, train_documents, "checkpoint", "checkpoint_every")

    parser = add_command(commands, "infer", run_infer)
    parser.add_argument("model", help="a file made by train-documents")
    add_corpus(parser)
    add_output(parser, model_format)
    add_output_format(parser)
    parser.add_argument("--keys", **_KEYS)
    help = "for dbow and dm (default: as in training)"
    add_flags(parser, DocumentVectors.infer, epochs=help, learning_rate=help)


def run_train_documents(args: argparse.Namespace) -> Output:
    """Train a vector for each line, record or file."""
    options = given(args, train_documents)
    with checking_flags():
        Resources.resolve(args.workers, args.memory, args.temp_dir)
        checked = {name: value for name, value in options.items() if name != "phrases"}
        words_request(document_options(checked), checked)
    if args.words:
        options["words"] = load(args.words)
    if args.phrases:
        options["phrases"] = Phrases.load(args.phrases)
    model = train_documents(
        corpus_source(args.corpus), output=args.output, **options, **given(args, Corpus)
    )
    assert model.report is not None
    report = {"documents": len(model.documents), "method": model.options["method"]}
    return Output.of_file(args.output, report | asdict(model.report), options=model.options)


def run_infer(args: argparse.Namespace) -> Output:
    """Write vectors for new documents."""
    model = DocumentVectors.load(args.model)
    options = given(args, Corpus)
    resources = Resources.resolve(**{name: options.pop(name, None) for name in RESOURCES})
    corpus, keys = read_keyed(
        corpus_source(args.corpus),
        args.keys,
        options,
        resources,
        lambda source, reading: model._read(source, reading, resources),
    )
    if not corpus.documents:
        raise ValueError(f"{args.corpus[0]} has no documents")
    schedule = given(args, DocumentVectors.infer)
    vectors = model.infer(corpus, workers=args.workers, progress=args.progress, **schedule)
    write_model(Embeddings(keys, vectors, copy=False), args)
    return Output.of_file(args.output, {"documents": len(keys), "dim": model.dim})
