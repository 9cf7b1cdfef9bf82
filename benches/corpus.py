"""Time reading a corpus by each route, or read a very large one within a memory budget.

python benches/corpus.py routes wiki.txt [--gensim]
python benches/corpus.py budget wiki.txt [--train]     (Linux; writes 1.2 GB to the temp folder)
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import wordvec_rs as wv


def best_seconds(work, repeats):
    def once():
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def routes(args, folder):
    text = args.corpus.read_text(encoding="utf-8")
    lines = text.splitlines()
    lists = [line.split() for line in lines]
    ids = wv.Corpus(args.corpus).ids
    one_line, small = folder / "one-line.txt", folder / "small.txt"
    one_line.write_text(" ".join(lines), encoding="utf-8")
    small.write_text(" ".join(text[:100_000].split()[:1000]), encoding="utf-8")
    sources = {
        "file": args.corpus,
        "file of one line": one_line,
        "list of lines": lines,
        "list of token lists": lists,
        "2-D int64 array": ids[: len(ids) // 80 * 80].astype(np.int64).reshape(-1, 80),
        "file of 1,000 tokens": small,
    }
    seconds = {}
    for name, source in sources.items():
        seconds[name] = best_seconds(lambda s=source: wv.Corpus(s, workers=args.workers), 3)
        print(
            f"{name:22} {seconds[name]:8.4f} s   {seconds[name] / seconds['file']:.2f} of the file"
        )
    if args.gensim:
        from gensim.models import Word2Vec

        peer = best_seconds(lambda: Word2Vec().scan_vocab(corpus_file=str(args.corpus)), 1)
        print(f"gensim, counting alone {peer:8.4f} s   {peer / seconds['file']:.1f}x slower")


def budget(args, folder):
    """Copies of the corpus, with words that occur once added between them."""
    path, text, each = folder / "large.txt", args.corpus.read_bytes(), args.rare // args.copies
    with path.open("wb") as file:
        for copy in range(args.copies):
            file.write(text + b"\n")
            for start in range(copy * each, (copy + 1) * each, 100):
                numbers = range(start, min(start + 100, (copy + 1) * each))
                file.write(b" ".join(b"rare#%d" % number for number in numbers) + b"\n")
    # A new process, so that the limit covers the interpreter and nothing left over from the above.
    subprocess.run([sys.executable, *sys.argv, "--large", str(path)], check=True)


def data_megabytes():
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmData")) * 1024 / 1e6


def read_within_budget(args):
    import resource
    import threading

    resource.setrlimit(resource.RLIMIT_DATA, (args.memory, args.memory))
    samples = [data_megabytes()]

    def sample():
        while True:
            samples.append(data_megabytes())
            time.sleep(0.01)

    threading.Thread(target=sample, daemon=True).start()
    limits = {"min_count": 5 * args.copies, "memory": args.memory, "workers": args.workers}
    started = time.perf_counter()
    corpus = wv.Corpus(args.large, **limits)
    print(f"{corpus} in {time.perf_counter() - started:.1f} s")
    print(f"data: {samples[0]:.0f} MB before, {max(samples):.0f} at most, {samples[-1]:.0f} after")
    single = wv.Corpus(args.corpus, min_count=5, workers=args.workers)
    exact = corpus.most_common() == [(w, args.copies * n) for w, n in single.most_common()]
    print(f"counts are {'exact' if exact else 'WRONG'}")
    if args.train:
        print(wv.train(corpus, epochs=1, **limits), f"with {max(samples):.0f} MB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["routes", "budget"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gensim", action="store_true", help="time gensim's counting too")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--rare", type=int, default=20_000_000, help="words that occur once")
    parser.add_argument("--memory", type=int, default=10**9, help="the budget and limit, in bytes")
    parser.add_argument("--train", action="store_true", help="train an epoch after reading")
    parser.add_argument("--large", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.large:
        return read_within_budget(args)
    with tempfile.TemporaryDirectory() as folder:
        {"routes": routes, "budget": budget}[args.task](args, Path(folder))


if __name__ == "__main__":
    main()
