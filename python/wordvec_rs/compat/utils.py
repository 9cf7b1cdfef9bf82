"""The parts of `gensim.utils` that training scripts use."""

import re
import unicodedata

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
"""What a `trim_rule(word, count, min_count)` returns."""

_LETTERS = re.compile(r"[^\W\d]+")


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """The lower-case runs of letters in a text. `deacc` removes accents."""
    text = (doc.decode(errors="ignore") if isinstance(doc, bytes) else doc).lower()
    if deacc:
        bare = (c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")
        text = unicodedata.normalize("NFC", "".join(bare))
    words = _LETTERS.findall(text)
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]
