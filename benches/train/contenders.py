"""The trainers that race, each as a shell command that leaves its vectors in a file.

As a script, this trains with a Python library, and prints the seconds before it writes the vectors.
"""

import json
import sys
import time
from shlex import join, quote

COMMON = {"dim": 100, "min_count": 5}
WORD2VEC = COMMON | {"window": 5, "epochs": 5, "sample": 1e-3, "learning_rate": 0.025}
NOISE = WORD2VEC | {"negative": 5, "ns_exponent": 0.75}
RACES = {
    "skipgram": NOISE | {"method": "skipgram"},
    "cbow": NOISE | {"method": "cbow"},
    "hierarchical": WORD2VEC | {"method": "skipgram", "loss": "hierarchical"},
    "fasttext": NOISE | {"method": "fasttext", "sample": 1e-4, "learning_rate": 0.05},
    "cbow-subwords": NOISE
    | {"method": "cbow", "subwords": (3, 6), "sample": 1e-4, "learning_rate": 0.05},
    "glove": COMMON
    | {"method": "glove", "window": 10, "x_max": 10, "epochs": 15, "learning_rate": 0.05},
    "defaults": {},
    "text": {"preset": "text"},
}
"""The options of each race, by their names in `train`. Every peer is given the same."""

PEERS = {
    "release": list(RACES),
    "gensim": ["skipgram", "cbow", "hierarchical", "fasttext", "cbow-subwords"],
    "word2vec.c": ["skipgram", "cbow", "hierarchical"],
    "pWord2Vec": ["skipgram"],
    "pSGNScc": ["skipgram"],
    "fastText": ["fasttext"],
    "ft-mod": ["fasttext"],
    "GloVe": ["glove"],
}
OURS = "wordvec_rs"


def command(name, program, corpus, options, scored):
    """The command, and the name of the file that it writes in its working folder."""
    if name in (OURS, "release", "gensim"):
        line = [program or sys.executable, __file__, name, corpus, json.dumps(options)]
        return join(line + ["vectors"] * scored), "vectors"
    if name == "GloVe":
        return _glove(program, quote(corpus), options), "vectors.txt"
    if name in ("fastText", "ft-mod"):
        names = "dim ws epoch t lr neg minCount thread"
        flags = _flags(names, options) | {"input": corpus, "output": "vectors"}
        flags |= {"mode": "batched"} if name == "ft-mod" else {}
        return _line(f"{quote(program)} skipgram", flags), "vectors.vec"
    flags = _flags("size window iter sample alpha negative min-count threads", options)
    flags |= {"train": corpus, "output": "vectors", "binary": 1}
    if name == "word2vec.c":
        flags |= {"cbow": int(options["method"] == "cbow"), "hs": int("loss" in options)}
    else:
        flags |= {"batch-size": 2 * options["window"] + 1}
    return _line(quote(program), flags), "vectors"


def _flags(names, options):
    ours = (
        "dim",
        "window",
        "epochs",
        "sample",
        "learning_rate",
        "negative",
        "min_count",
        "workers",
    )
    return {name: options.get(own, 0) for name, own in zip(names.split(), ours, strict=True)}


def _line(program, flags):
    return " ".join([program, *(f"-{flag} {quote(str(value))}" for flag, value in flags.items())])


def _glove(folder, corpus, options):
    steps = [
        "{tools}/vocab_count -min-count {min_count} < {corpus} > words",
        "{tools}/cooccur -vocab-file words -window-size {window} < {corpus} > counts",
        "{tools}/shuffle < counts > shuffled",
        "{tools}/glove -vocab-file words -input-file shuffled -save-file vectors -vector-size {dim}"
        " -x-max {x_max} -iter {epochs} -eta {learning_rate} -threads {workers} -seed {seed}",
    ]
    return " && ".join(steps).format(tools=quote(folder), corpus=corpus, **options)


def _ours():
    import wordvec_rs as wv

    def train(corpus, options):
        model = wv.train(corpus, progress=False, **options)
        return lambda path: model.export(path, "word2vec-binary")

    return train


def _gensim():
    from gensim.models import FastText, Word2Vec

    def train(corpus, options):
        names = "vector_size window epochs sample alpha negative min_count workers"
        has_subwords = options["method"] == "fasttext" or "subwords" in options
        model = (FastText if has_subwords else Word2Vec)(
            corpus_file=corpus,
            sg=int(options["method"] != "cbow"),
            hs=int("loss" in options),
            seed=options["seed"],
            **_flags(names, options),
        )
        return lambda path: model.wv.save_word2vec_format(path, binary=True)

    return train


if __name__ == "__main__":
    train = {OURS: _ours, "release": _ours, "gensim": _gensim}[sys.argv[1]]()
    started = time.perf_counter()
    write = train(sys.argv[2], json.loads(sys.argv[3]))
    print(f"trained in {time.perf_counter() - started}", flush=True)
    for path in sys.argv[4:]:
        write(path)
