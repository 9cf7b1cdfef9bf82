"""Train static embeddings and read their geometry."""

import sys
from typing import TYPE_CHECKING

from . import _pickles
from ._alignment import Alignment, align
from ._cooccurrence.counting import cooccurrences
from ._cooccurrence.matrix import Cooccurrences
from ._core import __version__
from ._embeddings import Embeddings, load
from ._evaluate.evaluation import Evaluation, evaluate
from ._evaluate.next_items import hit_rate
from ._evaluate.updates import UpdateCheck, check_update
from ._model.report import Report
from ._query.axis import Axis, AxisScores
from ._query.in_context import InContext, Usage
from ._query.neighbors import Nearest, Neighbor, Recommendations
from .bias import SingleCategoryWeat, Weat, association, single_category_weat, weat
from .corpus import Corpus, Phrases

__all__ = [
    "Alignment",
    "Annotation",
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
    "Recommendations",
    "Regressor",
    "RegressorEvaluation",
    "Report",
    "SearchScores",
    "SessionScores",
    "Sessions",
    "SingleCategoryWeat",
    "UpdateCheck",
    "Usage",
    "Walks",
    "Weat",
    "WordComparison",
    "__version__",
    "align",
    "annotate",
    "association",
    "bootstrap",
    "check_update",
    "compare",
    "cooccurrences",
    "evaluate",
    "evaluate_search",
    "evaluate_sessions",
    "hit_rate",
    "hold_out",
    "load",
    "sessions",
    "single_category_weat",
    "train",
    "train_classifier",
    "train_documents",
    "train_pairs",
    "train_regressor",
    "walks",
    "weat",
]

_pickles.register(sys.modules[__name__])

if TYPE_CHECKING:
    from ._annotate.annotation import Annotation, annotate
    from ._classifier.model import Classifier
    from ._classifier.regressor import Regressor, RegressorEvaluation
    from ._classifier.results import ClassifierEvaluation, Prediction
    from ._classifier.training import train_classifier, train_regressor
    from ._documents.evaluation import SearchScores, evaluate_search
    from ._documents.model import DocumentVectors
    from ._documents.pairs import train_pairs
    from ._documents.training import train_documents
    from ._items.evaluation import SessionScores, evaluate_sessions
    from ._items.sessions import Sessions, sessions
    from ._items.tasks import hold_out
    from ._items.walks import Walks, walks
    from ._statistics.bootstrap import bootstrap
    from ._statistics.bootstrap_result import Bootstrap
    from ._statistics.compare import compare
    from ._statistics.comparison import Comparison, WordComparison
    from ._train.epochs import Epoch
    from ._train.training import train
    from .sklearn import EmbeddingVectorizer as EmbeddingVectorizer
else:
    # These load on first use, so that a program pays only for what it trains.
    _LATER = {
        "._annotate.annotation": ("Annotation", "annotate"),
        "._classifier.model": ("Classifier",),
        "._classifier.regressor": ("Regressor", "RegressorEvaluation"),
        "._classifier.results": ("ClassifierEvaluation", "Prediction"),
        "._classifier.training": ("train_classifier", "train_regressor"),
        "._documents.evaluation": ("SearchScores", "evaluate_search"),
        "._documents.model": ("DocumentVectors",),
        "._documents.pairs": ("train_pairs",),
        "._documents.training": ("train_documents",),
        "._items.evaluation": ("SessionScores", "evaluate_sessions"),
        "._items.sessions": ("Sessions", "sessions"),
        "._items.tasks": ("hold_out",),
        "._items.walks": ("Walks", "walks"),
        "._statistics.bootstrap": ("bootstrap",),
        "._statistics.bootstrap_result": ("Bootstrap",),
        "._statistics.compare": ("compare",),
        "._statistics.comparison": ("Comparison", "WordComparison"),
        "._train.epochs": ("Epoch",),
        "._train.training": ("train",),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "EmbeddingVectorizer":  # scikit-learn is optional, and slow to import
            return import_module(".sklearn", __name__).EmbeddingVectorizer
        if not (homes := [module for module, names in _LATER.items() if name in names]):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import_module(homes[0], __name__)
        # With it come the classes of its results.
        for module, names in _LATER.items():
            if __name__ + module in sys.modules:
                found = {each: getattr(import_module(module, __name__), each) for each in names}
                globals().update(found)
                _pickles.publish(found.values(), __name__)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
