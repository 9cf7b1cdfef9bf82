"""Train static embeddings and read their geometry."""

from typing import TYPE_CHECKING

from . import _pickles
from ._alignment import Alignment, align
from ._classifier.model import Classifier
from ._classifier.results import ClassifierEvaluation, Prediction
from ._classifier.training import train_classifier
from ._cooccurrence.counting import cooccurrences
from ._cooccurrence.matrix import Cooccurrences
from ._core import __version__
from ._documents.model import DocumentVectors
from ._documents.training import train_documents
from ._embeddings import Embeddings, load
from ._evaluate.evaluation import Evaluation, evaluate
from ._evaluate.next_items import hit_rate
from ._evaluate.updates import UpdateCheck, check_update
from ._items.evaluation import SessionScores, evaluate_sessions
from ._items.sessions import sessions
from ._items.walks import Walks, walks
from ._model.report import Report
from ._query.axis import Axis, AxisScores
from ._query.in_context import InContext, Usage
from ._query.neighbors import Nearest, Neighbor
from ._statistics.bootstrap import bootstrap
from ._statistics.bootstrap_result import Bootstrap
from ._statistics.compare import compare
from ._statistics.comparison import Comparison, WordComparison
from ._train.epochs import Epoch
from ._train.training import train
from .bias import SingleCategoryWeat, Weat, association, single_category_weat, weat
from .corpus import Corpus, Phrases

__all__ = [
    "Alignment",
    "Axis",
    "AxisScores",
    "Bootstrap",
    "Classifier",
    "ClassifierEvaluation",
    "Comparison",
    "Cooccurrences",
    "Corpus",
    "DocumentVectors",
    "Embeddings",
    "Epoch",
    "Evaluation",
    "InContext",
    "Nearest",
    "Neighbor",
    "Phrases",
    "Prediction",
    "Report",
    "SessionScores",
    "SingleCategoryWeat",
    "UpdateCheck",
    "Usage",
    "Walks",
    "Weat",
    "WordComparison",
    "__version__",
    "align",
    "association",
    "bootstrap",
    "check_update",
    "compare",
    "cooccurrences",
    "evaluate",
    "evaluate_sessions",
    "hit_rate",
    "load",
    "sessions",
    "single_category_weat",
    "train",
    "train_classifier",
    "train_documents",
    "walks",
    "weat",
]

_pickles.register(__name__, __all__)

if TYPE_CHECKING:
    from .sklearn import EmbeddingVectorizer as EmbeddingVectorizer
else:

    def __getattr__(name: str) -> type:
        """scikit-learn is optional, and slow to import."""
        if name != "EmbeddingVectorizer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .sklearn import EmbeddingVectorizer

        return EmbeddingVectorizer
