"""The scikit-learn estimator."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from labeled_texts import labeled
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import estimator_checks
from wordvec_rs.sklearn import TextClassifier

TEXTS, LABELS = labeled(150)
CLASSES = [own[0] for own in LABELS]


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_scikit_learns_checks():
    """`check_estimator` has no texts to try, so the checks that need no data are run by name."""
    estimator_checks.check_estimator(TextClassifier())
    for name in (
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "do_not_raise_errors_in_init_or_set_params",
        "mixin_order",
        "valid_tag_types",
        "estimators_unfitted",
    ):
        getattr(estimator_checks, f"check_{name}")("TextClassifier", TextClassifier())


def test_it_keeps_scikit_learns_conventions_on_texts():
    with pytest.raises(NotFittedError):
        TextClassifier().predict(TEXTS)
    fitted = TextClassifier().fit(pd.DataFrame({"text": TEXTS}), pd.Series(CLASSES))
    chances = fitted.predict_proba(TEXTS)
    assert fitted.get_params() == TextClassifier().get_params()
    assert fitted.classes_.tolist() == sorted(set(CLASSES))
    assert fitted.classes_[chances.argmax(axis=1)].tolist() == CLASSES
    assert (pickle.loads(pickle.dumps(fitted)).predict_proba(TEXTS) == chances).all()
    assert (fitted.fit(TEXTS, CLASSES).predict_proba(TEXTS) == chances).all()
    with pytest.raises(ValueError, match="Unknown label type"):
        fitted.fit(TEXTS, np.linspace(0, 1, 150))


def test_a_grid_search_and_several_labels():
    search = GridSearchCV(TextClassifier(), {"epochs": [0, 5]}, cv=2).fit(TEXTS, CLASSES)
    assert search.best_params_ == {"epochs": 5} and search.best_score_ > 0.9
    texts, labels = labeled(300, most_labels=2)
    matrix = MultiLabelBinarizer().fit_transform(labels)
    assert TextClassifier().fit(texts, matrix).score(texts, matrix) > 0.9


@pytest.mark.parametrize("preset", [None, "fasttext"])
def test_rows_of_zeros_are_negatives(preset):
    texts, labels = labeled(400)
    matrix = np.array([[own == ["food"], own == ["sport"]] for own in labels], int)
    fitted = TextClassifier(preset=preset, learning_rate=1, epochs=10).fit(texts, matrix)
    assert fitted.score(texts, matrix) > 0.95 and not matrix.any(axis=1).all()


def test_n_jobs_counts_back_from_every_cpu():
    fitted = TextClassifier(n_jobs=-2).fit(TEXTS, CLASSES)
    assert fitted.classifier_.report.workers == max(1, joblib.cpu_count() - 1)
    assert fitted.predict(TEXTS).tolist() == CLASSES
