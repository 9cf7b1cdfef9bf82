"""Race gensim on analogy and word-pair files, with the same vectors on both sides.

python benches/evaluation.py VECTORS TEST_FILE... [--among N]
"""

import argparse
import time

import wordvec_rs as wv


def timed(function, *args, **options):
    started = time.perf_counter()
    return function(*args, **options), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", help="any file that wordvec_rs.load opens")
    parser.add_argument("files", nargs="+", help="in gensim's layouts: spaces for analogies, tabs")
    parser.add_argument("--among", type=int, default=300_000)
    args = parser.parse_args()

    model, evaluate = wv.load(args.vectors, mmap=False), wv.evaluate
    peer = model.to_gensim()
    print(f"{len(model):,} words, dim {model.dim}")
    print(f"{'':24}{'score':>9}{'gensim':>9}{'seconds':>9}{'gensim':>9}{'ratio':>8}")
    for path in args.files:
        ours, seconds = timed(evaluate, model, path, among=args.among)
        if ours.kind == "analogy":
            found, theirs = timed(peer.evaluate_word_analogies, path, restrict_vocab=args.among)
            score = found[0]
        else:
            found, theirs = timed(peer.evaluate_word_pairs, path, restrict_vocab=args.among)
            score = found[1].statistic
        print(
            f"{ours.name:24}{ours.score:9.5f}{score:9.5f}"
            f"{seconds:9.2f}{theirs:9.2f}{theirs / seconds:7.1f}x"
        )


if __name__ == "__main__":
    main()
