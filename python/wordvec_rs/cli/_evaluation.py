"""The commands that score a model: evaluate, check and weat."""

import argparse
from dataclasses import asdict
from pathlib import Path

from .._embeddings import Embeddings
from .._evaluate.evaluation import evaluate
from .._evaluate.updates import check_update
from .._utils.tables import Columns, stacked
from ..bias import Weat, weat
from ..bias._word_lists import ROLES, WordList, WordLists, read_tests, read_word_lists
from ._common import Commands, add_command, add_model, open_model
from ._flags import COLUMN, add_flags, given
from ._output import Output, UsageError


def register(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", run_evaluate)
    add_model(parser)
    parser.add_argument("file", nargs="+", help="analogies, rated word pairs, or a BATS folder")
    help = "two words and a rating, or four words: names, or positions from 0"
    add_flags(
        parser,
        evaluate,
        among="the N most frequent words",
        missing="a row with an unknown word",
        method="3CosAdd or 3CosMul",
        columns={**COLUMN, "nargs": "+", "help": help},
    )
    parser.add_argument("--match-case", action="store_true", help="do not fold case")

    parser = add_command(commands, "check", run_check)
    add_model(parser, "model", "old")
    measure = parser.add_mutually_exclusive_group(required=True)
    add_flags(
        measure,
        check_update,
        held_out={"type": Path, "metavar": "FILE", "help": "sessions, for the hit rate"},
        test_set={"metavar": "FILE", "help": "rated word pairs, or analogies"},
    )
    add_flags(parser, check_update, tolerance="the loss to allow", k="neighbours for the hit rate")

    parser = add_command(commands, "weat", run_weat)
    add_model(parser)
    add_weat_flags(parser)


def add_weat_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lists", nargs="?", help="a JSON or text file of the four word lists")
    parser.add_argument("--test", metavar="NAME", help="which test, in a file of several")
    for role, meaning in zip(ROLES, ["targets"] * 2 + ["attributes"] * 2, strict=True):
        flags = f"-{role}", f"-{role.lower()}"
        parser.add_argument(*flags, nargs="+", metavar="WORD", help=f"{meaning}, without a file")
    names = {"nargs": 4, "metavar": "NAME", "help": "what to call X, Y, A and B"}
    add_flags(parser, weat, "missing", names=names, seed="for sampled figures")


def run_evaluate(args: argparse.Namespace) -> Output:
    """Score a model on analogy and word-similarity files."""
    model, options = open_model(args), given(args, evaluate)
    results = [evaluate(model, f, ignore_case=not args.match_case, **options) for f in args.file]
    columns = stacked(result.to_columns() for result in results)
    return Output.of_each(results, [result.to_dict() for result in results], columns)


def run_check(args: argparse.Namespace) -> Output:
    """Fail if an updated model scores worse than the old one."""
    result = check_update(open_model(args), open_model(args, "old"), **given(args, check_update))
    failure = (
        f"the score fell from {result.before:.3f} to {result.after:.3f}, "
        f"by more than --tolerance {result.tolerance:g}"
    )
    data = asdict(result) | {"passed": result.passed}
    return Output.of(result, data, failure="" if result else failure)


def run_weat(args: argparse.Namespace) -> Output:
    """Run a bias test, or every test in a file."""
    results = weat_results(open_model(args), args)
    data = [{"test": name, **result.to_dict()} for name, result in results.items()]
    columns = stacked(_weat_row(name, result) for name, result in results.items())
    return Output.of_each(list(results.values()), data, columns)


def _weat_row(test: str, result: Weat) -> Columns:
    figures = ("effect_size", "p_value", "statistic", "exact", "permutations")
    row = {
        "test": test,
        **{role: words.name for role, words in result.lists._asdict().items()},
        **{name: getattr(result, name) for name in figures},
        "interval_low": result.interval[0],
        "interval_high": result.interval[1],
        "dropped": sum(map(len, result.dropped.values())),
    }
    return {name: [value] for name, value in row.items()}


def weat_results(model: Embeddings, args: argparse.Namespace) -> dict[str, Weat]:
    typed = [getattr(args, role) for role in ROLES]
    if any(typed) if args.lists else not all(typed):
        raise UsageError("give either a file of word lists, or all of -X, -Y, -A and -B")
    if not args.lists:
        tests = {"1": WordLists(*map(WordList, typed))}
    elif args.test:
        tests = {args.test: read_word_lists(args.lists, args.test)}
    else:
        tests = read_tests(args.lists)
    return {name: weat(model, *lists, **given(args, weat)) for name, lists in tests.items()}
