"""The command demo, which needs no download."""

import argparse
import time

from .._train.training import train
from .._utils.tables import Table, columns_of
from ._common import Commands, add_command, add_output
from ._output import Output
from ._prose import standard_library_prose

_WORDS = "socket thread directory integer exception unicode month windows button color password"
_NEIGHBORS = 6


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", run_demo)
    add_output(parser, "native", "keep the model, to query it", required=False)


def run_demo(args: argparse.Namespace) -> Output:
    """Train on the prose in Python's standard library, and print some neighbours."""
    sentences, started = standard_library_prose(), time.perf_counter()
    # A corpus this small needs many passes, and strong subsampling of its frequent words.
    model = train(sentences, dim=64, epochs=20, sample=1e-4, min_count=10, progress=args.progress)
    seconds, tokens = time.perf_counter() - started, sum(map(len, sentences))
    if args.output:
        model.save(args.output)
    neighbors = {
        word: model.most_similar(word, k=_NEIGHBORS) for word in _WORDS.split() if word in model
    }
    rows = [(word, ", ".join(found.words)) for word, found in neighbors.items()]
    text = (
        f"Trained {len(model):,} words on the docstrings and comments of Python's standard "
        f"library:\n{tokens:,} tokens, {model.options['epochs']} epochs, {seconds:.1f} s.\n\n"
        f"{Table(rows, '<<', header=('word', 'nearest neighbours')).text()}\n\n"
        "On your own text:\n"
        "  wordvec-rs train corpus.txt -o model.safetensors\n"
        "  wordvec-rs similar model.safetensors WORD"
    )
    listed = {word: [each._asdict() for each in found] for word, found in neighbors.items()}
    data = {"words": len(model), "tokens": tokens, "seconds": seconds, "neighbors": listed}
    pairs = ((word, *each) for word, found in neighbors.items() for each in found)
    return Output(data, text, columns=columns_of(("query", "word", "score"), pairs))
