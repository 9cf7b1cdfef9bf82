"""scikit-learn estimators, for pipelines and cross-validation."""

import inspect
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import train, train_classifier, train_regressor
from ._embeddings import Embeddings, load
from ._utils.extras import extra
from ._utils.validation import check_flag

with extra("sklearn", "wordvec_rs.sklearn"):
    from joblib import effective_n_jobs  # type: ignore[import-untyped]
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        RegressorMixin,
        TransformerMixin,
    )
    from sklearn.utils import check_random_state
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d

__all__ = ["EmbeddingVectorizer", "TextClassifier", "TextRegressor"]

_TRAINING = {
    name: parameter.replace(default=None)
    for name, parameter in inspect.signature(train).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
}


class EmbeddingVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts or token lists as the means of their tokens' vectors, for pipelines and grid search.

    `fit` trains a model with `options`, which are those of `train`, and keeps it as `model_`. Given
    a `model`, or the path of one, it uses that instead. `normalize` scales each token's vector to
    length 1 first. A text without a known token becomes zeros.
    """

    def __init__(
        self,
        model: Embeddings | str | os.PathLike[str] | None = None,
        *,
        normalize: bool = False,
        **options: Any,
    ) -> None:
        self.model, self.normalize = model, normalize
        for name in options.keys() - _TRAINING.keys():
            raise ValueError(
                f"invalid parameter {name!r}: EmbeddingVectorizer takes model, normalize and the "
                f"options of train ({', '.join(_TRAINING)})"
            )
        for name, value in options.items():
            setattr(self, name, value)

    def fit(self, X: Any, y: object = None) -> "EmbeddingVectorizer":
        check_flag("normalize", self.normalize)
        options = {name: value for name in _TRAINING if (value := getattr(self, name)) is not None}
        if self.model is None:
            self.model_ = train(_texts(X), **options)
        elif unused := options.keys() - ({"tokenize"} if callable(self.tokenize) else set()):
            raise ValueError(f"{min(unused)} applies only to training; to train on, pass init=")
        else:
            self.model_ = self.model if isinstance(self.model, Embeddings) else load(self.model)
        return self

    def transform(self, X: Any) -> Any:
        """A float32 row for each text."""
        check_is_fitted(self)
        # A model stores how it splits text, unless a function does it.
        return self.model_.mean_vectors(_texts(X), normalize=self.normalize, tokenize=self.tokenize)

    def fit_transform(self, X: Any, y: object = None) -> Any:
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X).transform(X)

    @property
    def _n_features_out(self) -> int:
        return self.model_.dim

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype, tags.non_deterministic = [], True
        return tags


def _declare_options(estimator: Any) -> None:
    """scikit-learn finds the parameters in the constructor's signature. Their defaults belong to
    the class, so that a pickle also has those that `train` gained after it was made."""
    *own, _ = inspect.signature(estimator.__init__).parameters.values()
    estimator.__init__.__signature__ = inspect.Signature([*own, *_TRAINING.values()])
    for name in _TRAINING:
        setattr(estimator, name, None)


_declare_options(EmbeddingVectorizer)


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` is a sequence of texts or of token lists, and `y` has a class for each, or is an
    indicator matrix with several. The parameters are those of `train_classifier`, with
    scikit-learn's names `random_state` and `n_jobs`. `classifier_` is the trained `Classifier`.
    """

    def __init__(
        self,
        *,
        preset: str | None = None,
        loss: str | None = None,
        weighting: str | None = None,
        dim: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        dropout: float | None = None,
        word_ngrams: int | None = None,
        subwords: tuple[int, int] | bool | None = None,
        buckets: int | None = None,
        min_count: int | None = None,
        max_vocab: int | None = None,
        tokenize: Any = None,
        lowercase: bool | None = None,
        stop_words: Any = None,
        init: Any = None,
        validation: float | None = None,
        patience: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "TextClassifier":
        options = _supervised_options(self, X, y, sample_weight)
        check_classification_targets(y)
        self.multilabel_ = type_of_target(y) == "multilabel-indicator"
        labels: Any
        if self.multilabel_:
            rows = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
            self.classes_, labels = np.arange(rows.shape[1]), [row.nonzero()[0] for row in rows]
            loss = "one-vs-all" if options["preset"] or options["weighting"] == "mean" else None
            options |= {"loss": options["loss"] or loss, "unlabeled": "keep"}
        else:
            self.classes_, labels = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        self.classifier_ = train_classifier(_texts(X), labels, check_labels=False, **options)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        found = self.classifier_.probabilities(_texts(X), workers=effective_n_jobs(self.n_jobs))
        chances = np.zeros((len(found), len(self.classes_)))
        chances[:, self.classifier_.labels] = found
        return chances if self.multilabel_ else chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        chances = self.predict_proba(X)
        if self.multilabel_:
            return (chances >= 0.5).astype(np.int64)
        return np.asarray(self.classes_[chances.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


class TextRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`X` is a sequence of texts or of token lists, and `y` has a number for each. The parameters
    are those of `train_regressor`, with scikit-learn's names `random_state` and `n_jobs`.
    `regressor_` is the trained `Regressor`.
    """

    def __init__(
        self,
        *,
        epochs: int | None = None,
        learning_rate: float | None = None,
        dropout: float | None = None,
        word_ngrams: int | None = None,
        subwords: tuple[int, int] | bool | None = None,
        buckets: int | None = None,
        min_count: int | None = None,
        max_vocab: int | None = None,
        tokenize: Any = None,
        lowercase: bool | None = None,
        stop_words: Any = None,
        init: Any = None,
        validation: float | None = None,
        patience: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "TextRegressor":
        options = _supervised_options(self, X, y, sample_weight)
        self.regressor_ = train_regressor(_texts(X), column_or_1d(y, warn=True), **options)
        return self

    def predict(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        return self.regressor_.predict(_texts(X), workers=effective_n_jobs(self.n_jobs))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _supervised_options(estimator: Any, X: Any, y: Any, weights: Any) -> dict[str, Any]:
    """An estimator's parameters, as the function that trains it takes them."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    if hasattr(X, "tocsr"):
        raise ValueError("X must hold the texts themselves, not a sparse matrix of features")
    options: dict[str, Any] = estimator.get_params(deep=False)
    seed, jobs = options.pop("random_state"), effective_n_jobs(options.pop("n_jobs"))
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = check_random_state(seed).randint(2**31 - 1)
    # As everywhere in scikit-learn, a seed settles the result.
    options |= {"seed": seed, "workers": jobs, "deterministic": jobs > 1}
    return options | {"weights": weights, "progress": False}


def _texts(X: Any) -> Any:
    """The samples themselves. A `ColumnTransformer` may hand them over as a table of one column."""
    if isinstance(X, str | os.PathLike):
        raise TypeError("expected a list of texts or token lists, not one string or a path")
    if getattr(X, "shape", ())[1:] != (1,) or hasattr(X, "tocsr"):
        return X
    table = np.asarray(X)
    return table[:, 0] if table.dtype.kind in "OU" else table
