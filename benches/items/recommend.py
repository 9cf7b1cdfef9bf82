"""Score recommendations on a log, beside the baselines.

python -m benches.items.recommend shop.sessions                      (a session on each line)
python -m benches.items.recommend clicks.csv --by session_id --item item_id --time timeframe
python -m benches.items.recommend plays.tsv --by userID --item artistID --weight weight \
    --task history --min-count 5

With --tuning, what would be scored is dropped, and as much again is held out of the rest, so that
settings can be chosen without seeing it. --nights N trains on half the sessions, and updates with
the other half in N parts.
"""

import argparse
import json
import time

import numpy as np
import wordvec_rs as wv

SMOKE = [
    'corpus.txt --tuning --nights 1 --options \'{"dim": 8, "epochs": 1}\' --baselines item_knn',
    "corpus.txt --task history --min-count 5 "
    '--options \'{"dim": 8, "epochs": 1}\' --baselines popularity',
]

POPULAR, OBSCURE = 100, 10


def read(args):
    columns = {name: getattr(args, name) for name in ("by", "item", "time", "weight")}
    log = wv.sessions(args.log, **columns) if args.by else wv.Corpus(args.log, progress=False)
    kept = log.ids < log.kept(args.min_count)
    return wv.Corpus.from_ids(
        log.vocabulary,
        log.ids[kept],
        np.append(0, kept.cumsum())[log.sentence_ends],
        weights=None if log.weights is None else log.weights[kept],
        ordered=log.stream.ordered,
    )


def trained(train, args):
    options = {"workers": args.workers, "progress": False} | args.options
    cuts = np.linspace(train.documents // 2, train.documents, args.nights + 1).astype(int)
    model = wv.train(train.select(slice(cuts[0])) if args.nights else train, **options)
    for night in range(args.nights):
        model = wv.train(train.select(slice(*cuts[night : night + 2])), init=model, **options)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    for name in ("--by", "--item", "--time", "--weight", "--exclude"):
        parser.add_argument(name)
    for name, default in {"--min-count": 1, "--nights": 0, "--workers": 1, "--seed": 0}.items():
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--task", choices=("next", "history"), default="next")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--baselines", nargs="+")
    parser.add_argument("--options", type=json.loads, default={})
    args = parser.parse_args()
    whole = read(args)
    if args.tuning:
        whole = wv.hold_out(whole, task=args.task, seed=args.seed)
    train = wv.hold_out(whole, task=args.task, seed=args.seed + args.tuning)

    before = time.process_time()
    model = trained(train, args)
    print(f"{train}: trained in {time.process_time() - before:.1f} CPU s")
    task = {"train": train, "task": args.task, "exclude": args.exclude}
    print(wv.evaluate_sessions(model, whole, baselines=args.baselines, **task))
    smaller = {"quantize()": model.quantize(), "a third": model.quantize(model.dim // 3 + 1)}
    for name, each in smaller.items():
        scores = wv.evaluate_sessions(each, whole, baselines=["popularity"], **task)
        print(f"{name}: hit rate {scores.hit_rate:.4f}")
    counts = model.counts[model.nearest(model.words[:POPULAR]).rows]
    share = np.mean(counts <= OBSCURE)
    print(f"neighbours of the {POPULAR} most popular with at most {OBSCURE} events: {share:.1%}")


if __name__ == "__main__":
    main()
