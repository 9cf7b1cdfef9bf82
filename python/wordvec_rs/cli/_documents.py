"""The commands for document vectors: to train them, to search them, and to hand them on."""

import argparse
from dataclasses import asdict, replace
from typing import Any

from .._documents.evaluation import evaluate_search
from .._documents.keys import read_keyed
from .._documents.model import DocumentVectors
from .._documents.options import FOR_PAIRS, METHODS, OWN, SHARED, ContrastiveOptions, check_options
from .._documents.pairs import train_pairs
from .._documents.training import train_documents
from .._embeddings import Embeddings, load
from .._options import OPTIONS
from .._options.resolver import declared as declared_in
from .._statistics.reading import RESOURCES
from .._utils.resources import Resources
from .._utils.tables import Table
from ..corpus import Corpus, Phrases
from ._common import Commands, add_command, add_output, add_output_format, model_format, write_model
from ._corpora import add_corpus, corpus_source
from ._flags import COLUMN, Function, add_flags, declared, given
from ._output import Output, UsageError, checking_flags

_KEYS = {**COLUMN, "help": "the field that names each record (default: numbers from 0)"}
_INIT = {"metavar": "MODEL", "help": "a model to train further, or a pretrained one's folder"}
_MODEL = "a file made by train-documents, train-pairs or index, or a pretrained model's folder"
_DECODING = ("encoding", "errors", "workers")
_FORMAT = {"flag": "--corpus-format"}
_ROWS_SHOWN = 10**9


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
        init=_INIT,
        words={"metavar": "MODEL", "help": "for sif: word vectors to use as they are"},
        **declared(OWN, METHODS),
        **{name: how | {"help": OPTIONS[name].help} for name, how in shared.items()},
    )
    group = parser.add_argument_group("long runs")
    add_flags(group, train_documents, "checkpoint", "checkpoint_every")

    parser = add_command(commands, "train-pairs", run_train_pairs)
    parser.add_argument("pairs", nargs="+", help="files or folders of records; - is standard input")
    add_output(parser, "native")
    own = {
        name: replace(option, default=FOR_PAIRS.get(name, option.default))
        for name, option in declared_in(ContrastiveOptions).items()
        if name != "method"
    }
    fields = {
        name: {**COLUMN, "help": "needed if there are more than two"}
        for name in ("query", "answer")
    }
    keys = {**COLUMN, "help": "the field that names each answer (default: its first pair's number)"}
    add_flags(parser, train_pairs, "phrases", **fields, keys=keys, init=_INIT, **declared(own))
    reading = "tokenize", "lowercase", "stop_words", "encoding", "errors", *RESOURCES
    add_flags(parser, train_pairs, *reading, "checkpoint", "checkpoint_every", format=_FORMAT)

    parser = _add_use(commands, "index", run_index)
    add_corpus(parser)
    add_output(parser, "native")
    parser.add_argument("--keys", **_KEYS)

    parser = _add_use(commands, "search", run_search)
    parser.add_argument("query", nargs="*", metavar="TEXT", help="a query, in quotation marks")
    parser.add_argument("--queries", metavar="FILE", help="lines or records; - is standard input")
    add_flags(parser, DocumentVectors.search, k="documents for each query", ranking="the score")
    _add_reading(parser, DocumentVectors.search)

    parser = _add_use(commands, "duplicates", run_duplicates)
    add_flags(
        parser, DocumentVectors.duplicates, "workers", threshold="the share of words in common"
    )

    parser = _add_use(commands, "evaluate-search", run_evaluate_search)
    parser.add_argument("queries", help="records with a query and its relevant keys")
    help = "the field with the relevant keys (default: relevant)"
    parser.add_argument("--relevant", **COLUMN, default="relevant", help=help)
    add_flags(parser, evaluate_search, k="documents for each query")
    _add_reading(parser, evaluate_search, "the field with the query (default: text)")

    parser = _add_use(commands, "export-encoder", run_export_encoder, table=False)
    add_output(parser, "model2vec", "the folder to write")
    add_flags(parser, DocumentVectors.truncate, dim="keep only this many leading numbers")

    parser = _add_use(commands, "infer", run_infer)
    add_corpus(parser)
    add_output(parser, model_format)
    add_output_format(parser)
    parser.add_argument("--keys", **_KEYS)
    help = "for dbow and dm (default: as in training)"
    add_flags(parser, DocumentVectors.infer, epochs=help, learning_rate=help)


