"""Time the preset for items, and score it, on more and more copies of a log.

python -m benches.items.scaling clicks.csv --by session_id --item item_id --time timeframe \
    [--copies 1 10 100]

Each copy has items of its own, so the events and the items grow alike. The first copy is scored,
against the items of all.
"""

import argparse
import resource
import time

import numpy as np
import wordvec_rs as wv

SMOKE = ["corpus.txt --copies 1 2 --dim 4"]


def copies_of(log, copies):
    items, shifts = len(log.vocabulary), np.arange(copies)[:, None]
    ids, ends = log.ids + items * shifts, log.sentence_ends.astype(int) + log.tokens * shifts
    return wv.Corpus.from_ids(range(items * copies), ids.ravel(), ends.ravel())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    for name in ("--by", "--item", "--time"):
        parser.add_argument(name)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--dim", type=int)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    columns = {"by": args.by, "item": args.item, "time": args.time}
    log = wv.sessions(args.log, **columns) if args.by else wv.Corpus(args.log, progress=False)
    cases = [session for session in copies_of(log, 1) if len(session) > 1]
    for copies in args.copies:
        train, before = wv.hold_out(copies_of(log, copies)), time.process_time()
        model = wv.train(train, dim=args.dim, workers=args.workers, progress=False)
        seconds = time.process_time() - before
        found = model.recommend([session[:-1] for session in cases]).words
        hit_rate = np.mean([case[-1] in top for case, top in zip(cases, found, strict=True)])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{train.tokens:11,} events {len(model):9,} items {model.options['epochs']:3} epochs "
            f"{seconds:7.2f} CPU s {peak:5.2f} GiB   hit rate {hit_rate:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
