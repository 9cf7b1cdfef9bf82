"""Distils a sentiment model's logits into `train_regressor`, beside ridge regression on TF-IDF."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import wordvec_rs as wv

SMOKE = ["race topics.jsonl --folds 2"]
TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def rate(args):
    """Writes each line of a file with the teacher's logit of a positive sentiment."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(args.teacher)
    model = AutoModelForSequenceClassification.from_pretrained(args.teacher).eval()
    texts = sorted(set(args.texts.read_text("utf-8").splitlines()), key=lambda t: (len(t), t))
    with args.rated.open("w", encoding="utf-8") as file, torch.inference_mode():
        for start in range(0, len(texts), 32):
            batch = texts[start : start + 32]
            tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            logits = model(**tokens).logits
            for text, value in zip(batch, (logits[:, 1] - logits[:, 0]).tolist(), strict=True):
                print(json.dumps({"text": text, "value": value}), file=file)


def ridge(texts, values, new, characters):
    """Its penalty is the best of a few on a fifth of the training texts."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_union

    parts = [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)]
    if characters:
        parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True))
    vectorizer = make_union(*parts)
    rows, cut = vectorizer.fit_transform(texts), len(texts) // 5
    penalty = max(
        (0.1, 0.3, 1, 3, 10),
        key=lambda a: Ridge(a).fit(rows[cut:], values[cut:]).score(rows[:cut], values[:cut]),
    )
    return Ridge(penalty).fit(rows, values).predict(vectorizer.transform(new))


def race(args):
    """Spearman's rho and R² of the predictions of a cross-validation."""
    from scipy.stats import spearmanr

    records = [json.loads(line) for line in args.rated.read_text("utf-8").splitlines()]
    np.random.default_rng(args.seed).shuffle(records)
    texts = np.array([record["text"] for record in records], object)
    values = np.array([record["value"] for record in records])
    racers = {
        "ours": lambda x, y, new: wv.train_regressor(x, y, workers=args.workers).predict(new),
        "ridge on words and bigrams": lambda *data: ridge(*data, characters=False),
        "ridge with character n-grams too": lambda *data: ridge(*data, characters=True),
    }
    for name, racer in racers.items():
        found, started = np.empty(len(values)), time.process_time()
        for fold in range(args.folds):
            is_new = np.arange(len(values)) % args.folds == fold
            found[is_new] = racer(texts[~is_new], values[~is_new], texts[is_new])
        seconds = (time.process_time() - started) / args.folds
        rho = spearmanr(found, values)[0]
        explained = 1 - np.mean((found - values) ** 2) / values.var()
        print(f"{name}: rho {rho:.3f}, R2 {explained:.3f}, {seconds:.2f} CPU s a fold")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    rating = commands.add_parser("rate", help="needs torch and transformers")
    rating.add_argument("texts", type=Path)
    rating.add_argument("rated", type=Path)
    rating.add_argument("--teacher", default=TEACHER)
    rating.set_defaults(run=rate)
    racing = commands.add_parser("race")
    racing.add_argument("rated", type=Path, help='JSON Lines with "text" and "value"')
    racing.add_argument("--folds", type=int, default=5)
    racing.add_argument("--seed", type=int, default=0)
    racing.add_argument("--workers", type=int, default=1)
    racing.set_defaults(run=race)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