def _add_use(
    commands: Commands, name: str, run: Function, table: bool = True
) -> argparse.ArgumentParser:
    parser = add_command(commands, name, run, table=table)
    parser.add_argument("model", help=_MODEL)
    return parser


def _add_reading(
    parser: argparse.ArgumentParser, function: Function, field: str = "of the queries' records"
) -> None:
    add_flags(parser, function, *_DECODING, field=field, format=_FORMAT)


def run_train_documents(args: argparse.Namespace) -> Output:
    """Train a vector for each line, record or file, and an index to search them."""
    options = _training_options(args, train_documents) | given(args, Corpus)
    return _trained(
        train_documents(corpus_source(args.corpus), output=args.output, **options), args
    )


def run_train_pairs(args: argparse.Namespace) -> Output:
    """Train an encoder on questions with their answers, paraphrases or translations."""
    options = _training_options(args, train_pairs)
    return _trained(train_pairs(corpus_source(args.pairs), output=args.output, **options), args)


def _training_options(args: argparse.Namespace, train: Function) -> dict[str, Any]:
    options = given(args, train)
    with checking_flags():
        Resources.resolve(args.workers, args.memory, args.temp_dir)
        if "init" not in options:
            check_options({name: value for name, value in options.items() if name != "phrases"})
    loaders: dict[str, Function] = {
        "words": load,
        "phrases": Phrases.load,
        "init": DocumentVectors.load,
    }
    return options | {name: loaders[name](options[name]) for name in options.keys() & loaders}


def _trained(model: DocumentVectors, args: argparse.Namespace) -> Output:
    assert model.report is not None
    report = {"documents": len(model.documents), "method": model.options["method"]}
    return Output.of_file(args.output, report | asdict(model.report), options=model.options)


def run_index(args: argparse.Namespace) -> Output:
    """Apply a model's encoder to other documents, to search those."""
    encoder = DocumentVectors.load(args.model)
    model = encoder.index(corpus_source(args.corpus), keys=args.keys, **given(args, Corpus))
    model.save(args.output)
    return Output.of_file(args.output, {"documents": len(model.documents), "dim": model.dim})


def run_search(args: argparse.Namespace) -> Output:
    """Find the best documents for each query, by meaning and by words."""
    if bool(args.query) == bool(args.queries):
        raise UsageError("give either a query or --queries FILE")
    queries = args.query or corpus_source([args.queries])
    found = DocumentVectors.load(args.model).search(queries, **given(args, DocumentVectors.search))
    return Output.of(found, tables=[Table.of(found.to_columns(), _ROWS_SHOWN)])


def run_duplicates(args: argparse.Namespace) -> Output:
    """List the groups of documents that are near-copies."""
    groups = DocumentVectors.load(args.model).duplicates(**given(args, DocumentVectors.duplicates))
    return Output.of(groups, list(groups), groups.tables(_ROWS_SHOWN))


def run_evaluate_search(args: argparse.Namespace) -> Output:
    """Score search by nDCG, recall and MRR, beside BM25."""
    options: dict[str, Any] = {"field": "text"} | given(args, evaluate_search)
    queries = corpus_source([args.queries])
    scores = evaluate_search(DocumentVectors.load(args.model), queries, args.relevant, **options)
    return Output.of(scores, scores.to_dict())


def run_export_encoder(args: argparse.Namespace) -> Output:
    """Write a model's encoder as a folder for model2vec and sentence-transformers."""
    model = DocumentVectors.load(args.model)
    model = model.truncate(args.dim) if args.dim else model
    model.export(args.output)
    return Output.of_file(args.output, {"dim": model.dim})


def run_infer(args: argparse.Namespace) -> Output:
    """Write vectors for new documents."""
    model = DocumentVectors.load(args.model)
    options = given(args, Corpus)
    resources = Resources.resolve(**{name: options.pop(name, None) for name in RESOURCES})
    texts, keys = read_keyed(
        corpus_source(args.corpus),
        args.keys,
        options,
        resources,
        lambda source, reading: model._read(source, reading, resources),
    )
    if not texts.documents:
        raise ValueError(f"{args.corpus[0]} has no documents")
    vectors = model._infer(texts, resources, **given(args, DocumentVectors.infer))
    write_model(Embeddings(keys, vectors, copy=False), args)
    return Output.of_file(args.output, {"documents": len(keys), "dim": model.dim})
