"""A folder for TensorBoard's embedding projector."""

import json
import re
from pathlib import Path

from .. import _core
from .._io.atomic import together
from .._model.arrays import ModelArrays
from .key_files import KeyList
from .keys import Decoding
from .streams import loadable_blocks, open_source, write_blocks

VECTORS, LABELS, CONFIG = "vectors.tsv", "metadata.tsv", "projector_config.pbtxt"
_RESPELLED = re.compile(r'^# row (\d+) is (".*")\s*$', re.MULTILINE)
_CONFIG = b"""embeddings {
  tensor_name: "vectors"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


def write(folder: Path, arrays: ModelArrays) -> None:
    vectors = arrays.vectors
    if vectors.shape[1] < 2:
        raise ValueError("the projector needs vectors of at least 2 dimensions")
    folder.mkdir(parents=True, exist_ok=True)
    lines = (_core.print_rows(None, block, ord("\t")) for _, block in loadable_blocks(vectors))
    words = list(map(str, arrays.vocabulary))
    # The labels have no way back to such keys, so the configuration keeps them as comments.
    respelled = (
        f"# row {n} is {json.dumps(key)}\n" for n, key in enumerate(words) if _label(key) != key
    )
    with together():
        write_blocks(folder / VECTORS, lines)
        write_blocks(folder / LABELS, ["".join(f"{_label(key)}\n" for key in words).encode()])
        write_blocks(folder / CONFIG, [_CONFIG, "".join(respelled).encode()])


def _label(key: str) -> str:
    """The format has no quoting, and a blank line would shift every later label."""
    is_blank = not key.replace("\ufeff", "").strip()
    return ascii(key) if is_blank or key.startswith("\ufeff") else key.translate(_ESCAPES)


def read_labels(folder: Path, decoding: Decoding) -> KeyList:
    with open_source(folder / LABELS, decoding) as source:
        labels = [line.rstrip("\r\n") for line in source.lines() if line.strip()]
    rows = [label.split("\t") for label in labels]
    config = (folder / CONFIG).read_text("utf-8") if (folder / CONFIG).exists() else ""
    for row, text in _RESPELLED.findall(config):
        if rows[int(row) : int(row) + 1] == [[_label(key := json.loads(text))]]:
            rows[int(row)] = [key]
    return KeyList(rows, source.name, source.decoding)
