"""Plot quality against seconds, from the runs that `race.py --record` has written.

python -m benches.train.tradeoff runs.jsonl docs/tradeoff.png

A run with a "note", or with fewer epochs than its race has, is drawn hollow and says so.
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from benches.train.contenders import OURS, RACES

SMOKE = [
    "benches.train.race corpus.txt cbow --peer none --record runs.jsonl",
    "runs.jsonl picture.png",
]

NAMES = {
    "defaults": "default",
    "text": 'preset="text"',
    "skipgram": "skip-gram",
    "cbow": "CBOW",
    "fasttext": "fastText",
    "glove": "GloVe",
}
FIGURES = {"analogy": "analogy accuracy, %", "similarity": "mean similarity, Spearman's rho"}


def described(run):
    name, epochs = NAMES.get(run["race"], run["race"]), run["options"].get("epochs")
    note = run.get("note", "")
    if not note and epochs != RACES[run["race"]].get("epochs"):
        note = f"{epochs} epoch{'s' * (epochs != 1)}"
    return run | {"label": name if run["trainer"] == OURS else run["trainer"], "note": note}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    lines = args.runs.read_text("utf-8").splitlines()
    runs = pd.DataFrame(described(json.loads(line)) for line in lines)
    kinds = ["trainer", "race", "label", "note"]
    means = runs.groupby(kinds)[["seconds", *FIGURES]].mean().reset_index()

    figure, axes = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
    for ax, (name, title) in zip(axes, FIGURES.items(), strict=True):
        for run in means.itertuples():
            place = run.seconds, getattr(run, name)
            colour = "C3" if run.trainer == OURS else "C0"
            ax.plot(*place, "o", color=colour, ms=9, fillstyle="none" if run.note else "full")
            label = f"{run.label}\n({run.note})" if run.note else run.label
            ax.annotate(label, place, (0, 8), textcoords="offset points", ha="center", size=9)
        ax.set(xscale="log", xlabel="seconds from text file to vectors", ylabel=title)
        ax.set_xticks(ticks := [5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000], ticks)
        ax.set_xticks([], minor=True)
        ax.set_xlim(means.seconds.min() / 2.1, means.seconds.max() * 2.1)  # room for the labels
        ax.margins(y=0.1)
        ax.grid(alpha=0.3)
    figure.suptitle(f"{OURS} in red, other trainers in blue")
    figure.savefig(args.picture, dpi=100)


if __name__ == "__main__":
    main()
