"""Write a corpus with a very large vocabulary: every word once, and the rest by Zipf's law.

python -m benches.corpus.zipf zipf.txt [--words 900000] [--tokens 9000000]
"""

import argparse

import numpy as np

SMOKE = ["zipf.txt --words 100 --tokens 1000"]

LINE = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("--words", type=int, default=900_000)
    parser.add_argument("--tokens", type=int, default=9_000_000)
    args = parser.parse_args()
    random, weights = np.random.default_rng(0), 1 / np.arange(1, args.words + 1)
    counts = 1 + random.multinomial(args.tokens - args.words, weights / weights.sum())
    tokens = random.permutation(np.repeat(np.arange(args.words), counts))
    np.savetxt(args.output, tokens.reshape(-1, LINE), "w%d")


if __name__ == "__main__":
    main()
