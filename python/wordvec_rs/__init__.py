"""Train static embeddings and read their geometry."""

from ._core import __version__
from .alignment import Alignment, align
from .bias import Weat, association, weat
from .corpus import Corpus, Phrases
from .counting import cooccurrences
from .counts import Cooccurrences
from .embeddings import Embeddings, load
from .epochs import Epoch
from .evaluation import Evaluation, evaluate, hit_rate
from .neighbors import Neighbor
from .report import Report
from .training import train

__all__ = [
    "Alignment",
    "Cooccurrences",
    "Corpus",
    "Embeddings",
    "Epoch",
    "Evaluation",
    "Neighbor",
    "Phrases",
    "Report",
    "Weat",
    "__version__",
    "align",
    "association",
    "cooccurrences",
    "evaluate",
    "hit_rate",
    "load",
    "train",
    "weat",
]
