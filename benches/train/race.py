"""Race other trainers from a text file to vectors, one after another, under the same options.

python -m benches.train.race wiki.txt skipgram cbow --peer gensim --peer word2vec.c=PATH --seeds 3
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median

import psutil
import wordvec_rs as wv

from benches.quality import PAIRS, SETS, quality
from benches.train.contenders import OURS, PEERS, RACES, command

SMOKE = ["corpus.txt cbow --options '{\"epochs\": 1}'"]

TRAINED = b"trained in "


def unmapped_bytes(process):
    """Resident memory of a process and its children, less what files back."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            memory = each.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def run(line, folder):
    """Wall seconds and peak megabytes. For a Python library, both end when it has the vectors."""
    log, peak, started = Path(folder) / "log", 0, time.perf_counter()
    with log.open("wb") as output:
        process = psutil.Popen(line, shell=True, cwd=folder, stdout=output, stderr=output)
    while process.poll() is None:
        memory = unmapped_bytes(process)
        with log.open("rb") as output:
            peak = peak if TRAINED in output.read(4096) else max(peak, memory)
        time.sleep(0.1)
    seconds, printed = time.perf_counter() - started, log.read_bytes()
    if process.returncode:
        raise subprocess.SubprocessError(f"{line}\n{printed[-2000:].decode(errors='replace')}")
    if TRAINED in printed:
        seconds = float(printed.split(TRAINED)[1].split()[0])
    return {"seconds": seconds, "megabytes": peak / 1e6}


def measure(kind, name, program, options, args):
    with tempfile.TemporaryDirectory() as folder:
        scored = args.language != "none"
        line, vectors = command(name, program, str(args.corpus.resolve()), options, scored)
        figures = run(line, folder)
        if scored:
            model = wv.load(Path(folder) / vectors, mmap=False)
            figures |= quality(model, args.language, sets=args.sets)
    if args.record:
        with args.record.open("a") as record:
            facts = {"race": kind, "trainer": name, "corpus": args.corpus.name, "options": options}
            print(json.dumps(facts | figures), file=record)
    return figures


def race(kind, peers, args):
    options = RACES[kind] | args.options | {"workers": args.workers}
    print(f"\n{kind}: {options}")
    print(f"{'':12}{'seconds':>10}{'MB':>10}{'analogy':>10}{'similarity':>11}{'ratio':>8}")
    programs = {OURS: "", **peers}
    runs = {name: [] for name in programs}
    for seed in range(1, 1 + args.seeds):
        for name, program in programs.items():
            if name in (OURS, "release") or seed <= (args.peer_seeds or args.seeds):
                runs[name].append(measure(kind, name, program, options | {"seed": seed}, args))
    for name, own in runs.items():
        megabytes, analogy, similarity = (
            fmean(each.get(figure) or float("nan") for each in own)
            for figure in ("megabytes", "analogy", "similarity")
        )
        seconds = median(each["seconds"] for each in own)
        # A machine's speed drifts, so each run is compared with ours of the same turn.
        turns = zip(own, runs[OURS], strict=False)
        ratio = median(theirs["seconds"] / ours["seconds"] for theirs, ours in turns)
        figures = f"{seconds:10.3f}{megabytes:10.0f}{analogy:10.1f}{similarity:11.3f}"
        print(f"{name:12}{figures}{ratio:7.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("races", nargs="+", choices=RACES)
    parser.add_argument(
        "--peer",
        action="append",
        metavar="NAME[=PATH]",
        help=f"any of {', '.join(PEERS)}, with its program (for GloVe, their folder; for release, "
        "a Python that has an earlier wordvec_rs); or none. The default is gensim",
    )
    parser.add_argument("--options", type=json.loads, default={}, help='such as {"dim": 300}')
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=1, help="how many turns each takes")
    parser.add_argument("--peer-seeds", type=int, help="fewer turns, for other projects")
    parser.add_argument("--language", choices=[*PAIRS, "none"], default="english")
    parser.add_argument("--sets", type=Path, default=SETS, help="the folder of the test sets")
    parser.add_argument("--record", type=Path, help="add each run to this file, as a line of JSON")
    args = parser.parse_args()
    peers = dict(peer.partition("=")[::2] for peer in args.peer or ["gensim"] if peer != "none")
    for kind in args.races:
        race(kind, {name: path for name, path in peers.items() if kind in PEERS[name]}, args)


if __name__ == "__main__":
    main()
