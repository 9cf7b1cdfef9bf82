"""The commands that measure meaning: in-context, compare, axis, sc-weat and bootstrap."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import plot
from .._embeddings import Embeddings, load
from .._io.text_files import read_text
from .._query.axis import Axis
from .._query.in_context import read_for_model
from .._statistics.bootstrap import bootstrap
from .._statistics.compare import compare
from .._statistics.groups import as_labels, field_labels, numbered
from .._statistics.reading import RESOURCES
from .._train.training import train
from .._utils.tables import stacked
from ..bias import single_category_weat, weat
from ..bias._word_lists import read_tests, read_words
from ..corpus import Corpus
from ..corpus._concatenation import concatenate
from ._common import Commands, add_command, add_model, keys, open_model
from ._corpora import add_corpus, corpus_source
from ._files import Writes
from ._flags import COLUMN, Function, add_flags, given, positive
from ._output import Output, UsageError, records, text_of
from ._plots import picture_format, save_picture
from ._training import add_training_options, connect

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PICTURES = ("comparison", "contrast", "path")


def register(commands: Commands) -> None:
    def add(name: str, run: Callable[[argparse.Namespace], Output]) -> argparse.ArgumentParser:
        parser = add_command(commands, name, run)
        help = "also draw it, as .png, .svg or .pdf"
        parser.add_argument(
            "--plot", action=Writes, format=picture_format, metavar="FILE", help=help
        )
        parser.add_argument("--dpi", type=positive, default=150, help="default: %(default)s")
        return parser

    parser = add("in-context", run_in_context)
    parser.add_argument("model", help="a model, or a file of vectors in any known format")
    add_corpus(parser)
    _add_words(parser, "the words or quoted phrases to embed")
    parser.add_argument("--documents", nargs="+", metavar="PATH", help="find the uses in these")
    add_flags(parser, Embeddings.in_context, window="words on each side")
    parser.add_argument("-k", type=positive, default=10, help="neighbours (default: %(default)s)")
    parser.add_argument("--lines", type=positive, default=10, help="default: %(default)s")

    parser = add("compare", run_compare)
    add_corpus(parser)
    labels = parser.add_mutually_exclusive_group()
    labels.add_argument("--groups", metavar="FILE", help="a line with a label for each document")
    labels.add_argument("--by", help="the records' field that holds the label", **COLUMN)
    parser.add_argument("--order", nargs="+", metavar="LABEL", help="these groups, in this order")
    _add_units(parser)
    _add_words(parser, "default: all that are frequent in every group", required=False)
    parser.add_argument("--model", help="default: train one on the whole corpus")
    add_flags(
        parser,
        compare,
        min_count="uses in every group, for a scan",
        permutations="default: 1,000 or more",
        window="words on each side",
        k="neighbours for each group",
        seed="for training and the permutations",
    )
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="words to show")
    parser.add_argument(
        "--picture",
        choices=_PICTURES,
        default=_PICTURES[0],
        help="for --plot: every word's distance, or the first word's neighbours or path",
    )

    parser = add("axis", run_axis)
    add_model(parser)
    _add_poles(parser, Embeddings.axis)
    _add_words(parser, "the words to place on the axis", required=False)
    parser.add_argument("--documents", nargs="+", metavar="PATH", help="place these instead")
    parser.add_argument("--unpaired", action="store_true", help="the poles are not pairs")
    add_flags(parser, Axis.project, "confidence")

    parser = add("sc-weat", run_sc_weat)
    add_model(parser)
    _add_poles(parser, single_category_weat)
    _add_words(parser, "the words to test")
    add_flags(parser, single_category_weat, alternative="A against B", seed="for sampled figures")

    parser = add("bootstrap", run_bootstrap)
    add_corpus(parser)
    group = parser.add_argument_group("what to measure")
    pair: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": "WORD"}
    group.add_argument("--similarity", help="the cosine of two words; may be repeated", **pair)
    group.add_argument("--weat", metavar="LISTS", help="the effect size of each test in a file")
    group.add_argument("--neighbors", nargs="+", metavar="WORD", help="how often theirs recur")
    _add_poles(parser, weat, required=False)
    _add_words(parser, "the words to place on the axis from -B to -A", required=False)
    _add_units(parser)
    add_flags(
        parser,
        bootstrap,
        "confidence",
        runs="resamples to train on",
        k="neighbours of each word",
        threads_per_run="more take less memory",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_training_options(parser)


def run_in_context(args: argparse.Namespace) -> Output:
    """Embed words, phrases or unseen terms by their uses in a corpus, and show the lines."""
    model, reading = load(args.model), given(args, Corpus)
    context = model.in_context(
        corpus_source(args.corpus), **given(args, Embeddings.in_context), **reading
    )
    documents = args.documents and read_for_model(
        corpus_source(args.documents), model._arrays, reading
    )
    usages = [context.usage(term, documents) for term in keys(model, _words(args))]
    lines = [usage.lines(args.lines).to_columns() for usage in usages]
    data = [
        {
            "term": usage.term,
            "count": usage.count,
            "documents": len(usage.documents),
            "vector": usage.vector.tolist(),
            "neighbors": records(usage.neighbors(args.k).to_columns()),
            "lines": records(found),
        }
        for usage, found in zip(usages, lines, strict=True)
    ]
    tables = [table for usage in usages for table in usage.tables(args.k, args.lines)]
    _draw(args, lambda: plot.usages(usages, k=args.k))
    return Output(data, text_of(tables), columns=stacked(lines))


def run_compare(args: argparse.Namespace) -> Output:
    """Test which words are used differently in groups of documents.

    Without --groups or --by, each file or folder that is named is a group.
    """
    words, model = _words(args) or None, load(args.model) if args.model else None
    reading, arrays = given(args, Corpus), None if model is None else model._arrays
    if args.groups or args.by is not None:
        corpus = read_for_model(corpus_source(args.corpus), arrays, reading)
        groups, order = _labels(args, args.groups, args.by, corpus), None
    elif len(set(args.corpus)) < max(2, len(args.corpus)):
        raise UsageError("name a different file or folder for each group, or give --groups or --by")
    else:
        parts = [read_for_model(corpus_source([name]), arrays, reading) for name in args.corpus]
        order = [Path(name).stem for name in args.corpus]
        order = order if len(set(order)) == len(order) else args.corpus
        groups = [n for n, part in zip(order, parts, strict=True) for _ in range(part.documents)]
        corpus = concatenate(parts)
    words = words and _keys(corpus, words)
    if args.order:
        by_name = {str(label): label for label in groups}
        order = [by_name.get(name, name) for name in args.order]
    result = compare(
        corpus,
        groups,
        words,
        model=model,
        order=order,
        units=_labels(args, args.units, args.units_by, corpus),
        **given(args, compare),
        **{name: reading[name] for name in RESOURCES if name in reading},
    )

    def draw() -> Axes:
        if args.picture == "comparison":
            return plot.comparison(result, top=args.top)
        return (plot.path if args.picture == "path" else plot.contrast)(
            result, (words or result.words)[0]
        )

    _draw(args, draw)
    return Output.of(result, tables=result.tables(args.top))


def run_axis(args: argparse.Namespace) -> Output:
    """Place words or documents on the axis from the words -B to the words -A."""
    if bool(words := _words(args)) == bool(args.documents):
        raise UsageError("give either --words, --words-file or --documents")
    model = open_model(args)
    paired = False if args.unpaired else None
    axis = model.axis(args.A, args.B, paired=paired, **given(args, Embeddings.axis))
    items: list[Any] | Corpus = keys(model, words)
    if args.documents:
        items = read_for_model(corpus_source(args.documents), model._arrays, {})
    scores = axis.project(items, **given(args, Axis.project))
    data = {
        "A": axis.A,
        "B": axis.B,
        "agreement": axis.agreement,
        "dropped": axis.dropped,
        "scores": records(scores.to_columns()),
    }
    _draw(args, lambda: plot.axis(scores))
    return Output.of(scores, data, [axis.summary(), *scores.tables(len(scores))])


def run_sc_weat(args: argparse.Namespace) -> Output:
    """Run the single-category WEAT: is each word nearer to the words -A than to the words -B?"""
    options = given(args, single_category_weat)
    result = single_category_weat(open_model(args), _words(args), args.A, args.B, **options)
    _draw(args, lambda: plot.weat(result))
    return Output.of(result)


def run_bootstrap(args: argparse.Namespace) -> Output:
    """Give cosines, WEATs, axes and neighbours error bars, by training on resampled documents."""
    words, tests = _words(args), read_tests(args.weat) if args.weat else {}
    if any(axis := [args.A, args.B, words]) and not all(axis):
        raise UsageError("an axis needs all of -A, -B and --words")
    if not (args.similarity or tests or words or args.neighbors):
        raise UsageError("give --similarity, --weat, --neighbors, or an axis and --words")

    missing = given(args, weat)

    def statistic(model: Embeddings) -> dict[str, Any]:
        found: dict[str, Any] = {
            f"cos({a}, {b})": model.similarity(keys(model, [a])[0], keys(model, [b])[0])
            for a, b in args.similarity
        }
        for name, lists in tests.items():
            found[f"WEAT {name}"] = weat(model, *lists, permutations=1, resamples=1, **missing)
        if words:
            axis = model.axis(args.A, args.B, **missing)
            found |= zip(words, axis.project(keys(model, words)).scores, strict=True)
        return found

    reading = given(args, Corpus)
    corpus = read_for_model(corpus_source(args.corpus), None, reading)
    options = given(args, train) | given(args, bootstrap)
    options |= {name: reading[name] for name in RESOURCES if name in reading}
    with connect(args.scheduler) as cluster:
        result = bootstrap(
            corpus,
            statistic if args.similarity or tests or words else None,
            neighbors=args.neighbors and _keys(corpus, args.neighbors),
            units=_labels(args, args.units, args.units_by, corpus),
            cluster=cluster,
            **options,
        )
    data = {
        "statistics": records(result.to_columns()) if result.labels else [],
        "neighbors": {word: records(each.to_columns()) for word, each in result.neighbors.items()},
        "missing": result.missing,
    }
    _draw(args, lambda: (plot.bootstrap if result.labels else plot.recurrence)(result))
    return Output.of(result, data)


def _add_words(parser: argparse.ArgumentParser, help: str, required: bool = True) -> None:
    words = parser.add_mutually_exclusive_group(required=required)
    words.add_argument("-w", "--words", nargs="+", metavar="WORD", help=help)
    words.add_argument("--words-file", metavar="FILE", help="the same, from a file")


def _add_poles(parser: argparse.ArgumentParser, function: Function, required: bool = True) -> None:
    for role, side in (("A", "positive"), ("B", "negative")):
        flags, help = (f"-{role}", f"-{role.lower()}"), f"the words of the {side} side"
        parser.add_argument(*flags, nargs="+", required=required, metavar="WORD", help=help)
    if required:
        add_flags(parser, function, names={"nargs": 2, "metavar": "NAME", "help": "of A and B"})
    add_flags(parser, function, "missing")


def _add_units(parser: argparse.ArgumentParser) -> None:
    units = parser.add_mutually_exclusive_group()
    units.add_argument("--units", metavar="FILE", help="a line with, say, each document's author")
    units.add_argument("--units-by", help="the same, from the records' field", **COLUMN)


def _words(args: argparse.Namespace) -> list[Any]:
    return list(map(str, read_words(args.words_file))) if args.words_file else args.words or []


def _labels(args: argparse.Namespace, path: str | None, field: Any, corpus: Corpus) -> Any:
    """A label for each document, from the lines of a file or a field of the corpus's records."""
    if field is not None:
        return field_labels(corpus_source(args.corpus), field, given(args, Corpus))
    if not path:
        return None
    lines = [line.strip() for line in read_text(path, "utf-8").removesuffix("\n").split("\n")]
    if len(lines) != corpus.documents:  # then a blank line cannot stand for a document
        lines = [line for line in lines if line]
    return as_labels(lines)


def _keys(corpus: Corpus, words: list[Any]) -> list[Any]:
    return words if corpus.vocabulary.is_text else numbered(words)


def _draw(args: argparse.Namespace, draw: Callable[[], Axes]) -> None:
    if args.plot:
        save_picture(draw(), args.plot, args.dpi)
