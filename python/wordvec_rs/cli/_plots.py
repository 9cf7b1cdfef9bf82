"""The command plot, with a subcommand for each picture."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import plot
from .._embeddings import Embeddings
from .._io.atomic import replacing
from .._utils.extras import extra
from .._utils.validation import check_choice
from ._common import Commands, add_command, add_commands, add_model, add_output, keys, open_model
from ._evaluation import add_weat_flags, weat_results
from ._flags import add_flags, given, positive
from ._output import Output, UsageError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def register(commands: Commands) -> None:
    help = "Draw a map of words, analogies, a scree plot, the loss or a bias test."
    kinds = add_commands(commands, "plot", help, "picture")
    parsers = {}
    for draw in (words, neighborhoods, analogies, scree, loss, bias):
        name = "weat" if draw is bias else draw.__name__
        parser = parsers[name] = add_command(kinds, name, run_plot, draw.__doc__, table=False)
        parser.set_defaults(draw=draw)
        add_model(parser)
        add_output(parser, picture_format, "such as map.png, .svg or .pdf")
        parser.add_argument("--dpi", type=positive, default=150, help="default: %(default)s")

    parsers["words"].add_argument("word", nargs="*", metavar="WORD")
    shared = {"method": "projection", "seed": "for t-SNE"}
    help = "without words, the N most frequent"
    top = {"flag": "--top", "type": positive, "metavar": "N", "help": help}
    add_flags(parsers["words"], plot.words, words=top, **shared)
    parsers["neighborhoods"].add_argument("word", nargs="+", metavar="WORD")
    add_flags(parsers["neighborhoods"], plot.neighborhoods, k="for each word", **shared)
    parsers["analogies"].add_argument(
        "word", nargs="+", metavar="WORD", help="each arrow's tail, then its head"
    )
    add_weat_flags(parsers["weat"])


def picture_format(path: str, _: argparse.Namespace) -> str:
    with extra("plot", "plotting"):
        import matplotlib.pyplot as plt
        from matplotlib.backend_bases import FigureCanvasBase
    check_choice("a picture's format", _format(path), FigureCanvasBase.get_supported_filetypes())
    plt.switch_backend("agg")
    return _format(path)


def save_picture(ax: Any, path: str, dpi: int) -> None:
    import matplotlib.pyplot as plt

    with replacing(path) as file:
        ax.figure.savefig(file, format=_format(path), dpi=dpi)
    plt.close(ax.figure)


def _format(path: str) -> str:
    return Path(path).suffix[1:].lower() or "png"


def run_plot(args: argparse.Namespace) -> Output:
    ax = args.draw(open_model(args), args)
    save_picture(ax, args.output, args.dpi)
    drawn: dict[str, Any] = {
        "points": [{"word": t.get_text(), "xy": list(t.xy)} for t in ax.texts if t.get_text()],
        "curve": ax.lines[0].get_xydata().tolist() if ax.lines and not ax.patches else [],
    }
    data = {"output": args.output} | {name: values for name, values in drawn.items() if values}
    return Output(data, f"wrote {args.output}")


def words(model: Embeddings, args: argparse.Namespace) -> Axes:
    """A map of some words."""
    chosen: dict[str, Any] = {"words": keys(model, args.word)} if args.word else {}
    return plot.words(model, **given(args, plot.words) | chosen)


def neighborhoods(model: Embeddings, args: argparse.Namespace) -> Axes:
    """A map of some words and their neighbours."""
    return plot.neighborhoods(model, keys(model, args.word), **given(args, plot.neighborhoods))


def analogies(model: Embeddings, args: argparse.Namespace) -> Axes:
    """An arrow for each pair of words."""
    ends = keys(model, args.word)
    if len(ends) % 2:
        raise UsageError(f"words come in pairs, and {ends[-1]!r} is left over")
    return plot.analogies(model, zip(ends[::2], ends[1::2], strict=True))


def scree(model: Embeddings, args: argparse.Namespace) -> Axes:
    """The singular values."""
    return plot.scree(model)


def loss(model: Embeddings, args: argparse.Namespace) -> Axes:
    """The loss of each epoch."""
    return plot.loss(model)


def bias(model: Embeddings, args: argparse.Namespace) -> Axes:
    """Each word's score in a bias test."""
    results = weat_results(model, args)
    if len(results) > 1:
        raise UsageError(
            f"{args.lists} holds the tests {', '.join(results)}; choose one with --test"
        )
    return plot.weat(*results.values())
