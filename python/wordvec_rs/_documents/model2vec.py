"""The folders of model2vec and of sentence-transformers' static models, in and out."""

from __future__ import annotations

import errno
import json
from pathlib import Path
from typing import Any

import numpy as np

from .._formats.native import kind_at
from .._io.atomic import replacing, together
from .._io.tensorfile import Tensors, read_foreign, write_tensors
from .._io.text_files import parse_json, read_text
from .._model.arrays import ModelArrays
from .._options import resolve
from .._utils.arrays import Floats
from .._vocabulary import Vocabulary
from ..corpus import Reading
from .encoder import Encoder, Pooling
from .storage import Stored
from .terms import Terms
from .tokenizer import ATTACHMENT, describe, parse

_KIND = "model2vec"
_TENSORS, _CONFIG, _MODULES = "model.safetensors", "config.json", "modules.json"
FILES = _TENSORS, _CONFIG, _MODULES, ATTACHMENT
_UNKNOWN = "[UNK]"
_TEMPERING = 0.4
"""The format counts a repeated word in full, so a word that documents repeat is made shorter. It
is so in the query too, which leaves about half of the correction for each."""


def read(folder: Path) -> Stored:
    """Each library's folder gives the vectors that this library gives."""
    modules = _json(folder / _MODULES, [])
    kinds = [str(module.get("type")).rpartition(".")[2] for module in modules]
    if others := set(kinds) - {"StaticEmbedding", "Normalize"}:
        raise ValueError(
            f"{folder} is not a static model, since it has the module {min(others)}; "
            "model2vec can distil one from it"
        )
    inner = folder if (folder / _TENSORS).exists() else folder / "0_StaticEmbedding"
    if not (inner / _TENSORS).exists():
        raise FileNotFoundError(errno.ENOENT, f"this folder has no {_TENSORS}", str(folder))
    tensors, description = read_foreign(inner / _TENSORS), (inner / ATTACHMENT).read_bytes()
    if "embeddings" in tensors:
        config = _json(folder / _CONFIG, {})
        own = {"max_length": config.get("max_length", 512), "skip_unknown": True}
        own["normalize"] = config.get("normalize") or False
    elif "embedding.weight" in tensors:
        config = _json(folder / "config_sentence_transformers.json", {})
        if (config.get("prompts") or {}).get(config.get("default_prompt_name")):
            raise ValueError(f"{folder} puts a prompt before every text, which is not supported")
        own = {"normalize": "Normalize" in kinds}
    else:
        raise ValueError(f"{folder} is not a static model: it has no table of embeddings")

    tokens = {row: token for token, row in parse(description).get_vocab().items()}
    keys = [tokens.get(row, f"[no token {row}]") for row in range(max(tokens, default=0) + 1)]
    vectors = _table(tensors, len(keys), folder)
    dim = vectors.shape[1]
    pooling = resolve(Pooling, {}, own, {"sublinear_tf": False, "trained_dim": dim})
    words = ModelArrays(
        Vocabulary.from_keys(keys),
        vectors,
        options={"dim": dim, "pooling": pooling.stored()},
        attachments={ATTACHMENT: np.frombuffer(description, np.uint8)},
    )
    options = {"method": "pretrained", "dim": dim} | Reading("words", True).stored
    documents = ModelArrays(Vocabulary.from_keys([]), vectors[:0], options=options)
    return Stored(documents, words, None, None)


def _json(path: Path, default: Any) -> Any:
    value = parse_json(read_text(path, "utf-8"), str(path)) if path.exists() else default
    entries = value if isinstance(value, list) else []
    if type(value) is not type(default) or not all(isinstance(each, dict) for each in entries):
        raise ValueError(f"{path} is not what its name says")
    return value


def _table(tensors: Tensors, tokens: int, folder: Path) -> Floats:
    """A token's row is `embeddings[mapping[id]] * weights[id]`."""
    table = tensors["embeddings" if "embeddings" in tensors else "embedding.weight"]
    ids = np.arange(tokens)
    try:
        rows = tensors["mapping"][ids] if "mapping" in tensors else ids
        vectors: Floats = table[rows, :].astype(np.float32, copy=False)
        if "weights" in tensors:
            vectors *= tensors["weights"][ids, None]
    except (IndexError, ValueError):
        raise ValueError(f"{folder} lacks a row for some of its {tokens:,} tokens") from None
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError(f"the embeddings in {folder} are not a matrix of finite numbers")
    return vectors


def write(folder: Path, encoder: Encoder, terms: Terms | None) -> None:
    if attached := encoder.words.attachments:
        description, vectors = attached[ATTACHMENT].tobytes(), encoder.words.vectors
    else:
        description, vectors = _of_words(encoder, terms)
    pooling, package = encoder.pooling, "sentence_transformers.models"
    config = {"model_type": "model2vec", "hidden_dim": encoder.dim}
    config |= {"normalize": pooling.normalize, "max_length": pooling.max_length}
    modules = [{"idx": 0, "name": "0", "path": ".", "type": f"{package}.StaticEmbedding"}]
    if pooling.normalize:
        modules += [{"idx": 1, "name": "1", "path": "1_Normalize", "type": f"{package}.Normalize"}]
    files = {name: json.dumps(v).encode() for name, v in ((_CONFIG, config), (_MODULES, modules))}
    files[ATTACHMENT] = description

    taken = [path for name in FILES if (path := folder / name).exists()]
    if taken and kind_at(folder / _TENSORS) != _KIND:
        reason = "this is not part of an earlier export; name a new folder"
        raise FileExistsError(errno.EEXIST, reason, str(taken[0]))
    folder.mkdir(parents=True, exist_ok=True)
    with together():
        write_tensors(folder / _TENSORS, _KIND, 1, {"embeddings": vectors}, {})
        for name, content in files.items():
            with replacing(folder / name) as file:
                file.write(content)


def _of_words(encoder: Encoder, terms: Terms | None) -> tuple[bytes, Floats]:
    """The format has no n-grams, so the documents' unknown words get rows of their own."""
    words, vectors = encoder.words.vocabulary.with_counts(None), encoder.words.vectors
    reading = Reading.of(encoder.words.options)
    if not words.is_text or callable(reading.tokenize) or encoder.words.phrases:
        raise ValueError(
            "a tokenizer.json cannot hold integer keys, phrases or a function for tokenize=; "
            "train on plain text to export"
        )
    if terms and encoder.words.subwords:
        others = terms.vocabulary.take(np.flatnonzero(words.find_all(terms.vocabulary) < 0))
        words = words.extended(others)
        vectors = np.concatenate([vectors, encoder.compose(others, 1)])
    if terms and encoder.pooling.sublinear_tf:
        known, vectors = words.find_all(terms.vocabulary), vectors.copy()
        vectors[known[known >= 0]] *= terms.sublinear_shares()[known >= 0, None] ** _TEMPERING
    # Bytes that are not UTF-8 cannot be in a string that the other libraries are given.
    rows = {w: row for row, w in enumerate(words) if w.encode(errors="ignore").decode() == w}
    silent = [word for word in (_UNKNOWN, *sorted(reading.dropped)) if word not in rows]
    table = np.zeros((len(rows) + len(silent), encoder.dim), np.float32)
    table[: len(rows)] = vectors[list(rows.values())]
    return describe([*rows, *silent], _UNKNOWN, reading), table
