"""The command that scores and filters shards."""

import argparse
from typing import Any

from .._annotate.annotation import annotate
from .._utils.tables import Table
from ._common import Commands, add_command
from ._files import Writes
from ._flags import add_flags, given
from ._output import Output, UsageError
from ._training import connect


def register(commands: Commands) -> None:
    parser = add_command(commands, "annotate", run_annotate)
    parser.add_argument("shards", nargs="+", help="files of records, or folders of them")
    how: dict[str, Any] = {"action": Writes, "format": "shards", "required": True}
    parser.add_argument("-o", "--output", metavar="FOLDER", help="where the shards go", **how)
    parser.add_argument(
        "--model",
        action="append",
        required=True,
        metavar="NAME[:LABEL]=FILE",
        help="a new column and its classifier or regressor; with a label, the column is that "
        "label's probability. Repeat it for more models",
    )
    keep = "such as 'language = en,de', 'quality >= 0.5' or 'quality top 10%'; repeat it for more"
    add_flags(
        parser,
        annotate,
        *("field", "format", "encoding", "errors", "workers", "progress"),
        keep={"action": "append", "metavar": "CONDITION", "help": keep},
        overwrite="replace files that this job did not write",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run_annotate(args: argparse.Namespace) -> Output:
    """Add the scores of some models to shards of records, and keep the rows that pass."""
    models: dict[str, Any] = {}
    for text in args.model:
        column, _, path = text.partition("=")
        name, _, label = column.partition(":")
        if not name or not path or name in models:
            raise UsageError(f"--model {text} needs a name of its own and a file, as in lang=a.ftz")
        models[name] = (path, label) if label else path
    with connect(args.scheduler) as client:
        options = given(args, annotate)
        result = annotate(args.shards, args.output, models, cluster=client, **options)
    resumed = sum(shard.resumed for shard in result)
    totals = {"shards": len(result), "resumed": resumed}
    totals |= {"records": result.records, "kept": result.kept}
    rows = [("wrote", args.output), *((name, f"{count:,}") for name, count in totals.items())]
    data = {"output": args.output, **totals, "by_shard": [each._asdict() for each in result]}
    return Output.of(result, data, [Table(rows, "<<")])
